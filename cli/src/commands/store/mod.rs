mod runs;

use crate::{
    files,
    output::{self, Format, Table, units},
};
use anyhow::ensure;
use colltune_tunefmt::store::{self, PlatformStatus, StoreImport};
use runs::name_skipped;
use serde::Serialize;
use std::{
    fmt::Write,
    path::{Path, PathBuf},
    process::ExitCode,
};

/// Look after a store, the directory in which jobs pool their evidence
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  colltune store add /site/colltune app.dat
  colltune store status /site/colltune
  colltune store runs /site/colltune
  colltune store remove /site/colltune --program solver")]
pub struct StoreArgs {
    #[command(subcommand)]
    action: StoreAction,
}

#[derive(clap::Subcommand)]
enum StoreAction {
    /// Put the times of tuning files or other stores into a store; a run that it has already counts once
    #[command(
        override_usage = "colltune store add [OPTIONS] [DIR] <FILE>...",
        after_help = "Examples:\n  colltune store add /site/colltune runs/*.dat"
    )]
    Add(Additions),
    /// Show each platform's jobs and cells, and name damaged entries; the status is 1 if any was skipped
    #[command(after_help = "Examples:\n  colltune store status --format json /site/colltune")]
    Status(StoreTarget),
    /// List the runs whose times count, the oldest first
    #[command(after_help = "Examples:\n  colltune store runs /site/colltune --program solver")]
    Runs(RunChoice),
    /// Take runs out, as if they had never been added; safe while jobs run
    #[command(after_help = "\
Examples:
  colltune store remove /site/colltune --run 3f09c1d2a4b5e678
  colltune store remove /site/colltune --program solver --before 2027-01-31
  colltune store remove /site/colltune --platform cdee9048")]
    Remove(RunChoice),
    /// Fold each platform's entries into one file and set damaged ones aside; safe while jobs run
    #[command(after_help = "Examples:\n  colltune store compact /site/colltune")]
    Compact(StoreTarget),
}

#[derive(clap::Args)]
struct StoreTarget {
    /// The store [default: $COLLTUNE_STORE]
    dir: Option<PathBuf>,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

#[derive(clap::Args)]
struct RunChoice {
    #[command(flatten)]
    target: StoreTarget,
    #[command(flatten)]
    filter: runs::RunFilter,
}

#[derive(clap::Args)]
struct Additions {
    /// The store, which is made if it is missing [default: $COLLTUNE_STORE], and then the files
    #[arg(required = true, value_name = "FILE")]
    paths: Vec<PathBuf>,
    /// Store the times under this label, for jobs that have it in COLLTUNE_LABEL
    #[arg(long)]
    label: Option<String>,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

fn store_from_variable() -> Option<PathBuf> {
    std::env::var_os("COLLTUNE_STORE").filter(|dir| !dir.is_empty()).map(PathBuf::from)
}

impl Additions {
    fn store_and_files(&self) -> anyhow::Result<(PathBuf, &[PathBuf])> {
        let (first, rest) = (&self.paths[0], &self.paths[1..]);
        let is_new_store = !first.exists() && first.extension().is_none_or(|extension| extension != "dat");
        match store_from_variable() {
            _ if !rest.is_empty() && (first.is_dir() || is_new_store) => Ok((first.clone(), rest)),
            Some(dir) => Ok((dir, &self.paths)),
            None => anyhow::bail!("name the store's directory and then the files, or set COLLTUNE_STORE"),
        }
    }
}

impl StoreTarget {
    /// It may be `DIR/ID`.
    fn path(&self) -> anyhow::Result<PathBuf> {
        let path = self.dir.clone().or_else(store_from_variable);
        path.ok_or_else(|| anyhow::anyhow!("name the store's directory, or set COLLTUNE_STORE"))
    }

