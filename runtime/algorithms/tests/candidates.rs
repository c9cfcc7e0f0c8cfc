//! What the cost model lets into a race.

use colltune_algorithms::{
    Call, Capabilities, MAX_CANDIDATES, Place, Preset, Topology, Transport, candidates, candidates_among,
    estimate_by_name, favourite, find, presets,
};
use colltune_tunefmt::{
    Kind::{self, *},
    Shape,
};
use std::{collections::HashSet, ops::RangeInclusive};

const KIB: u64 = 1 << 10;
const MIB: u64 = 1 << 20;

fn cluster(ranks: u32, per_node: u32) -> Topology {
    let place = |node, core: u32| Place { node, socket: core / 32, numa: core / 16, cache: core / 4 };
    Topology::new((0..ranks).map(|rank| place(rank / per_node, rank % per_node)).collect())
}

fn raced(kind: Kind, topology: &Topology, bytes: u64) -> Vec<&'static Preset> {
    candidates(kind, topology, bytes, &Capabilities::ALL).iter().map(|candidate| candidate.preset).collect()
}

fn names(kind: Kind, topology: &Topology, bytes: u64) -> Vec<&'static str> {
    raced(kind, topology, bytes).iter().map(|preset| preset.name).collect()
}

/// Requires a candidate whose name starts with one of `prefixes`, in each size class of a range.
#[track_caller]
fn check(kind: Kind, topology: &Topology, sizes: RangeInclusive<u64>, prefixes: &[&str]) {
    for bytes in (sizes.start().ilog2()..=sizes.end().ilog2()).map(|power| 1 << power) {
        let names = names(kind, topology, bytes);
        let is_there = names.iter().any(|name| prefixes.iter().any(|prefix| name.starts_with(prefix)));
        assert!(is_there, "{} of {bytes} bytes races {names:?}, none of {prefixes:?}", kind.name());
    }
}

#[test]
fn every_cell_races_a_handful_of_presets_that_fit_best_estimate_first() {
    for (ranks, per_node) in [(1, 1), (2, 2), (2, 1), (3, 2), (5, 5), (48, 48), (100, 12), (64, 1)] {
        let topology = cluster(ranks, per_node);
        for (kind, bytes) in Kind::ALL.into_iter().flat_map(|kind| [0, 1, 24, 4 * KIB, MIB].map(|size| (kind, size))) {
            let chosen = candidates(kind, &topology, bytes, &Capabilities::ALL);
            let cell = format!("{} of {bytes} bytes on {:?}", kind.name(), topology.shape());
            assert!((1..=MAX_CANDIDATES).contains(&chosen.len()), "{cell}");
            assert!(chosen.is_sorted_by_key(|candidate| candidate.estimate_ns), "{cell}");
            let fits = |preset: &Preset| preset.kind == kind && preset.fits(&topology) && !preset.is_native();
            assert!(chosen.iter().all(|candidate| fits(candidate.preset)), "{cell}");
        }
    }
}

#[test]
fn the_largest_size_class_has_candidates() {
    for kind in Kind::ALL {
        assert!(!raced(kind, &cluster(6, 3), 1 << 63).is_empty(), "{}", kind.name());
    }
}

#[test]
fn two_ranks_race_each_chunk_size_and_single_copy_where_they_can_win() {
    let pair = Topology::one_node(2);
    for kind in Kind::ALL.into_iter().filter(|kind| kind.has_size()) {
        // The size of these two counts both ranks' blocks.
        let blocks = if matches!(kind, Allgatherv | ReduceScatter) { 2 } else { 1 };
        let sizes = |least: u64, most: u64| least * blocks..=most * blocks;
        check(kind, &pair, sizes(8, 2 * KIB), &["shm-direct-2k"]);
        check(kind, &pair, sizes(4 * KIB, 256 * KIB), &["shm-direct-8k"]);
        check(kind, &pair, sizes(16 * KIB, 16 * MIB), &["shm-direct-32k", "shm-direct-8k"]);
        check(kind, &pair, sizes(16 * KIB, 16 * MIB), &["shm-direct-32k", "shm-split-32k", "shm-sliced-32k"]);
        check(kind, &pair, sizes(32 * KIB, 16 * MIB), &["cma-direct"]);
    }
    for kind in [Allreduce, Reduce] {
        check(kind, &pair, 4 * KIB..=16 * MIB, &["shm-split", "shm-sliced"]);
        check(kind, &pair, 128 * KIB..=16 * MIB, &["cma-split", "cma-sliced"]);
        check(kind, &pair, MIB..=16 * MIB, &["shm-sliced"]);
    }
    for kind in [Alltoallv, Gatherv, Scatterv] {
        let names = names(kind, &pair, 0);
        let techniques = ["shm-direct-8k", "shm-direct-32k", "cma-direct"];
        assert!(techniques.iter().all(|name| names.contains(name)), "{}: {names:?}", kind.name());
    }
}

