//! A consistent reading of one platform's files while others write and compact.

use super::{
    listing::{Listing, Name, PlatformId, StorePart},
    pack::{Depth, Pack},
};
use crate::{Cause, FileError, TuningFile};
use std::{collections::BTreeSet, io::ErrorKind, path::Path};

/// Each restart means that another process finished a save or a compaction, so this many do not happen in practice.
const ATTEMPTS: usize = 200;
/// To pool loose entries, all of the pack's runs must be read. A job does that only where it takes a few milliseconds.
pub(super) const SMALL_PACK_BYTES: u64 = 1 << 20;

#[derive(Default)]
pub(super) struct Snapshot {
    /// The newest readable pack with the loose entries pooled in.
    pub pack: Pack,
    /// The highest generation on disk, readable or not; 0 if there is none.
    pub generation: u64,
    /// How many entries were not in the pack.
    pub loose: usize,
    pub skipped: Vec<(Name, FileError)>,
}

impl Snapshot {
    pub(super) fn take(dir: &Path, platform: PlatformId, depth: Depth) -> Result<Self, FileError> {
        let mut listing = Listing::of(dir)?;
        for _ in 0..ATTEMPTS {
            let snapshot = Self::read(dir, platform, depth, &listing);
            // A listing made during a compaction can miss both the old files and the new one.
            listing = Listing::of(dir)?;
            let newest = listing.generations(platform).next().unwrap_or(0);
            if let Some(snapshot) = snapshot.filter(|snapshot| snapshot.generation == newest) {
                return Ok(snapshot);
            }
        }
        Err(Cause::Store(format!("the store changed during each of {ATTEMPTS} attempts to read it")).at(dir))
    }

    /// Gives nothing if a listed file has vanished.
    fn read(dir: &Path, platform: PlatformId, wanted: Depth, listing: &Listing) -> Option<Self> {
        let mut snapshot = Self { generation: listing.generations(platform).next().unwrap_or(0), ..Self::default() };
        let has_entries = listing.entries(platform).next().is_some();
        for generation in listing.generations(platform) {
            let name = Name(platform, StorePart::Pack(generation));
            let is_small = || name.path(dir).metadata().is_ok_and(|pack| pack.len() <= SMALL_PACK_BYTES);
            let depth = if wanted == Depth::Digest && has_entries && is_small() { Depth::Runs } else { wanted };
            let read = Pack::read(&name.path(dir), depth).map_err(|cause| cause.at(name.path(dir)));
            match checked(dir, name, read, |pack| &pack.file)? {
                Ok(pack) => snapshot.pack = pack,
                Err(error) => {
                    snapshot.skipped.push((name, error));
                    continue;
                }
            }
            if depth != Depth::Runs {
                return Some(snapshot);
            }
            break;
        }
        let (in_pack, mut grown) = (std::mem::take(&mut snapshot.pack.folded), BTreeSet::new());
        for entry in listing.entries(platform) {
            if !in_pack.contains(&entry) {
                let name = Name(platform, StorePart::Entry(entry));
                match checked(dir, name, TuningFile::read(name.path(dir)), |file| file)? {
                    Ok(file) => {
                        snapshot.pack.file.platform = file.platform.clone();
                        snapshot.loose += 1;
                        if wanted == Depth::Platform {
                            return Some(snapshot);
                        }
                        grown.extend(snapshot.pack.file.pool(file));
                    }
                    Err(error) => {
                        snapshot.skipped.push((name, error));
                        continue;
                    }
                }
            }
            snapshot.pack.folded.insert(entry);
        }
        if snapshot.loose > 0 {
            snapshot.pack.file.settle(&grown);
        }
        Some(snapshot)
    }

    pub(super) fn into_file(self) -> (TuningFile, Vec<FileError>) {
        (self.pack.file, self.skipped.into_iter().map(|(_, error)| error).collect())
    }
}

/// Gives nothing if the file has vanished.
fn checked<T>(
    dir: &Path,
    name: Name,
    read: Result<T, FileError>,
    file_of: fn(&T) -> &TuningFile,
) -> Option<Result<T, FileError>> {
    match read {
        Err(FileError { cause: Cause::Missing, .. }) => None,
        // Over NFS, a file that another machine deletes fails in mid-read.
        Err(FileError { cause: Cause::Io(error), .. }) if error.kind() == ErrorKind::StaleNetworkFileHandle => None,
        Ok(part) if PlatformId::of(&file_of(&part).platform) != name.0 => {
            Some(Err(Cause::Damaged("its platform is not the one in its name".into()).at(name.path(dir))))
        }
        outcome => Some(outcome),
    }
}
