use crate::{
    files, output,
    selection::Selection,
    vendors::{self, ExportOptions, Release, parse_release},
};
use colltune_algorithms::vendor::Vendor;
use colltune_tunefmt::{Cores, TuningFile};
use std::{path::PathBuf, process::ExitCode};

/// Write a tuning file as a vendor's own rules, for use without colltune
///
/// Where the winner has no counterpart, the best measured preset that has one takes its place, or else the vendor's
/// own choice. How to switch the rules on, and what they could not express, goes to standard error.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  colltune export --to openmpi tuning.dat -o tuned.rules
  colltune export --to mpich --release 4.3 tuning.dat -o selection.json
  colltune export --to intel tuning.dat > adjust.sh")]
pub struct ExportArgs {
    /// A tuning file or store
    file: PathBuf,
    /// The library to write for
    #[arg(long, value_enum, ignore_case = true)]
    to: VendorName,
    /// Write here instead of to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Use what this release has; Open MPI 6 gets JSON [default: what Open MPI 4.1 to 5.0, MPICH 4.0 to 5.0 or Intel
    /// MPI 2021 load]
    #[arg(long, value_name = "VERSION", value_parser = parse_release)]
    release: Option<Release>,
    /// Promise that every reduction commutes, so that Open MPI may use algorithms that it cannot guard
    #[arg(long)]
    assume_commutative: bool,
    #[command(flatten)]
    selection: Selection,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum VendorName {
    Intel,
    Openmpi,
    Mpich,
}

pub fn run(args: ExportArgs) -> anyhow::Result<ExitCode> {
    let vendor = match args.to {
        VendorName::Intel => Vendor::Intel,
        VendorName::Openmpi => Vendor::OpenMpi,
        VendorName::Mpich => Vendor::Mpich,
    };
    let path = args.output.as_ref().map(std::path::absolute).transpose()?;
    let options = ExportOptions { release: args.release, assume_commutative: args.assume_commutative, path };
    let mut file = args.selection.open(&args.file)?;
    let caution = keep_one_kind_of_cell(&mut file);
    let export = vendors::export(&file, vendor, &options)?;
    files::deliver(args.output.as_deref(), export.text.as_bytes())?;
    for loss in &export.losses {
        output::notice(format_args!("not expressed: {loss}"));
    }
    for step in &export.switch_on {
        output::notice(format_args!("to switch it on: {step}"));
    }
    for caution in export.cautions.iter().map(String::as_str).chain(caution) {
        output::notice(caution);
    }
    Ok(ExitCode::SUCCESS)
}

/// No vendor's rule can ask whether the ranks have cores. Gives what the user should know of that.
fn keep_one_kind_of_cell(file: &mut TuningFile) -> Option<&'static str> {
    let oversubscribed = file.all_cells().filter(|(_, cell)| cell.cores == Cores::TooFew).count();
    if oversubscribed == 0 {
        return None;
    }
    if oversubscribed == file.all_cells().count() {
        return Some("these cells were measured with more ranks than cores, so use the rules only for such jobs");
    }
    *file = file.serving(Cores::Enough);
    Some("cells measured with more ranks than cores are left out; --oversubscribed exports those instead")
}
