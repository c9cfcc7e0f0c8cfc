//! Trials cost in proportion to what they can win.

use crate::job::{FakeJob, Moment, across_nodes, file, key, tuning};
use colltune_algorithms::{Transport, find};
use colltune_planner::Policy;
use colltune_tunefmt::{Kind, NATIVE, summary::Source};

/// The host's messages are the fastest here, which the cost model does not expect.
fn surprising(scale: u64) -> impl Fn(Moment) -> u64 {
    move |moment| match moment.preset.transport {
        Transport::Native => 3 * scale,
        Transport::PointToPoint => scale,
        _ => 2 * scale,
    }
}

#[test]
fn with_no_mode_and_no_file_nothing_happens() {
    let opening = FakeJob::new(Policy::default(), &file([])).opening(key("allreduce", 4, 8));
    assert!(opening.steady.is_native() && opening.is_for_ever());
}

#[test]
fn a_new_cell_of_short_calls_starts_in_shared_memory_and_pays_for_no_exchange_at_first() {
    let (mut job, key) = (FakeJob::new(tuning(false), &file([])), key("allreduce", 2, 8));
    assert_eq!(job.first(key, false).1, Source::CostModel);
    let history = job.run(key, 60, |_| 200);
    assert!(history.exchanges.is_empty() && history.presets.iter().all(|name| name.starts_with("shm-")));
}

#[test]
fn where_native_is_best_a_run_that_writes_nothing_loses_little_at_any_length() {
    for (bytes, native_ns) in [(8, 500), (32 << 10, 10_000), (4 << 20, 1_000_000)] {
        for calls in [3000, 30_000, 300_000] {
            let ns = |moment: Moment| if moment.preset.is_native() { native_ns } else { native_ns * 3 / 2 };
            let history = FakeJob::new(tuning(false), &file([])).run(key("alltoall", 4, bytes), calls, ns);
            let loss = history.total_ns as f64 / (calls as u64 * native_ns) as f64 - 1.0;
            assert!(loss < if calls == 3000 { 0.1 } else { 0.06 }, "{bytes} bytes, {calls} calls: {loss}");
        }
    }
}

#[test]
fn a_run_that_writes_nothing_races_once_it_can_repay_that() {
    let key = key("allreduce", 4, 32 << 10);
    let history = FakeJob::new(tuning(false), &file([])).run(key, 30_000, surprising(5000));
    assert!(history.presets[..200].iter().all(|&name| name == NATIVE || name == history.presets[0]));
    assert!(history.total_ns < 30_000 * 6000, "{}", history.total_ns);
}

#[test]
fn trials_for_a_file_keep_to_their_share_of_the_run_and_the_busiest_cell_gets_its_turn() {
    let mut job = FakeJob::new(Policy { trial_share: Some(0.02), ..tuning(true) }, &file([]));
    let slow_unless = |best: &'static str, ns: u64| move |it: Moment| if it.preset.name == best { ns } else { 2 * ns };
    let busy = key("allreduce", 4, 1 << 20);
    let best = job.opening(busy).steady.name;
    let mut best_ns = 50 * 4_000_000;
    job.run(busy, 50, slow_unless(best, 4_000_000));
    let before = job.ledger.findings.measured[&busy].calls();
    for shift in 0..16 {
        let minor = key("bcast", 4, 1 << shift);
        let best = job.opening(minor).steady.name;
        job.run(minor, 100, slow_unless(best, 500_000));
        best_ns += 100 * 500_000;
    }
    job.run(busy, 500, slow_unless(best, 4_000_000));
    best_ns += 500 * 4_000_000;
    let raced_ns: u64 = (job.ledger.findings.measured.values())
        .flat_map(|cell| cell.evidence.values())
        .flat_map(|evidence| evidence.times())
        .map(
            |(ns, calls)| {
                if (800_000..2_000_000).contains(&ns) || ns > 6_000_000 { ns / 2 * u64::from(calls) } else { 0 }
            },
        )
        .sum();
    // The guard's trials are evidence too, and have a hundredth of their own.
    assert!(raced_ns > 0 && raced_ns < best_ns * 3 / 100, "{raced_ns} of {best_ns}");
    assert!(job.ledger.findings.measured[&busy].calls() > before);
}

