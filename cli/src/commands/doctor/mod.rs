mod findings;
mod job_script;
mod launch_line;
mod machine;
mod rehearsal;
mod variables;

use crate::{
    launch::{self, LaunchJob},
    output::{self, Format},
};
use findings::{Checkup, Level};
use rehearsal::Rehearsal;
use std::{ffi::OsString, path::PathBuf, process::ExitCode, time::Duration};

/// Check a launch line or a job script, and say what to change
///
/// A short probe runs in place of the program, with the same launcher, options and variables. It writes no tuning
/// file. The exit status is 1 if there is a problem, and 0 if there are at most warnings.
///
/// A job script runs up to its first launch, which is checked in that way, and no further.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  colltune doctor -- mpiexec -n 64 ./app
  colltune doctor -- srun --ntasks-per-node=32
  colltune doctor -- sbatch job.sh")]
pub struct DoctorArgs {
    /// The host's MPI library [default: the program's, or else the launcher's]
    #[arg(long, value_name = "FILE")]
    libmpi: Option<PathBuf>,
    /// How long each of the two launches may take
    #[arg(long, value_name = "TIME", default_value = "60s", value_parser = super::bench::duration)]
    timeout: Duration,
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
    /// The command that starts the job, with or without its program
    #[arg(required = true, trailing_var_arg = true)]
    launch: Vec<OsString>,
}

pub fn run(args: DoctorArgs) -> anyhow::Result<ExitCode> {
    let job = LaunchJob::new(args.launch.clone())?;
    let rehearsal = if job.line.launcher().is_none() { Rehearsal::of(&args.launch)? } else { None };
    let findings = match rehearsal {
        Some(rehearsal) => rehearsal.run(args.libmpi, args.timeout)?,
        None => launch_line::check(&job, args.libmpi, args.timeout)?,
    };
    anyhow::ensure!(!launch::was_interrupted(), "interrupted");
    output::report(args.format, &findings, Checkup::render)?;
    Ok(if findings.count(Level::Problem) == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
