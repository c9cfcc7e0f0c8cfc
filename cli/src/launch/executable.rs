//! Finds the file behind a word of a command line.

use std::{
    env,
    ffi::OsStr,
    fs::{self, File},
    io::Read,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

/// The file that a launcher would run for this word.
pub fn find_program(word: &OsStr) -> Option<PathBuf> {
    find_program_from(Path::new(""), word)
}

/// As [`find_program`], for ranks that start in `directory`.
pub fn find_program_from(directory: &Path, word: &OsStr) -> Option<PathBuf> {
    let runs =
        |path: &PathBuf| fs::metadata(path).is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0);
    if word.as_encoded_bytes().contains(&b'/') {
        return Some(directory.join(word)).filter(runs);
    }
    // Unlike a shell, launchers also look in the working directory.
    let search_path = env::var_os("PATH")?;
    env::split_paths(&search_path).chain([directory.join(".")]).map(|place| place.join(word)).find(runs)
}

pub fn is_binary(path: &Path) -> bool {
    let mut magic = [0; 4];
    File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok() && magic == *b"\x7fELF"
}

/// The last part of a word that may be a path.
pub fn base_name(word: &OsStr) -> &str {
    Path::new(word).file_name().and_then(OsStr::to_str).unwrap_or_default()
}
