//! Writes a job's tuning file, where other jobs may be writing the same one.

use crate::{
    TuningFile,
    atomic::{Draft, folder_of},
    backup::{self, Backup},
};
use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    time::SystemTime,
};

pub struct Dump {
    path: PathBuf,
    /// The length and time of the file that this job is to replace.
    replaces: Option<(u64, SystemTime)>,
}

impl Dump {
    /// Replaces the file that is at `path` now. Whatever other jobs write there from now on is added to.
    pub fn replacing(path: PathBuf) -> Self {
        Self { replaces: state(&path), path }
    }

    pub fn adding_to(path: PathBuf) -> Self {
        Self { replaces: None, path }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Gives the copy that was kept of a file which the new one does not cover. After an error, the old file is whole.
    pub fn write(&self, file: &TuningFile) -> Result<Option<Backup>, String> {
        let path = &self.path;
        // A missing file cannot be locked, but only one job can give a file its name.
        let create = || {
            let bytes = TuningFile::ENVELOPE.to_readable_bytes(file).ok()?;
            Draft::write(folder_of(path), &bytes, None).and_then(|draft| draft.link_to(path)).ok()
        };
        if !path.exists() && create().is_some() {
            return Ok(None);
        }
        let _turn = take_turn(path);
        let has_changed = state(path).is_some_and(|state| Some(state) != self.replaces);
        let theirs = has_changed.then(|| TuningFile::read(path).ok()).flatten();
        if let Some(theirs) = theirs.filter(|theirs| theirs.platform.goes_with(&file.platform)) {
            let mut both = file.clone();
            both.absorb(&theirs);
            return both.write(path).map(|()| None).map_err(|error| error.to_string());
        }
        let kept = backup::would_lose(path, file).then(|| backup::keep(path)).transpose();
        let kept = kept.map_err(|error| format!("{} cannot be copied first: {error}", path.display()))?;
        file.write(path).map(|()| kept).map_err(|error| error.to_string())
    }
}

fn state(path: &Path) -> Option<(u64, SystemTime)> {
    let found = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
    Some((found.len(), found.modified().ok()?))
}

/// Locks the file at `path`. The lock ends with its process, so a killed job holds nobody
/// up. Where the file system has no locks, or a stopped job keeps one, the write goes ahead without.
#[cfg(unix)]
fn take_turn(path: &Path) -> Option<File> {
    use std::{fs::TryLockError, os::unix::fs::MetadataExt, thread, time::Duration};
    const PAUSE: Duration = Duration::from_millis(2);
    const LONGEST_TURN: Duration = Duration::from_secs(20);

    if !path.is_file() {
        return None;
    }
    loop {
        let file = File::options().append(true).open(path).ok()?;
        let mut waited = Duration::ZERO;
        while let Err(error) = file.try_lock() {
            if !matches!(error, TryLockError::WouldBlock) || waited > LONGEST_TURN {
                return None;
            }
            thread::sleep(PAUSE);
            waited += PAUSE;
        }
        // The job that had the turn has put a new file in this one's place.
        if file.metadata().ok()?.ino() == fs::metadata(path).ok()?.ino() {
            return Some(file);
        }
    }
}

/// A locked file could not be read or replaced.
#[cfg(not(unix))]
fn take_turn(_: &Path) -> Option<File> {
    None
}
