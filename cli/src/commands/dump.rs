use crate::{files, frames, json_dump, output, timings};
use anyhow::ensure;
use std::{
    io::{self, IsTerminal},
    path::PathBuf,
    process::ExitCode,
};

/// Write a tuning file out as JSON or as a table
///
/// JSON holds everything, and `colltune import` reads it back. A table has a row for each cell and preset
/// tried.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  colltune dump tuning.dat > tuning.json
  colltune dump --format csv tuning.dat")]
pub struct DumpArgs {
    /// A tuning file or store
    file: PathBuf,
    /// What to write [default: by the extension of --output, or json]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<DumpFormat>,
    /// Write here instead of to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum DumpFormat {
    Json,
    Csv,
    #[value(hide = !cfg!(feature = "polars"))]
    Parquet,
}

pub fn run(args: DumpArgs) -> anyhow::Result<ExitCode> {
    let by_extension = || clap::ValueEnum::from_str(args.output.as_ref()?.extension()?.to_str()?, true).ok();
    let format = args.format.or_else(by_extension).unwrap_or(DumpFormat::Json);
    let file = files::tuning_file(&args.file)?;
    let name = args.file.display();
    if format != DumpFormat::Json {
        ensure!(!file.cells.is_empty(), "{name}: it holds no timings; `--format json` shows all that it does hold");
        if !file.rules.is_empty() {
            output::notice(format_args!("{name}: its rules have no timings, and appear only in `--format json`"));
        }
    }
    let bytes = match format {
        DumpFormat::Json => json_dump::write(file)?,
        DumpFormat::Csv => timings::to_csv(&file)?,
        DumpFormat::Parquet => frames::parquet(&file)?,
    };
    let to_terminal = files::unless_stdout(args.output.as_deref()).is_none() && io::stdout().is_terminal();
    ensure!(
        !(to_terminal && format == DumpFormat::Parquet),
        "Parquet is binary: give `-o FILE` or redirect the output"
    );
    files::deliver(args.output.as_deref(), &bytes)?;
    Ok(ExitCode::SUCCESS)
}
