//! `colltune report` on a job log.

mod tuning;

use colltune_tunefmt::{
    Cells, Date, NATIVE, RunId, RunOrigin, Shape,
    coverage::{Coverage, Reason},
    job_log::JobRecord,
    summary::{Mode, RunSummary, Source, Usage},
};
use tuning::{Desk, cell, key, sample};

const HOUR_NS: u64 = 3_600_000_000_000;

/// A job of one hour on 4 ranks, half of it in 3.6 million allreduces. `native` takes 750 us, and `ring`, if the job was
/// given it, this long.
fn log(desk: &Desk, program: &str, day: &str, bytes: u64, ring_ns: Option<u64>) {
    let key = key("allreduce", 4, bytes);
    let (preset, source) = if ring_ns.is_some() { ("ring", Source::Winner) } else { (NATIVE, Source::None) };
    let summary = RunSummary {
        platform: sample(1).platform,
        shape: Shape::one_node(4),
        mode: Mode::File,
        wall_ns: HOUR_NS,
        usage: vec![Usage { cell: key, preset: preset.into(), calls: 3_600_000, source }],
        coverage: vec![Coverage { reason: Reason::Tuned, calls: 4 * 3_600_000, ns: 2 * HOUR_NS }],
        measured: ring_ns.map(|ns| (key, cell(20, &[(NATIVE, 750_000), ("ring", ns)]))).into_iter().collect(),
        ..RunSummary::default()
    };
    let origin =
        RunOrigin { date: Some(day.parse::<Date>().unwrap()), program: program.into(), ..RunOrigin::default() };
    JobRecord::new(RunId::fresh(), origin, &summary, &Cells::new()).write_into(&desk.path("log")).unwrap();
}

#[test]
fn savings_come_from_each_jobs_own_times_and_losses_count_against_them() {
    let desk = Desk::new();
    log(&desk, "solver", "2027-01-03", 8, Some(500_000));
    log(&desk, "solver", "2027-01-04", 8, Some(500_000));
    log(&desk, "mesher", "2027-01-10", 64, Some(875_000));
    log(&desk, "viewer", "2027-01-10", 4096, None);
    let report = desk.run("report log --format json").exits(0).json();
    let saved = |totals: &serde_json::Value, truth: f64| {
        let [low, estimate, high] =
            ["low", "estimate", "high"].map(|end| totals["saved_core_hours"][end].as_f64().unwrap());
        assert!(low < truth && truth < high && (estimate - truth).abs() < 0.1, "{totals}");
    };
    let (total, programs) = (&report["total"], &report["programs"]);
    assert_eq!([&total["core_hours"], &total["collective_core_hours"]], [16.0, 8.0]);
    assert_eq!(
        [&programs[0]["name"], &programs[1]["name"], &report["mpis"][0]["name"]],
        ["solver", "mesher", "MPICH 4.0"]
    );
    saved(total, 1.5);
    saved(&programs[0], 2.0);
    saved(&programs[1], -0.5);
    desk.run("report log")
        .prints("2027-01-04 3 12.0 6.00")
        .prints("2026-12-28 1 4.00 2.00")
        .prints("1 of 4 jobs had none at all")
        .prints("allreduce, 64 B to <128 B 4 ranks on 1 node ring 1 2027-01-10")
        .prints("--ranks 4 --ranks-per-node 4 -c allreduce -s 4096 --");

    log(&desk, "viewer", "2027-01-11", 4096, Some(500_000));
    desk.run("report log").prints("The latest jobs had evidence");
}

#[test]
fn damaged_records_are_skipped_and_counted_and_a_programs_name_stays_text() {
    let desk = Desk::new();
    std::fs::create_dir(desk.path("log")).unwrap();
    desk.run("report log").refuses("COLLTUNE_JOB_LOG");
    log(&desk, "<script>alert(1)</script>\x1b", "2027-01-03", 8, None);
    let path = std::fs::read_dir(desk.path("log")).unwrap().next().unwrap().unwrap().path();
    let good = std::fs::read(&path).unwrap();
    desk.write("log/empty.job", "");
    desk.write("log/cut.job", &good[..good.len() / 2]);
    let impossible = JobRecord { run: RunId(1), total_seconds: f64::NAN, ..JobRecord::read(&path).unwrap() };
    impossible.write_into(&desk.path("log/archive")).unwrap();
    desk.run("report log").exits(0).prints("1 job from").prints("damaged or no records: 3 files");
    let page = desk.run("report log --format html").exits(0).stdout;
    assert!(
        page.contains("&lt;script&gt;") && !page.contains("<script") && !page.contains('\x1b') && page.contains("<svg")
    );
}
