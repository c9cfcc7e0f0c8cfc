//! Folds entries into the next generation of a pack, and deletes what that makes redundant.

use super::{
    draft::draft,
    listing::{Listing, Name, PlatformId, SET_ASIDE_SUFFIX, StorePart},
    pack::{Depth, Pack},
    snapshot::Snapshot,
};
use crate::{Cause, FileError, TuningFile};
use std::{fs, io::ErrorKind, path::Path, time::Duration};

/// A draft this old belongs to a job that was killed while writing.
const ABANDONED_AFTER: Duration = Duration::from_secs(24 * 60 * 60);
/// Each retry means that another process has published a pack.
const ATTEMPTS: usize = 100;

#[derive(Debug, Default)]
pub struct Compacted {
    /// The entries that this call folded.
    pub folded: usize,
    /// Files left out. Damaged ones were renamed to end in `.damaged`; the others stay for a later compaction.
    pub skipped: Vec<FileError>,
}

/// Leaves one pack for each platform. It is safe at any time, and so is killing it.
pub fn compact(dir: impl AsRef<Path>) -> Result<Compacted, FileError> {
    let dir = dir.as_ref();
    let mut total = Compacted::default();
    for platform in Listing::of(dir)?.platforms() {
        let Compacted { folded, skipped } = rewrite(dir, platform, |_| false)?;
        total.folded += folded;
        total.skipped.extend(skipped);
    }
    Ok(total)
}

/// Folds the loose entries and applies `edit`, which says whether it changed anything.
pub(super) fn rewrite(
    dir: &Path,
    platform: PlatformId,
    mut edit: impl FnMut(&mut TuningFile) -> bool,
) -> Result<Compacted, FileError> {
    let done = (0..ATTEMPTS).find_map(|_| try_rewrite(dir, platform, &mut edit).transpose());
    let beaten = || Cause::Store(format!("other jobs came first in each of {ATTEMPTS} attempts to write the store"));
    done.unwrap_or_else(|| Err(beaten().at(dir)))
}

/// Folds a job's last entry, unless another job does so first.
pub(super) fn fold(dir: &Path, entry: Name) {
    // The evidence is safe by now, and after a failure the next job that ends will try again.
    let is_settled = |_| !entry.path(dir).exists() || !matches!(try_rewrite(dir, entry.0, |_| false), Ok(None));
    (0..ATTEMPTS).any(is_settled);
}

/// Gives nothing if another process has published a pack meanwhile.
fn try_rewrite(
    dir: &Path,
    platform: PlatformId,
    edit: impl FnOnce(&mut TuningFile) -> bool,
) -> Result<Option<Compacted>, FileError> {
    let Snapshot { mut pack, generation, loose, mut skipped } = Snapshot::take(dir, platform, Depth::Runs)?;
    // A pack that is only newer, or closed to this user, holds evidence that the next generation would lack.
    let is_pack = |name: &Name| matches!(name.1, StorePart::Pack(_));
    if let Some(at) = skipped.iter().position(|(name, error)| is_pack(name) && !is_broken(&error.cause)) {
        return Err(skipped.swap_remove(at).1);
    }
    let has_news = edit(&mut pack.file) || loose > 0;
    if has_news && !publish(dir, Name(platform, StorePart::Pack(generation + 1)), &pack)? {
        return Ok(None);
    }
    // A broken pack keeps its name until a later generation exists, so that generations never count down.
    if has_news || !skipped.iter().any(|(name, _)| is_pack(name)) {
        for (name, error) in skipped.iter().filter(|(_, error)| is_broken(&error.cause)) {
            let _ = fs::rename(&error.path, dir.join(format!("{name}{SET_ASIDE_SUFFIX}")));
        }
        sweep(dir, platform)?;
    }
    Ok(Some(Compacted { folded: loose, skipped: skipped.into_iter().map(|(_, error)| error).collect() }))
}

/// Says whether the pack is now the newest. A compaction that stalled can get a number that was used and freed.
fn publish(dir: &Path, name: Name, pack: &Pack) -> Result<bool, FileError> {
    match draft(dir, &pack.to_bytes().map_err(|cause| cause.at(dir))?)?.link_to(&name.path(dir)) {
        Ok(()) => Ok(Listing::of(dir)?.generations(name.0).next().map(StorePart::Pack) == Some(name.1)),
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
        Err(error) => Err(Cause::Io(error).at(name.path(dir))),
    }
}

fn is_broken(cause: &Cause) -> bool {
    !matches!(cause, Cause::Io(_) | Cause::Newer { .. } | Cause::NoMemory { .. })
}

/// Goes by the newest pack on disk. A file that this user may not delete does no harm.
fn sweep(dir: &Path, platform: PlatformId) -> Result<(), FileError> {
    let listing = Listing::of(dir)?;
    for draft in &listing.drafts {
        let age = draft.metadata().and_then(|found| found.modified()).ok().and_then(|time| time.elapsed().ok());
        if age.is_some_and(|age| age > ABANDONED_AFTER) {
            let _ = fs::remove_file(draft);
        }
    }
    let mut packs = listing.generations(platform).map(|generation| Name(platform, StorePart::Pack(generation)));
    let Some(Ok(newest)) = packs.next().map(|name| Pack::read(&name.path(dir), Depth::Platform)) else { return Ok(()) };
    let entries = listing.entries(platform).filter(|entry| newest.folded.contains(entry));
    for name in packs.chain(entries.map(|entry| Name(platform, StorePart::Entry(entry)))) {
        let _ = fs::remove_file(name.path(dir));
    }
    Ok(())
}
