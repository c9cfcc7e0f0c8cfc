use crate::{launch::library, output};
use anyhow::{Context, anyhow};
use colltune_platform::inject::{self, SuspendedProgram};
use std::{ffi::OsString, io::ErrorKind, process::ExitCode};

/// Start one rank with colltune in it, as LD_PRELOAD does on Linux
///
/// `colltune run` puts this in front of the program by itself. The variables say what to do, and the exit status is
/// the program's.
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  set I_MPI_TUNING_BIN=tuning-results.dat
  mpiexec -n 8 colltune rank-start app.exe input.txt")]
pub struct RankStartArgs {
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    program: Vec<OsString>,
}

pub fn run(args: RankStartArgs) -> anyhow::Result<ExitCode> {
    inject::load_for_children(&library::locate()?).map_err(|cause| anyhow!("cannot load the library: {cause}"))?;
    let own_words = std::env::args_os().count() - args.program.len();
    let program = match SuspendedProgram::create(&inject::command_line_after(own_words)) {
        Ok(program) => program,
        Err(error) => {
            output::notice(format_args!("cannot start {}: {error}", args.program[0].display()));
            return Ok(if error.kind() == ErrorKind::NotFound { 127 } else { 126 }.into());
        }
    };
    // An `ExitCode` holds only 8 of the 32 bits.
    std::process::exit(program.run().context("cannot wait for the program")? as i32)
}
