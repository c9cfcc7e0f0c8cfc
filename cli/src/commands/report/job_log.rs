//! Reads the records in a job log's directory and below it.

use anyhow::Context;
use colltune_tunefmt::{Cause, job_log::JobRecord};
use rayon::prelude::*;
use serde::Serialize;
use std::{
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
};

/// So many records are in memory at a time.
const READ_AT_ONCE: usize = 4096;

#[derive(Default, Serialize)]
pub struct SkippedRecords {
    /// Cut short, altered, or no record at all.
    pub damaged: u64,
    /// Other users' records and directories.
    pub unreadable: u64,
    /// Of a later release.
    pub newer: u64,
}

/// Gives the records in the order of their paths, so that sums come out the same each time.
pub fn read(dir: &Path, mut take: impl FnMut(JobRecord)) -> anyhow::Result<SkippedRecords> {
    let (mut skipped, mut paths) = (SkippedRecords::default(), Vec::new());
    list(dir, &mut paths, &mut skipped).with_context(|| format!("cannot list {}", dir.display()))?;
    paths.par_sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    for paths in paths.chunks(READ_AT_ONCE) {
        for read in paths.par_iter().map(|path| JobRecord::read(path)).collect::<Vec<_>>() {
            match read.map_err(|error| error.cause) {
                Ok(record) => take(record),
                Err(Cause::Io(error)) if error.kind() == ErrorKind::PermissionDenied => skipped.unreadable += 1,
                Err(Cause::Newer { .. }) => skipped.newer += 1,
                Err(_) => skipped.damaged += 1,
            }
        }
    }
    Ok(skipped)
}

/// Any user may write here, so links and pipes are never opened.
fn list(dir: &Path, paths: &mut Vec<PathBuf>, skipped: &mut SkippedRecords) -> std::io::Result<()> {
    for found in fs::read_dir(dir)? {
        let found = found?;
        match found.file_type() {
            Ok(kind) if kind.is_file() => paths.push(found.path()),
            Ok(kind) if kind.is_dir() => skipped.unreadable += u64::from(list(&found.path(), paths, skipped).is_err()),
            _ => skipped.damaged += 1,
        }
    }
    Ok(())
}
