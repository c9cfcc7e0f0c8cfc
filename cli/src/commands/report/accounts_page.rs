//! Lays a site's accounts out as text or as a page.

use super::accounts::{JobTotals, NamedTotals, SiteAccounts};
use crate::{
    output::units,
    report::{Axis, Chart, ChartLine, Document, PagePart, PageRow, percent, ratio},
    selection::{describe_shape, describe_sizes},
};
use colltune_tunefmt::job_log::TimeSaved;
use std::collections::BTreeMap;

/// The charts go back this far from the newest job.
const CHARTED_WEEKS: u64 = 156;
const DAYS_IN_A_WEEK: usize = 7;

macro_rules! titles {
    ($first:literal) => {
        &[$first, ">jobs", ">core-hours", ">in collectives", ">saved", "95% interval"]
    };
}

pub fn lay_out(accounts: &SiteAccounts, most_rows: usize) -> Document {
    let mut page = Document { title: format!("Accounts of {}", accounts.directory), blocks: Vec::new(), most_rows };
    overview(&mut page, accounts);

    page.push(PagePart::Heading("Core-hours by program"));
    page.table(titles!("program"), accounts.programs.iter().map(|each| row(&each.name, &each.totals)));
    page.push(PagePart::Heading("Core-hours by MPI"));
    page.table(titles!("MPI"), accounts.mpis.iter().map(|each| row(&each.name, &each.totals)));
    page.push(PagePart::Heading("Core-hours by week"));
    page.table(titles!("week of"), accounts.weeks.iter().rev().map(|week| row(&week.monday.day(), &week.totals)));

    without_evidence(&mut page, accounts);
    taken_back(&mut page, accounts);
    next_bench(&mut page, accounts);
    page
}

/// Three digits, or a whole number.
fn hours(hours: f64) -> String {
    let decimals = if hours == 0.0 { 0.0 } else { 2.0 - hours.abs().log10().floor() };
    format!("{:.*}", decimals.clamp(0.0, 9.0) as usize, hours + 0.0)
}

fn interval(saved: TimeSaved) -> String {
    format!("{} to {}", hours(saved.low), hours(saved.high))
}

fn is_measured(totals: &JobTotals) -> bool {
    totals.unmeasured_calls < totals.preset_calls
}

fn fields<const COUNT: usize>(fields: [String; COUNT]) -> PageRow {
    PageRow { fields: fields.into(), bar: None }
}

fn row(name: &str, totals: &JobTotals) -> PageRow {
    let saved = totals.saved_core_hours;
    let [saved, interval] = match totals.preset_calls {
        0 => ["0".into(), "-".into()],
        _ if is_measured(totals) => [hours(saved.estimate), interval(saved)],
        _ => ["not known".into(), "-".into()],
    };
    let [all, in_collectives] = [totals.core_hours, totals.collective_core_hours].map(hours);
    fields([name.into(), totals.jobs.to_string(), all, in_collectives, saved, interval])
}

fn overview(page: &mut Document, accounts: &SiteAccounts) {
    let (total, saved) = (&accounts.total, accounts.total.saved_core_hours);
    page.push(PagePart::Verdict(format!(
        "{} from {} to {} took {} core-hours, {} of them ({}) in collectives.",
        units::count(total.jobs, "job"),
        accounts.first_date.day(),
        accounts.last_date.day(),
        hours(total.core_hours),
        hours(total.collective_core_hours),
        percent(ratio(total.collective_core_hours, total.core_hours)),
    )));
    page.push(PagePart::Verdict(match total.preset_calls {
        0 => "They all ran their MPI's own collectives, so colltune saved nothing.".into(),
        _ if !is_measured(total) => {
            "What colltune saved is not known, as no job timed its presets against native.".into()
        }
        _ if saved.estimate < 0.0 => {
            let cost = TimeSaved { estimate: -saved.estimate, low: -saved.high, high: -saved.low };
            format!("colltune cost about {} core-hours ({}).", hours(cost.estimate), interval(cost))
        }
        _ => format!("colltune saved about {} core-hours ({}).", hours(saved.estimate), interval(saved)),
    }));
    let unmeasured = match total.unmeasured_calls {
        0 => String::new(),
        calls => format!(
            " Of the presets' calls, {} count for nothing, since their job timed too few or had more ranks than cores.",
            units::share(ratio(calls as f64, total.preset_calls as f64))
        ),
    };
    page.push(PagePart::Text(format!(
        "A rank counts as one core. Savings are time inside collectives, from each job's own trials against native.{unmeasured}"
    )));
    let skipped = &accounts.skipped;
    for (count, why) in [
        (skipped.damaged, "damaged or no records"),
        (skipped.unreadable, "closed to this user"),
        (skipped.newer, "from a newer colltune"),
    ] {
        if count > 0 {
            page.push(PagePart::Finding(format!("Skipped as {why}: {}.", units::count(count, "file"))));
        }
    }
    page.push(PagePart::Charts(charts(accounts)));
}

