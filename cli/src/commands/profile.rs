use crate::{
    files,
    launch::{self, LaunchJob, PROFILE},
    output,
    report::{ProfileReport, name_sites},
    shell::shell_words,
};
use anyhow::Context;
use colltune_tunefmt::{Cause, check_writable, profile::Profile};
use std::{
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    process::{self, ExitCode},
};

/// Record where an MPI job's time goes, for `colltune report`
///
/// The job runs on the host MPI's own collectives, unless its variables ask for tuning or name a tuning file.
/// MPI_Pcontrol(0) turns the recording off, and MPI_Pcontrol(1) turns it on again. The exit status is the job's, or 2
/// if the job succeeded and left no profile.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  colltune profile -o app.profile -- mpiexec -n 64 ./app
  colltune report app.profile")]
pub struct ProfileArgs {
    /// Where the profile goes; rank 0 must see this directory
    #[arg(short, long, value_name = "FILE", default_value = "colltune.profile")]
    output: PathBuf,
    /// Print no summary
    #[arg(short, long)]
    quiet: bool,
    /// The command that starts the job
    #[arg(required = true, trailing_var_arg = true)]
    launch: Vec<OsString>,
}

pub fn run(args: ProfileArgs) -> anyhow::Result<ExitCode> {
    anyhow::ensure!(args.output != Path::new("-"), "standard output is the job's, so the profile needs a file");
    // Under a name of its own, this job's profile cannot be mistaken for an earlier one.
    let mut fresh = args.output.clone().into_os_string();
    fresh.push(format!(".{}.new", process::id()));
    for path in [&args.output, Path::new(&fresh)] {
        check_writable(path).with_context(|| format!("cannot write {}", args.output.display()))?;
    }
    let words = args.launch.iter().map(|word| word.to_string_lossy().into()).collect();
    let mut job = LaunchJob::new(args.launch)?;
    job.set(PROFILE, &fresh);
    let outcome = job.run()?;

    let mut profile = match Profile::read(&fresh) {
        Ok(profile) => Profile { launch: words, ..profile },
        Err(error) if !outcome.ended.success() => {
            let cause = if matches!(error.cause, Cause::Missing) { String::new() } else { format!(" ({error})") };
            let status = outcome.ended.code();
            output::notice(format_args!(
                "the job ended with status {status} and left no profile, which is written in MPI_Finalize{cause}"
            ));
            return Ok(outcome.ended.exit_code());
        }
        Err(_) if outcome.summary.is_none() => anyhow::bail!("no profile: {}", launch::NO_MPI_CALL),
        Err(error) => return Err(error).context("the job left no profile"),
    };
    // The program may be rebuilt, or the profile read elsewhere.
    name_sites(&mut profile.sites);
    files::keep_other_kind(&args.output, Some(Profile::ENVELOPE))
        .with_context(|| format!("the profile stays in {}", fresh.display()))?;
    profile.write(&args.output).with_context(|| format!("the profile stays in {}", fresh.display()))?;
    // A copy that cannot be removed does no harm.
    let _ = fs::remove_file(&fresh);
    if !args.quiet {
        let command = shell_words(["colltune", "report", &args.output.to_string_lossy()]);
        output::notice(format_args!("{} See `{command}`", ProfileReport::new(&profile, &args.output).headline()));
    }
    Ok(outcome.ended.exit_code())
}
