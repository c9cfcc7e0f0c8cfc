use anyhow::Context;
use std::{fs, path::PathBuf, process::ExitCode};

/// Write a man page for each command
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  colltune man ~/.local/share/man/man1")]
pub struct ManArgs {
    /// Where the pages go; created if missing
    dir: PathBuf,
}

pub fn run(args: ManArgs, definition: clap::Command) -> anyhow::Result<ExitCode> {
    fs::create_dir_all(&args.dir)
        .and_then(|()| clap_mangen::generate_to(definition, &args.dir))
        .with_context(|| format!("cannot write to {}", args.dir.display()))?;
    Ok(ExitCode::SUCCESS)
}
