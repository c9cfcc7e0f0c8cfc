//! A winner is held against `native`.

use crate::job::{CallCost, FakeJob, Moment, cell, file, key, tuning};
use colltune_planner::{Policy, Reproducibility};
use colltune_tunefmt::{Cell, CellKey, NATIVE};

const WINNER: &str = "shm-direct-8k";

fn loaded(key: CellKey) -> FakeJob {
    FakeJob::new(Policy::default(), &file([(key, cell(&[(NATIVE, 2000), (WINNER, 1000)]))]))
}

fn by_side(native_ns: u64, winner_ns: u64) -> impl Fn(Moment) -> u64 {
    move |moment| if moment.preset.is_native() { native_ns } else { winner_ns }
}

#[test]
fn checks_cost_a_hundredth_of_the_hosts_time_and_at_worst_a_twentieth_of_the_winners() {
    for (bytes, winner_ns, calls) in [(8, 200, 1_000_000), (32 << 10, 5000, 200_000), (2 << 20, 300_000, 100_000)] {
        for gain in [1.2, 3.0, 20.0] {
            let key = key("bcast", 4, bytes);
            let history = loaded(key).run(key, calls, by_side((gain * winner_ns as f64) as u64, winner_ns));
            let loss = history.total_ns as f64 / (calls as u64 * winner_ns) as f64 - 1.0;
            let bound = (0.0125 * gain).min(0.05);
            assert!(history.presets.contains(&NATIVE) && loss < bound, "{bytes} bytes, gain {gain}: {loss}");
        }
    }
}

#[test]
fn a_winner_that_now_loses_soon_gives_way_in_a_cell_of_any_size_and_kind() {
    for (collective, bytes, native_ns, calls_to_notice) in
        [("bcast", 8, 300, 200), ("barrier", 0, 300, 200), ("alltoallv", 0, 300, 200), ("ibcast", 4 << 20, 900_000, 24)]
    {
        let key = key(collective, 4, bytes);
        let history = loaded(key).run(key, calls_to_notice + 90, by_side(native_ns, native_ns * 3 / 2));
        assert_eq!(history.share(calls_to_notice.., NATIVE), 1.0, "{collective}");
    }
}

#[test]
fn a_preset_that_is_quick_in_itself_and_slows_the_program_gives_way() {
    let key = key("allgather", 4, 2048);
    for (afterwards_ns, is_dropped) in [(3000, true), (500, false)] {
        let cost = |it: Moment| match it.preset.is_native() {
            true => CallCost { ns: 2000, afterwards_ns: 5000, bytes: 0 },
            false => CallCost { ns: 1000, afterwards_ns: 5000 + afterwards_ns, bytes: 0 },
        };
        for mut job in [loaded(key), FakeJob::new(tuning(true), &file([])), FakeJob::new(tuning(false), &file([]))] {
            let share = job.run_with_costs(key, 40_000, cost).share(2000.., NATIVE);
            assert!(if is_dropped { share > 0.9 } else { share < 0.1 }, "{afterwards_ns} ns: {share}");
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
    let ns = |it: Moment| by_side(if (50_000..200_000).contains(&it.call) { 150_000 } else { 900_000 }, 300_000)(it);
    let history = loaded(key).run(key, 400_000, ns);
    assert!(history.share(150_000..200_000, NATIVE) > 0.98 && history.share(280_000.., WINNER) > 0.98);
}

#[test]
fn slow_first_calls_write_off_neither_side() {
    let key = key("bcast", 2, 4 << 20);
    let history = loaded(key).run(key, 1000, |it| by_side(600_000, if it.call < 30 { 900_000 } else { 300_000 })(it));
    assert!(history.share(350.., WINNER) > 0.9);
    let mut cold = 0..5;
    let ns = |it: Moment| if it.preset.is_native() { cold.next().map_or(300_000, |_| 5_000_000) } else { 600_000 };
    assert!(loaded(key).run(key, 1000, ns).share(350.., NATIVE) > 0.9);
}

#[test]
fn a_winner_set_by_hand_a_reproducible_cell_and_a_run_without_guards_have_no_trials() {
    let key = key("allreduce", 2, 4096);
    let by_hand = Cell { winner: Some(WINNER.into()), ..cell(&[(NATIVE, 1000), (WINNER, 2000)]) };
    let jobs = [
        FakeJob::new(Policy::default(), &file([(key, by_hand)])),
        FakeJob { policy: Policy { reproducibility: Reproducibility::SameSettings, ..tuning(true) }, ..loaded(key) },
        FakeJob { policy: Policy { guards: false, ..Policy::default() }, ..loaded(key) },
    ];
    for job in jobs {
        let opening = job.opening(key);
        assert!(opening.is_for_ever() && opening.steady.name == WINNER);
    }
}
