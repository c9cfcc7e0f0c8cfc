//! Finds the file behind a word of a command line.

use super::system::files::{BINARY_MAGIC, runnable, without_program_suffix};
use std::{
    env,
    ffi::OsStr,
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

/// The file that a launcher would run for this word.
pub fn find_program(word: &OsStr) -> Option<PathBuf> {
    find_program_from(Path::new(""), word)
}

/// As [`find_program`], for ranks that start in `directory`.
pub fn find_program_from(directory: &Path, word: &OsStr) -> Option<PathBuf> {
    if !is_bare_name(word) {
        return runnable(directory.join(word));
    }
    // Unlike a shell, launchers also look in the working directory.
    let search_path = env::var_os("PATH")?;
    env::split_paths(&search_path).chain([directory.join(".")]).find_map(|place| runnable(place.join(word)))
}

pub fn is_bare_name(word: &OsStr) -> bool {
    !word.to_string_lossy().contains(std::path::is_separator)
}

pub fn is_binary(path: &Path) -> bool {
    let mut magic = [0; 4];
    File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok() && magic.starts_with(BINARY_MAGIC)
}

/// The text of a program that starts with `#!`. An archive may follow, so only the start is read.
pub fn read_script(path: &Path) -> Option<String> {
    const MOST_BYTES: u64 = 1 << 20;
    let (mut file, mut magic, mut text) = (File::open(path).ok()?, [0; 2], b"#!".to_vec());
    file.read_exact(&mut magic).ok().filter(|()| magic == *b"#!")?;
    file.take(MOST_BYTES).read_to_end(&mut text).ok()?;
    Some(String::from_utf8_lossy(&text).into_owned())
}

/// The last part of a word that may be a path, without Windows' `.exe`.
pub fn base_name(word: &OsStr) -> &str {
    without_program_suffix(Path::new(word).file_name().and_then(OsStr::to_str).unwrap_or_default())
}
