//! Every preset under the schedule checker, but for those that bundle, which `bundles.rs` checks.

use colltune_algorithms::{
    Buffer, Place, Preset, Region, Schedule, Step, Topology, Transport, find, presets, presets_for,
};
use colltune_tests::checker::{Case, Graph, Layout, check};
use colltune_tunefmt::Kind::{self, *};
use std::collections::HashSet;

/// Checks all of a kind's presets that `wanted` admits and that fit.
fn check_presets(case: &Case, layout: Layout, wanted: impl Fn(&Preset) -> bool) {
    let mut last: Option<(Vec<Schedule>, bool)> = None;
    let is_plain = |preset: &Preset| preset.transport.has_schedule() && !preset.bundles();
    let applies = |preset: &&Preset| is_plain(preset) && preset.fits(case.topology) && wanted(preset);
    for preset in presets_for(case.kind).iter().filter(applies) {
        let this = (case.schedules(preset), preset.commutative_only);
        check_scratch(case, preset, &this.0);
        // Neighbours in the table often differ only in transport.
        if last.as_ref() != Some(&this)
            && let Err(fault) = check(case, &this.0, preset.commutative_only)
        {
            panic!("{} fails on {case:?}, {layout:?}: {fault:?}", preset.name);
        }
        last = Some(this);
    }
}

fn check_scratch(case: &Case, preset: &Preset, schedules: &[Schedule]) {
    let size_on = |rank| {
        case.with_call(rank, |call| match case.kind {
            Alltoallv | Alltoallw => call.receive_blocks.iter().copied().max().unwrap(),
            _ => call.bytes,
        })
    };
    let most = schedules.iter().zip(0..).map(|(schedule, rank)| (schedule.scratch_bytes, rank)).max().unwrap();
    let bound = preset.scratch_bytes(case.topology.shape(), size_on(most.1));
    assert!(most.0 <= bound || case.unit > 1024, "{} takes {most:?}, over {bound}, on {case:?}", preset.name);
}

/// Pairs of elements and their bytes: none, fewer than ranks, ragged, and several segments of every preset.
fn sizes(kind: Kind, ranks: u32) -> Vec<(u64, u64)> {
    let ranks = u64::from(ranks);
    let reductions =
        [(0, 8), (1, 4), (ranks / 2 + 1, 20), (3 * ranks + 1, 12), (13_001, 24), (3, 200_000), (700, 4096)];
    match kind {
        Barrier => vec![(0, 1)],
        Bcast => reductions.iter().map(|(elements, unit)| (elements * unit / 4, 1)).collect(),
        _ if kind.reduces() => reductions.to_vec(),
        _ => vec![(0, 1), (1, 1), (1001, 1), (5 << 30, 1)],
    }
}

/// Up to 5 ranks, every combination. Above, each size twice or more, with the other choices taking turns.
fn check_from_1_to_33_ranks(kind: Kind) {
    for ranks in 1..=33 {
        let topologies = Layout::ALL.map(|layout| (layout, layout.topology(ranks)));
        let roots: Vec<u32> = if kind.has_root() { (0..ranks).collect() } else { vec![0] };
        let sizes = sizes(kind, ranks);
        let check_one = |size: usize, layout: usize, root: usize, in_place: bool| {
            let ((elements, unit), (layout, topology)) = (sizes[size], &topologies[layout]);
            let case = Case { root: roots[root], unit, in_place, ..Case::new(kind, topology, elements) };
            for &graph in &Graph::ALL[..if kind.is_neighborhood() { Graph::ALL.len() } else { 1 }] {
                check_presets(&Case { graph, ..case }, *layout, |_| true);
            }
        };
        if ranks <= 5 {
            for choice in 0..sizes.len() * topologies.len() * roots.len() * 2 {
                let (rest, size) = (choice / sizes.len(), choice % sizes.len());
                let (rest, layout) = (rest / topologies.len(), rest % topologies.len());
                check_one(size, layout, rest / 2, rest % 2 == 1);
            }
        } else {
            for turn in 0..14 {
                let (size, in_place) = (turn % sizes.len(), turn / sizes.len() % 2 == 1);
                let root = [0, roots.len() - 1, turn * 7 % roots.len()][turn.min(2)];
                check_one(size, (turn + ranks as usize) % topologies.len(), root, in_place);
            }
        }
    }
}

