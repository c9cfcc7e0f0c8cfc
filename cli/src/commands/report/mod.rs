mod accounts;
mod accounts_page;
mod job_log;

use crate::{
    files, output,
    report::{Comparison, Document, ProfileReport, layout},
};
use accounts::SiteAccounts;
use colltune_tunefmt::profile::Profile;
use std::{
    num::NonZeroUsize,
    path::{Path, PathBuf},
    process::ExitCode,
};

/// Say where a profiled job's time went, what is wrong with it, and whether tuning is worth it
///
/// Given the directory that COLLTUNE_JOB_LOG names, it gives a site's accounts instead: the core-hours in collectives
/// and saved, the jobs that had no evidence, the winners that were taken back, and what to measure next.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  colltune report app.profile
  colltune report app.profile -o report.html
  colltune report mpich.profile --against openmpi.profile
  colltune report /site/jobs -o accounts.html")]
pub struct ReportArgs {
    /// A file that `colltune profile` wrote, or a job log's directory
    profile: PathBuf,
    /// Compare it with another run
    #[arg(long, value_name = "PROFILE")]
    against: Option<PathBuf>,
    /// By default the one that the output's name ends in, or else text
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<ReportFormat>,
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The most rows in a table; JSON holds them all
    #[arg(long, value_name = "ROWS", default_value = "12")]
    top: NonZeroUsize,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ReportFormat {
    Text,
    Json,
    /// One self-contained page with plots
    #[value(alias = "htm")]
    Html,
}

pub fn run(args: ReportArgs) -> anyhow::Result<ExitCode> {
    let read = |path: &Path| Profile::read(path).map(|profile| ProfileReport::new(&profile, path));
    let text = match &args.against {
        None if args.profile.is_dir() => args.render(&SiteAccounts::read(&args.profile)?, accounts_page::lay_out)?,
        None => args.render(&read(&args.profile)?, layout::report)?,
        Some(other) => args.render(&Comparison::new(read(&args.profile)?, read(other)?), layout::comparison)?,
    };
    if let Some(path) = args.output.as_ref().filter(|path| path.is_file() && Profile::read(path).is_ok()) {
        anyhow::bail!("{} is a profile, which the report would replace; name another file", path.display());
    }
    files::deliver(args.output.as_deref(), text.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}

impl ReportArgs {
    fn render<T: serde::Serialize>(&self, subject: &T, lay_out: fn(&T, usize) -> Document) -> anyhow::Result<String> {
        let by_name = || clap::ValueEnum::from_str(self.output.as_ref()?.extension()?.to_str()?, true).ok();
        let document = || lay_out(subject, self.top.get());
        match self.format.or_else(by_name).unwrap_or(ReportFormat::Text) {
            ReportFormat::Text if self.output.is_some() => {
                Ok(anstream::adapter::strip_str(&document().to_string()).to_string())
            }
            ReportFormat::Text => Ok(document().to_string()),
            ReportFormat::Json => output::json(subject),
            ReportFormat::Html => document().to_html(),
        }
    }
}
