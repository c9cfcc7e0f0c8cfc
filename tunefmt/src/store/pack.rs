//! The file into which a platform's entries are folded: a head, a digest for jobs, and then all the runs.

use super::listing::EntryId;
use crate::{Cause, Envelope, TuningFile};
use serde::{Deserialize, Serialize};
use std::{collections::BTreeSet, fs::File, path::Path};

const ENVELOPE: Envelope = Envelope { magic: *b"COLLPACK", version: 3, name: "store pack" };

#[derive(Default)]
pub(super) struct Pack {
    pub file: TuningFile,
    /// The entries whose times are in `file` and which may still be on disk.
    pub folded: BTreeSet<EntryId>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Depth {
    Platform,
    Digest,
    Runs,
}

#[derive(Serialize, Deserialize)]
struct PackHead {
    /// Has only the platform, except in versions 1 and 2, whose one frame holds everything.
    file: TuningFile,
    folded: BTreeSet<EntryId>,
    #[serde(default)]
    continues: bool,
}

impl Pack {
    pub fn read(path: &Path, depth: Depth) -> Result<Self, Cause> {
        let mut stream = File::open(path)?;
        let PackHead { mut file, folded, continues } = ENVELOPE.read_next(&mut stream)?;
        match depth {
            Depth::Digest if continues => file = ENVELOPE.read_next(&mut stream)?,
            Depth::Runs if continues => {
                file = ENVELOPE.skip(&mut stream).and_then(|()| ENVELOPE.read_next(&mut stream))?
            }
            Depth::Runs => {
                file.name_runs();
                file.decide();
            }
            _ => {}
        }
        Ok(Self { file, folded })
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>, Cause> {
        let platform = self.file.platform.clone();
        let head = PackHead { file: TuningFile::new(platform), folded: self.folded.clone(), continues: true };
        let (digest, runs) =
            (ENVELOPE.to_readable_bytes(&self.file.digest())?, ENVELOPE.to_readable_bytes(&self.file)?);
        Ok([ENVELOPE.to_bytes(&head), digest, runs].concat())
    }
}
