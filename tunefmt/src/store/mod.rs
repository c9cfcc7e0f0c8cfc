//! A directory in which many jobs pool their evidence, with no daemon and no locks.
//!
//! A job adds *entries*: files that never change, each with the times since its last save. Compaction folds a
//! platform's entries into the next generation of its *pack*. Three rules keep every time counted exactly once:
//!
//! - a generation is published by a hard link, so of several compactions only one succeeds;
//! - a pack names the entries in it that may still be on disk, and nothing is deleted that the newest pack lacks;
//! - a reader starts over if a file vanishes or a new generation appears while it reads.

mod compaction;
mod draft;
mod import;
mod listing;
mod snapshot;
mod writer;

pub use compaction::{Compacted, compact};
pub use import::{StoreImport, import};
pub use writer::{Writer, add};

use crate::{Cause, FileError, Platform, TuningFile, atomic::folder_of};
use listing::{Listing, PlatformId};
use snapshot::Snapshot;
use std::path::{Path, PathBuf};

/// What earlier jobs learned on `platform`, and the entries that had to be skipped. A missing directory is an empty
/// store; one that cannot be read is empty too, and is named among the skipped.
pub fn load(dir: impl AsRef<Path>, platform: &Platform) -> (TuningFile, Vec<FileError>) {
    let (file, skipped) = match Snapshot::take(dir.as_ref(), PlatformId::of(platform)) {
        Ok(snapshot) => snapshot.into_file(),
        Err(FileError { cause: Cause::Missing, .. }) => Default::default(),
        Err(error) => (TuningFile::default(), vec![error]),
    };
    (TuningFile { platform: platform.clone(), ..file }, skipped)
}

/// Reads a tuning file or a store, with the entries that had to be skipped. In a store of several platforms,
/// `DIR/ID` picks one by the id that [`status`] gives.
pub fn open(path: impl AsRef<Path>) -> Result<(TuningFile, Vec<FileError>), FileError> {
    let path = path.as_ref();
    let picked = path.file_name().and_then(|name| PlatformId::parse(name.to_str()?)).filter(|_| !path.exists());
    if picked.is_none() && !path.is_dir() {
        return Ok((TuningFile::read(path)?, Vec::new()));
    }
    let dir = if picked.is_some() { folder_of(path) } else { path };
    let (mut found, mut skipped) = (Vec::new(), Vec::new());
    for id in Listing::of(dir)?.platforms().filter(|id| picked.is_none_or(|picked| picked == *id)) {
        let (file, unread) = Snapshot::take(dir, id)?.into_file();
        skipped.extend(unread);
        found.extend((!file.runs.is_empty() || !file.cells.is_empty()).then_some((id, file)));
    }
    let problem = match (found.pop(), skipped.first()) {
        (Some((_, file)), _) if found.is_empty() => return Ok((file, skipped)),
        (Some(last), _) => {
            let choice = |(id, file): &(PlatformId, TuningFile)| {
                format!("{} ({})", dir.join(id.to_string()).display(), file.platform)
            };
            let choices: Vec<_> = found.iter().chain([&last]).map(choice).collect();
            format!("the store holds several platforms; name one of {}", choices.join(", "))
        }
        (None, Some(first)) => format!("no entry of the store can be read; {first}"),
        (None, None) if picked.is_some() => return Err(Cause::Missing.at(path)),
        (None, None) => "the directory is not a store, or no tuning job has added to it yet".into(),
    };
    Err(Cause::Store(problem).at(path))
}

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
        let snapshot = Snapshot::take(dir, id)?;
        let (loose_entries, readable) = (snapshot.loose, snapshot.loose > 0 || snapshot.has_pack);
        let sizes = listing.names(id).filter_map(|name| name.path(dir).metadata().ok());
        let (file, skipped) = snapshot.into_file();
        status.skipped.extend(skipped);
        status.platforms.extend(readable.then(|| PlatformStatus {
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