#[test]
fn presets_that_coincide_for_a_shape_race_once_under_the_plainest_name() {
    // Between two ranks, every tree is one message, and one chunk size is as good as another for eight bytes.
    assert_eq!(names(Bcast, &Topology::one_node(2), 8), ["shm-direct-2k", "linear"]);
    assert_eq!(names(Alltoall, &cluster(2, 1), 8), ["linear"]);
    assert_eq!(names(Reduce, &cluster(2, 1), 8), ["linear"]);
}

#[test]
fn no_two_rank_candidate_on_one_node_is_closed_to_non_commutative_operations() {
    for (kind, power) in Kind::ALL.into_iter().flat_map(|kind| (0..24).map(move |power| (kind, power))) {
        for preset in raced(kind, &Topology::one_node(2), 1 << power) {
            let is_shared = preset.transport != Transport::PointToPoint;
            assert!(!(is_shared && preset.commutative_only), "{} 2^{power}: {}", kind.name(), preset.name);
        }
    }
}

#[test]
fn a_large_node_races_trees_that_follow_its_caches_and_sockets() {
    let node = cluster(128, 128);
    let following = ["shm-cache", "shm-numa", "shm-socket"];
    check(Barrier, &node, 1..=1, &following);
    for kind in [Allreduce, Bcast, Reduce] {
        check(kind, &node, 8..=KIB, &following);
    }
    check(Bcast, &node, KIB..=4 * MIB, &following);
    check(Bcast, &cluster(16, 16), 8..=4 * MIB, &["shm-direct"]);
}

#[test]
fn a_cluster_races_hierarchical_one_sided_and_composed_presets() {
    let cluster = cluster(256, 16);
    for kind in [Allreduce, Bcast, Reduce] {
        check(kind, &cluster, 8..=4 * MIB, &["hier"]);
    }
    for kind in [Allgather, Alltoall, Gather, ReduceScatterBlock, Scan, Scatter] {
        check(kind, &cluster, 8..=64, &["hier"]);
    }
    for kind in [Allgather, Alltoall, Bcast] {
        check(kind, &cluster, 256 * KIB..=MIB, &["rma"]);
    }
    for kind in [Allreduce, Bcast] {
        check(kind, &cluster, 64 * KIB..=4 * MIB, &["host"]);
    }
}

#[test]
fn a_cluster_of_large_nodes_races_trees_within_them_for_short_blocks() {
    for cluster in [cluster(1024, 256), cluster(12_800, 128)] {
        for kind in [Allgather, Gather, Scatter] {
            check(kind, &cluster, 8..=64, &["hier-knomial-8", "hier-tree"]);
        }
        for kind in [Gather, Scatter] {
            let names = names(kind, &cluster, 8);
            assert!(!names.contains(&"hierarchical") && !names.contains(&"hier-linear"), "{}: {names:?}", kind.name());
        }
    }
}

#[test]
fn a_preset_that_won_nowhere_is_no_candidate_even_alone() {
    let (topology, preset) = (cluster(64, 1), find(Barrier, "tree").unwrap());
    let only = |name| candidates_among(Barrier, &topology, 0, &Capabilities::ALL, &|preset| preset.name == name).len();
    assert!(preset.fits(&topology));
    assert_eq!((only("tree"), only("dissemination")), (0, 1));
}

#[test]
fn only_transports_that_the_call_may_use_are_raced() {
    let none = Capabilities::default();
    let transports = |topology: &Topology, capabilities: Capabilities| {
        let chosen = candidates(Bcast, topology, MIB, &capabilities);
        let mut names: Vec<&str> = chosen.iter().map(|candidate| candidate.preset.transport.name()).collect();
        names.dedup();
        names
    };
    let (node, cluster) = (Topology::one_node(4), cluster(4, 2));
    assert_eq!(transports(&node, none), [""; 0]);
    assert_eq!(transports(&node, Capabilities { shared_memory: true, ..none }), ["shared memory"]);
    assert_eq!(transports(&node, Capabilities { point_to_point: true, single_copy: true, ..none }), ["point-to-point"]);
    assert_eq!(transports(&cluster, Capabilities { shared_memory: true, ..none }), [""; 0]);
}

#[test]
fn the_model_prefers_few_rounds_for_short_messages_and_few_bytes_for_long_ones() {
    let shape = Shape { ranks: 256, nodes: 256, ranks_per_node: 1 };
    for (kind, for_short, for_long) in [
        (Allreduce, "recursive-doubling", "ring"),
        (Alltoall, "bruck", "pairwise"),
        (Bcast, "binomial", "scatter-ring-allgather"),
        (Reduce, "binomial", "rabenseifner"),
        (Scan, "recursive-doubling", "pipeline"),
    ] {
        let estimate = |name, bytes| estimate_by_name(kind, name, shape, bytes).unwrap();
        assert!(estimate(for_short, 8) < estimate(for_long, 8), "{}", kind.name());
        assert!(estimate(for_short, 64 * MIB) > estimate(for_long, 64 * MIB), "{}", kind.name());
    }
}

