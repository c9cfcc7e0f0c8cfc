use crate::driver::{RankEvent, libmpi, ranks};
use anyhow::{Context, ensure};
use colltune_host::driver::{self, Mpi};
use std::{path::PathBuf, process::ExitCode};

/// One rank of a job that `bench` or `doctor` started
#[derive(clap::Args)]
#[command(hide = true)]
pub struct RankArgs {
    #[arg(long)]
    libmpi: Option<PathBuf>,
    /// Use this program's MPI library
    #[arg(long)]
    program: Option<PathBuf>,
    /// Start MPI only if libcolltune.so is here
    #[arg(long)]
    preloaded: bool,
    #[command(subcommand)]
    task: RankCommand,
}

#[derive(clap::Subcommand)]
enum RankCommand {
    Identify,
    Probe,
    Transfers,
    Cells { file: PathBuf },
}

pub fn run(args: RankArgs) -> anyhow::Result<ExitCode> {
    // Every rank may have the same complaint, and the launching command prints it once.
    Ok(work(args).map_or_else(
        |error| {
            ranks::tell(&RankEvent::Failed(format!("{error:#}")));
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    ))
}

fn work(args: RankArgs) -> anyhow::Result<()> {
    let is_preloaded = driver::is_preloaded();
    if let RankCommand::Identify = args.task {
        ranks::identify(is_preloaded, None);
        return Ok(());
    }
    ensure!(is_preloaded || !args.preloaded, "the library did not reach every rank; `colltune doctor` says more");
    let libmpi = libmpi::load(args.libmpi, args.program.as_deref())?;
    let mpi = Mpi::start().with_context(|| format!("{} is no MPI library that colltune knows", libmpi.display()))?;
    let mut result = Ok(());
    match args.task {
        RankCommand::Identify | RankCommand::Probe => {
            // Some hosts bind their ranks in `MPI_Init`.
            ranks::identify(is_preloaded, Some(&libmpi));
            ranks::probe(&mpi);
        }
        RankCommand::Transfers => ranks::transfers(&mpi),
        RankCommand::Cells { file } => result = ranks::cells(&mpi, &file),
    }
    mpi.finish();
    result
}
