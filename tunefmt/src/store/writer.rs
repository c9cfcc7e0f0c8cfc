//! Adds evidence to a store.

use super::{
    compaction::fold,
    draft::draft,
    listing::{EntryId, Listing, Name, PlatformId, StorePart},
    reading::load,
    snapshot::SMALL_PACK_BYTES,
};
use crate::{Cause, FileError, RunId, TuningFile};
use std::{
    fs,
    path::{Path, PathBuf},
};

/// A pack is rewritten at about 100 MB a second, which is then a hundredth of the job.
const JOB_NS_PER_PACK_BYTE: u64 = 1000;
const MOST_LOOSE_ENTRIES: usize = 32;

/// One job's saves. Each holds all of the job's times so far, and replaces the one before.
#[derive(Debug)]
pub struct Writer {
    dir: PathBuf,
    next: EntryId,
    latest: Option<Name>,
}

impl Writer {
    pub fn new(dir: impl Into<PathBuf>, run: RunId) -> Self {
        Self { dir: dir.into(), next: EntryId { run, save: 0 }, latest: None }
    }

    /// Makes the directory if need be.
    pub fn save(&mut self, job: &TuningFile) -> Result<(), FileError> {
        let (dir, name) = (&self.dir, Name(PlatformId::of(&job.platform), StorePart::Entry(self.next)));
        fs::create_dir_all(dir).map_err(|error| Cause::Io(error).at(dir))?;
        let bytes = TuningFile::ENVELOPE.to_readable_bytes(&only_times(job.clone())).map_err(|cause| cause.at(dir))?;
        draft(dir, &bytes)?.rename_to(&name.path(dir)).map_err(|error| Cause::Io(error).at(name.path(dir)))?;
        self.next.save += 1;
        if let Some(earlier) = self.latest.replace(name) {
            let _ = fs::remove_file(earlier.path(dir));
        }
        Ok(())
    }

    /// Folds the last save into the pack, so that the jobs that read the store have no pooling to do.
    pub fn finish(self) {
        if let Some(entry) = self.latest {
            fold(&self.dir, entry);
        }
    }

    /// The same for a job that has run for `wall_ns`. That rewrites the pack, so a short job leaves a large one to the next
    /// long job, unless many entries are waiting.
    pub fn finish_job(self, wall_ns: u64) {
        let (Some(Name(platform, _)), Ok(listing)) = (self.latest, Listing::of(&self.dir)) else { return };
        let pack = listing.generations(platform).next().map(|number| Name(platform, StorePart::Pack(number)));
        let bytes = pack.and_then(|pack| pack.path(&self.dir).metadata().ok()).map_or(0, |pack| pack.len());
        let is_affordable = bytes <= SMALL_PACK_BYTES.max(wall_ns / JOB_NS_PER_PACK_BYTE);
        if is_affordable || listing.entries(platform).count() >= MOST_LOOSE_ENTRIES {
            self.finish();
        }
    }
}

/// Stores the times of a finished job or file. Runs that the store has already count once.
pub fn add(dir: impl AsRef<Path>, file: &TuningFile) -> Result<(), FileError> {
    let mut writer = Writer::new(dir.as_ref(), RunId::fresh());
    writer.save(file).map(|()| writer.finish())
}

/// A store holds no rules, and no winner that was set by hand.
fn only_times(mut file: TuningFile) -> TuningFile {
    file.retain(|_, cell| cell.calls() > 0);
    TuningFile { rules: Vec::new(), ..file }
}

/// Gathers many files for [`StoreImport::finish`] to store at once. Its memory follows the size of the store.
#[derive(Debug)]
pub struct StoreImport {
    dir: PathBuf,
    /// For each platform, what the store will hold, and whether that is more than it does.
    platforms: Vec<(TuningFile, bool)>,
}

/// What one file adds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Addition {
    /// None, if the store had all its runs or only newer ones.
    pub cells: usize,
    /// See [`TuningFile::inseparable_overlap`].
    pub shared_runs: usize,
}

impl StoreImport {
    pub fn new(dir: impl Into<PathBuf>) -> Self {
        Self { dir: dir.into(), platforms: Vec::new() }
    }

    pub fn add(&mut self, file: TuningFile) -> Addition {
        let at = self.platforms.iter().position(|(known, _)| known.platform == file.platform).unwrap_or_else(|| {
            self.platforms.push((load(&self.dir, &file.platform).0, false));
            self.platforms.len() - 1
        });
        let (pooled, has_grown) = &mut self.platforms[at];
        let (shared_runs, cells) = (pooled.inseparable_overlap(&file), pooled.pool(only_times(file)).len());
        *has_grown |= cells > 0;
        Addition { cells, shared_runs }
    }

    pub fn finish(self) -> Result<(), FileError> {
        for (mut file, _) in self.platforms.into_iter().filter(|(_, has_grown)| *has_grown) {
            file.decide();
            add(&self.dir, &file)?;
        }
        Ok(())
    }
}
