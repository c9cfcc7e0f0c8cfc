//! Adds a finished tuning file to a store.

use super::{
    draft::draft,
    listing::{EntryId, Name, PlatformId, StorePart},
    snapshot::Snapshot,
};
use crate::{Cause, FileError, RunId, TuningFile};
use std::{fs, path::Path};

/// What [`import`] did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StoreImport {
    /// None, if the store had all the file's runs.
    pub cells: usize,
    /// Runs that both had. A file does not keep its runs' times apart, so these now count twice.
    pub shared_runs: usize,
}

/// Stores the times in `file` as one entry that names all its runs, so that adding it again changes nothing.
pub fn import(dir: impl AsRef<Path>, file: &TuningFile) -> Result<StoreImport, FileError> {
    let (dir, platform) = (dir.as_ref(), PlatformId::of(&file.platform));
    let mut entry = TuningFile::new(file.platform.clone());
    entry.pool(file);
    entry.cells.retain(|_, cell| cell.calls() > 0);
    entry.decide();
    if entry.runs.is_empty() {
        let bytes = TuningFile::ENVELOPE.to_readable_bytes(&entry).map_err(|cause| cause.at(dir))?;
        // The bytes end with a checksum, which serves as an id that is the same each time.
        entry.runs.insert(RunId(bytes.last_chunk().map_or(0, |&end| u64::from_le_bytes(end))));
    }
    fs::create_dir_all(dir).map_err(|error| Cause::Io(error).at(dir))?;
    let (stored, _) = Snapshot::take(dir, platform)?.into_file();
    let Some(&run) = entry.runs.difference(&stored.runs).next().filter(|_| !entry.cells.is_empty()) else {
        return Ok(StoreImport::default());
    };
    let path = Name(platform, StorePart::Entry(EntryId { run, save: 0 })).path(dir);
    draft(dir, TuningFile::ENVELOPE, &entry)?.rename_to(&path).map_err(|error| Cause::Io(error).at(path))?;
    Ok(StoreImport { cells: entry.cells.len(), shared_runs: entry.runs.intersection(&stored.runs).count() })
}
