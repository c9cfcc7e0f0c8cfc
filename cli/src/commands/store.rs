use crate::{
    files,
    output::{self, Format, Table, units},
};
use anyhow::ensure;
use colltune_tunefmt::{
    FileError,
    store::{self, PlatformStatus},
};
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
  colltune store compact /site/colltune")]
pub struct StoreArgs {
    #[command(subcommand)]
    action: StoreAction,
}

#[derive(clap::Subcommand)]
enum StoreAction {
    /// Put the times of tuning files or other stores into a store; a file that is already in it is left out
    #[command(
        override_usage = "colltune store add [OPTIONS] [DIR] <FILE>...",
        after_help = "Examples:\n  colltune store add /site/colltune runs/*.dat"
    )]
    Add(Additions),
    /// Show each platform's jobs and cells, and name damaged entries; the status is 1 if any was skipped
    #[command(after_help = "Examples:\n  colltune store status --format json /site/colltune")]
    Status(StoreTarget),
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
struct Additions {
    /// The store, which is made if it is missing [default: $COLLTUNE_STORE], and then the files
    #[arg(required = true, value_name = "FILE")]
    paths: Vec<PathBuf>,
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
    fn dir(&self) -> anyhow::Result<PathBuf> {
        let dir = self.dir.clone().or_else(store_from_variable);
        let dir = dir.ok_or_else(|| anyhow::anyhow!("name the store's directory, or set COLLTUNE_STORE"))?;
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
        StoreAction::Compact(target) => compact(&target.dir()?, target.format),
    }
}

fn add(additions: &Additions) -> anyhow::Result<ExitCode> {
    let (dir, paths) = additions.store_and_files()?;
    // A bad file among them leaves the store as it was.
    for path in paths {
        let file = files::tuning_file(path)?;
        let (name, platform) = (path.display(), &file.platform);
        ensure!(
            file.cells.values().any(|cell| cell.calls() > 0),
            "{name} holds no times, and a store holds nothing else; jobs can load it with I_MPI_TUNING_BIN"
        );
        ensure!(
            [&platform.cpu, &platform.host, &platform.host_version]
                .iter()
                .all(|part| !part.is_empty() && !part.contains(" | ")),
            "{name} is not of one CPU and one MPI ({platform}), so no job would find it in a store"
        );
    }
    let mut added = Vec::new();
    for path in paths {
        let (file, name) = (files::tuning_file(path)?, path.display().to_string());
        let imported = store::import(&dir, &file)?;
        if imported.shared_runs > 0 {
            let runs = units::count(imported.shared_runs, "run");
            output::notice(format_args!("{name} shares {runs} with the store, whose times now count twice"));
        }
        if !file.rules.is_empty() {
            output::notice(format_args!("{name}: its rules are left out, since a store holds only times"));
        }
        added.push(AddedFile { file: name, platform: file.platform.to_string(), cells: imported.cells });
    }
    store::compact(&dir)?;
    let line = |AddedFile { file, platform, cells }: &AddedFile| {
        let fate = match cells {
            0 => "already in the store".into(),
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

fn name_skipped(skipped: &[FileError]) -> Vec<String> {
    for error in skipped {
        output::notice(format_args!("skipped {error}"));
    }
    skipped.iter().map(ToString::to_string).collect()
}