fn charts(accounts: &SiteAccounts) -> Vec<Chart> {
    let weeks = BTreeMap::from_iter(accounts.weeks.iter().map(|week| (week.monday.days(), &week.totals)));
    let last = accounts.last_date.monday().days();
    let first = accounts.first_date.monday().days().max(last.saturating_sub(CHARTED_WEEKS * DAYS_IN_A_WEEK as u64));
    let line = |name: &str, value: fn(&JobTotals) -> f64| {
        let point = |day| (day as f64, weeks.get(&day).map_or(0.0, |totals| value(totals)));
        ChartLine { name: name.into(), points: (first..=last).step_by(DAYS_IN_A_WEEK).map(point).collect() }
    };
    let chart = |title, lines| Chart { title, axes: (Axis::Day, Axis::Amount), lines };
    vec![
        chart(
            "Core-hours in collectives, by week",
            vec![
                line("all", |week| week.collective_core_hours),
                line("in cells with no evidence", |week| week.core_hours_without_evidence),
            ],
        ),
        chart(
            "Core-hours saved, by week",
            vec![
                line("estimate", |week| week.saved_core_hours.estimate),
                line("at least", |week| week.saved_core_hours.low),
                line("at most", |week| week.saved_core_hours.high),
            ],
        ),
    ]
}

fn without_evidence(page: &mut Document, accounts: &SiteAccounts) {
    page.push(PagePart::Heading("Jobs that had no evidence"));
    let total = &accounts.total;
    page.push(PagePart::Text(format!(
        "{} of {} had none at all. Over all jobs, an estimated {} core-hours went to calls that had none.",
        total.jobs_without_evidence,
        units::count(total.jobs, "job"),
        hours(total.core_hours_without_evidence),
    )));
    let mut programs =
        Vec::from_iter(accounts.programs.iter().filter(|each| each.totals.core_hours_without_evidence > 0.0));
    programs.sort_by(|a, b| b.totals.core_hours_without_evidence.total_cmp(&a.totals.core_hours_without_evidence));
    let row = |NamedTotals { name, totals }: &NamedTotals| {
        fields([name.clone(), totals.jobs_without_evidence.to_string(), hours(totals.core_hours_without_evidence)])
    };
    page.table(&["program", ">jobs with none", ">core-hours in such calls"], programs.into_iter().map(row));
}

fn taken_back(page: &mut Document, accounts: &SiteAccounts) {
    page.push(PagePart::Heading("Winners that were taken back"));
    page.push(PagePart::Text(match accounts.taken_back.is_empty() {
        true => "No job found a winner to be slower than native.".into(),
        false => "Jobs found these slower than native. If one keeps coming back, run bench on its cell again.".into(),
    }));
    let rows = accounts.taken_back.iter().map(|each| {
        let (cell, jobs) = (each.cell, each.jobs.to_string());
        let call = format!("{}, {}", cell.name(), describe_sizes(cell.collective, cell.size, cell.size));
        fields([
            call,
            describe_shape(cell.shape),
            each.preset.clone(),
            jobs,
            each.last_date.day(),
            each.platform.to_string(),
        ])
    });
    page.table(&["call", "shape", "winner", ">jobs", "last on", "platform"], rows);
}

fn next_bench(page: &mut Document, accounts: &SiteAccounts) {
    page.push(PagePart::Heading("What to measure next"));
    let Some(next) = accounts.next_benches.first() else {
        return page
            .push(PagePart::Text("The latest jobs had evidence for all the cells that bench can measure.".into()));
    };
    page.push(PagePart::Text(format!(
        "The most time without evidence, about {} core-hours, was on {} with {}. Run this there, with your usual launcher:",
        hours(next.core_hours),
        describe_shape(next.shape),
        next.platform,
    )));
    page.push(PagePart::Command(next.command.clone()));
    let others = accounts.next_benches[1..].iter();
    let rows =
        others.map(|next| fields([describe_shape(next.shape), hours(next.core_hours), next.platform.to_string()]));
    page.table(&["after that", ">core-hours", "platform"], rows);
}
