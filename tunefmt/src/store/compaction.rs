//! Folds entries into the next generation of a pack, and deletes what that makes redundant.

use super::{
    draft::draft,
    listing::{Listing, Name, PlatformId, SET_ASIDE_SUFFIX, StorePart},
    snapshot::{Pack, Snapshot},
};
use crate::{Cause, FileError};
use std::{fs, io::ErrorKind, path::Path, time::Duration};

/// A draft this old belongs to a job that was killed while writing.
const ABANDONED_AFTER: Duration = Duration::from_secs(24 * 60 * 60);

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
        let Compacted { folded, skipped } = compact_platform(dir, platform, 1)?;
        total.folded += folded;
        total.skipped.extend(skipped);
    }
    Ok(total)
}

/// Writes a new pack only if at least `min_loose` entries would go into it.
pub(super) fn compact_platform(dir: &Path, platform: PlatformId, min_loose: usize) -> Result<Compacted, FileError> {
    let Snapshot { pack, generation, loose, mut skipped, .. } = Snapshot::take(dir, platform)?;
    // A pack that is only newer, or closed to this user, holds evidence that the next generation would lack.
    let intact = |(name, error): &(Name, FileError)| matches!(name.1, StorePart::Pack(_)) && !is_broken(&error.cause);
    if let Some(at) = skipped.iter().position(intact) {
        return Err(skipped.swap_remove(at).1);
    }

    let mut folded = 0;
    let replaces_a_broken_pack = skipped.iter().any(|(name, _)| matches!(name.1, StorePart::Pack(_)));
    if loose >= min_loose {
        let path = Name(platform, StorePart::Pack(generation + 1)).path(dir);
        match draft(dir, Pack::ENVELOPE, &pack)?.link_to(&path) {
            Ok(()) => folded = loose,
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            Err(error) => return Err(Cause::Io(error).at(path)),
        }
    }
    // A broken pack keeps its name until a later generation exists, so that generations never count down.
    if folded > 0 || !replaces_a_broken_pack {
        for (name, error) in skipped.iter().filter(|(_, error)| is_broken(&error.cause)) {
            let _ = fs::rename(&error.path, dir.join(format!("{name}{SET_ASIDE_SUFFIX}")));
        }
        sweep(dir, platform)?;
    }
    Ok(Compacted { folded, skipped: skipped.into_iter().map(|(_, error)| error).collect() })
}

fn is_broken(cause: &Cause) -> bool {
    !matches!(cause, Cause::Io(_) | Cause::Newer { .. })
}

/// Goes by the newest pack on disk and not by the one just written: a compaction that stalled can publish a
/// generation whose number was used and freed meanwhile. A file that this user may not delete does no harm.
fn sweep(dir: &Path, platform: PlatformId) -> Result<(), FileError> {
    let listing = Listing::of(dir)?;
    for draft in &listing.drafts {
        let age = draft.metadata().and_then(|found| found.modified()).ok().and_then(|time| time.elapsed().ok());
        if age.is_some_and(|age| age > ABANDONED_AFTER) {
            let _ = fs::remove_file(draft);
        }
    }
    let mut packs = listing.generations(platform).map(|generation| Name(platform, StorePart::Pack(generation)));
    let Some(Ok(newest)) = packs.next().map(|name| Pack::ENVELOPE.read::<Pack>(name.path(dir))) else { return Ok(()) };
    let entries = listing.entries(platform).filter(|entry| newest.folded.contains(entry));
    for name in packs.chain(entries.map(|entry| Name(platform, StorePart::Entry(entry)))) {
        let _ = fs::remove_file(name.path(dir));
    }
    Ok(())
}
