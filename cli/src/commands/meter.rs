use crate::launch;
use std::{ffi::OsString, process::ExitCode};

/// Run a program for `compare`, and say what memory it used
#[derive(clap::Args)]
#[command(hide = true)]
pub struct MeterArgs {
    #[arg(required = true, last = true)]
    program: Vec<OsString>,
}

pub fn run(args: MeterArgs) -> anyhow::Result<ExitCode> {
    Ok(launch::meter::run(&args.program)?.exit_code())
}
