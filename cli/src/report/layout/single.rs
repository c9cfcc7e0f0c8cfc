//! The page for one run.

use super::{
    charts, findings,
    labels::{UNKNOWN, calls, program, setting, size_range},
};
use crate::output::units::{self, nanoseconds};
use crate::report::{
    analysis::ProfileReport,
    document::{Document, PagePart, PageRow},
    sites::SiteTotals,
    totals::{CallSum, CommunicatorTotals},
    words::{percent, ratio},
};
use colltune_tunefmt::{coverage::Reason, summary::Mode};

pub fn report(report: &ProfileReport, most_rows: usize) -> Document {
    let mut page = Document { title: format!("Profile of {}", program(report)), blocks: Vec::new(), most_rows };
    page.push(PagePart::Text(format!("{}.", setting(report))));
    overview(&mut page, report);
    coverage(&mut page, report);
    functions(&mut page, report);
    sites(&mut page, report);
    messages(&mut page, report);
    findings::late_ranks(&mut page, report);
    communicators(&mut page, report);
    findings::over_the_run(&mut page, report);
    page.push(PagePart::Heading("What to do next"));
    for step in &report.next_steps {
        page.push(PagePart::Text(step.reason.clone()));
        page.blocks.extend(step.commands.iter().cloned().map(PagePart::Command));
    }
    page
}

fn overview(page: &mut Document, report: &ProfileReport) {
    let run = &report.run;
    let whole = if run.paused_ns > 0.0 { "the recorded time" } else { "the run" };
    page.push(PagePart::Heading("Time in MPI"));
    let (share, mpi, recorded) = (percent(run.mpi_share), nanoseconds(run.mpi_ns), nanoseconds(run.recorded_ns));
    page.push(PagePart::Verdict(format!("MPI takes {share} of {whole}: {mpi} of {recorded} on the average rank.")));
    let (share, ceiling) = (percent(run.ceiling_share), nanoseconds(run.ceiling_ns));
    page.push(PagePart::Verdict(format!("Tuning could save at most {share} of {whole} ({ceiling}).")));
    page.push(PagePart::Text(
        "That is if every collective that colltune can tune took no time at all once its last rank had arrived.".into(),
    ));
    if run.paused_ns > 0.0 {
        page.push(PagePart::Text(format!("MPI_Pcontrol left out another {}.", nanoseconds(run.paused_ns))));
    }
    if run.is_crowded() {
        page.push(PagePart::Text(format!(
            "Trust these times less: a rank had no core for {} of the run, and the others waited for it.",
            percent(run.most_off_core_share)
        )));
    }
    page.push(PagePart::Charts(charts::overview(report)));
}

fn coverage(page: &mut Document, report: &ProfileReport) {
    let Some(tuned) = report.coverage.tuned_part() else { return };
    page.push(PagePart::Heading("Coverage"));
    let verb = if report.mode == Mode::Idle { "can tune" } else { "covered" };
    page.push(PagePart::Verdict(format!("colltune {verb} {tuned}.")));
    let rows = report.coverage.untuned().iter().map(|share| {
        let shares = [share.call_share, share.time_share].map(units::share);
        let start = [format!("calls {}", share.reason.words()), calls(share.calls), nanoseconds(share.ns)];
        PageRow { fields: start.into_iter().chain(shares).collect(), bar: None }
    });
    page.table(&["the others, per rank", ">calls", ">time", ">of the calls", ">of their time"], rows);
}

/// A row that goes on with the calls, time, share, waiting, transfer and time per call.
fn timed_row(report: &ProfileReport, start: [String; 2], sum: &CallSum) -> PageRow {
    let known = |ns: Option<f64>| ns.map_or(UNKNOWN.into(), nanoseconds);
    let figures = [
        calls(sum.calls),
        nanoseconds(sum.ns),
        percent(ratio(sum.ns, report.run.recorded_ns)),
        known(sum.waiting_ns),
        known(sum.waiting_ns.map(|waiting| sum.ns - waiting)),
        nanoseconds(sum.call_ns()),
    ];
    let longest = report.functions.first().map_or(0.0, |function| function.sum.ns);
    let bar = (ratio(sum.ns, longest), ratio(sum.waiting_ns.unwrap_or(0.0), longest));
    PageRow { fields: start.into_iter().chain(figures).collect(), bar: Some(bar) }
}

