//! Histograms, and the rule that picks a winner from them.

mod generate;

use colltune_tunefmt::{Cell, Cores, Evidence, NATIVE, UnknownGain};
use generate::{around, cell};
use proptest::prelude::*;

proptest! {
    #[test]
    fn a_recorded_time_comes_back_within_one_percent(bits: u64, shift in 0..64) {
        let ns = bits >> shift;
        let median = Evidence::from_iter([ns]).median_ns().unwrap();
        prop_assert!((median - ns as f64).abs() <= ns as f64 / 100.0);
    }

    #[test]
    fn merging_equals_recording_everything(a: Vec<u16>, b: Vec<u16>, shift in 0..12) {
        let of = |times: &[u16]| times.iter().map(|&ns| u64::from(ns >> shift)).collect::<Evidence>();
        let mut merged = of(&a);
        merged.merge(&of(&b));
        prop_assert_eq!(&merged, &of(&[a.as_slice(), &b].concat()));
    }
}

#[test]
fn the_interval_covers_the_true_median_of_heavy_tailed_times() {
    let mut random = proptest::test_runner::TestRunner::deterministic().new_rng();
    for calls in [10, 50, 400] {
        let covers = |_: &u32| {
            let times: Evidence = (0..calls).map(|_| (1000.0 / (1.0 - random.random::<f64>())) as u64).collect();
            times.interval_ns().is_some_and(|(least, most)| (least..=most).contains(&2000.0))
        };
        let covered = (0..1000).filter(covers).count();
        assert!((900..=985).contains(&covered), "{calls} calls: {covered}");
    }
}

#[test]
fn a_clear_challenger_wins_with_its_gain_margin_and_confidence() {
    let cell = cell(&[(NATIVE, 3000), ("ring", 1500), ("shm", 1000)]);
    assert_eq!((cell.winner.as_deref(), cell.runner_up()), (Some("shm"), Some("ring")));
    assert!((cell.gain().unwrap() - 3.0).abs() < 0.05 && (cell.margin().unwrap() - 0.5).abs() < 0.03);
    assert!(cell.confidence().unwrap() > 0.999);
}

#[test]
fn native_keeps_a_cell_against_a_lead_within_the_noise() {
    assert_eq!(cell(&[(NATIVE, 1000), ("ring", 985)]).winner.as_deref(), Some(NATIVE));
}

#[test]
fn equal_challengers_do_not_cancel_each_other_out() {
    assert_eq!(cell(&[(NATIVE, 2000), ("ring", 1000), ("shm-ring", 1000)]).preset(), "ring");
}

#[test]
fn of_presets_that_tie_the_plainest_wins() {
    let winner = |times: [u64; 3]| {
        let [cma, long, short] = times;
        cell(&[(NATIVE, 3000), ("cma-direct", cma), ("shm-direct-32k", long), ("shm-direct-8k", short)]).winner.unwrap()
    };
    let winners = [[1000, 1005, 1015], [1000, 1010, 1200], [1000, 1200, 1200]].map(winner);
    assert_eq!(winners, ["shm-direct-8k", "shm-direct-32k", "cma-direct"]);
}

#[test]
fn native_wins_only_where_a_challenger_has_lost() {
    assert_eq!(cell(&[(NATIVE, 1000)]).winner, None);
    assert_eq!(race([1000; 3], [3000; 3]).winner.as_deref(), Some(NATIVE));
    assert_eq!(race([1000; 3], [1020; 3]).winner, None);
}

#[test]
fn too_few_calls_on_either_side_leave_a_cell_undecided() {
    for (native_calls, ring_calls, winner) in
        [(0, 20, None), (1, 20, None), (20, 1, None), (20, 0, None), (2, 2, Some("ring"))]
    {
        let times = [(NATIVE.into(), around(5000, native_calls)), ("ring".into(), around(1000, ring_calls))];
        assert_eq!(Cell::from_evidence(times).winner.as_deref(), winner);
    }
}

#[test]
fn a_few_lucky_calls_do_not_outrank_many_good_ones() {
    let times = [(NATIVE, around(3000, 20)), ("lucky", around(980, 2)), ("steady", around(1000, 80))];
    assert_eq!(Cell::from_evidence(times.map(|(name, times)| (name.into(), times))).preset(), "steady");
}

#[test]
fn interruptions_do_not_change_the_winner() {
    let mut cell = cell(&[(NATIVE, 2000), ("shm", 1000)]);
    (0..4).for_each(|_| cell.record("shm", 5_000_000));
    cell.decide();
    assert_eq!(cell.preset(), "shm");
}

#[test]
fn a_pick_among_some_presets_passes_over_the_others() {
    let cell = cell(&[(NATIVE, 3000), ("ring", 1500), ("shm", 1000), ("slow", 9000)]);
    assert_eq!([cell.pick(|name| name != "shm"), cell.pick(|name| name == "slow")], [Some("ring"), Some(NATIVE)]);
}

fn race(native: impl IntoIterator<Item = u64>, ring: impl IntoIterator<Item = u64>) -> Cell {
    Cell::from_evidence([(NATIVE.into(), Evidence::from_iter(native)), ("ring".into(), Evidence::from_iter(ring))])
}

#[test]
fn a_gain_is_unknown_on_few_calls_scattered_times_or_shared_cores() {
    let cold = race([37_000_000; 3], [1000; 100]);
    assert_eq!((cold.preset(), cold.gain(), cold.margin()), ("ring", None, None));
    assert_eq!(cold.speedup("ring"), Err(UnknownGain::TooFewCalls));
    let half_cold = race([[2000; 7], [4_000_000; 7]].concat(), [1000; 100]);
    assert_eq!(half_cold.speedup("ring"), Err(UnknownGain::Scattered));
    let warm = race([2000; 12], [1000; 12]);
    assert!(warm.speedup("ring").is_ok_and(|speedup| speedup.low < 2.0 && 2.0 < speedup.high));
    assert_eq!(Cell { cores: Cores::TooFew, ..warm }.speedup("ring"), Err(UnknownGain::Oversubscribed));
}

#[test]
fn the_interval_of_a_gain_holds_the_true_one_nine_times_in_ten() {
    let mut state = 1u64;
    let mut skewed = |ns: f64| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (ns * (0.7 - 0.3 * (((state >> 40) + 1) as f64 / f64::from(1 << 24)).ln())) as u64
    };
    for calls in [12, 50, 500] {
        let mut draw = |ns| Vec::from_iter((0..calls).map(|_| skewed(ns)));
        let known = Vec::from_iter((0..400).filter_map(|_| race(draw(3000.0), draw(1000.0)).speedup("ring").ok()));
        let held = known.iter().filter(|speedup| (speedup.low..speedup.high).contains(&3.0)).count();
        assert!(known.len() >= 200 && held * 10 >= known.len() * 9, "{held} of {} with {calls} calls", known.len());
    }
}
