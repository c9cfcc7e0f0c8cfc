//! Programs, libraries and their names.

use std::{ffi::OsStr, fs::Metadata, path::PathBuf};

pub const LIBRARY_NAME: &str = "colltune.dll";
pub const BINARY_MAGIC: &[u8] = b"MZ";
/// Whether the library gets into a rank by `colltune rank-start`, and not by `LD_PRELOAD`.
pub const NEEDS_STARTER: bool = true;

/// The file that runs when this path is asked for.
pub fn runnable(path: PathBuf) -> Option<PathBuf> {
    let has_suffix = |suffix: &&str| path.extension().is_some_and(|found| found.eq_ignore_ascii_case(suffix));
    let mut name = path.clone().into_os_string();
    if !["exe", "com", "bat", "cmd"].iter().any(has_suffix) {
        name.push(".exe");
    }
    Some(PathBuf::from(name)).filter(|path| path.is_file())
}

pub fn without_program_suffix(name: &str) -> &str {
    name.rsplit_once('.').filter(|(_, suffix)| suffix.eq_ignore_ascii_case("exe")).map_or(name, |(stem, _)| stem)
}

/// The way back from `OsStr::as_encoded_bytes`. The rare text that is not Unicode ends at its first fault.
pub fn os_str(bytes: &[u8]) -> &OsStr {
    bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid()).as_ref()
}

/// No program is set-user-ID here.
pub fn changes_identity(_file: &Metadata) -> bool {
    false
}
