//! What runs of very different speeds show together, and what a job is given of it.

mod generate;

use colltune_tunefmt::*;
use generate::{around, key, platform};
use proptest::prelude::*;

/// Each preset with its time and calls.
fn run(run: u64, times: &[(&str, u64, u64)]) -> TuningFile {
    let cell = Cell::from_evidence(times.iter().map(|&(preset, ns, calls)| (preset.into(), around(ns, calls))));
    generate::file(run, [(8, cell)])
}

fn pooled(runs: impl IntoIterator<Item = TuningFile>) -> Cell {
    merge::merge(&Vec::from_iter(runs), false).unwrap().file.cells.remove(&key(8)).unwrap()
}

fn race(id: u64, native_ns: u64, ring_ns: u64) -> TuningFile {
    run(id, &[(NATIVE, native_ns, 30), ("ring", ring_ns, 30)])
}

#[test]
fn a_preset_that_was_mostly_timed_in_the_quick_run_is_not_crowned() {
    let cell = pooled([
        run(1, &[(NATIVE, 3000, 24), ("shm", 1000, 100), ("ring", 4000, 120)]),
        run(2, &[(NATIVE, 30_000, 200), ("shm", 28_000, 200), ("ring", 32_000, 3)]),
    ]);
    assert_eq!(Vec::from_iter(cell.ranking().iter().map(|each| each.0)), ["shm", NATIVE, "ring"]);
    assert_eq!((cell.preset(), cell.speedup("shm")), ("shm", Err(UnknownGain::Scattered)));
}

#[test]
fn a_preset_that_lost_whenever_it_met_another_is_not_crowned_for_missing_the_hard_runs() {
    let easy = run(1, &[(NATIVE, 9000, 30), ("shm", 1000, 30), ("ring", 1300, 30)]);
    let cell = pooled((2..6).map(|id| run(id, &[(NATIVE, 12_000, 30), ("shm", 10_000, 30)])).chain([easy]));
    assert_eq!(cell.preset(), "shm");
    assert!((cell.median_ns("ring").unwrap() / cell.median_ns("shm").unwrap() - 1.3).abs() < 0.03);
}

#[test]
fn times_of_different_runs_are_never_compared_but_a_third_preset_can_link_them() {
    assert_eq!(pooled([run(1, &[(NATIVE, 9000, 30)]), run(2, &[("ring", 900, 30)])]).winner, None);
    assert_eq!(pooled([race(1, 2000, 1000), run(2, &[("ring", 10_000, 30), ("shm", 5000, 30)])]).preset(), "shm");
}

#[test]
fn newer_runs_outweigh_older_ones_but_one_run_does_not() {
    let after =
        |new: u64| pooled((0..20).map(|id| race(id, 2000, 1000)).chain((20..20 + new).map(|id| race(id, 1000, 2000))));
    assert_eq!([1, 3, 5].map(|new| after(new).winner.unwrap()), ["ring", "ring", NATIVE]);
    let long = run(9, &[(NATIVE, 1000, 100_000), ("ring", 90_000, 100_000)]);
    assert_eq!(pooled([race(1, 2000, 1000), race(2, 2000, 1000), long]).preset(), "ring");
}

#[test]
fn runs_that_compare_nothing_displace_none_that_do() {
    let idle = (2..100).map(|id| run(id, &[("ring", 1000, 5)]));
    assert_eq!(pooled(idle.chain([race(1, 2000, 1000)])).preset(), "ring");
}

fn of_program(program: &str, mut file: TuningFile) -> TuningFile {
    let run = *file.runs.first().unwrap();
    file.origins
        .insert(run, RunOrigin { date: Some(Date::from_days(run.0)), program: program.into(), ..RunOrigin::default() });
    file
}

