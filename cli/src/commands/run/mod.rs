mod summary;

use crate::{
    launch::{self, BIN, DUMP, LaunchJob, MODE, SHUFFLE, STORE, VERIFY},
    output,
};
use colltune_tunefmt::{Cause, TuningFile};
use std::{
    ffi::OsString,
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
    process::ExitCode,
};

pub const DEFAULT_DUMP: &str = "tuning-results.dat";

/// Run an MPI job with colltune in every rank, to tune it or to use a tuning file
///
/// With neither a mode nor a file, given here or in the environment, the job is tuned and the result goes to
/// tuning-results.dat. The exit status is the job's.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  colltune run -- mpiexec -n 64 ./app                            tune
  colltune run --tune tuning-results.dat -- srun ./app           use the result
  colltune run --tune site.dat --dump app.dat -- mpirun ./app    tune further")]
pub struct Args {
    /// Use this tuning file, as I_MPI_TUNING_BIN does
    #[arg(long, value_name = "FILE")]
    tune: Option<PathBuf>,
    /// Tune, and write the result to this file
    #[arg(long, value_name = "FILE")]
    dump: Option<PathBuf>,
    /// Print no summary
    #[arg(short, long)]
    quiet: bool,
    /// The command that starts the job
    #[arg(required = true, trailing_var_arg = true)]
    launch: Vec<OsString>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let mut job = LaunchJob::new(args.launch)?;
    if let Some(file) = args.tune {
        job.set(BIN, file);
    }
    if let Some(file) = args.dump {
        job.set(DUMP, file);
        if job.get(MODE).is_none_or(|mode| mode.eq_ignore_ascii_case("none")) {
            job.set(MODE, "auto");
        }
    }
    if [MODE, BIN, VERIFY, SHUFFLE].iter().all(|name| job.get(name).is_none()) {
        tune_by_default(&mut job);
    }
    let kept = job.get(DUMP).and_then(|dump| KeptFile::of(dump.as_ref()));

    let outcome = job.run()?;
    drop(kept);
    match &outcome.summary {
        _ if args.quiet => {}
        // With stderr closed there is nobody left to tell.
        Some(summary) => drop(io::stderr().write_all(summary::render(summary).as_bytes())),
        None if outcome.ended.success() => output::notice(launch::NO_MPI_CALL),
        None => output::notice(format_args!(
            "the job ended with status {} and left no summary: it saw no MPI call, or did not reach MPI_Finalize",
            outcome.ended.code()
        )),
    }
    Ok(outcome.ended.exit_code())
}

/// Nobody named the default file, so what it holds must not be lost: tuning goes on from it, or goes elsewhere.
fn tune_by_default(job: &mut LaunchJob) {
    job.set(MODE, "auto");
    if job.get(DUMP).is_some() || job.get(STORE).is_some() {
        return;
    }
    let others = (1..).map(|number| format!("tuning-results.{number}.dat"));
    for name in [DEFAULT_DUMP.to_owned()].into_iter().chain(others) {
        if TuningFile::read(&name).is_ok() {
            job.set(BIN, &name);
        } else if fs::symlink_metadata(&name).is_ok() {
            continue;
        }
        if name != DEFAULT_DUMP {
            output::notice(format_args!("{DEFAULT_DUMP} is no tuning file that colltune reads; using {name}"));
        }
        return job.set(DUMP, name);
    }
}

/// A second name for a foreign file that the dump may replace, such as one that Intel's autotuner wrote.
struct KeptFile {
    original: PathBuf,
    copy: PathBuf,
}

impl KeptFile {
    fn of(dump: &Path) -> Option<Self> {
        if !dump.is_file() || !is_foreign(dump) {
            return None;
        }
        let name = |number| {
            let mut name = dump.as_os_str().to_owned();
            name.push(format!(".~{number}~"));
            PathBuf::from(name)
        };
        let copy = (1..).map(name).find(|name| fs::symlink_metadata(name).is_err())?;
        // Where no copy can be made the dump cannot be written either, which the library reports.
        let copied = fs::canonicalize(dump)
            .and_then(|file| fs::hard_link(&file, &copy).or_else(|_| fs::copy(file, &copy).map(drop)));
        copied.ok().map(|()| Self { original: dump.into(), copy })
    }
}

impl Drop for KeptFile {
    fn drop(&mut self) {
        if is_foreign(&self.original) {
            let _ = fs::remove_file(&self.copy);
        } else {
            let (original, copy) = (self.original.display(), self.copy.display());
            output::notice(format_args!("{original} was no tuning file that colltune reads; it is kept as {copy}"));
        }
    }
}

fn is_foreign(path: &Path) -> bool {
    TuningFile::read(path).is_err_and(|error| matches!(error.cause, Cause::Foreign { .. } | Cause::Newer { .. }))
}
