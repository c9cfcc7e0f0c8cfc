//! Writes a file of the store under a hidden name, for its caller to publish.

use crate::{Cause, FileError, atomic::Draft};
use std::{fs::Permissions, path::Path};

pub(super) fn draft(dir: &Path, bytes: &[u8]) -> Result<Draft, FileError> {
    Draft::write(dir, bytes, readable_as(dir)).map_err(|error| Cause::Io(error).at(dir))
}

/// Whoever may read the directory may read its files, whatever the writer's umask.
#[cfg(unix)]
fn readable_as(dir: &Path) -> Option<Permissions> {
    use std::os::unix::fs::PermissionsExt;
    Some(Permissions::from_mode(dir.metadata().ok()?.permissions().mode() & 0o044 | 0o600))
}

/// Files inherit the directory's access list.
#[cfg(not(unix))]
fn readable_as(_: &Path) -> Option<Permissions> {
    None
}
