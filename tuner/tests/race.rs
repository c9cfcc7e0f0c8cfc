//! Races on synthetic timings.

mod machine;

use colltune_tunefmt::verdict::GAIN_CALLS;
use colltune_tuner::{Expectation, Forecast, NextBatch, Purpose, Race, RaceOptions, Stakes};
use machine::MadeUpMachine;

const CELLS: u64 = 1000;

/// Of [`CELLS`] random cells, how many end 10% slower than `native`, and how many 10% slower than the best.
fn failures_and_losses(runs: u32, calls: usize) -> (u64, u64) {
    let (mut failures, mut losses) = (0, 0);
    for seed in 0..CELLS {
        let mut machine = MadeUpMachine::random(seed);
        for _ in 0..runs {
            machine.run(calls);
        }
        let picked_ns = machine.true_ns[machine.file_winner()];
        failures += u64::from(picked_ns > 1.1 * machine.true_ns[0]);
        losses += u64::from(machine.true_ns.iter().any(|&ns| picked_ns > 1.1 * ns));
    }
    println!("{runs} x {calls} calls: {failures} failures and {losses} losses in {CELLS} cells");
    (failures, losses)
}

/// Runs a race until it asks for no more, on times that `time` gives by candidate. It returns each trial's candidate, and
/// whether it counted.
fn finish_at(race: &mut Race, stakes: Stakes, mut time: impl FnMut(usize) -> Option<u64>) -> Vec<(usize, bool)> {
    let mut trials = Vec::new();
    while let NextBatch::Trials(candidates) = race.next_batch(stakes) {
        for candidate in candidates {
            trials.push((candidate, race.record(candidate, time(candidate))));
        }
        assert!(trials.len() < 10_000, "the race does not end");
    }
    trials
}

fn finish(race: &mut Race, time: impl FnMut(usize) -> Option<u64>) -> Vec<(usize, bool)> {
    finish_at(race, Stakes::default(), time)
}

fn count(trials: &[(usize, bool)], candidate: usize, counts: bool) -> usize {
    trials.iter().filter(|&&trial| trial == (candidate, counts)).count()
}

fn race_of(priors: Vec<Expectation>, purpose: Purpose) -> Race {
    Race::new(priors, purpose, RaceOptions::default(), 8, 1)
}

fn fresh(candidates: usize, options: RaceOptions, bytes: u64) -> Race {
    Race::new(vec![Expectation::default(); candidates], Purpose::LaterRuns, options, bytes, 7)
}

fn lagging(lag: f64) -> Expectation {
    Forecast::default().expect(0, Some(lag))
}

#[test]
fn two_hundred_calls_find_the_best_and_never_lose_to_native() {
    let (failures, losses) = failures_and_losses(1, 200);
    assert_eq!(failures, 0);
    assert!(losses <= CELLS / 40, "{losses}");
}

#[test]
fn twenty_runs_of_ten_calls_add_up_to_a_good_pick() {
    let (failures, losses) = failures_and_losses(20, 10);
    assert_eq!(failures, 0);
    assert!(losses <= CELLS / 20, "{losses}");
}

#[test]
fn short_runs_among_nine_presets_soon_leave_a_slow_native_and_never_pick_a_slower_one() {
    let mut machines: Vec<_> = (0..CELLS).map(MadeUpMachine::with_a_slow_native).collect();
    for runs in 1..=20 {
        let (mut log_regret, mut worst) = (0.0, 0.0_f64);
        for machine in &mut machines {
            machine.run(10);
            let picked_ns = machine.true_ns[machine.file_winner()];
            let regret = picked_ns / machine.true_ns.iter().copied().fold(f64::INFINITY, f64::min);
            (log_regret, worst) = (log_regret + regret.ln(), worst.max(regret));
            assert!(picked_ns <= machine.true_ns[0], "{:?} after {runs} runs", machine.true_ns);
        }
        let regret = (log_regret / CELLS as f64).exp();
        println!("after {runs} runs of 10 calls: regret {regret:.3}, worst {worst:.2}");
        assert!(runs < 5 || regret < 1.25, "{runs} runs");
        assert!(runs < 20 || (regret < 1.03));
    }
}

#[test]
fn too_few_calls_leave_native_in_charge_however_fast_a_challenger_seems() {
    for seed in 0..100 {
        let mut machine = MadeUpMachine::new(&[9000.0, 100.0], seed);
        machine.run(3);
        assert_eq!(machine.file_winner(), 0, "seed {seed}");
    }
}

#[test]
fn a_run_that_ends_early_does_not_lose_to_native() {
    for calls in [5, 15, 30, 60] {
        assert!(failures_and_losses(1, calls).0 <= 1, "{calls} calls");
    }
}

#[test]
fn native_keeps_a_cell_in_which_all_presets_are_equal() {
    let kept = (0..200).filter(|&seed| {
        let mut machine = MadeUpMachine::new(&[5000.0; 5], seed);
        machine.run(1000);
        machine.file_winner() == 0
    });
    let kept = kept.count();
    assert!(kept >= 170, "{kept}");
}

#[test]
fn a_slow_starter_gets_its_second_chance() {
    for slow_calls in [5, 15] {
        let wins = (0..100).filter(|&seed| {
            let mut machine = MadeUpMachine::new(&[60_000.0, 50_000.0, 30_000.0, 90_000.0], seed);
            machine.slow_start[2] = slow_calls;
            machine.run(1000).leader() == Some(2)
        });
        let wins = wins.count();
        println!("{slow_calls} slow calls: {wins} wins");
        assert!(wins >= 90, "{slow_calls} slow calls: {wins} wins");
    }
}

