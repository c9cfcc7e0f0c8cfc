//! The sections on what is wrong with the program.

use super::charts;
use crate::output::units::{self, nanoseconds};
use crate::report::{
    analysis::ProfileReport,
    backlog::{Backlog, BacklogKind},
    document::{Document, PagePart, PageRow},
    slowdown::{Slowdown, SlowdownCause},
    trend::Trend,
    words::{percent, rank_list, ratio},
};

pub fn late_ranks(page: &mut Document, report: &ProfileReport) {
    page.push(PagePart::Heading("Late ranks"));
    let Some(finding) = lateness(report) else {
        let mut text = String::from("No rank is late by its own doing.");
        let waiting = ratio(report.run.waiting_ns, report.run.recorded_ns);
        if waiting >= 0.05 {
            text += &format!(" Waiting in collectives takes {}, but no one rank's work explains it.", percent(waiting));
        }
        return page.push(PagePart::Text(text));
    };
    page.push(PagePart::Finding(finding));
    let mut latest: Vec<_> = report.late_ranks.iter().collect();
    latest.sort_by(|a, b| b.excess_ns.total_cmp(&a.excess_ns));
    let rows = latest.into_iter().map(|late| {
        let times = [late.outside_ns, late.median_outside_ns, late.excess_ns].map(nanoseconds);
        let phases = format!("{} of {}", late.late_phases, late.phases);
        PageRow { fields: [late.rank.to_string()].into_iter().chain(times).chain([phases]).collect(), bar: None }
    });
    page.table(&[">rank", ">outside MPI", ">median rank", ">others wait", ">late in phases"], rows);
}

fn lateness(report: &ProfileReport) -> Option<String> {
    let excess_ns = report.late_ranks.iter().map(|late| late.excess_ns).reduce(f64::max)?;
    let ranks: Vec<u32> = report.late_ranks.iter().map(|late| late.rank).collect();
    let share = percent(ratio(excess_ns, report.run.recorded_ns));
    Some(format!("The others wait for {}: {}, or {share} of the run.", rank_list(&ranks), nanoseconds(excess_ns)))
}

pub fn over_the_run(page: &mut Document, report: &ProfileReport) {
    page.push(PagePart::Heading("Over the run"));
    if report.slowdowns.is_empty() && report.backlogs.is_empty() {
        page.push(PagePart::Text("No function slows down steadily, and no messages or requests pile up.".into()));
    }
    page.blocks.extend(changes(report).map(PagePart::Finding));
    page.push(PagePart::Charts(charts::over_the_run(report)));
}

pub fn all(report: &ProfileReport) -> impl Iterator<Item = String> {
    lateness(report).into_iter().chain(changes(report))
}

fn changes(report: &ProfileReport) -> impl Iterator<Item = String> {
    report.slowdowns.iter().map(slowdown).chain(report.backlogs.iter().map(backlog))
}

fn from_to(trend: &Trend, show: impl Fn(f64) -> String) -> String {
    format!("from {} to {}", show(trend.early), show(trend.late))
}

fn slowdown(slowdown: &Slowdown) -> String {
    let piling =
        |kind: BacklogKind, count| format!("{} pile up {}", kind.name(), from_to(count, |n| format!("{n:.0}")));
    let evidence = slowdown.causes.iter().map(|cause| match cause {
        SlowdownCause::GrowingImbalance { rank, excess_ns } => {
            format!("imbalance grows: rank {rank}'s extra work goes {} a call", from_to(excess_ns, nanoseconds))
        }
        SlowdownCause::GrowingMessages { bytes } => {
            format!("messages grow {}", from_to(bytes, |n| units::bytes(n as u64)))
        }
        SlowdownCause::UnreceivedMessages { count } => piling(BacklogKind::UnreceivedMessages, count),
        SlowdownCause::UnfinishedRequests { count } => piling(BacklogKind::UnfinishedRequests, count),
    });
    let evidence = evidence.reduce(|all, next| format!("{all}, and {next}"));
    format!(
        "{} slows down {} a call between the first and the last third of the run, which costs {}. Meanwhile {}.",
        slowdown.function,
        from_to(&slowdown.call_ns, nanoseconds),
        nanoseconds(slowdown.cost_ns),
        evidence.unwrap_or("neither imbalance, message sizes nor backlogs grow".into())
    )
}

fn backlog(backlog: &Backlog) -> String {
    let (left, ranks) = (format!("{:.0}", backlog.left), rank_list(&backlog.ranks));
    let end = match backlog.kind {
        _ if backlog.ranks.is_empty() => "They are cleared before the end.".into(),
        BacklogKind::UnreceivedMessages => {
            format!("Never received: {} sent to {ranks}.", units::count(left, "message"))
        }
        BacklogKind::UnfinishedRequests => format!("Never completed: {} on {ranks}.", units::count(left, "request")),
    };
    match backlog.piles_up {
        true => format!("Up to {:.0} {} pile up over the run. {end}", backlog.peak, backlog.kind.name()),
        false => end,
    }
}
