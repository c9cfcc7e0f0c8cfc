//! `store runs` and `store remove`.

use crate::output::{self, Format, Table, units};
use anyhow::ensure;
use colltune_tunefmt::{
    Date, FileError, RunId,
    store::{self, StoredRun},
};
use std::{path::Path, process::ExitCode};

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "Which runs (all that are given must hold)")]
pub struct RunFilter {
    /// These runs, by the ids that `store runs` shows
    #[arg(long, value_delimiter = ',', value_name = "IDS")]
    run: Vec<RunId>,
    /// The runs of these programs, by the names of their executables
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    program: Vec<String>,
    /// The runs of these batch jobs
    #[arg(long, value_delimiter = ',', value_name = "IDS")]
    job: Vec<String>,
    /// The runs that began before this day or time in UTC, such as 2027-01-31, and those with no date
    #[arg(long, value_name = "DATE")]
    before: Option<Date>,
    /// The runs of these platforms, each by its id, its label, its MPI, or its MPI and version
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    platform: Vec<String>,
}

impl RunFilter {
    fn accepts(&self, each: &StoredRun) -> bool {
        let (origin, platform) = (&each.origin, &each.platform);
        let is_among = |wanted: &[String], name: &str| {
            wanted.is_empty() || !name.is_empty() && wanted.iter().any(|wanted| wanted.trim() == name)
        };
        let mpi = format!("{} {}", platform.host, platform.host_version);
        let names = [&each.platform_id, &platform.label, &platform.host, &mpi];
        let is_named =
            |wanted: &String| names.iter().any(|name| !name.is_empty() && name.eq_ignore_ascii_case(wanted.trim()));
        (self.run.is_empty() || self.run.contains(&each.run))
            && is_among(&self.program, &origin.program)
            && is_among(&self.job, &origin.job)
            && self.before.is_none_or(|limit| origin.date < Some(limit))
            && (self.platform.is_empty() || self.platform.iter().any(is_named))
    }
}

pub fn list(path: &Path, filter: &RunFilter, format: Format) -> anyhow::Result<ExitCode> {
    let (mut runs, skipped) = store::runs(path)?;
    name_skipped(&skipped);
    runs.retain(|each| filter.accepts(each));
    output::report(format, &runs, |runs| if runs.is_empty() { "No runs.\n".into() } else { table(runs) })?;
    Ok(ExitCode::SUCCESS)
}

pub fn remove(path: &Path, filter: &RunFilter, format: Format) -> anyhow::Result<ExitCode> {
    // `DIR/ID` names a platform.
    ensure!(
        *filter != RunFilter::default() || !path.is_dir(),
        "say which runs, with --run, --program, --job, --before or --platform"
    );
    let removed = store::remove(path, |each| filter.accepts(each))?;
    ensure!(
        !removed.is_empty(),
        "{}: no run matches, so none is removed; `colltune store runs` lists them",
        path.display()
    );
    for run in filter.run.iter().filter(|&&run| removed.iter().all(|each| each.run != run)) {
        output::notice(format_args!("no run {run} matches"));
    }
    output::report(format, &removed, |runs| format!("{}Removed {}.\n", table(runs), units::count(runs.len(), "run")))?;
    Ok(ExitCode::SUCCESS)
}

fn table(runs: &[StoredRun]) -> String {
    let has_users = runs.iter().any(|each| !each.origin.user.is_empty());
    let user = if has_users { "user" } else { "" };
    let mut table = Table::new(&["run", "date", "program", "job", ">cells", ">calls", "platform", user]);
    for StoredRun { run, origin, platform_id, platform, cells, calls } in runs {
        let shown = |text: &str| if text.is_empty() { "-".into() } else { text.to_owned() };
        table.row([
            run.to_string(),
            origin.date.map_or("-".into(), |date| date.to_string()),
            match origin.parts.len() {
                0 => shown(&origin.program),
                parts => format!("({parts} runs of an earlier release)"),
            },
            shown(&origin.job),
            cells.to_string(),
            calls.to_string(),
            format!("{platform_id} {platform}"),
            origin.user.clone(),
        ]);
    }
    table.to_string()
}

pub fn name_skipped(skipped: &[FileError]) -> Vec<String> {
    for error in skipped {
        output::notice(format_args!("skipped {error}"));
    }
    skipped.iter().map(ToString::to_string).collect()
}
