//! Which figures are plotted.

use crate::report::{
    analysis::ProfileReport,
    backlog::BacklogKind,
    chart::{Axis, Chart, ChartLine},
    words::ratio,
};

const MOST_FUNCTIONS: usize = 5;

fn by_phase(report: &ProfileReport, name: &str, values: impl Iterator<Item = Option<f64>>) -> ChartLine {
    let end = |phase: usize| ((phase + 1) as f64 * report.timeline.phase_ns as f64).min(report.run.wall_ns);
    let points = values.enumerate().filter_map(|(phase, value)| Some((end(phase), value?)));
    ChartLine { name: name.into(), points: points.collect() }
}

pub fn mpi_by_rank(report: &ProfileReport, name: &str) -> ChartLine {
    let shares = report.ranks.iter().map(|rank| (rank.rank as f64, ratio(rank.mpi_ns as f64, rank.recorded_ns as f64)));
    ChartLine { name: name.into(), points: shares.collect() }
}

pub fn outside_by_phase(report: &ProfileReport, name: &str) -> ChartLine {
    by_phase(report, name, report.timeline.outside_share.iter().copied().map(Some))
}

pub fn time_split(by_phase: Vec<ChartLine>, by_rank: Vec<ChartLine>) -> Vec<Chart> {
    vec![
        Chart { title: "Time outside MPI over the run", axes: (Axis::Time, Axis::Share), lines: by_phase },
        Chart { title: "Time in MPI by rank; a late rank lies low", axes: (Axis::Rank, Axis::Share), lines: by_rank },
    ]
}

pub fn overview(report: &ProfileReport) -> Vec<Chart> {
    time_split(vec![outside_by_phase(report, "mean over ranks")], vec![mpi_by_rank(report, "share of recorded time")])
}

pub fn over_the_run(report: &ProfileReport) -> Vec<Chart> {
    let timeline = &report.timeline;
    let mut names: Vec<&String> = report.functions.iter().map(|function| &function.function).collect();
    names.sort_by_key(|&name| report.slowdowns.iter().all(|slowdown| slowdown.function != *name));
    let call_times = |name: &String| Some(by_phase(report, name, timeline.call_ns.get(name)?.iter().copied()));
    let lines = names.into_iter().take(MOST_FUNCTIONS).filter_map(call_times).collect();
    let calls = Chart { title: "Mean time of a call", axes: (Axis::Time, Axis::LogTime), lines };

    let level = |kind: BacklogKind, levels: &[f64]| by_phase(report, kind.name(), levels.iter().copied().map(Some));
    let lines = vec![
        level(BacklogKind::UnreceivedMessages, &timeline.unreceived_messages),
        level(BacklogKind::UnfinishedRequests, &timeline.unfinished_requests),
    ];
    vec![calls, Chart { title: "Backlog of all ranks", axes: (Axis::Time, Axis::Count), lines }]
}
