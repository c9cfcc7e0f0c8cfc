//! The page for two runs, which it calls A and B.

use super::{
    charts, findings,
    labels::{UNKNOWN, calls, program, setting, size_range},
};
use crate::output::units::nanoseconds;
use crate::report::{
    analysis::ProfileReport,
    comparison::{Comparison, Difference},
    document::{Document, PagePart, PageRow, PageTable},
    totals::RunTotals,
    words::{percent, ratio},
};

/// Runs of one program on one machine commonly differ by this much.
const USUAL_NOISE: f64 = 0.15;

pub fn comparison(comparison: &Comparison, most_rows: usize) -> Document {
    let (a, b) = (&comparison.report, &comparison.against);
    let sides = [("A", a), ("B", b)];
    let mut page = Document { title: format!("{} against {}", a.file, b.file), blocks: Vec::new(), most_rows };
    for (side, report) in sides {
        page.push(PagePart::Text(format!("{side} is {}: {}, {}.", report.file, program(report), setting(report))));
    }

    page.push(PagePart::Heading("The run, per rank"));
    verdict(&mut page, comparison);
    let part = |name: &str, ns: fn(&RunTotals) -> f64| {
        let (a, b) = (ns(&a.run), ns(&b.run));
        PageRow { fields: vec![name.into(), nanoseconds(a), nanoseconds(b), signed(a - b)], bar: None }
    };
    let rows = vec![
        part("recorded", |run| run.recorded_ns),
        part("outside MPI", |run| run.recorded_ns - run.mpi_ns),
        part("in MPI", |run| run.mpi_ns),
        part("  waiting in collectives", |run| run.waiting_ns),
        part("  tunable transfer", |run| run.ceiling_ns),
    ];
    page.push(PagePart::Table(PageTable { titles: &["time", ">A", ">B", ">A - B"], rows, left_out: 0 }));
    let lines = |line: fn(&ProfileReport, &str) -> _| sides.iter().map(|(side, report)| line(report, side)).collect();
    page.push(PagePart::Charts(charts::time_split(lines(charts::outside_by_phase), lines(charts::mpi_by_rank))));

    page.push(PagePart::Heading("Functions, by difference"));
    let titles = &["function", ">calls A", ">calls B", ">per call A", ">per call B", ">A - B", ">of it waiting"];
    page.table(titles, comparison.functions.iter().map(|difference| row(a, difference)));
    page.push(PagePart::Heading("Sizes, by difference"));
    let titles =
        &["function", ">size", ">calls A", ">calls B", ">per call A", ">per call B", ">A - B", ">of it waiting"];
    page.table(
        titles,
        comparison
            .sizes
            .iter()
            .filter(|size| size.report.bytes + size.against.bytes > 0.0)
            .map(|difference| row(a, difference)),
    );

    page.push(PagePart::Heading("Findings"));
    for (side, report) in sides {
        let found: Vec<_> = findings::all(report).map(|text| PagePart::Finding(format!("{side}: {text}"))).collect();
        page.blocks.extend(if found.is_empty() { vec![PagePart::Text(format!("{side}: none."))] } else { found });
    }
    page
}

fn verdict(page: &mut Document, comparison: &Comparison) {
    let (a, b) = (&comparison.report, &comparison.against);
    let extra_ns = a.run.recorded_ns - b.run.recorded_ns;
    let change = ratio(extra_ns.abs(), b.run.recorded_ns);
    let (time, direction) = (nanoseconds(extra_ns.abs()), if extra_ns < 0.0 { "less" } else { "more" });
    page.push(PagePart::Verdict(format!("A takes {time} {direction} than B ({}).", percent(change))));
    if let Some(Difference { function, extra_ns, .. }) = comparison.functions.first().filter(|f| f.extra_ns != 0.0) {
        page.push(PagePart::Verdict(format!("In MPI they differ most in {function}: {}.", signed(*extra_ns))));
    }
    if a.shape != b.shape || program(a) != program(b) {
        page.push(PagePart::Text("The runs differ in their program or in their ranks and nodes.".into()));
    }
    if change < USUAL_NOISE || a.run.is_crowded() || b.run.is_crowded() {
        let caution = "The totals may differ by chance alone. Repeat both runs, or prove a tuning file's gain within \
                       one run with `colltune verify`.";
        page.push(PagePart::Text(caution.into()));
    }
}

fn signed(ns: f64) -> String {
    format!("{}{}", if ns > 0.0 { "+" } else { "" }, nanoseconds(ns))
}

fn row(report: &ProfileReport, difference: &Difference) -> PageRow {
    let Difference { function, size, report: a, against: b, extra_ns } = difference;
    let mut fields: Vec<String> = [function.clone()]
        .into_iter()
        .chain(size.map(|class| size_range(report, function, class, if a.calls > 0.0 { a } else { b })))
        .collect();
    fields.extend([a, b].map(|sum| calls(sum.calls)));
    fields.extend([a, b].map(|sum| if sum.calls > 0.0 { nanoseconds(sum.call_ns()) } else { UNKNOWN.into() }));
    fields.push(signed(*extra_ns));
    fields.push(a.waiting_ns.zip(b.waiting_ns).map_or(UNKNOWN.into(), |(a, b)| signed(a - b)));
    PageRow { fields, bar: None }
}
