//! What a store's directory holds.

use super::{listing::Listing, pack::Depth, snapshot::Snapshot};
use crate::{FileError, Platform};
use std::path::{Path, PathBuf};

/// One platform's share of a store.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct PlatformStatus {
    /// Starts the names of its files.
    pub id: String,
    pub platform: Platform,
    pub runs: usize,
    pub cells: usize,
    pub undecided_cells: usize,
    pub calls: u64,
    /// Entries that no compaction has folded yet.
    pub loose_entries: usize,
    pub bytes: u64,
}

#[derive(Debug, Default)]
pub struct Status {
    pub platforms: Vec<PlatformStatus>,
    pub skipped: Vec<FileError>,
    /// Damaged files that a compaction renamed, for someone to look at or delete.
    pub set_aside: Vec<PathBuf>,
    /// Files that are not the store's and are never read.
    pub strangers: Vec<PathBuf>,
}

pub fn status(dir: impl AsRef<Path>) -> Result<Status, FileError> {
    let dir = dir.as_ref();
    let listing = Listing::of(dir)?;
    let mut status = Status::default();
    for id in listing.platforms() {
        let snapshot = Snapshot::take(dir, id, Depth::Runs)?;
        let loose_entries = snapshot.loose;
        let sizes = listing.names(id).filter_map(|name| name.path(dir).metadata().ok());
        let (file, skipped) = snapshot.into_file();
        status.skipped.extend(skipped);
        status.platforms.extend((!file.cells.is_empty()).then(|| PlatformStatus {
            id: id.to_string(),
            runs: file.runs.len(),
            cells: file.all_cells().count(),
            undecided_cells: file.all_cells().filter(|(_, cell)| cell.winner.is_none()).count(),
            calls: file.all_cells().map(|(_, cell)| cell.calls()).sum(),
            loose_entries,
            bytes: sizes.map(|found| found.len()).sum(),
            platform: file.platform,
        }));
    }
    Ok(Status { set_aside: listing.set_aside, strangers: listing.strangers, ..status })
}
