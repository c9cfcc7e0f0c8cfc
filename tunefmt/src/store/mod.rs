//! A directory in which many jobs pool their evidence, with no daemon and no locks.
//!
//! A job adds *entries*: files that never change, each with all its times so far. Compaction folds a
//! platform's entries into the next generation of its *pack*. A run counts once however often it is folded, and three rules keep
//! it from being lost:
//!
//! - a generation is published by a hard link, so of several compactions only one succeeds;
//! - a pack names the entries in it that may still be on disk, and nothing is deleted that the newest pack lacks;
//! - a reader starts over if a file vanishes or a new generation appears while it reads.

mod compaction;
mod draft;
mod listing;
mod pack;
mod reading;
mod runs;
mod snapshot;
mod status;
mod writer;

pub use compaction::{Compacted, compact};
pub(crate) use reading::other_platforms;
pub use reading::{describe_choice, digest, load, open, open_all, platform_id};
pub use runs::{StoredRun, remove, runs};
pub use status::{PlatformStatus, Status, status};
pub use writer::{Addition, StoreImport, Writer, add};