/// Presets that never look at the layout are checked on the first alone.
fn check_at_scale(kind: Kind, ranks: u32) {
    let layouts = [Layout::Blocked, Layout::Scattered, Layout::OneNodeInterleaved];
    for (layout, turn) in layouts.into_iter().zip(0..) {
        let topology = layout.topology(ranks);
        let elements = if matches!(kind, Allreduce | Bcast | Exscan | Reduce | Scan) { 40_001 } else { 3 };
        let in_place = (turn % 2 == 0) == ranks.is_power_of_two();
        let case =
            Case { root: [ranks / 3, ranks - 1, 0][turn as usize], in_place, ..Case::new(kind, &topology, elements) };
        check_presets(&case, layout, |preset| match layout {
            Layout::Blocked => true,
            Layout::Scattered => preset.is_hierarchical(),
            _ => preset.one_node_only || preset.name == "shm-direct-8k",
        });
    }
}

macro_rules! for_each_kind {
    ($($name:ident: $kind:expr,)*) => {$(
        mod $name {
            use super::*;

            #[test]
            fn every_preset_is_right_at_1_to_33_ranks() {
                check_from_1_to_33_ranks($kind);
            }

            #[test]
            #[ignore = "takes minutes over all collectives"]
            fn every_preset_is_right_at_1000_ranks() {
                check_at_scale($kind, 1000);
            }

            #[test]
            #[ignore = "takes minutes over all collectives"]
            fn every_preset_is_right_at_1024_ranks() {
                check_at_scale($kind, 1024);
            }
        }
    )*};
}

for_each_kind! {
    allgather: Allgather, allgatherv: Allgatherv, allreduce: Allreduce, alltoall: Alltoall, alltoallv: Alltoallv,
    barrier: Barrier, bcast: Bcast, exscan: Exscan, gather: Gather, gatherv: Gatherv, reduce: Reduce,
    reduce_scatter: ReduceScatter, reduce_scatter_block: ReduceScatterBlock, scan: Scan, scatter: Scatter,
    scatterv: Scatterv, alltoallw: Alltoallw, neighbor_allgather: NeighborAllgather,
    neighbor_allgatherv: NeighborAllgatherv, neighbor_alltoall: NeighborAlltoall,
    neighbor_alltoallv: NeighborAlltoallv, neighbor_alltoallw: NeighborAlltoallw,
}

#[test]
fn vectors_above_4_gib_are_right_and_take_thousands_of_steps_not_millions() {
    let topology = Layout::Blocked.topology(6);
    for kind in [Allreduce, Bcast, Exscan, Reduce, Scan] {
        let case = Case::new(kind, &topology, if kind == Bcast { 5 << 30 } else { 5 << 27 });
        check_presets(&case, Layout::Blocked, |_| true);
        for preset in presets_for(kind) {
            let most = case.schedules(preset).iter().map(|schedule| schedule.steps.len()).max();
            assert!(most < Some(40_000), "{} {}: {most:?} steps", kind.name(), preset.name);
        }
    }
}

#[test]
fn the_allreduces_for_long_vectors_copy_nothing_in_place() {
    for ranks in 2..=9 {
        let topology = Topology::one_node(ranks);
        let case = Case { in_place: true, ..Case::new(Allreduce, &topology, 100_003) };
        for name in ["ring", "segmented-ring", "rabenseifner", "swing", "shm-split", "shm-sliced", "cma-split"] {
            let schedules = case.schedules(find(Allreduce, name).unwrap());
            let mut steps = schedules.iter().flat_map(|schedule| &schedule.steps);
            assert!(!steps.any(|step| matches!(step, Step::Copy { .. })), "{name} at {ranks} ranks");
        }
    }
}

#[test]
fn data_for_several_ranks_of_a_node_is_published_once() {
    let topology = Topology::one_node(5);
    for kind in [Allgather, Allreduce, Barrier, Bcast, Scan] {
        let preset = find(kind, "shm-direct-8k").unwrap();
        assert_eq!(preset.transport, Transport::Shared { chunk: 8192 });
        let schedule = Case::new(kind, &topology, 10).with_call(0, |call| preset.schedule(call));
        let readers: Vec<&[u32]> = schedule.steps.iter().map(Step::readers).filter(|to| !to.is_empty()).collect();
        assert!(matches!(readers[..], [to] if to.len() == 4), "{}: {readers:?}", kind.name());
    }
}