#[test]
fn every_estimate_is_positive_and_finite() {
    for (ranks, nodes, ranks_per_node) in [(1, 1, 1), (2, 2, 1), (7, 3, 5), (256, 1, 256), (100_000, 1000, 100)] {
        for (preset, bytes) in presets().iter().flat_map(|preset| [0, 1, MIB, u64::MAX].map(|bytes| (preset, bytes))) {
            let estimate = preset.estimate_ns(Shape { ranks, nodes, ranks_per_node }, bytes);
            assert!(estimate.is_finite() && estimate > 0.0, "{} at {ranks} ranks: {estimate}", preset.name);
        }
    }
}

#[test]
fn no_two_candidates_of_two_ranks_have_the_same_schedules_and_transport() {
    let kinds = [Allgather, Allreduce, Alltoall, Barrier, Bcast, Exscan, Gather, Reduce, ReduceScatterBlock, Scan];
    for topology in [Topology::one_node(2), cluster(2, 1)] {
        for (kind, bytes) in kinds.into_iter().flat_map(|kind| [8, 4 * KIB, 64 * KIB].map(|bytes| (kind, bytes))) {
            let behaviour = |preset: &Preset| {
                let (topology, unit) = (&topology, if kind.reduces() { 8 } else { 1 });
                let (root, in_place, send_blocks, receive_blocks, neighbors) = (0, false, &[], &[], None);
                let call = Call {
                    kind,
                    rank: 0,
                    topology,
                    root,
                    bytes,
                    unit,
                    in_place,
                    send_blocks,
                    receive_blocks,
                    neighbors,
                };
                let schedules = (0..topology.ranks()).map(|rank| preset.schedule(&Call { rank, ..call }));
                (preset.transport, schedules.collect::<Vec<_>>())
            };
            let presets = raced(kind, &topology, bytes);
            let distinct: HashSet<_> = presets.iter().map(|preset| behaviour(preset)).collect();
            let names = names(kind, &topology, bytes);
            assert_eq!(
                distinct.len(),
                presets.len(),
                "{} of {bytes} on {:?}: {names:?}",
                kind.name(),
                topology.shape()
            );
        }
    }
}

#[test]
fn a_preset_that_is_not_allowed_leaves_its_place_to_another() {
    let topology = cluster(256, 16);
    let refused = raced(Allreduce, &topology, KIB);
    let others = candidates_among(Allreduce, &topology, KIB, &Capabilities::ALL, &|preset| !refused.contains(&preset));
    assert_eq!(others.len(), MAX_CANDIDATES);
    assert!(others.iter().all(|candidate| !refused.contains(&candidate.preset)));
}

#[test]
fn the_favourite_of_two_ranks_is_the_first_candidate_and_goes_by_size() {
    let pair = Topology::one_node(2);
    let name = |kind, bytes| favourite(kind, &pair, bytes, &Capabilities::ALL, &|_| true).unwrap().preset.name;
    for (kind, bytes) in Kind::ALL.into_iter().flat_map(|kind| [8, 16 * KIB, 4 * MIB].map(|bytes| (kind, bytes))) {
        assert_eq!(name(kind, bytes), names(kind, &pair, bytes)[0]);
    }
    for kind in [Allgather, Alltoall, Bcast, Gather, Scatter] {
        let by_size = [8, 16 * KIB, 4 * MIB].map(|bytes| name(kind, bytes));
        assert_eq!(by_size, ["shm-direct-2k", "shm-direct-8k", "cma-direct"], "{}", kind.name());
    }
}

#[test]
fn a_cell_that_may_get_long_calls_races_no_short_chunks() {
    for kind in Kind::ALL.into_iter().filter(|kind| kind.has_mixed_sizes()) {
        let raced = names(kind, &Topology::one_node(2), 64);
        assert!(raced.contains(&"shm-direct-8k") && !raced.contains(&"shm-direct-2k"), "{}: {raced:?}", kind.name());
    }
}

#[test]
fn a_scratch_bound_never_falls_as_the_size_grows_and_is_nothing_for_a_ring() {
    for shape in [Shape::one_node(2), Shape { ranks: 100_000, nodes: 1000, ranks_per_node: 100 }] {
        for preset in presets() {
            let sizes = (0..64).map(|power| 1 << power).chain([u64::MAX]);
            assert!(sizes.map(|bytes| preset.scratch_bytes(shape, bytes)).is_sorted(), "{}", preset.name);
        }
        assert_eq!(find(Allreduce, "ring").unwrap().scratch_bytes(shape, 1 << 30), 0);
    }
}
