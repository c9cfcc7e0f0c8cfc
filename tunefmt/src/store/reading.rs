//! Reads a store's pooled evidence.

use super::{
    listing::{Listing, PlatformId},
    pack::Depth,
    snapshot::Snapshot,
};
use crate::{Cause, FileError, Platform, TuningFile, atomic::folder_of};
use std::path::{Path, PathBuf};

/// What earlier jobs learned on `platform`, and the entries that had to be skipped. A missing directory is an empty
/// store; one that cannot be read is empty too, and is named among the skipped.
pub fn load(dir: impl AsRef<Path>, platform: &Platform) -> (TuningFile, Vec<FileError>) {
    read(dir.as_ref(), platform, Depth::Runs)
}

/// The same as a job reads it, which is a [`TuningFile::digest`]. In a large store it lacks the saves of jobs that are
/// running, were killed or were short, until another job folds them in.
pub fn digest(dir: impl AsRef<Path>, platform: &Platform) -> (TuningFile, Vec<FileError>) {
    let (file, skipped) = read(dir.as_ref(), platform, Depth::Digest);
    (if file.runs.is_empty() { file } else { file.digest() }, skipped)
}

fn read(dir: &Path, platform: &Platform, depth: Depth) -> (TuningFile, Vec<FileError>) {
    let (file, skipped) = match Snapshot::take(dir, PlatformId::of(platform), depth) {
        Ok(snapshot) => snapshot.into_file(),
        Err(FileError { cause: Cause::Missing, .. }) => Default::default(),
        Err(error) => (TuningFile::default(), vec![error]),
    };
    (TuningFile { platform: platform.clone(), ..file }, skipped)
}

pub(crate) fn other_platforms(dir: &Path, own: &Platform) -> Vec<Platform> {
    let others = Listing::of(dir).unwrap_or_default().platforms().filter(|&id| id != PlatformId::of(own));
    others.filter_map(|id| Some(Snapshot::take(dir, id, Depth::Platform).ok()?.pack.file.platform)).collect()
}

/// The id that starts the names of a platform's files, and picks it as `DIR/ID`.
pub fn platform_id(platform: &Platform) -> String {
    PlatformId::of(platform).to_string()
}

/// The directory and the platforms that `DIR` or `DIR/ID` names. `None` if the path is neither.
pub(super) fn locate(path: &Path) -> Result<Option<(PathBuf, Vec<PlatformId>)>, FileError> {
    let picked = path.file_name().and_then(|name| PlatformId::parse(name.to_str()?)).filter(|_| !path.exists());
    if picked.is_none() && !path.is_dir() {
        return Ok(None);
    }
    let dir = if picked.is_some() { folder_of(path) } else { path };
    let ids = Vec::from_iter(Listing::of(dir)?.platforms().filter(|id| picked.is_none_or(|picked| picked == *id)));
    if picked.is_some() && ids.is_empty() { Err(Cause::Missing.at(path)) } else { Ok(Some((dir.into(), ids))) }
}

/// Reads a tuning file, each platform of a store, or the one that `DIR/ID` picks. There is at least one. It also gives
/// the entries that had to be skipped.
pub fn open_all(path: impl AsRef<Path>) -> Result<(Vec<TuningFile>, Vec<FileError>), FileError> {
    let path = path.as_ref();
    let Some((dir, ids)) = locate(path)? else { return Ok((vec![TuningFile::read(path)?], Vec::new())) };
    let (mut found, mut skipped) = (Vec::new(), Vec::new());
    for id in ids {
        let (file, unread) = Snapshot::take(&dir, id, Depth::Runs)?.into_file();
        skipped.extend(unread);
        found.extend((!file.cells.is_empty()).then(|| file.simplified()));
    }
    let problem = match skipped.first() {
        _ if !found.is_empty() => return Ok((found, skipped)),
        Some(first) => format!("no entry of the store can be read; {first}"),
        None => "the directory is not a store, or it holds no run".into(),
    };
    Err(Cause::Store(problem).at(path))
}

/// The same for a caller that can use only one platform.
pub fn open(path: impl AsRef<Path>) -> Result<(TuningFile, Vec<FileError>), FileError> {
    let path = path.as_ref();
    let (files, skipped) = open_all(path)?;
    let [file] = <[_; 1]>::try_from(files).map_err(|files| {
        let choices = Vec::from_iter(files.iter().map(|file| describe_choice(path, &file.platform)));
        Cause::Store(format!("the store holds several platforms; name one of {}", choices.join(", "))).at(path)
    })?;
    Ok((file, skipped))
}

/// `DIR/ID (platform)`.
pub fn describe_choice(dir: &Path, platform: &Platform) -> String {
    format!("{} ({platform})", dir.join(platform_id(platform)).display())
}
