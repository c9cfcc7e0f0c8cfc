//! A consistent reading of one platform's files while others write and compact.

use super::listing::{EntryId, Listing, Name, PlatformId, StorePart};
use crate::{Cause, CellKey, Envelope, FileError, TuningFile};
use serde::{Deserialize, Serialize};
use std::{collections::BTreeSet, path::Path};

/// Each restart means that another process finished a compaction, so this many do not happen in practice.
const ATTEMPTS: usize = 200;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Pack {
    pub file: TuningFile,
    /// The entries whose times are in `file` and which may still be on disk.
    pub folded: BTreeSet<EntryId>,
}

impl Pack {
    pub(super) const ENVELOPE: Envelope = Envelope { magic: *b"COLLPACK", version: 2, name: "store pack" };
}

#[derive(Default)]
pub(super) struct Snapshot {
    /// The newest readable pack with the loose entries pooled in.
    pub pack: Pack,
    pub has_pack: bool,
    /// The highest generation on disk, readable or not; 0 if there is none.
    pub generation: u64,
    /// How many entries were not in the pack.
    pub loose: usize,
    pub skipped: Vec<(Name, FileError)>,
    /// The cells that loose entries added to. The pack's other winners still hold.
    grown: BTreeSet<CellKey>,
}

impl Snapshot {
    pub(super) fn take(dir: &Path, platform: PlatformId) -> Result<Self, FileError> {
        let mut listing = Listing::of(dir)?;
        for _ in 0..ATTEMPTS {
            let snapshot = Self::read(dir, platform, &listing);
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
    fn read(dir: &Path, platform: PlatformId, listing: &Listing) -> Option<Self> {
        let mut snapshot = Self { generation: listing.generations(platform).next().unwrap_or(0), ..Self::default() };
        for generation in listing.generations(platform) {
            let name = Name(platform, StorePart::Pack(generation));
            match read_part(dir, name, Pack::ENVELOPE, |pack: &Pack| &pack.file)? {
                Ok(pack) => {
                    (snapshot.pack, snapshot.has_pack) = (pack, true);
                    break;
                }
                Err(error) => snapshot.skipped.push((name, error)),
            }
        }
        let in_pack = std::mem::take(&mut snapshot.pack.folded);
        for entry in listing.entries(platform) {
            let repeats_a_run = entry.save == 0 && snapshot.pack.file.runs.contains(&entry.run);
            if !in_pack.contains(&entry) && !repeats_a_run {
                let name = Name(platform, StorePart::Entry(entry));
                match read_part(dir, name, TuningFile::ENVELOPE, |file| file)? {
                    Ok(file) => snapshot.pool(file),
                    Err(error) => {
                        snapshot.skipped.push((name, error));
                        continue;
                    }
                }
            }
            snapshot.pack.folded.insert(entry);
        }
        for (key, cell) in snapshot.pack.file.all_cells_mut() {
            if snapshot.grown.contains(key) {
                cell.decide();
            }
        }
        Some(snapshot)
    }

    fn pool(&mut self, entry: TuningFile) {
        self.pack.file.pool(&entry);
        self.grown.extend(entry.cells.keys());
        self.pack.file.platform = entry.platform;
        self.loose += 1;
    }

    pub(super) fn into_file(self) -> (TuningFile, Vec<FileError>) {
        (self.pack.file, self.skipped.into_iter().map(|(_, error)| error).collect())
    }
}

/// Gives nothing if the file has vanished.
fn read_part<T: serde::de::DeserializeOwned>(
    dir: &Path,
    name: Name,
    envelope: Envelope,
    file_of: fn(&T) -> &TuningFile,
) -> Option<Result<T, FileError>> {
    let path = name.path(dir);
    match envelope.read(&path) {
        Err(FileError { cause: Cause::Missing, .. }) => None,
        // Over NFS, a file that another machine deletes fails in mid-read.
        Err(FileError { cause: Cause::Io(error), .. })
            if error.kind() == std::io::ErrorKind::StaleNetworkFileHandle =>
        {
            None
        }
        Ok(part) if PlatformId::of(&file_of(&part).platform) != name.0 => {
            Some(Err(Cause::Damaged("its platform is not the one in its name".into()).at(path)))
        }
        outcome => Some(outcome),
    }
}