#[test]
fn hierarchical_presets_send_between_nodes_from_one_rank_of_each() {
    let topology = Layout::RoundRobin.topology(24);
    for kind in [Allgather, Allreduce, Alltoall, Barrier, Bcast, Gather, Reduce, ReduceScatterBlock, Scatter] {
        let schedules =
            Case { root: 9, ..Case::new(kind, &topology, 100) }.schedules(find(kind, "hierarchical").unwrap());
        let crosses = |&rank: &u32| {
            schedules[rank as usize].steps.iter().flat_map(Step::readers).any(|&to| !topology.same_node(rank, to))
        };
        let senders: Vec<u32> = (0..24).filter(crosses).collect();
        let share_a_node = |(nth, &a): (usize, &u32)| senders[..nth].iter().any(|&b| topology.same_node(a, b));
        assert!(!senders.is_empty() && !senders.iter().enumerate().any(share_a_node), "{}: {senders:?}", kind.name());
    }
}

#[test]
fn hierarchical_exchanges_are_right_on_large_nodes_and_no_rank_deals_with_a_third_of_one() {
    for (ranks, per_node) in [(150, 64), (300, 256)] {
        let topology =
            Topology::new((0..ranks).map(|rank| Place { node: rank / per_node, ..Place::default() }).collect());
        for (kind, in_place) in
            [(Alltoall, false), (Alltoallv, false), (ReduceScatter, true), (ReduceScatterBlock, false)]
        {
            let case = Case { in_place, ..Case::new(kind, &topology, 2) };
            check_presets(&case, Layout::Blocked, Preset::is_hierarchical);
            for preset in presets_for(kind).iter().filter(|preset| preset.is_hierarchical()) {
                for (schedule, rank) in case.schedules(preset).iter().zip(0..) {
                    // A step on a single block of an alltoallv is taken only if the block is long.
                    let is_bundle =
                        |step: &&Step| step.reads().chain(step.writes()).any(|it| it.buffer == Buffer::Scratch);
                    let taken = schedule.steps.iter().filter(|step| !preset.bundles() || is_bundle(step));
                    let peers = taken.flat_map(|step| step.readers().iter().copied().chain(step.source()));
                    let near: HashSet<u32> = peers.filter(|&peer| topology.same_node(rank, peer)).collect();
                    assert!(near.len() as u32 <= per_node / 3, "{} {}: {rank}, {near:?}", kind.name(), preset.name);
                }
            }
        }
    }
}

#[test]
fn the_table_knows_which_presets_hold_up_senders() {
    let goes_backwards = |case: &Case, rank: u32, step: &Step| match case.kind {
        Bcast | Scatter | Scatterv => rank == case.root && step.source().is_some(),
        Gather | Gatherv | Reduce => rank == case.root && !step.readers().is_empty(),
        Exscan | Scan => step.source().is_some_and(|from| from > rank),
        _ => false,
    };
    let topologies: Vec<Topology> =
        Layout::ALL.iter().flat_map(|layout| [2, 3, 5, 8, 13].map(|ranks| layout.topology(ranks))).collect();
    for preset in presets().iter().filter(|preset| preset.transport.has_schedule()) {
        let holds_up = |topology: &Topology, root: u32| {
            let case = Case { root, ..Case::new(preset.kind, topology, 100) };
            let mut schedules = case.schedules(preset).into_iter().zip(0..);
            schedules.any(|(schedule, rank)| schedule.steps.iter().any(|step| goes_backwards(&case, rank, step)))
        };
        let mut fitting = topologies.iter().filter(|topology| preset.fits(topology));
        let is_seen = fitting.any(|topology| [0, 1, topology.ranks() - 1].iter().any(|&root| holds_up(topology, root)));
        assert_eq!(preset.holds_up_senders(), is_seen, "{} {}", preset.kind.name(), preset.name);
    }
    assert!(find(Bcast, "host-scatter-allgather").unwrap().holds_up_senders());
    assert!(presets().iter().all(|preset| !(preset.is_native() && preset.holds_up_senders())));
}

fn regions(schedule: &Schedule) -> impl Iterator<Item = Region> {
    schedule.steps.iter().flat_map(|step| step.reads().chain(step.writes()))
}

