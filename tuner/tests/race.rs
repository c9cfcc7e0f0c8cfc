//! Races on synthetic timings.

mod machine;

use colltune_tunefmt::{Cell, CellKey, Cells, Collective, Evidence, Kind, NATIVE, Shape, SizeClass};
use colltune_tuner::{Entrant, Options, Plan, Pooling, Race, Trial, neighbour_ratio};
use machine::Machine;
use std::cell::RefCell;

const CELLS: u64 = 1000;

/// Of [`CELLS`] random cells, how many end 10% slower than `native`, and how many 10% slower than the best.
fn failures_and_losses(runs: u32, calls: u64) -> (u64, u64) {
    let (mut failures, mut losses) = (0, 0);
    for seed in 0..CELLS {
        let mut machine = Machine::random(seed);
        (0..runs).for_each(|_| drop(machine.run(calls)));
        let picked_ns = machine.true_ns[machine.file_winner()];
        failures += u64::from(picked_ns > 1.1 * machine.true_ns[0]);
        losses += u64::from(machine.true_ns.iter().any(|&ns| picked_ns > 1.1 * ns));
    }
    println!("{runs} x {calls} calls: {failures} failures and {losses} losses in {CELLS} cells");
    (failures, losses)
}

/// Runs a race to its end on times that `time` gives by entrant, and returns the trials.
fn finish(race: &mut Race, time: impl Fn(usize) -> Option<u64>) -> Vec<Trial> {
    let mut all = Vec::new();
    while let Plan::Trials(trials) = race.next_plan() {
        race.report(&trials.iter().map(|trial| time(trial.entrant)).collect::<Vec<_>>());
        all.extend(trials);
        assert!(all.len() < 10_000, "the race does not end");
    }
    all
}

fn count(trials: &[Trial], entrant: usize, counts: bool) -> usize {
    trials.iter().filter(|&&trial| trial == Trial { entrant, counts }).count()
}

fn fresh(entrants: usize, options: Options, bytes: u64) -> Race {
    Race::new(vec![Entrant::default(); entrants], options, bytes, 7)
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
    let mut machines: Vec<_> = (0..CELLS).map(Machine::with_a_slow_native).collect();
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
        assert!(runs < 5 || regret < 1.15, "{runs} runs");
        assert!(runs < 20 || (regret < 1.01 && worst < 1.5));
    }
}

#[test]
fn too_few_calls_leave_native_in_charge_however_fast_a_challenger_seems() {
    for seed in 0..100 {
        let mut machine = Machine::new(&[9000.0, 100.0], seed);
        let race = machine.run(7);
        assert!(!race.is_settled() && (race.leader(), machine.file_winner()) == (0, 0), "seed {seed}");
    }
}

#[test]
fn late_ranks_are_charged_to_no_preset_and_leaving_early_wins_nothing() {
    // Each preset's exits after the last entry. The last one lets three ranks go at once and holds the fourth back.
    const EXITS_NS: [[u64; 4]; 3] = [[900; 4], [600; 4], [0, 0, 0, 1500]];
    for seed in 0..100 {
        let random = RefCell::new(fastrand::Rng::with_seed(seed));
        let call = |entrant: usize| {
            let entries = [(); 4].map(|()| random.borrow_mut().u64(..200_000));
            let last = entries.into_iter().max()?;
            let exit = |entry, ns| if ns == 0 { entry + 50 } else { last + ns + random.borrow_mut().u64(..200) };
            let ranks = entries.into_iter().zip(EXITS_NS[entrant]).map(|(entry, ns)| (entry, exit(entry, ns)));
            Pooling::Max.score(Vec::from_iter(ranks).into_iter())
        };
        let mut race = Race::new(vec![Entrant::default(); 3], Options::default(), 8, seed);
        finish(&mut race, call);
        assert_eq!(race.leader(), 1, "seed {seed}");
        assert!((600.0..810.0).contains(&race.evidence(1).median_ns().unwrap()), "seed {seed}");
    }
}

#[test]
fn a_run_that_ends_early_does_not_lose_to_native() {
    for calls in [5, 15, 30, 60] {
        assert!(failures_and_losses(1, calls).0 <= 1, "{calls} calls");
    }
}

