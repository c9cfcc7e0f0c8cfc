use crate::{
    files,
    output::{self, units},
    vendors::{Dialect, Imported, Severity},
};
use anyhow::{bail, ensure};
use std::{path::PathBuf, process::ExitCode};

/// Make a tuning file from a vendor's rules, or from `colltune dump`'s JSON
///
/// Reads I_MPI_ADJUST_* settings in a job script (which is never run), mpitune's text output, Open MPI's classic and
/// JSON rules, and MPICH's selection JSON. Exits with 1 if it wrote the file but left out faulty rules, and with 2 if
/// it wrote nothing.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  colltune import job.sh -o tuning.dat
  colltune import tuning.json -o tuning.dat")]
pub struct ImportArgs {
    /// The file to read
    file: PathBuf,
    /// The tuning file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The format of the input [default: by its contents]
    #[arg(long, value_enum, ignore_case = true)]
    from: Option<Dialect>,
}

pub fn run(args: ImportArgs) -> anyhow::Result<ExitCode> {
    let Imported { dialect, file, findings } = Imported::read(&args.file, args.from)?;
    let name = args.file.display();
    // Lesser findings would bury the reason for a refusal.
    let mut fatal: Vec<_> = findings.iter().filter(|finding| finding.severity == Severity::Fatal).collect();
    if let Some(last) = fatal.pop() {
        fatal.iter().for_each(|finding| output::notice(format_args!("{name}: {finding}")));
        bail!("{name}: {last}; nothing was imported");
    }
    findings.iter().for_each(|finding| output::notice(format_args!("{name}: {finding}")));
    ensure!(dialect == Some(Dialect::Colltune) || !file.rules.is_empty(), "{name}: there are no rules to import");
    files::write_tuning_file(&args.output, &file)?;
    let (cells, rules) = (units::count(file.all_cells().count(), "cell"), units::count(file.rules.len(), "rule"));
    output::notice(format_args!("wrote {cells} and {rules} to {}", args.output.display()));
    Ok(ExitCode::from(u8::from(findings.reach(Severity::Error))))
}
