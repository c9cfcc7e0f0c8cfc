//! Programs, libraries and their names.

use std::{
    ffi::OsStr,
    fs,
    os::unix::{ffi::OsStrExt, fs::PermissionsExt},
    path::PathBuf,
};

pub const LIBRARY_NAME: &str = "libcolltune.so";
pub const BINARY_MAGIC: &[u8] = b"\x7fELF";
/// Whether the library gets into a rank by `colltune rank-start`, and not by `LD_PRELOAD`.
pub const NEEDS_STARTER: bool = false;

/// The file that runs when this path is asked for.
pub fn runnable(path: PathBuf) -> Option<PathBuf> {
    Some(path)
        .filter(|path| fs::metadata(path).is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0))
}

pub fn without_program_suffix(name: &str) -> &str {
    name
}

/// The way back from `OsStr::as_encoded_bytes`.
pub fn os_str(bytes: &[u8]) -> &OsStr {
    OsStr::from_bytes(bytes)
}

/// Whether the program is set-user-ID or set-group-ID.
pub fn changes_identity(file: &fs::Metadata) -> bool {
    file.permissions().mode() & 0o6000 != 0
}
