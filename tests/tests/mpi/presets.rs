//! Every row of the preset table, run by real processes and checked against serial code.

use crate::{each, workload};
use colltune_algorithms::{Preset, Transport, presets_for};
use colltune_tests::{Host, Launch, Outcome};
use colltune_tunefmt::{Collective, Kind, adjust::variable_name};
use std::collections::BTreeSet;

/// Bytes in a block: less than one element for each rank, a few ring slots, and more than a chunk of a single copy.
const SIZES: &[u32] = &[4, 20_004, 300_004];
/// From here on, a preset may make a sender wait for its receiver.
const LONG_BYTES: u64 = 16 << 10;

fn serves(preset: &Preset, collective: Collective, nodes: u32) -> bool {
    let needs_to_block = matches!(preset.transport, Transport::OneSided | Transport::Composition(_));
    !(preset.is_native() || (collective.nonblocking && needs_to_block) || (nodes > 1 && preset.one_node_only))
}

/// A job with enough calls of each collective and size for a shuffle to reach every preset.
fn sweep(host: Host, ranks: u32, nonblocking: bool, sizes: &[u32]) -> Launch {
    let collectives = Collective::all().filter(|collective| collective.nonblocking == nonblocking);
    let words = collectives.flat_map(|collective| {
        sizes.iter().map(move |bytes| format!("{collective}:{bytes}:{} ", presets_for(collective.kind).len()))
    });
    workload(host, ranks, &words.collect::<String>()).shuffled(ranks.into()).time_limit(600)
}

#[track_caller]
fn assert_all_ran(outcome: Outcome, nonblocking: bool) {
    let outcome = outcome.passed_silently();
    let summary = outcome.summary();
    let mut missing = Vec::new();
    for collective in Collective::all().filter(|collective| collective.nonblocking == nonblocking) {
        let usage = summary.usage.iter().filter(|usage| usage.cell.collective == collective && usage.calls > 0);
        let classes: BTreeSet<_> = usage.clone().map(|usage| usage.cell.size).collect();
        assert!(!classes.is_empty(), "{collective} never ran\n{outcome}");
        for preset in presets_for(collective.kind).iter().filter(|p| serves(p, collective, summary.shape.nodes)) {
            let legal = classes.iter().filter(|class| !preset.holds_up_senders() || class.min_bytes() >= LONG_BYTES);
            if usage.clone().filter(|usage| usage.preset == preset.name).count() < legal.count() {
                missing.push(format!("{collective} {}", preset.name));
            }
        }
    }
    assert!(missing.is_empty(), "these did not run at every size: {missing:?}\n{outcome}");
}

fn main_hosts_at_2_3_and_5_ranks() -> impl Iterator<Item = (Host, u32, &'static [u32])> {
    let sizes = |host, ranks| if host == Host::OpenMpi || ranks == 2 { SIZES } else { &SIZES[1..2] };
    Host::MAIN.into_iter().flat_map(move |host| [2, 3, 5].map(|ranks| (host, ranks, sizes(host, ranks))))
}

#[test]
fn every_blocking_preset_is_right_at_2_3_and_5_ranks() {
    each(main_hosts_at_2_3_and_5_ranks(), |(host, ranks, sizes)| {
        assert_all_ran(sweep(host, ranks, false, sizes).run(), false);
    });
}

#[test]
fn every_nonblocking_preset_is_right_at_2_3_and_5_ranks() {
    each(main_hosts_at_2_3_and_5_ranks(), |(host, ranks, sizes)| {
        let job = sweep(host, ranks, true, sizes);
        // The other two have no progress hook, so their point-to-point presets need the thread.
        let job = if host == Host::OpenMpi { job } else { job.asynchronous() };
        assert_all_ran(job.run(), true);
    });
}

#[test]
fn every_preset_is_right_when_its_segments_come_into_play() {
    assert_all_ran(sweep(Host::OpenMpi, 3, false, &[3_300_004]).run(), false);
}

#[test]
fn every_preset_is_right_at_rank_counts_beyond_the_radices() {
    each([4, 7, 9], |ranks| assert_all_ran(sweep(Host::OpenMpi, ranks, false, &SIZES[..2]).run(), false));
}

#[test]
fn every_preset_that_crosses_nodes_is_right_on_two_nodes() {
    each([3, 4, 5].into_iter().flat_map(|ranks| [(ranks, false), (ranks, true)]), |(ranks, nonblocking)| {
        let sizes = if ranks == 3 { SIZES } else { &SIZES[1..2] };
        let outcome = sweep(Host::Mpich5, ranks, nonblocking, sizes).two_nodes().run();
        let shape = outcome.summary().shape;
        assert_eq!((shape.ranks, shape.nodes, shape.ranks_per_node), (ranks, 2, ranks.div_ceil(2)));
        assert_all_ran(outcome, nonblocking);
    });
}

#[test]
fn every_preset_is_right_on_described_topologies() {
    let blocked = "0.0.0,0.0.0,0.0.1,0.1.2,1.2.3,1.2.3,1.3.4,1.3.4";
    let round_robin = "0.0.0,1.1.2,0.0.1,1.1.3,0.0.0,1.1.2";
    let lopsided = "1.1.1,0.0.0,1.1.1,1.1.1,1.2.2";
    each([blocked, round_robin, lopsided], |topology| {
        let job = sweep(Host::OpenMpi, topology.split(',').count() as u32, false, &[4, 70_004]);
        assert_all_ran(job.env("COLLTUNE_TOPOLOGY", topology).run(), false);
    });
}

#[test]
fn every_preset_can_be_forced_by_name() {
    let longest = Kind::ALL.iter().map(|&kind| presets_for(kind).len()).max().unwrap();
    each(0..longest, |row| {
        let forced = Collective::all().filter_map(|collective| {
            let preset = presets_for(collective.kind).get(row)?;
            (preset.is_native() || serves(preset, collective, 1)).then_some((collective, preset.name))
        });
        let forced: Vec<_> = forced.collect();
        let mut job = workload(Host::OpenMpi, 3, "");
        for (collective, name) in &forced {
            job = job.env(&variable_name(*collective), name).args([format!("{collective}:{LONG_BYTES}:4")]);
        }
        let outcome = job.run().passed_silently();
        for (collective, name) in forced {
            let ran = outcome.presets(&collective.to_string());
            assert!(ran.iter().eq([name]), "{collective} ran {ran:?}, not {name}\n{outcome}");
        }
    });
}
