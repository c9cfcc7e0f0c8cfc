//! Adds one job's evidence to a store.

use super::{
    compaction::compact_platform,
    draft::draft,
    listing::{EntryId, Listing, Name, PlatformId, StorePart},
};
use crate::{Cause, Cell, Cells, FileError, RunId, TuningFile};
use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
};

/// The writer that finds this many entries compacts them, which bounds the work of every reader.
const COMPACT_AT: usize = 8;

/// Stores a job's own evidence, creating the directory if need be. `job.runs` holds the job's one id.
///
/// The process may call this again with the same id and all its evidence so far: no time is counted twice.
pub fn add(dir: impl AsRef<Path>, job: &TuningFile) -> Result<(), FileError> {
    static WRITERS: Mutex<BTreeMap<(PathBuf, RunId), Writer>> = Mutex::new(BTreeMap::new());
    let dir = dir.as_ref();
    let (Some(&run), 1) = (job.runs.first(), job.runs.len()) else {
        return Err(Cause::Store(format!("a store takes one run at a time, not {}", job.runs.len())).at(dir));
    };
    let mut writers = WRITERS.lock().unwrap_or_else(PoisonError::into_inner);
    writers.entry((dir.to_owned(), run)).or_insert_with(|| Writer::new(dir, run)).save(job)
}

/// One job's saves. [`add`] keeps one of these for each run until the process ends.
#[derive(Debug)]
pub struct Writer {
    dir: PathBuf,
    next: EntryId,
    stored: TuningFile,
}

impl Writer {
    pub fn new(dir: impl Into<PathBuf>, run: RunId) -> Self {
        Self { dir: dir.into(), next: EntryId { run, save: 0 }, stored: TuningFile::default() }
    }

    /// Stores the times in `job` that no earlier save has stored. After a failure, the next save makes up for it.
    pub fn save(&mut self, job: &TuningFile) -> Result<(), FileError> {
        let mut entry = TuningFile { cells: self.unsaved(&job.cells), ..TuningFile::new(job.platform.clone()) };
        if entry.cells.is_empty() {
            return Ok(());
        }
        // Only the first save carries the id, so that an id in a pack means that this very entry is in it.
        entry.runs.extend((self.next.save == 0).then_some(self.next.run));

        let (dir, platform) = (&self.dir, PlatformId::of(&job.platform));
        fs::create_dir_all(dir).map_err(|error| Cause::Io(error).at(dir))?;
        let path = Name(platform, StorePart::Entry(self.next)).path(dir);
        draft(dir, TuningFile::ENVELOPE, &entry)?.rename_to(&path).map_err(|error| Cause::Io(error).at(path))?;
        self.next.save += 1;
        self.stored.pool(&entry);

        if Listing::of(dir).is_ok_and(|listing| listing.entries(platform).count() >= COMPACT_AT) {
            // The evidence is safe by now, and the next writer will try again.
            let _ = compact_platform(dir, platform, COMPACT_AT);
        }
        Ok(())
    }

    fn unsaved(&self, cells: &Cells) -> Cells {
        let fresh = cells.iter().map(|(key, cell)| {
            let times = cell.evidence.iter().map(|(preset, all)| {
                let stored = self.stored.cells.get(key).and_then(|stored| stored.evidence.get(preset));
                (preset.clone(), stored.map_or_else(|| all.clone(), |stored| all.since(stored)))
            });
            (*key, Cell { cores: cell.cores, ..Cell::from_evidence(times.filter(|(_, times)| !times.is_empty())) })
        });
        fresh.filter(|(_, cell)| !cell.evidence.is_empty()).collect()
    }
}