#[test]
fn a_clear_loser_is_dropped_after_one_timed_call() {
    let trials =
        finish(&mut fresh(3, RaceOptions::default(), 8), |candidate| Some([50_000, 40_000, 2_000_000][candidate]));
    assert_eq!((count(&trials, 2, false), count(&trials, 2, true)), (1, 1));
}

#[test]
fn page_faults_in_its_first_short_calls_do_not_condemn_the_best_preset() {
    let (mut race, mut faults) = (fresh(2, RaceOptions::default(), 8), 0..16);
    finish(&mut race, |candidate| Some(if candidate == 0 { 500 } else { faults.next().map_or(200, |_| 5000) }));
    assert_eq!(race.leader(), Some(1));
}

#[test]
fn native_gets_the_warm_calls_that_settle_the_gain() {
    let (mut race, mut cold) = (fresh(2, RaceOptions::default(), 8), 0..8);
    finish(&mut race, |candidate| {
        Some(if candidate == 1 { 100_000 } else { cold.next().map_or(900_000, |_| 90_000_000) })
    });
    let gain = race.evidence(0).median_ns().unwrap() / race.evidence(1).median_ns().unwrap();
    assert!(race.evidence(0).calls() >= GAIN_CALLS && (8.5..9.5).contains(&gain), "{gain}");
}

#[test]
fn a_dear_preset_that_is_expected_to_lose_badly_is_never_called_unless_iterations_are_demanded() {
    let calls_of_the_loser = |iterations| {
        let priors = vec![Expectation::default(), Expectation::default(), lagging(4.0)];
        let mut race =
            Race::new(priors, Purpose::LaterRuns, RaceOptions { iterations, ..RaceOptions::default() }, 8, 1);
        count(&finish(&mut race, |candidate| Some([50_000, 40_000, 2_000_000][candidate])), 2, true)
    };
    assert_eq!((calls_of_the_loser(1), calls_of_the_loser(5)), (0, 5));
}

#[test]
fn the_likeliest_preset_meets_native_first() {
    let mut race = race_of((0..9).map(|index| lagging(f64::from(8 - index) / 10.0)).collect(), Purpose::ThisRun);
    let NextBatch::Trials(candidates) = race.next_batch(Stakes::default()) else { panic!("it has no times yet") };
    assert!(candidates.contains(&0) && candidates.contains(&8) && candidates.iter().all(|it| [0, 8].contains(it)));
}

#[test]
fn trials_grow_with_the_calls_to_come() {
    let trials = [10.0, 300.0, 10_000.0].map(|calls_to_come| {
        let mut race = race_of(vec![Expectation::default(); 5], Purpose::ThisRun);
        let stakes = Stakes { calls_to_come, ..Stakes::default() };
        finish_at(&mut race, stakes, |candidate| Some([2000, 1000, 1500, 3000, 1100][candidate])).len()
    });
    assert!(trials[0] <= 10 && 2 * trials[0] < trials[1] && trials[1] < trials[2], "{trials:?}");
}

#[test]
fn a_batch_waits_until_it_is_affordable() {
    let mut race = fresh(2, RaceOptions::default(), 8);
    for candidate in [0, 1].repeat(4) {
        race.record(candidate, Some([2000, 1000][candidate]));
    }
    assert_eq!(race.next_batch(Stakes { affordable_ns: 500.0, ..Stakes::default() }), NextBatch::TooDear);
    assert!(matches!(race.next_batch(Stakes { affordable_ns: 5000.0, ..Stakes::default() }), NextBatch::Trials(_)));
}

#[test]
fn a_race_ends_even_if_candidates_never_yield_a_time() {
    for (times, winner) in
        [([Some(900), None, Some(300)], Some(2)), ([None, Some(100), Some(300)], None), ([None; 3], None)]
    {
        let mut race = fresh(3, RaceOptions::default(), 8);
        finish(&mut race, |candidate| times[candidate]);
        assert_eq!(race.leader(), winner);
    }
}

#[test]
fn times_of_zero_and_of_centuries_are_raced_like_any_other() {
    let mut race = fresh(3, RaceOptions::default(), 0);
    finish(&mut race, |candidate| Some([u64::MAX, 0, 1000][candidate]));
    assert_eq!(race.leader(), Some(1));
}

#[test]
fn the_seed_alone_decides_the_order() {
    let race = |seed| Race::new(vec![Expectation::default(); 4], Purpose::LaterRuns, RaceOptions::default(), 8, seed);
    let order = |seed| finish(&mut race(seed), |_| Some(100));
    assert_eq!(order(1), order(1));
    assert_ne!(order(1), order(2));
}

#[test]
fn iterations_and_warm_up_are_halved_for_each_doubling_above_the_threshold() {
    let calls = |bytes, halve_above| {
        let options = RaceOptions { iterations: 40, warm_up: Some(32), halve_above, ..RaceOptions::default() };
        let trials = finish(&mut fresh(2, options, bytes), |candidate| Some([100_000, 90_000_000][candidate]));
        (count(&trials, 1, false), count(&trials, 1, true))
    };
    assert_eq!([1000, 1001, 2000, 2001].map(|bytes| calls(bytes, Some(1000))), [(32, 40), (16, 20), (16, 20), (8, 10)]);
    assert_eq!([calls(u64::MAX, Some(0)), calls(u64::MAX, None)], [(1, 1), (32, 40)]);
}