#[test]
fn a_cell_of_long_calls_leaves_enough_for_the_races_of_short_ones() {
    let mut job = FakeJob::new(tuning(true), &file([]));
    job.run(key("allreduce", 4, 4 << 20), 200, surprising(2_000_000));
    for shift in 3..9 {
        let short = key("bcast", 4, 1 << shift);
        job.run(short, 100, surprising(300));
        let winner = job.dump(&file([])).cells.get(&short).and_then(|cell| cell.winner.clone());
        assert!(winner.is_some_and(|winner| winner != NATIVE), "{short:?}");
    }
}

#[test]
fn short_runs_add_up_to_the_right_winner() {
    let key = key("allreduce", 4, 4096);
    let mut dump = file([]);
    for seed in 0..20 {
        let mut job = FakeJob::new(Policy { seed, ..tuning(true) }, &dump);
        job.run(key, 30, surprising(1000));
        dump = job.dump(&dump);
    }
    let winner = find(Kind::Allreduce, dump.cells[&key].preset()).unwrap();
    assert_eq!(winner.transport, Transport::PointToPoint, "{:?}", dump.cells[&key].ranking());
}

#[test]
fn trials_keep_to_their_share_on_a_network_of_any_speed() {
    let key = across_nodes(key("allreduce", 12, 8));
    for native_ns in [300_000, 5_000_000, 100_000_000] {
        for (writes_evidence, share) in [(false, 0.05), (true, 0.1)] {
            let mut job = FakeJob { exchange_ns: native_ns, ..FakeJob::new(tuning(writes_evidence), &file([])) };
            let history = job.run(key, 2000, |it| if it.preset.is_native() { native_ns } else { native_ns * 3 / 2 });
            let loss = history.total_ns as f64 / (2000 * native_ns) as f64 - 1.0;
            assert!(history.exchanges.len() > 3 && loss < share + 0.02, "{native_ns} ns: {loss}");
        }
    }
}

#[test]
fn across_nodes_the_likeliest_preset_starts_and_meets_native_at_once() {
    let key = across_nodes(key("allreduce", 12, 8));
    for (native_ns, is_native) in [(3000, true), (9000, false)] {
        let mut job = FakeJob::new(tuning(false), &file([]));
        let (first, _) = job.first(key, false);
        let history = job.run(key, 60, |it| if it.preset.is_native() { native_ns } else { 6000 });
        assert!(first != NATIVE && history.share(16.., if is_native { NATIVE } else { first }) == 1.0);
    }
}

#[test]
fn a_race_outlives_its_communicators() {
    let (mut job, key) = (FakeJob::new(tuning(true), &file([])), key("allreduce", 4, 8));
    for _ in 0..100 {
        job.run(key, 25, surprising(1000));
    }
    let settled = job.run(key, 500, surprising(1000));
    let winner = job.dump(&file([])).cells[&key].preset().to_owned();
    assert!(winner != NATIVE && settled.share(1.., &winner) > 0.5, "{winner}: {:?}", settled.presets);
}

#[test]
fn only_listed_presets_race() {
    let (key, ring) = (key("allreduce", 4, 8), find(Kind::Allreduce, "ring").unwrap());
    let policy = Policy { listed: [(key.collective, vec![ring])].into(), ..tuning(true) };
    let history = FakeJob::new(policy, &file([])).run(key, 500, surprising(1000));
    assert!(history.presets.iter().all(|name| [NATIVE, "ring"].contains(name)) && history.share(300.., "ring") > 0.5);
}
