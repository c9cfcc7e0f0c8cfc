//! A cell whose calls differ in length is judged by its total time.

use crate::job::{CallCost, FakeJob, Moment, cell, file, key, tuning};
use colltune_planner::Policy;
use colltune_tunefmt::NATIVE;

const LONG: u64 = 4 << 20;

/// Our presets are three times as fast as `native` on short calls, and half as fast on long ones.
fn timed(moment: Moment, bytes: u64) -> CallCost {
    CallCost { afterwards_ns: 0, ns: if moment.preset.is_native() { 900 + bytes / 10 } else { 300 + bytes / 5 }, bytes }
}

fn jobs() -> [FakeJob; 3] {
    let tuned = file([(key("alltoallv", 4, 0), cell(&[(NATIVE, 900), ("shm-direct-8k", 300)]))]);
    [
        FakeJob::new(Policy::default(), &tuned),
        FakeJob::new(tuning(false), &file([])),
        FakeJob::new(tuning(true), &file([])),
    ]
}

/// The time of each kind of run over that of the better side.
fn slowdowns(calls: usize, bytes: impl Fn(usize) -> u64) -> [f64; 3] {
    let total_bytes: u64 = (0..calls).map(&bytes).sum();
    let best_ns = (900 * calls as u64 + total_bytes / 10).min(300 * calls as u64 + total_bytes / 5);
    jobs().map(|mut job| {
        job.run_with_costs(key("alltoallv", 4, 0), calls, |it| timed(it, bytes(it.call))).total_ns as f64
            / best_ns as f64
    })
}

#[test]
fn rare_long_calls_decide_the_cell_if_they_take_most_of_its_time() {
    let is_drawn = |call: usize| fastrand::Rng::with_seed(call as u64).u32(..100) == 0;
    for slowdowns in [
        slowdowns(300_000, |call| if call % 101 == 100 { LONG } else { 8 }),
        slowdowns(300_000, |call| if is_drawn(call) { LONG } else { 8 }),
        slowdowns(30_000, |call| 8 << fastrand::Rng::with_seed(call as u64).u32(..20)),
        slowdowns(30_000, |call| if call % 2 == 0 { LONG } else { 8 }),
    ] {
        assert!(slowdowns.iter().all(|&slowdown| slowdown < 1.12), "{slowdowns:?}");
    }
}

#[test]
fn short_calls_decide_it_if_the_long_ones_are_too_rare_to_matter() {
    let slowdowns = slowdowns(1_000_000, |call| if call % 50_000 == 0 { LONG } else { 8 });
    assert!(slowdowns.iter().all(|&slowdown| slowdown < 1.15), "{slowdowns:?}");
}

#[test]
fn the_choice_follows_a_change_to_traffic_that_weighs_more() {
    for mut job in jobs() {
        let bytes = |call| if (50_000..60_000).contains(&call) { LONG } else { 8 };
        let history = job.run_with_costs(key("alltoallv", 4, 0), 60_000, |it| timed(it, bytes(it.call)));
        let shares = [10_000..50_000, 53_000..60_000].map(|calls| history.share(calls, NATIVE));
        assert!(shares[0] < 0.05 && shares[1] > 0.9, "{shares:?}");
    }
}

#[test]
fn phases_that_alternate_are_judged_together() {
    let slowdowns = slowdowns(400_000, |call| if call % 1000 < 50 { LONG } else { 8 });
    assert!(slowdowns.iter().all(|&slowdown| slowdown < 1.2), "{slowdowns:?}");
}

#[test]
fn the_file_gets_the_traffic_that_took_the_most_time() {
    let key = key("alltoallv", 4, 0);
    for (long_calls, is_native) in [(0..2000, true), (5000..9000, true), (0..12, false)] {
        let mut job = FakeJob::new(tuning(true), &file([]));
        job.run_with_costs(key, 100_000, |it| timed(it, if long_calls.contains(&it.call) { LONG } else { 8 }));
        let cell = &job.dump(&file([])).cells[&key];
        assert_eq!(cell.winner.as_deref().map(|winner| winner == NATIVE), Some(is_native), "{long_calls:?}");
    }
}
