//! The words that both pages use.

use crate::{
    output::units,
    report::{analysis::ProfileReport, totals::CallSum},
    selection::describe_sizes,
};
use colltune_tunefmt::{Collective, SizeClass, summary::Mode};

pub const UNKNOWN: &str = "-";

pub fn program(report: &ProfileReport) -> &str {
    report.program.first().and_then(|path| path.rsplit('/').next()).unwrap_or("a program")
}

pub fn setting(report: &ProfileReport) -> String {
    let collectives = match report.mode {
        Mode::Idle => "",
        Mode::File => ", with a tuning file",
        Mode::Tuning => ", while tuning",
        Mode::Verify | Mode::Shuffle => ", while trying presets",
    };
    let (ranks, nodes) = (units::count(report.shape.ranks, "rank"), units::count(report.shape.nodes, "node"));
    format!("{ranks} on {nodes}, {}{collectives}", report.platform)
}

/// Whole calls, unless only a few ranks make the call.
pub fn calls(count: f64) -> String {
    if count < 10.0 && count.fract() != 0.0 { format!("{count:.2}") } else { format!("{count:.0}") }
}

pub fn size_range(report: &ProfileReport, function: &str, class: SizeClass, sum: &CallSum) -> String {
    // A profile of version 1, which has no coverage, classed these by bytes.
    if let Ok(collective) = function.parse::<Collective>()
        && collective.kind.is_neighborhood()
        && class.min_bytes() > 0
        && report.coverage.tuned_part().is_some()
    {
        return describe_sizes(collective, class, class);
    }
    match class.min_bytes() {
        0 if sum.bytes > 0.0 => format!("{} on average", units::bytes((sum.bytes / sum.calls).round() as u64)),
        0 => "0 or none".into(),
        least => format!("{} to <{}", units::bytes(least), units::bytes(least.saturating_mul(2))),
    }
}
