//! Lists a store's runs, and takes some of them out.

use super::{compaction::rewrite, listing::PlatformId, pack::Depth, reading::locate, snapshot::Snapshot};
use crate::{Cause, FileError, Platform, RunId, RunOrigin, TuningFile};
use serde::Serialize;
use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct StoredRun {
    pub run: RunId,
    #[serde(flatten)]
    pub origin: RunOrigin,
    pub platform_id: String,
    pub platform: Platform,
    /// Those that still hold its times.
    pub cells: usize,
    pub calls: u64,
}

/// The runs of `DIR` or `DIR/ID`, the oldest first, and the entries that had to be skipped.
pub fn runs(path: &Path) -> Result<(Vec<StoredRun>, Vec<FileError>), FileError> {
    let ((dir, ids), mut runs, mut skipped) = (store_at(path)?, Vec::new(), Vec::new());
    for id in ids {
        let (file, unread) = Snapshot::take(&dir, id, Depth::Runs)?.into_file();
        runs.extend(runs_in(&file));
        skipped.extend(unread);
    }
    runs.sort_by_key(|each| (each.origin.date, each.run));
    Ok((runs, skipped))
}

/// Takes out the runs of `DIR` or `DIR/ID` that `is_unwanted` accepts, and gives them. It is safe while jobs run.
pub fn remove(path: &Path, is_unwanted: impl Fn(&StoredRun) -> bool) -> Result<Vec<StoredRun>, FileError> {
    let ((dir, ids), mut removed) = (store_at(path)?, Vec::new());
    for id in ids {
        let mut unwanted = Vec::new();
        rewrite(&dir, id, |file| {
            unwanted = runs_in(file).filter(&is_unwanted).collect();
            file.remove(&unwanted.iter().map(|each| each.run).collect());
            !unwanted.is_empty()
        })?;
        removed.append(&mut unwanted);
    }
    Ok(removed)
}

fn store_at(path: &Path) -> Result<(PathBuf, Vec<PlatformId>), FileError> {
    locate(path)?.ok_or_else(|| Cause::Store("no such directory, and a store is one".into()).at(path))
}

fn runs_in(file: &TuningFile) -> impl Iterator<Item = StoredRun> {
    let mut totals = BTreeMap::<RunId, (usize, u64)>::new();
    for times in file.all_cells().flat_map(|(_, cell)| &cell.runs) {
        let (cells, calls) = totals.entry(times.run).or_default();
        (*cells, *calls) = (*cells + 1, *calls + times.calls());
    }
    totals.into_iter().map(|(run, (cells, calls))| StoredRun {
        run,
        origin: file.origins.get(&run).cloned().unwrap_or_default(),
        platform_id: PlatformId::of(&file.platform).to_string(),
        platform: file.platform.clone(),
        cells,
        calls,
    })
}
