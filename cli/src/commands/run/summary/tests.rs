//! The summaries of made-up runs of one second on two ranks.

use super::*;
use colltune_tunefmt::{
    CellKey, Kind, Shape, SizeClass,
    coverage::{Coverage, Reason},
};

const SHAPE: Shape = Shape::one_node(2);

/// Each cell is a size, its calls, the timed calls of each preset, and the nanoseconds of `native` and of `ring`.
fn run(mode: Mode, source: Source, cells: &[(u64, u64, usize, [u64; 2])]) -> RunSummary {
    let mut summary = RunSummary { mode, shape: SHAPE, wall_ns: 1_000_000_000, ..RunSummary::default() };
    for &(bytes, calls, timed, ns) in cells {
        let key = CellKey::new(Collective::blocking(Kind::Allreduce), SHAPE, SizeClass::of(bytes));
        let times = [NATIVE, "ring"].into_iter().zip(ns);
        let cell = Cell::from_evidence(times.map(|(name, ns)| (name.into(), vec![ns; timed].into_iter().collect())));
        summary.usage.push(Usage { cell: key, preset: "ring".into(), calls, source });
        summary.result.insert(key, cell);
    }
    if mode == Mode::Tuning {
        summary.measured = summary.result.clone();
    }
    summary
}

#[track_caller]
fn check(summary: &RunSummary, has: &[&str], lacks: &[&str]) {
    let text = render(summary);
    assert!(has.iter().all(|words| text.contains(words)) && !lacks.iter().any(|words| text.contains(words)), "{text}");
}

#[test]
fn it_leads_with_the_time_saved_and_weighs_each_cell_by_its_calls() {
    let summary = run(Mode::Tuning, Source::Tuning, &[(8, 300, 20, [100, 20]), (64, 100, 20, [100, 120])]);
    let headline = render(&summary).lines().nth(1).unwrap().to_owned();
    assert!(
        headline.contains("saved about 22.0 us")
            && headline.contains("net in collectives")
            && headline.contains("take about 1.00 s, measured in this run"),
        "{headline}"
    );
    check(&summary, &["allreduce  400 calls: ring and 1 other, 2.50x as fast as native (2.4"], &["stored"]);
}

#[test]
fn a_saving_is_net_of_overhead_and_trials_and_stays_under_what_the_calls_can_have_taken() {
    let plain = run(Mode::Tuning, Source::Tuning, &[(8, 1000, 20, [100, 20])]);
    check(&RunSummary { overhead_ns: 30_000, ..plain.clone() }, &["saved about 50.0 us"], &[]);
    check(&RunSummary { overhead_ns: 90_000, ..plain.clone() }, &["cost about 10.0 us"], &["saved"]);
    let coverage = vec![Coverage { reason: Reason::Tuned, calls: 2000, ns: 20_000 }];
    check(&RunSummary { coverage, ..plain.clone() }, &["saved about 40.0 us"], &[]);
    let mut raced = plain;
    let cell = raced.usage[0].cell;
    raced.measured.get_mut(&cell).unwrap().record("tree", 10_100);
    raced.usage.push(Usage { cell, preset: "tree".into(), calls: 2, source: Source::Tuning });
    check(&raced, &["saved about 60."], &["not known"]);
}

#[test]
fn a_stored_ratio_is_not_passed_off_as_measured() {
    let summary = run(Mode::File, Source::Winner, &[(8, 1000, 20, [100, 20])]);
    check(&summary, &["saved about 80.0 us", "5.00x as fast", "by stored times", "verify"], &["measured in"]);
}

#[test]
fn no_gain_is_shown_from_cold_calls_or_shared_cores() {
    let cold = (8, 1000, 3, [37_000_000, 1000]);
    check(
        &run(Mode::Tuning, Source::Tuning, &[cold]),
        &["not known: too few warm calls", "ring, gain not known"],
        &["as fast"],
    );
    let partly = run(Mode::Tuning, Source::Tuning, &[cold, (64, 3000, 20, [100, 50])]);
    check(&partly, &["2.00x as fast", "not known for 25% of the calls"], &[]);
    let shared = RunSummary { oversubscribed: true, ..partly };
    check(&shared, &["not known: more ranks than cores"], &["as fast"]);
}

#[test]
fn what_chose_a_preset_is_named() {
    let cases = [
        (Mode::Tuning, Source::Forced, "ring (forced by I_MPI_ADJUST_ALLREDUCE)"),
        (Mode::File, Source::Rule, "ring (by a rule)"),
        (Mode::File, Source::Borrowed(Shape::one_node(8)), "ring (borrowed from 8 ranks on 1 node)"),
    ];
    for (mode, source, words) in cases {
        check(&run(mode, source, &[(8, 5, 0, [0, 0])]), &[words], &["too few to decide"]);
    }
    check(&run(Mode::Tuning, Source::Tuning, &[(8, 5, 1, [90, 50])]), &["too few to decide"], &[]);
    let mut left_to_host = run(Mode::Tuning, Source::None, &[(8, 5000, 0, [0, 0])]);
    left_to_host.usage[0].preset = NATIVE.into();
    check(&left_to_host, &["5000 calls: native"], &["too few to decide"]);
}

#[test]
fn every_call_is_counted_and_each_reason_has_its_share() {
    let with = |parts: &[(Reason, u64, u64)]| RunSummary {
        coverage: parts.iter().map(|&(reason, calls, ns)| Coverage { reason, calls, ns }).collect(),
        async_progress: true,
        ..run(Mode::File, Source::None, &[])
    };
    let unserved =
        ["1001 collective calls per rank", "covered 0% of", "100% of time: calls for which", "no spare core"];
    check(&with(&[(Reason::NotInFile, 2002, 500)]), &unserved, &[]);
    let mixed = with(&[(Reason::Tuned, 999, 300), (Reason::MpiIo, 1, 700), (Reason::Gpu, 0, 0)]);
    let shares = [
        "covered >99% of the collective calls and 30% of their time",
        "<1% of calls, 70% of time: calls inside MPI-IO",
    ];
    check(&mixed, &shares, &["GPU"]);
    check(&with(&[(Reason::Tuned, 10, 300)]), &["covered every collective call"], &["not covered"]);
}
