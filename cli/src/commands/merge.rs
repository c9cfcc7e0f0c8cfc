use crate::{
    files,
    output::{self, Format, printable, units},
};
use anyhow::{Context, anyhow};
use colltune_tunefmt::{
    Platform, TuningFile, check_writable,
    merge::{MergeError, Merged, Merger},
};
use rayon::prelude::*;
use serde::Serialize;
use std::{path::PathBuf, process::ExitCode};

/// Pool the evidence of tuning files and pick the winners anew
///
/// The order of the inputs does not matter, and a run counts once, by whichever files it arrives.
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
    let path = files::unless_stdout(Some(&args.output));
    path.map(check_writable).transpose().with_context(|| format!("cannot write {name}"))?;
    let Merged { file, duplicates, shared_runs } = pool(&args.files, args.mix_platforms)?;
    files::write_tuning_file(&args.output, &file)?;
    if duplicates > 0 {
        output::notice(format_args!("{} left out: a file given twice counts once", units::count(duplicates, "input")));
    }
    if shared_runs > 0 {
        output::notice(format_args!(
            "the inputs share {}, which an earlier release did not keep apart, so their times now count more than once",
            units::count(shared_runs, "earlier run")
        ));
    }
    if path.is_none() {
        return Ok(ExitCode::SUCCESS);
    }
    let (runs, cells, rules) = (file.runs.len(), file.all_cells().count(), file.rules.len());
    let report = MergeReport { output: name, inputs: args.files.len(), duplicates, shared_runs, runs, cells, rules };
    output::report(args.format, &report, |report| {
        let [cells, rules, runs] = [(cells, "cell"), (rules, "rule"), (runs, "run")].map(|(n, of)| units::count(n, of));
        format!("{}: {cells} from {runs}, {rules}\n", printable(&report.output))
    })?;
    Ok(ExitCode::SUCCESS)
}

/// Only a few inputs are in memory at a time.
fn pool(paths: &[PathBuf], mix_platforms: bool) -> anyhow::Result<Merged> {
    const READ_AT_ONCE: usize = 8;
    let (mut merger, progress) = (Merger::new(mix_platforms), output::progress("merging", paths.len()));
    let mut add = |path: &PathBuf, file: TuningFile| {
        merger.add(file).map_err(|error| match error {
            MergeError::Platforms { .. } => anyhow!("{}: {error}; --mix-platforms pools them anyway", path.display()),
            _ => anyhow!("{}: {error}", path.display()),
        })
    };
    // A store of several platforms gives the one that the other inputs have, so it comes last.
    let (mut platform, mut stores) = (Platform::default(), Vec::new());
    for paths in paths.chunks(READ_AT_ONCE) {
        let read: Vec<_> = paths.par_iter().map(|path| files::every_platform(path)).collect::<Result<_, _>>()?;
        for (path, files) in paths.iter().zip(read) {
            if files.len() > 1 && !mix_platforms {
                stores.push((path, files));
                continue;
            }
            platform = platform.max(files[0].platform.clone());
            files.into_iter().try_for_each(|file| add(path, file))?;
        }
        progress.inc(paths.len() as u64);
    }
    for (path, files) in stores {
        let file = files::pick_platform(path, files, &platform);
        platform = file.platform.clone();
        add(path, file)?;
    }
    Ok(merger.finish())
}