/// The engine builds these once, and fills in each call's sizes.
#[test]
fn where_ranks_share_no_size_every_region_is_one_whole_block() {
    for kind in Kind::ALL.into_iter().filter(|kind| !kind.has_size() && *kind != Barrier) {
        for (ranks, in_place, graph) in [(2, false, Graph::Torus), (7, true, Graph::Tangle), (12, false, Graph::Grid)] {
            let topology = Layout::Blocked.topology(ranks);
            let case = Case { in_place, graph, ..Case::new(kind, &topology, 100_000) };
            for (preset, rank) in presets_for(kind).iter().flat_map(|p| (0..ranks).map(move |rank| (p, rank))) {
                case.with_call(rank, |call| {
                    let is_a_block = |region: Region, lens: &[u64]| {
                        let lens = if lens.is_empty() { &[call.bytes] } else { lens };
                        (0..lens.len()).any(|nth| (lens[..nth].iter().sum(), lens[nth]) == (region.offset, region.len))
                    };
                    let is_whole = |region: Region| match region.buffer {
                        Buffer::Send => is_a_block(region, call.send_blocks),
                        Buffer::Receive => is_a_block(region, call.receive_blocks),
                        Buffer::Scratch if preset.bundles() => true,
                        Buffer::Scratch => in_place && region.offset == 0 && call.receive_blocks.contains(&region.len),
                    };
                    assert!(regions(&preset.schedule(call)).all(is_whole), "{} on rank {rank}: {case:?}", preset.name);
                });
            }
        }
    }
}

#[test]
fn a_halo_is_one_round_even_on_two_ranks() {
    let topology = Topology::one_node(2);
    for kind in Kind::ALL.into_iter().filter(|kind| kind.is_neighborhood()) {
        for preset in presets_for(kind).iter().filter(|preset| !preset.is_native()) {
            let schedules = Case::new(kind, &topology, 64).schedules(preset);
            assert!(schedules.iter().all(|schedule| schedule.round_ends.len() == 1), "{}", preset.name);
        }
    }
}

/// What the engine makes of a schedule for `from` bytes in a call of `to`, if all its regions are whole multiples.
fn scaled(schedule: &Schedule, from: u64, to: u64) -> Option<Schedule> {
    let mut scaled = Schedule { scratch_bytes: schedule.scratch_bytes.div_ceil(from) * to, ..schedule.clone() };
    for step in &mut scaled.steps {
        let regions = match step {
            Step::Send { data, .. } | Step::Publish { data, .. } => vec![data],
            Step::Receive { into, .. } => vec![into],
            Step::ReceiveReduce { into, with: data, .. } | Step::Copy { data, into } => vec![data, into],
            Step::Reduce { left, right, into } => vec![left, right, into],
        };
        for value in regions.into_iter().flat_map(|region| [&mut region.offset, &mut region.len]) {
            if !value.is_multiple_of(from) {
                return None;
            }
            *value = *value / from * to;
        }
    }
    Some(scaled)
}

/// Each rank decides this for itself, so schedules that are scaled must fit those that are built afresh.
#[test]
fn a_schedule_of_whole_multiples_serves_every_size_of_its_class() {
    let mut reused = 0;
    for kind in Kind::ALL.into_iter().filter(|kind| kind.has_size() && !matches!(kind, Allgatherv | ReduceScatter)) {
        for (layout, ranks) in
            [(Layout::OneNode, 2), (Layout::OneNode, 3), (Layout::Blocked, 6), (Layout::Scattered, 7)]
        {
            let topology = layout.topology(ranks);
            for (power, in_place) in (1..=21).flat_map(|power| [(power, false), (power, true)]) {
                let case_of = |elements| Case { in_place, root: 1, ..Case::new(kind, &topology, elements) };
                let unit = case_of(0).unit;
                let least = ((1 << power) / unit).max(1);
                let (small, large) = (case_of(least), case_of(2 * least - 1));
                for preset in presets_for(kind).iter().filter(|p| p.transport.has_schedule() && p.fits(&topology)) {
                    let built = small.schedules(preset);
                    let mut mixed = built.clone();
                    for (schedule, largest) in mixed.iter_mut().zip(large.schedules(preset)) {
                        if let Some(scaled) = scaled(&largest, large.elements * unit, least * unit) {
                            *schedule = scaled;
                            reused += 1;
                        }
                    }
                    if mixed != built {
                        let verdict = check(&small, &mixed, preset.commutative_only);
                        assert!(verdict.is_ok(), "{} fails on {small:?}: {verdict:?}", preset.name);
                    }
                }
            }
        }
    }
    assert!(reused > 10_000, "only {reused} schedules could be scaled");
}