#[test]
fn a_flood_of_one_programs_runs_can_be_taken_out_and_leaves_the_others() {
    let dir = tempfile::tempdir().unwrap();
    store::add(&dir, &of_program("bench", race(1, 2000, 1000))).unwrap();
    let before = store::open(&dir).unwrap().0;
    (2..60).for_each(|id| store::add(&dir, &of_program("flood", race(id, 1000, 2000))).unwrap());
    assert_eq!(store::open(&dir).unwrap().0.cells[&key(8)].preset(), NATIVE);
    store::remove(dir.path(), |each| each.origin.program == "flood").unwrap();
    assert_eq!(store::open(&dir).unwrap().0, before);
}

#[test]
fn the_interval_of_a_gain_allows_for_the_difference_between_runs() {
    let mut random = proptest::test_runner::TestRunner::deterministic().new_rng();
    for (runs, scatter) in [(3, 0.1), (5, 0.2), (20, 0.3)] {
        let mut draw = |id| {
            let (speed, luck) = (random.random_range(1000.0..10_000.0), random.random_range(-scatter..scatter));
            race(id, (2.0 * speed * f64::exp(luck)) as u64, speed as u64)
        };
        let known = Vec::from_iter((0..1000).filter_map(|_| pooled((0..runs).map(&mut draw)).speedup("ring").ok()));
        let held = known.iter().filter(|speedup| (speedup.low..speedup.high).contains(&2.0)).count();
        assert!(known.len() >= 950 && held * 10 >= known.len() * 9, "{held} of {} with {runs} runs", known.len());
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_full_cell_is_the_same_in_any_order_and_grouping(order in Just(Vec::from_iter(0..70u64)).prop_shuffle(), cut in 1..69usize) {
        let job = |&id: &u64| of_program(["a", "a", "a", "a", "b"][id as usize % 5], race(id, 2000 + 9 * id, 1000));
        let merged = |ids: &[u64]| merge::merge(&Vec::from_iter(ids.iter().map(job)), false).unwrap().file;
        let whole = merged(&Vec::from_iter(0..70));
        prop_assert_eq!(whole.runs.len(), RUNS_PER_CELL);
        prop_assert_eq!(merge::merge([&merged(&order[cut - 1..]), &merged(&order[..cut])], false).unwrap().file, whole);
    }
}

#[test]
fn a_job_gets_the_users_winners_then_the_stores_then_those_of_the_last_version() {
    let dir = tempfile::tempdir().unwrap();
    let (site, mine) = (dir.path().join("site"), dir.path().join("mine.dat"));
    let version = |version: &str, label: &str| Platform {
        host_version: version.into(),
        label: label.into(),
        ..platform("mpich")
    };
    let won_by = |platform, preset, sizes: &[u64]| {
        let cells = sizes.iter().map(|&bytes| (bytes, generate::cell(&[(NATIVE, 2000), (preset, 1000)])));
        TuningFile { platform, ..generate::file(1, cells) }
    };
    for (platform, preset) in [
        (version("4.9", ""), "older"),
        (version("4.10", ""), "last"),
        (version("6", ""), "later"),
        (version("5", "ib"), "ib"),
    ] {
        store::add(&site, &won_by(platform, preset, &[1, 2, 4])).unwrap();
    }
    let here = version("5", "");
    let upgraded = Loaded::read(&[], Some(&site), &here, false);
    assert!(upgraded.store_notices[0].contains("starts from the winners for mpich 4.10"));

    store::add(&site, &won_by(here.clone(), "site", &[1, 2])).unwrap();
    let mut own = won_by(here.clone(), "mine", &[1]);
    own.cells.insert(key(2), Cell::default());
    own.write(&mine).unwrap();
    let loaded = Loaded::read(&[&mine], Some(&site), &here, true);
    let cells = Vec::from_iter(loaded.file.cells.values().map(|cell| (cell.preset(), cell.from_store, cell.calls())));
    assert_eq!(cells, [("mine", false, 40), ("site", true, 40), ("last", true, 6)]);
    assert_eq!((loaded.named, loaded.store_notices.len()), (own, 0));
    assert_eq!(Loaded::read(&[&site], None, &version("5", "ib"), false).file.cells[&key(1)].preset(), "ib");
}
