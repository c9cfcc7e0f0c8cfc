use crate::{
    files,
    output::{self, Format, printable, units},
};
use anyhow::{Context, anyhow};
use colltune_tunefmt::{
    check_writable,
    merge::{MergeError, MergePool, Merged, Merger},
};
use rayon::prelude::*;
use serde::Serialize;
use std::{path::PathBuf, process::ExitCode};

/// Pool the evidence of tuning files and pick the winners anew
///
/// The order of the inputs does not matter, and a file given twice counts once.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  colltune merge runs/*.dat -o site.dat
  colltune merge site.dat today.dat -o site.dat")]
pub struct MergeArgs {
    /// Tuning files or stores
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// The tuning file to write; it may be one of the inputs
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Pool files even if they come from different CPUs or MPI libraries
    #[arg(long)]
    mix_platforms: bool,
    /// How to print the summary
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Serialize)]
struct MergeReport {
    output: String,
    inputs: usize,
    duplicates: usize,
    shared_runs: usize,
    runs: usize,
    cells: usize,
    rules: usize,
}

pub fn run(args: MergeArgs) -> anyhow::Result<ExitCode> {
    let name = args.output.display().to_string();
    check_writable(&args.output).with_context(|| format!("cannot write {name}"))?;
    let Merged { file, duplicates, shared_runs } = pool(&args.files, args.mix_platforms)?;
    files::write_tuning_file(&args.output, &file)?;
    if duplicates > 0 {
        output::notice(format_args!("{} left out: a file given twice counts once", units::count(duplicates, "input")));
    }
    if shared_runs > 0 {
        output::notice(format_args!(
            "the inputs share {}, whose times now count more than once; merge each run's own file to avoid this",
            units::count(shared_runs, "earlier run")
        ));
    }
    let (runs, cells, rules) = (file.runs.len(), file.all_cells().count(), file.rules.len());
    let report = MergeReport { output: name, inputs: args.files.len(), duplicates, shared_runs, runs, cells, rules };
    output::report(args.format, &report, |report| {
        let [cells, rules, runs] = [(cells, "cell"), (rules, "rule"), (runs, "run")].map(|(n, of)| units::count(n, of));
        format!("{}: {cells} from {runs}, {rules}\n", printable(&report.output))
    })?;
    Ok(ExitCode::SUCCESS)
}

/// Each thread holds one input at a time, so memory follows the size of the result.
fn pool(paths: &[PathBuf], mix_platforms: bool) -> anyhow::Result<Merged> {
    // Each may grow as large as the result.
    const MOST_POOLS: usize = 4;
    let (merger, progress) = (Merger::new(mix_platforms), output::progress("merging", paths.len()));
    let add = |mut pool: MergePool, path: &PathBuf| {
        merger.add(&files::tuning_file(path)?, &mut pool).map_err(|error| match error {
            MergeError::Platforms { .. } => anyhow!("{}: {error}; --mix-platforms pools them anyway", path.display()),
            _ => anyhow!("{}: {error}", path.display()),
        })?;
        progress.inc(1);
        Ok(pool)
    };
    let shares = paths.par_iter().with_min_len(paths.len().div_ceil(MOST_POOLS));
    let pools = shares.try_fold(MergePool::default, add).collect::<anyhow::Result<Vec<_>>>()?;
    Ok(merger.finish(pools))
}