    fn dir(&self) -> anyhow::Result<PathBuf> {
        let dir = self.path()?;
        ensure!(dir.is_dir(), "{}: no such directory, and a store is one", dir.display());
        Ok(dir)
    }
}

#[derive(Serialize)]
struct StatusReport {
    platforms: Vec<PlatformStatus>,
    skipped: Vec<String>,
    set_aside: Vec<String>,
    strangers: Vec<String>,
}

#[derive(Serialize)]
struct CompactReport {
    folded: usize,
    skipped: Vec<String>,
}

#[derive(Serialize)]
struct AddedFile {
    file: String,
    platform: String,
    cells: usize,
}

pub fn run(args: StoreArgs) -> anyhow::Result<ExitCode> {
    match args.action {
        StoreAction::Add(additions) => add(&additions),
        StoreAction::Status(target) => status(&target.dir()?, target.format),
        StoreAction::Runs(RunChoice { target, filter }) => runs::list(&target.path()?, &filter, target.format),
        StoreAction::Remove(RunChoice { target, filter }) => runs::remove(&target.path()?, &filter, target.format),
        StoreAction::Compact(target) => compact(&target.dir()?, target.format),
    }
}

fn add(additions: &Additions) -> anyhow::Result<ExitCode> {
    let (dir, paths) = additions.store_and_files()?;
    // Nothing is written until all are read, so a bad file among them leaves the store as it was.
    let (mut import, mut added) = (StoreImport::new(dir), Vec::new());
    for path in paths {
        for mut file in files::every_platform(path)? {
            let (name, platform) = (path.display().to_string(), &mut file.platform);
            platform.label = additions.label.as_deref().unwrap_or(&platform.label).trim().to_owned();
            ensure!(
                file.all_cells().any(|(_, cell)| cell.calls() > 0),
                "{name} holds no times, and a store holds nothing else; jobs can load it with I_MPI_TUNING_BIN"
            );
            let platform = file.platform.clone();
            ensure!(
                [&platform.cpu, &platform.host, &platform.host_version]
                    .iter()
                    .all(|part| !part.is_empty() && !part.contains(" | ") && !part.ends_with("(own algorithms)")),
                "{name} is not of one CPU and one MPI ({platform}), so no job would find it in a store"
            );
            if !file.rules.is_empty() {
                output::notice(format_args!("{name}: its rules are left out, since a store holds only times"));
            }
            let addition = import.add(file);
            if addition.shared_runs > 0 {
                let runs = units::count(addition.shared_runs, "run");
                output::notice(format_args!(
                    "{name} shares {runs} with the store, which an earlier release did not keep apart, so their times count twice"
                ));
            }
            added.push(AddedFile { file: name, platform: platform.to_string(), cells: addition.cells });
        }
    }
    import.finish()?;
    let line = |AddedFile { file, platform, cells }: &AddedFile| {
        let fate = match cells {
            0 => "already in the store, or older than the runs that it keeps".into(),
            _ => format!("added {} for {platform}", units::count(*cells, "cell")),
        };
        format!("{}\n", output::printable(&format!("{file}: {fate}")))
    };
    output::report(additions.format, &added, |added| added.iter().map(line).collect())?;
    Ok(ExitCode::SUCCESS)
}

fn status(dir: &Path, format: Format) -> anyhow::Result<ExitCode> {
    let status = store::status(dir)?;
    let names = |paths: &[PathBuf]| paths.iter().map(|path| path.display().to_string()).collect();
    let report = StatusReport {
        platforms: status.platforms,
        skipped: name_skipped(&status.skipped),
        set_aside: names(&status.set_aside),
        strangers: names(&status.strangers),
    };
    output::report(format, &report, render_status)?;
    Ok(ExitCode::from(u8::from(!report.skipped.is_empty())))
}

fn render_status(report: &StatusReport) -> String {
    let mut table =
        Table::new(&["id", "platform", ">jobs", ">cells", ">undecided", ">calls", ">loose entries", ">size"]);
    for each in &report.platforms {
        let counts: [&dyn ToString; 7] = [
            &each.id,
            &each.platform,
            &each.runs,
            &each.cells,
            &each.undecided_cells,
            &each.calls,
            &each.loose_entries,
        ];
        table.row(counts.map(ToString::to_string).into_iter().chain([units::bytes(each.bytes)]));
    }
    let mut text =
        if report.platforms.is_empty() { "The store holds no evidence.\n".into() } else { table.to_string() };
    for (what, paths) in [("damaged and set aside", &report.set_aside), ("not the store's, ignored", &report.strangers)]
    {
        for path in paths {
            let _ = writeln!(text, "{what}: {}", output::printable(path));
        }
    }
    text
}

fn compact(dir: &Path, format: Format) -> anyhow::Result<ExitCode> {
    let compacted = store::compact(dir)?;
    let report = CompactReport { folded: compacted.folded, skipped: name_skipped(&compacted.skipped) };
    output::report(format, &report, |report| {
        format!("Entries folded: {}. Skipped: {}.\n", report.folded, report.skipped.len())
    })?;
    Ok(ExitCode::SUCCESS)
}
