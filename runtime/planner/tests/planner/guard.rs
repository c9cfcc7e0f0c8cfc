//! A winner is held against `native`, and watched for drift.

use crate::job::{FakeJob, Moment, cell, file, key, tuning};
use colltune_planner::{Plan, PlanningMode, Policy, Remark};
use colltune_tunefmt::{Cell, CellKey, NATIVE};

const WINNER: &str = "shm-direct-8k";

fn loaded(key: CellKey) -> FakeJob {
    FakeJob::new(Policy::default(), &file([(key, cell(&[(NATIVE, 2000), (WINNER, 1000)]))]))
}

fn by_side(native_ns: u64, winner_ns: u64) -> impl Fn(Moment) -> u64 {
    move |moment| if moment.preset.is_native() { native_ns } else { winner_ns }
}

#[test]
fn a_winner_that_still_wins_loses_about_a_hundredth_of_its_time() {
    for (bytes, winner_ns, calls) in [(8, 200, 1_000_000), (32 << 10, 5000, 200_000), (2 << 20, 300_000, 100_000)] {
        for gain in [1.2, 3.0, 20.0] {
            let key = key("bcast", 4, bytes);
            let history = loaded(key).run(key, calls, by_side((gain * winner_ns as f64) as u64, winner_ns));
            let loss = history.total_ns as f64 / (calls as u64 * winner_ns) as f64 - 1.0;
            assert!(history.presets.contains(&NATIVE) && loss < 0.015, "{bytes} bytes, gain {gain}: {loss}");
        }
    }
}

#[test]
fn a_winner_that_now_loses_soon_gives_way_in_a_cell_of_any_size_and_kind() {
    for (collective, bytes, native_ns, calls_to_notice) in
        [("bcast", 8, 300, 200), ("barrier", 0, 300, 200), ("alltoallv", 0, 300, 200), ("ibcast", 4 << 20, 900_000, 16)]
    {
        for most_calls in [24, 1024] {
            let key = key(collective, 4, bytes);
            let mut job = FakeJob { most_calls, ..loaded(key) };
            let history = job.run(key, calls_to_notice + 90, by_side(native_ns, native_ns * 3 / 2));
            assert_eq!(history.share(calls_to_notice.., NATIVE), 1.0, "{collective}");
        }
    }
}

#[test]
fn a_preset_that_wins_alone_but_loses_in_a_stream_gives_way_in_a_tuning_run_too() {
    let key = key("bcast", 2, 2048);
    let ns = |moment: Moment| match (moment.preset.is_native(), moment.streak) {
        (true, 0..2) => 2000,
        (true, _) => 500,
        (false, _) => 1000,
    };
    for mut job in [loaded(key), FakeJob::new(tuning(true), &file([])), FakeJob::new(tuning(false), &file([]))] {
        assert!(job.run(key, 20_000, ns).share(2000.., NATIVE) > 0.95);
    }
}

#[test]
fn the_choice_follows_the_machine_there_and_back() {
    let key = key("allgather", 4, 1 << 20);
    let ns = |it: Moment| by_side(if (50_000..100_000).contains(&it.call) { 150_000 } else { 900_000 }, 300_000)(it);
    let history = loaded(key).run(key, 150_000, ns);
    assert!(history.share(55_000..100_000, NATIVE) > 0.99 && history.share(105_000.., WINNER) > 0.99);
}

#[test]
fn slow_first_calls_write_off_neither_side() {
    let key = key("bcast", 2, 4 << 20);
    let history = loaded(key).run(key, 1000, |it| by_side(600_000, if it.call < 30 { 900_000 } else { 300_000 })(it));
    assert!(history.share(150.., WINNER) > 0.97);
    let mut cold = 0..5;
    let ns = |it: Moment| if it.preset.is_native() { cold.next().map_or(300_000, |_| 5_000_000) } else { 600_000 };
    assert!(loaded(key).run(key, 1000, ns).share(150.., NATIVE) > 0.97);
}

#[test]
fn a_stale_winner_of_sums_is_named_once_and_a_sound_one_never() {
    let key = key("allreduce", 8, 4096);
    for (native_ns, notices) in [(1000, 1), (2020, 0), (4000, 0)] {
        let mut job = loaded(key);
        job.run(key, 200_000, by_side(native_ns, 2000));
        let stale = job.ledger.take_remarks().into_iter().filter(|remark| matches!(remark, Remark::Stale { .. }));
        assert_eq!(stale.count(), notices, "{native_ns}");
        assert!(job.ledger.findings.measured.is_empty() && job.opening(key).stored.name == WINNER);
    }
}

#[test]
fn a_winner_set_by_hand_a_reproducible_cell_and_a_run_without_guards_have_no_trials() {
    let key = key("allreduce", 2, 4096);
    let by_hand = Cell { winner: Some(WINNER.into()), ..cell(&[(NATIVE, 1000), (WINNER, 2000)]) };
    let jobs = [
        FakeJob::new(Policy::default(), &file([(key, by_hand)])),
        FakeJob { is_reproducible: true, policy: tuning(true), ..loaded(key) },
        FakeJob { policy: Policy { guards: false, ..Policy::default() }, ..loaded(key) },
    ];
    for job in jobs {
        let opening = job.opening(key);
        assert!(opening.plan == Plan::for_ever(opening.stored) && opening.stored.name == WINNER);
    }
}

#[test]
fn verifying_gives_both_sides_equally_many_calls() {
    let key = key("bcast", 4, 64);
    let mut job = FakeJob { policy: Policy { mode: PlanningMode::Verify, ..Policy::default() }, ..loaded(key) };
    job.run(key, 1000, by_side(900, 300));
    let calls = [NATIVE, WINNER].map(|preset| job.ledger.findings.measured[&key].evidence[preset].calls());
    assert!(calls[0] + calls[1] == 998 && calls[0].abs_diff(calls[1]) <= 12, "{calls:?}");
}

#[test]
fn a_winner_that_slows_is_raced_again_and_a_passing_disturbance_changes_nothing() {
    let key = key("allgather", 4, 4096);
    for (slow_calls, is_replaced) in [(50_000..usize::MAX, true), (50_000..52_000, false)] {
        let mut job = FakeJob::new(tuning(true), &file([]));
        let first = job.opening(key).plan.steady;
        let history = job.run(key, 400_000, |moment| match moment.preset {
            preset if preset.is_native() => 9000,
            preset if preset == first => {
                if slow_calls.contains(&moment.call) {
                    7500
                } else {
                    4000
                }
            }
            _ => 5500,
        });
        assert_eq!(job.ledger.findings.outdated.contains(&key), is_replaced);
        assert_eq!(job.dump(&file([])).cells[&key].preset() != first.name, is_replaced);
        assert_eq!(history.share(300_000.., first.name) < 0.01, is_replaced);
    }
}
