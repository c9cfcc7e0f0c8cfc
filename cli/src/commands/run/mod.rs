mod summary;

use crate::{
    launch::{self, BIN, DUMP, LaunchJob, MODE, SHUFFLE, STORE, VERIFY},
    output,
};
use colltune_tunefmt::{
    TuningFile,
    envelope::MAX_PAYLOAD_BYTES,
    summary::{Mode, RunSummary},
    write_atomically,
};
use std::{
    ffi::OsString,
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
    process::ExitCode,
};

pub const DEFAULT_DUMP: &str = "tuning-results.dat";
const COMM_LIST: &str = "I_MPI_TUNING_AUTO_COMM_LIST";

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
    let former = job.get(DUMP).and_then(|dump| FormerDump::of(dump.as_ref()));
    let switched_off = launch::SWITCHES.into_iter().find(|name| job.get(name).is_some());
    let listed = job.get(COMM_LIST);

    let outcome = job.run()?;
    if let Some(former) = former {
        former.keep_if_overwritten();
    }
    match &outcome.summary {
        _ if args.quiet => {}
        // With stderr closed there is nobody left to tell.
        Some(summary) => drop(io::stderr().write_all(summary::render(summary).as_bytes())),
        None if outcome.ended.success() => match switched_off {
            Some(name) => {
                output::notice(format_args!("saw no MPI call; {name} is set, which can switch the library off"))
            }
            None => output::notice(launch::NO_MPI_CALL),
        },
        None => output::notice(format_args!(
            "the job ended with status {} and left no summary: it saw no MPI call, or did not reach MPI_Finalize",
            outcome.ended.code()
        )),
    }
    let has_timed_nothing = |summary: &RunSummary| {
        summary.mode == Mode::Tuning
            && !summary.usage.is_empty()
            && summary.measured.values().all(|cell| cell.calls() == 0)
    };
    if let Some(list) = listed.filter(|_| outcome.summary.as_ref().is_some_and(has_timed_nothing)) {
        output::notice(format_args!(
            "nothing was tuned: {COMM_LIST}={} names no communicator that made enough calls. `colltune report` lists \
             their ids and names",
            list.display()
        ));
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

/// What the dump's file held before the job. The library keeps whatever it replaces, but where the ranks miss the
/// library, Intel's own tuner writes over the file.
struct FormerDump {
    path: PathBuf,
    bytes: Vec<u8>,
}

impl FormerDump {
    fn of(path: &Path) -> Option<Self> {
        path.metadata().ok().filter(|file| file.is_file() && (1..=MAX_PAYLOAD_BYTES).contains(&file.len()))?;
        Some(Self { path: path.into(), bytes: fs::read(path).ok()? })
    }

    fn keep_if_overwritten(self) {
        let is_lost = |now: Vec<u8>| now != self.bytes && !now.starts_with(&TuningFile::ENVELOPE.magic);
        if !fs::read(&self.path).is_ok_and(is_lost) {
            return;
        }
        let name =
            |number: u32| PathBuf::from(OsString::from_iter([self.path.as_os_str(), format!(".~{number}~").as_ref()]));
        let Some(copy) = (1..).map(name).find(|name| fs::symlink_metadata(name).is_err()) else { return };
        let kept = match write_atomically(&copy, &self.bytes) {
            Ok(()) => format!("is kept as {}", copy.display()),
            Err(error) => format!("could not be kept: {error}"),
        };
        output::notice(format_args!("another tuner wrote over {}; what it held {kept}", self.path.display()));
    }
}
