//! Keeps the file that a dump is about to replace, if it holds anything that the dump does not.
//!
//! The first copy of `F` is `F.old`, and later ones are `F.old.2`, `F.old.3` and so on. `F.old` always stays, and so
//! does any copy that is no readable tuning file, since tuning cannot make it again. Of the others the latest
//! [`LATEST_COPIES`] stay.

use crate::{
    Cause, Cell, Envelope, TuningFile,
    atomic::{copy_atomically, folder_of},
    envelope::{kind_of, magic_of},
};
use std::{
    fmt,
    fs::{self, File},
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};

pub const LATEST_COPIES: usize = 8;

/// Whether writing `dump` to `path` would lose cells, times, rules or a file that colltune cannot read.
pub fn would_lose(path: &Path, dump: &TuningFile) -> bool {
    if !path.is_file() {
        return false;
    }
    match TuningFile::read(path) {
        Ok(old) => !is_carried_over(&old, dump),
        Err(error) => !matches!(error.cause, Cause::Missing | Cause::Empty),
    }
}

pub(crate) fn is_carried_over(old: &TuningFile, dump: &TuningFile) -> bool {
    let mut pooled = dump.clone();
    let has_more_times = !pooled.pool(old.clone()).is_empty();
    let has_winner = |(key, cell): (_, &Cell)| {
        cell.calls() > 0 || dump.cell(key, cell.cores).is_some_and(|new| new.winner == cell.winner || new.calls() > 0)
    };
    !has_more_times && old.all_cells().all(has_winner) && old.rules.iter().all(|rule| dump.rules.contains(rule))
}

/// Keeps a copy if `path` holds one of colltune's files, and what is about to replace it is not of that kind.
pub fn keep_other_kind(path: &Path, new: Option<Envelope>) -> io::Result<Option<Backup>> {
    let is_other = |magic: &[u8; 8]| kind_of(magic).is_some() && new.is_none_or(|new| new.magic != *magic);
    magic_of(path).filter(is_other).map(|_| keep(path)).transpose()
}

/// What [`keep`] did. It prints as the notice for the user.
#[derive(Debug)]
pub struct Backup {
    pub original: PathBuf,
    pub copy: PathBuf,
    /// Earlier copies that made room.
    pub removed: Vec<PathBuf>,
    is_tuning_file: bool,
    is_other_kind: bool,
}

/// Copies the file at `path` to a name beside it that nothing has yet. After an error, do not replace the file.
pub fn keep(path: &Path) -> io::Result<Backup> {
    let mut original = File::open(path)?;
    let earlier = copy_numbers(path);
    let mut number = earlier.last().map_or(1, |last| last + 1);
    let copy = loop {
        let copy = copy_path(path, number);
        match File::create_new(&copy) {
            Ok(_) => break copy,
            // Another job is doing the same.
            Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
            Err(error) => return Err(error),
        }
    };
    if let Err(error) = copy_atomically(&mut original, &copy) {
        let _ = fs::remove_file(&copy);
        return Err(error);
    }

    let mut removed = Vec::new();
    for &number in earlier.iter().filter(|&&number| number > 1).rev().skip(LATEST_COPIES - 1) {
        let old = copy_path(path, number);
        if old.is_file() && TuningFile::read(&old).is_ok() && fs::remove_file(&old).is_ok() {
            removed.push(old);
        }
    }
    let is_other_kind =
        magic_of(&copy).is_some_and(|magic| magic != TuningFile::ENVELOPE.magic && kind_of(&magic).is_some());
    Ok(Backup { original: path.into(), is_tuning_file: TuningFile::read(&copy).is_ok(), is_other_kind, copy, removed })
}

fn copy_path(path: &Path, number: u64) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(if number == 1 { ".old".into() } else { format!(".old.{number}") });
    name.into()
}

/// Ascending.
fn copy_numbers(path: &Path) -> Vec<u64> {
    let mut numbers = Vec::new();
    for entry in fs::read_dir(folder_of(path)).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let number = name.to_string_lossy().rsplit('.').next().and_then(|last| last.parse::<u32>().ok());
        let number = number.map_or(1, u64::from);
        if copy_path(path, number).file_name() == Some(&name) {
            numbers.push(number);
        }
    }
    numbers.sort_unstable();
    numbers
}

impl fmt::Display for Backup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (original, copy) = (self.original.display(), self.copy.display());
        if self.is_tuning_file {
            write!(f, "{original} held results that this dump lacks, so it is kept as {copy}. ")?;
            write!(f, "To add to a file, load it too, with --tune or I_MPI_TUNING_BIN")?;
        } else if self.is_other_kind {
            write!(f, "{original} was another kind of colltune's files, so it is kept as {copy}")?;
        } else {
            write!(f, "{original} was no tuning file that colltune reads; it is kept as {copy}")?;
        }
        for removed in &self.removed {
            write!(f, ". The older copy {} is deleted", removed.display())?;
        }
        Ok(())
    }
}
