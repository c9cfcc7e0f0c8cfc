mod gain;
mod pool;
mod report;

use crate::{
    files,
    launch::{self, BIN, LaunchJob, ScratchFolder, VERIFY},
    output::{self, Format},
};
use anyhow::{Context, ensure};
use colltune_tunefmt::{check_writable, store, summary::Mode};
use pool::PooledRuns;
use report::Verification;
use std::{ffi::OsString, num::NonZeroU32, path::PathBuf, process::ExitCode};

/// Prove what a tuning file gains, within one run
///
/// Blocks of the job's calls alternate in shuffled order between the file's choices and the host's own collectives, and
/// are timed by the wall clock, so that noise between runs cannot pass for a gain. The job computes what it always does, and no file is changed.
/// The exit status is the job's.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  colltune verify tuning-results.dat -- mpiexec -n 64 ./app
  colltune verify --runs 5 tuning-results.dat -- mpiexec -n 64 ./app
  colltune verify --check --format json -o gain.json site.dat -- srun ./app")]
pub struct VerifyArgs {
    /// A tuning file or store
    #[arg(required_unless_present = "tune")]
    file: Option<PathBuf>,
    /// The same, spelled as for `colltune run`
    #[arg(long, value_name = "FILE", conflicts_with = "file")]
    tune: Option<PathBuf>,
    /// Write the report here instead of to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// With JSON on standard output, the job's own output goes to standard error
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
    /// Exit with 1 if the file makes any cell slower
    #[arg(long)]
    check: bool,
    /// Run the job this many times, and add up the calls
    #[arg(long, value_name = "COUNT", default_value = "1")]
    runs: NonZeroU32,
    /// Add the calls to those of earlier runs in this file, and report on them all; for one job at a time
    #[arg(long, value_name = "FILE")]
    pool: Option<PathBuf>,
    /// The command that starts the job
    #[arg(required = true, last = true)]
    launch: Vec<OsString>,
}

pub fn run(args: VerifyArgs) -> anyhow::Result<ExitCode> {
    let path = args.file.or(args.tune).context("no tuning file is named")?;
    let platforms = files::every_platform(&path)?;
    let output = files::unless_stdout(args.output.as_deref());
    if let Some(output) = output {
        ensure!(
            output.canonicalize().ok() != path.canonicalize().ok().or(Some(path.clone())),
            "--output names the tuning file"
        );
        check_writable(output).with_context(|| format!("cannot write {}", output.display()))?;
    }
    let mut pool = PooledRuns::new(&path, &platforms)?;
    if let Some(kept) = &args.pool {
        ensure!(args.output.as_ref() != Some(kept), "--output names the pool");
        check_writable(kept).with_context(|| format!("cannot write {}", kept.display()))?;
        pool = pool.go_on_from(kept)?;
    }
    let (scratch, mut loaded) = (ScratchFolder::create()?, path.clone());
    if !path.is_file() {
        // A store may change while the job starts.
        loaded = scratch.path("store");
        platforms.iter().try_for_each(|file| store::add(&loaded, file))?;
    }

    let (earlier_runs, mut failure) = (pool.runs, None);
    for _ in 0..args.runs.get() {
        let mut job = LaunchJob::new(args.launch.clone())?;
        job.forget_tuning();
        job.set(VERIFY, "1");
        job.set(BIN, &loaded);
        let outcome = if args.format == Format::Json && output.is_none() { job.run_aside() } else { job.run() }?;
        if let Some(summary) = outcome.summary {
            ensure!(
                summary.mode == Mode::Verify && !summary.loaded.is_empty(),
                "the job did not use {}, so nothing was compared. `colltune doctor` tests a launch line",
                path.display()
            );
            pool.add(summary)?;
            if let Some(kept) = &args.pool {
                pool.write(kept)?;
            }
        } else {
            ensure!(!outcome.ended.success(), launch::NO_MPI_CALL);
            output::notice(format_args!("the job ended with status {} before MPI_Finalize", outcome.ended.code()));
        }
        if !outcome.ended.success() {
            failure = Some(outcome.ended.exit_code());
            break;
        }
    }
    if let Some(status) = failure.filter(|_| pool.runs == earlier_runs) {
        return Ok(status);
    }

    let report = Verification::new(&path, &pool);
    let text = match args.format {
        Format::Text => report.render(),
        Format::Json => output::json(&report)?,
    };
    files::deliver(output, text.as_bytes())?;
    Ok(failure.unwrap_or(ExitCode::from(u8::from(args.check && report.has_slower_cells()))))
}