#[test]
fn the_file_agrees_with_a_finished_race_and_later_runs_start_settled() {
    for seed in 0..200 {
        let mut machine = Machine::random(seed);
        let first = machine.run(2000);
        assert!(first.is_settled() && first.leader() == machine.file_winner(), "seed {seed}");
        let race = machine.run(2000);
        let first_plan = machine.start(Options::default()).next_plan();
        assert!(matches!(first_plan, Plan::Settled { winner, .. } if winner == race.leader()), "seed {seed}");
    }
}

#[test]
fn native_keeps_a_cell_in_which_all_presets_are_equal() {
    let kept = (0..200).filter(|&seed| Machine::new(&[5000.0; 5], seed).run(1000).leader() == 0).count();
    assert!(kept >= 170, "{kept}");
}

#[test]
fn a_slow_starter_gets_its_second_chance() {
    for slow_calls in [5, 15, 30] {
        let wins = (0..100).filter(|&seed| {
            let mut machine = Machine::new(&[60_000.0, 50_000.0, 30_000.0, 90_000.0], seed);
            machine.slow_start[2] = slow_calls;
            machine.run(1000).leader() == 2
        });
        let wins = wins.count();
        println!("{slow_calls} slow calls: {wins} wins");
        assert!(wins >= 90, "{slow_calls} slow calls: {wins} wins");
    }
}

#[test]
fn a_clear_loser_is_dropped_after_two_timed_calls() {
    let trials = finish(&mut fresh(3, Options::default(), 8), |entrant| Some([50_000, 40_000, 2_000_000][entrant]));
    assert_eq!((count(&trials, 2, false), count(&trials, 2, true)), (1, 2));
}

#[test]
fn page_faults_in_its_first_short_calls_do_not_condemn_the_best_preset() {
    let faults = RefCell::new(0..16);
    let mut race = fresh(2, Options::default(), 8);
    finish(&mut race, |entrant| {
        Some(if entrant == 0 { 500 } else { faults.borrow_mut().next().map_or(200, |_| 5000) })
    });
    assert_eq!(race.leader(), 1);
}

#[test]
fn a_preset_dropped_on_two_interrupted_calls_is_tried_again_in_the_next_run() {
    let stored = [vec![50_000; 100], vec![3_000_000; 2]];
    let entrants = stored.map(|times| Entrant { evidence: times.into_iter().collect(), ..Entrant::default() });
    let mut race = Race::new(entrants.into(), Options::default(), 8, 1);
    finish(&mut race, |entrant| Some([50_000, 20_000][entrant]));
    assert_eq!(race.leader(), 1);
}

#[test]
fn a_dear_preset_that_lost_badly_nearby_is_never_called_unless_iterations_are_demanded() {
    let calls_of_the_loser = |iterations| {
        let mut entrants = vec![Entrant::default(); 3];
        entrants[2].neighbour_ratio = Some(30.0);
        let mut race = Race::new(entrants, Options { iterations, ..Options::default() }, 8, 1);
        count(&finish(&mut race, |entrant| Some([50_000, 40_000, 2_000_000][entrant])), 2, true)
    };
    assert_eq!((calls_of_the_loser(1), calls_of_the_loser(5)), (0, 5));
}

#[test]
fn the_cost_models_favourites_run_first() {
    let entrants = (0..9).map(|index| Entrant { estimate_ns: Some(2000.0 - f64::from(index)), ..Entrant::default() });
    let Plan::Trials(trials) = Race::new(entrants.collect(), Options::default(), 8, 1).next_plan() else { panic!() };
    assert!(trials.iter().all(|trial| [0, 7, 8].contains(&trial.entrant)), "{trials:?}");
}

#[test]
fn a_race_ends_even_if_entrants_never_yield_a_time() {
    for (times, winner) in [([Some(900), None, Some(300)], 2), ([None, Some(100), Some(300)], 0), ([None; 3], 0)] {
        let mut race = fresh(3, Options::default(), 8);
        finish(&mut race, |entrant| times[entrant]);
        assert_eq!(race.leader(), winner);
    }
}

#[test]
fn times_of_zero_and_of_centuries_are_raced_like_any_other() {
    let mut race = fresh(3, Options::default(), 0);
    finish(&mut race, |entrant| Some([u64::MAX, 0, 1000][entrant]));
    assert_eq!(race.leader(), 1);
}

#[test]
fn the_seed_alone_decides_the_order() {
    let order = |seed| finish(&mut Race::new(vec![Entrant::default(); 4], Options::default(), 8, seed), |_| Some(100));
    assert_eq!(order(1), order(1));
    assert_ne!(order(1), order(2));
}