fn functions(page: &mut Document, report: &ProfileReport) {
    page.push(PagePart::Heading("Functions, per rank"));
    if report.functions.is_empty() {
        return page.push(PagePart::Text("No call was recorded.".into()));
    }
    let rows = report.functions.iter().map(|function| {
        let bytes = if function.sum.bytes > 0.0 { units::bytes(function.sum.bytes as u64) } else { UNKNOWN.into() };
        timed_row(report, [function.function.clone(), bytes], &function.sum)
    });
    page.table(&["function", ">bytes", ">calls", ">time", ">share", ">waiting", ">transfer", ">per call"], rows);

    let sized = report.functions.iter().filter(|function| function.sum.bytes > 0.0);
    let mut sizes: Vec<_> = sized.flat_map(|f| f.sizes.iter().map(|size| (&f.function, size))).collect();
    sizes.sort_by(|a, b| b.1.sum.ns.total_cmp(&a.1.sum.ns));
    if !sizes.is_empty() {
        page.push(PagePart::Heading("Sizes, per rank"));
    }
    let rows = sizes.into_iter().map(|(name, size)| {
        timed_row(report, [name.clone(), size_range(report, name, size.class, &size.sum)], &size.sum)
    });
    page.table(&["function", ">size", ">calls", ">time", ">share", ">waiting", ">transfer", ">per call"], rows);
}

fn sites(page: &mut Document, report: &ProfileReport) {
    if report.sites.is_empty() {
        return;
    }
    page.push(PagePart::Heading("Call sites, per rank, by a sample"));
    let row = |site: &SiteTotals| {
        let caller = site.caller.as_ref().map(|caller| caller.short_routine().unwrap_or_else(|| caller.short_source()));
        let places = [site.place.short_routine(), Some(site.place.short_source()), caller];
        let start = [site.function.clone(), nanoseconds(site.ns), percent(site.share)];
        PageRow {
            fields: start.into_iter().chain(places.map(|place| place.unwrap_or(UNKNOWN.into()))).collect(),
            bar: None,
        }
    };
    page.table(&["function", ">time", ">share", "in", "at", "mostly from"], report.sites.iter().map(row));
    if report.sites.iter().take(page.most_rows).any(|site| site.place.line.is_none()) {
        page.push(PagePart::Text(
            "An address in place of a line needs its code built with -g and not stripped, and unchanged since the run."
                .into(),
        ));
    }
}

fn messages(page: &mut Document, report: &ProfileReport) {
    let map = &report.messages;
    if map.flows.is_empty() {
        return;
    }
    page.push(PagePart::Heading("Who sends to whom"));
    page.push(PagePart::Map(map.clone()));
    let rows = map.flows.iter().map(|flow| PageRow {
        fields: vec![
            map.block_name(flow.from),
            map.block_name(flow.to),
            flow.messages.to_string(),
            units::bytes(flow.bytes),
        ],
        bar: None,
    });
    page.table(&[">from rank", ">to rank", ">messages", ">bytes"], rows);
}

fn communicators(page: &mut Document, report: &ProfileReport) {
    if report.communicators.is_empty() {
        return;
    }
    let row = |comm: &CommunicatorTotals| {
        let name = match (comm.first_rank, comm.name.as_str()) {
            _ if comm.untunable == Some(Reason::MpiIo) => "(MPI-IO's own)",
            (None, _) if comm.untunable == Some(Reason::Intercommunicator) => "(intercommunicators)",
            (None, _) => "(all others of this shape)",
            (_, "") => UNKNOWN,
            (_, name) => name,
        };
        let fields = vec![
            comm.id.clone().unwrap_or(UNKNOWN.into()),
            name.into(),
            comm.ranks.to_string(),
            comm.shape.map_or(UNKNOWN.into(), |shape| shape.nodes.to_string()),
            comm.first_rank.map_or(UNKNOWN.into(), |rank| rank.to_string()),
            percent(comm.share),
            percent(ratio(comm.ceiling_ns, report.run.recorded_ns)),
            comm.functions.first().map_or(UNKNOWN.into(), |function| function.function.clone()),
        ];
        PageRow { fields, bar: None }
    };
    page.push(PagePart::Heading("Communicators"));
    let titles = &["id", "name", ">ranks", ">nodes", ">first rank", ">share", ">tunable", "most time in"];
    page.table(titles, report.communicators.iter().map(row));
    page.push(PagePart::Text("I_MPI_TUNING_AUTO_COMM_LIST takes these ids and names.".into()));
}
