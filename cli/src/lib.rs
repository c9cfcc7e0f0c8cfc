//! The `colltune` command. Start at [`commands`], which has a module for each subcommand.
//!
//! | Module | Job |
//! | --- | --- |
//! | `launch`, `driver` | Starting a job with the library in it; the ranks that `bench` and `doctor` run |
//! | [`files`], [`selection`], [`json_dump`] | Opening tuning files, narrowing them to some cells, and their JSON form |
//! | [`vendors`] | The rule formats of Intel MPI, Open MPI and MPICH |
//! | [`report`], `plot` | What a profile says; pictures of a tuning file |
//! | `host_settings` | Which of the host's own settings `compare` should try |
//! | [`output`] | Tables, units and notices |

pub mod commands;
mod coverage;
#[cfg(any(target_os = "linux", windows))]
mod driver;
pub mod files;
mod frames;
mod host_settings;
pub mod json_dump;
pub mod launch;
pub mod output;
mod plot;
pub mod report;
pub mod selection;
mod shell;
mod timings;
pub mod vendors;

use clap::{CommandFactory, Parser};
use std::process::ExitCode;

/// The status of a command that could not do its work. As in diff(1), 1 is left for "the answer is no".
const TROUBLE: u8 = 2;

const EXAMPLES: &str = "\
Examples:
  colltune run --dump tuning.dat -- mpiexec -n 64 ./app    tune
  colltune run --tune tuning.dat -- mpiexec -n 64 ./app    use the result
  colltune inspect tuning.dat                              see what won";

/// An autotuner for MPI collectives
#[derive(Parser)]
#[command(name = "colltune", version, after_help = EXAMPLES)]
pub struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

pub fn main() -> ExitCode {
    Cli::parse().command.run(Cli::command).unwrap_or_else(|error| {
        output::notice(format_args!("{error:#}"));
        ExitCode::from(TROUBLE)
    })
}
