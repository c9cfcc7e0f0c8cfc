use crate::{
    output::{self, Format, Tone, printable, units},
    vendors::{Diagnostics, Dialect, Imported, Severity},
};
use serde::Serialize;
use std::{path::PathBuf, process::ExitCode};

/// Check a tuning file or a vendor's rules, and name each mistake that the vendor would swallow
///
/// Exits with 0 if the file is sound, 1 if it has errors, and 2 if it cannot be read.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  colltune validate tuning.dat
  colltune validate --strict /etc/openmpi/tuned.rules")]
pub struct ValidateArgs {
    /// A tuning file, a store, or anything that `colltune import` reads
    file: PathBuf,
    /// The format of the input [default: by its contents]
    #[arg(long, value_enum, ignore_case = true)]
    from: Option<Dialect>,
    /// Count warnings as errors
    #[arg(long)]
    strict: bool,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Serialize)]
struct Validation {
    file: String,
    dialect: Option<Dialect>,
    valid: bool,
    cells: usize,
    rules: usize,
    findings: Diagnostics,
}

pub fn run(args: ValidateArgs) -> anyhow::Result<ExitCode> {
    let Imported { dialect, file, findings } = Imported::read(&args.file, args.from)?;
    let valid = !findings.reach(if args.strict { Severity::Warning } else { Severity::Error });
    let (cells, rules) = (file.all_cells().count(), file.rules.len());
    let report = Validation { file: args.file.display().to_string(), dialect, valid, cells, rules, findings };
    output::report(args.format, &report, render)?;
    Ok(ExitCode::from(u8::from(!valid)))
}

fn render(report: &Validation) -> String {
    let name = printable(&report.file);
    let mut text = String::new();
    for finding in report.findings.iter() {
        let tone = match finding.severity {
            Severity::Note => Tone::Plain,
            Severity::Warning => Tone::Doubtful,
            Severity::Error | Severity::Fatal => Tone::Bad,
        };
        text += &format!("{name}: {}\n", tone.on(finding.to_string()));
    }
    let warnings = report.findings.iter().filter(|finding| finding.severity == Severity::Warning).count();
    let verdict = match (report.valid, warnings) {
        (false, _) => return text + &format!("{name}: {}\n", Tone::Bad.on("not valid")),
        (true, 0) => Tone::Good.on("valid"),
        (true, _) => Tone::Doubtful.on(format!("valid, with {}", units::count(warnings, "warning"))),
    };
    text + &format!(
        "{name}: {verdict} ({}, {})\n",
        units::count(report.cells, "cell"),
        units::count(report.rules, "rule")
    )
}
