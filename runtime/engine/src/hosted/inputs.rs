//! What rank 0 reads in `MPI_Init`: tuning files and the store.

use crate::notice::{self, warn};
use crate::settings::{BIN, Reproducibility, STORE, Settings, Steering};
use colltune_host::Host;
use colltune_platform::{cpu_name, os_text};
use colltune_tunefmt::{Cause, FileError, Loaded, Platform, envelope};
use std::path::Path;

fn listed(files: &Path) -> Vec<&Path> {
    if files.exists() {
        return vec![files];
    }
    os_text::split(files.as_os_str(), b',').map(os_text::trim).filter(|item| !item.is_empty()).map(Path::new).collect()
}

/// Whether every listed file is there and is someone else's, such as Intel MPI's own.
pub fn are_foreign(files: &Path) -> bool {
    listed(files)
        .into_iter()
        .all(|path| envelope::magic_of(path).is_some_and(|magic| envelope::kind_of(&magic).is_none()))
}

pub fn read(host: &Host, settings: &Settings) -> Loaded {
    let platform = Platform { label: Platform::label_here(), ..Platform::new(cpu_name(), &host.name, &host.version) };
    let files = settings.files.as_deref().map(listed).unwrap_or_default();
    let mut loaded = Loaded::read(&files, settings.store.as_deref(), &platform, settings.steering == Steering::Tuning);
    if settings.policy.reproducibility != Reproducibility::Off {
        loaded.file.retain(|key, cell| !(cell.from_store && key.collective.kind.reduces()));
    }

    let is_intels = host.is_intel() && settings.files.as_deref().is_some_and(are_foreign);
    let fate = |error: &FileError| match error.cause {
        Cause::Foreign { .. } if is_intels => format!("{error}; it is left to Intel MPI"),
        _ => format!("{error}; it is not used"),
    };
    let problems = Vec::from_iter(loaded.unread.iter().map(fate).chain(loaded.file_notices.drain(..)));
    for (variable, notices) in [(BIN, &problems), (STORE, &loaded.store_notices)] {
        if !notices.is_empty() {
            warn(format!("{variable}: {}", notices.join(". ")));
        }
    }
    if settings.debug >= 2 && settings.store.is_some() {
        if let Some(earlier) = &loaded.predecessor {
            notice::print(&format!("where the store has no winner for this platform, it gives those for {earlier}"));
        } else if !loaded.file.all_cells().any(|(_, cell)| cell.from_store) && loaded.named.cells.is_empty() {
            notice::print(&format!("the store has no evidence for {platform}"));
        }
    }
    loaded
}