#[test]
fn iterations_and_warm_up_are_halved_for_each_doubling_above_the_threshold() {
    let calls = |bytes, halve_above| {
        let options = Options { iterations: 40, warm_up: Some(32), halve_above, ..Options::default() };
        let trials = finish(&mut fresh(2, options, bytes), |entrant| Some([100_000, 90_000_000][entrant]));
        (count(&trials, 1, false), count(&trials, 1, true))
    };
    assert_eq!([1000, 1001, 2000, 2001].map(|bytes| calls(bytes, Some(1000))), [(32, 40), (16, 20), (16, 20), (8, 10)]);
    assert_eq!([calls(u64::MAX, Some(0)), calls(u64::MAX, None)], [(1, 2), (32, 40)]);
}

#[test]
fn policies_combine_the_ranks_times() {
    let combined = ["max", " MIN", "Avg"].map(|name| name.parse::<Pooling>().unwrap().combine([10, 50, 30]));
    assert_eq!(combined, [Some(50), Some(10), Some(30)]);
    assert!("median".parse::<Pooling>().is_err());
}

#[test]
fn a_winner_that_slows_is_raced_again_and_replaced() {
    for seed in 0..100 {
        let mut machine = Machine::new(&[9000.0, 4000.0, 5500.0], seed);
        let mut race = machine.run(20_000);
        assert_eq!(race.leader(), 1);
        machine.true_ns[1] = 7500.0;
        machine.serve(&mut race, 20_000);
        assert_eq!((machine.reopenings, race.leader(), machine.file_winner()), (1, 2, 2), "seed {seed}");
    }
}

#[test]
fn steady_noise_reopens_nothing_and_checks_cost_under_one_percent() {
    for seed in 0..100 {
        let mut machine = Machine::random(seed);
        let mut race = machine.run(2000);
        let (timed_calls, plans, calls) = (machine.timed_calls, machine.plans, 2_000_000);
        machine.serve(&mut race, calls);
        assert_eq!(machine.reopenings, 0, "seed {seed}");

        let call_ns = machine.true_ns[race.leader()];
        let (probes, plans) = (machine.timed_calls - timed_calls, machine.plans - plans);
        let overhead_ns = probes as f64 * call_ns + plans as f64 * 8000.0;
        assert!(probes > 0 && overhead_ns < 0.01 * calls as f64 * call_ns, "seed {seed}");
    }
}

#[test]
fn a_passing_disturbance_reopens_nothing() {
    let mut machine = Machine::new(&[9000.0, 4000.0], 3);
    let mut race = machine.run(5000);
    for ns in [40_000.0, 4000.0].repeat(20) {
        machine.true_ns[1] = ns;
        machine.serve(&mut race, 1000);
        machine.true_ns[1] = 4000.0;
        machine.serve(&mut race, 4000);
    }
    assert_eq!(machine.reopenings, 0);
}

#[test]
fn the_nearest_cell_that_timed_a_preset_gives_its_prior() {
    let key =
        |shape, bytes| CellKey { collective: Collective::blocking(Kind::Bcast), shape, size: SizeClass::of(bytes) };
    let cell = |ring_ns| {
        Cell::from_evidence(
            [(NATIVE, 1000), ("ring", ring_ns)].map(|(name, ns)| (name.into(), Evidence::from_iter([ns; 5]))),
        )
    };
    let four = Shape::one_node(4);
    let cells = Cells::from([(key(four, 64), cell(20_000)), (key(four, 4096), cell(1000))]);
    let ratio = |shape, bytes, preset| neighbour_ratio(&cells, key(shape, bytes), preset);

    let (near, further) = (ratio(four, 128, "ring").unwrap(), ratio(four, 256, "ring").unwrap());
    assert!(20.0 > near && near > further && further > 5.0);
    assert_eq!(ratio(four, 2048, "ring"), Some(1.0));
    assert_eq!(ratio(Shape::one_node(8), 64, "ring"), Some(near));
    assert_eq!(ratio(four, 1 << 30, "ring"), None);
    assert_eq!(ratio(four, 128, "binomial"), None);
    assert_eq!(ratio(Shape { ranks: 4, nodes: 2, ranks_per_node: 2 }, 64, "ring"), None);
}
