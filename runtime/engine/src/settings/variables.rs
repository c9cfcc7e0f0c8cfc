//! The environment variables that concern colltune, as one rank sees them.

use super::values::switch;
use colltune_platform::os_text;
use serde::{Deserialize, Serialize};
use std::{
    collections::BTreeMap,
    ffi::{OsStr, OsString},
    path::{Path, PathBuf},
};

pub const BIN: &str = "I_MPI_TUNING_BIN";
pub const DUMP: &str = "I_MPI_TUNING_BIN_DUMP";
pub const CBWR: &str = "I_MPI_CBWR";
pub const STORE: &str = "COLLTUNE_STORE";
pub const JOB_LOG: &str = "COLLTUNE_JOB_LOG";
pub const DISABLE: &str = "COLLTUNE_DISABLE";
pub const SKIP_PROGRAMS: &str = "COLLTUNE_SKIP_PROGRAMS";
pub const SUMMARY: &str = "COLLTUNE_SUMMARY";
pub const PROFILE: &str = "COLLTUNE_PROFILE";
pub const START_SECONDS: &str = "COLLTUNE_START_SECONDS";
pub const ASYNC_PROGRESS: &str = "I_MPI_ASYNC_PROGRESS";
pub const ASYNC_PROGRESS_PIN: &str = "I_MPI_ASYNC_PROGRESS_PIN";

const FAMILIES: [&str; 6] =
    ["COLLTUNE_", "I_MPI_TUNING", "I_MPI_ADJUST_", "I_MPI_ASYNC_PROGRESS", "I_MPI_CBWR", "I_MPI_DEBUG"];

/// An executable's name without its directory.
pub fn program_name(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.strip_suffix(std::env::consts::EXE_SUFFIX).unwrap_or(&name).to_owned()
}

/// Values have no blanks around them, and none is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Variables(BTreeMap<String, OsString>);

impl<N: AsRef<OsStr>, V: AsRef<OsStr>> FromIterator<(N, V)> for Variables {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(environment: I) -> Self {
        let relevant = |(name, value): (N, V)| {
            let name = name.as_ref().to_str().filter(|name| FAMILIES.iter().any(|family| name.starts_with(family)))?;
            let value = os_text::trim(value.as_ref());
            if value.is_empty() { None } else { Some((name.to_owned(), value.to_owned())) }
        };
        Self(environment.into_iter().filter_map(relevant).collect())
    }
}

impl Variables {
    pub fn of_this_process() -> Self {
        let all: Self = std::env::vars_os().collect();
        // A program may be known by a link to it.
        let names =
            || [std::env::current_exe().ok(), std::env::args_os().next().map(PathBuf::from)].into_iter().flatten();
        all.unless_disabled(|| names().map(|path| program_name(&path)).collect())
    }

    /// Where the library is to do nothing, all that is left says so.
    pub(super) fn unless_disabled(self, program_names: impl FnOnce() -> Vec<String>) -> Self {
        let text = |name| self.get(name).map(OsStr::to_string_lossy);
        let is_listed = |list: &str| {
            let mut entries = list.split([',', '\n']).map(|entry| program_name(Path::new(entry.trim())));
            let names = program_names();
            entries.any(|entry| match entry.strip_suffix('*') {
                Some(start) => names.iter().any(|name| name.starts_with(start)),
                None => !entry.is_empty() && names.contains(&entry),
            })
        };
        let is_disabled = text(DISABLE).is_some_and(|value| switch(&value) == Ok(true))
            || text(SKIP_PROGRAMS).is_some_and(|list| is_listed(&list));
        if is_disabled { [(DISABLE, "1")].into_iter().collect() } else { self }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub fn get(&self, name: &str) -> Option<&OsStr> {
        self.0.get(name).map(OsString::as_os_str)
    }

    /// `NAME=value`, cut short where it would drown the line that quotes it.
    pub fn assignment(&self, name: &str) -> String {
        const MOST_CHARACTERS: usize = 200;
        let value = self.get(name).unwrap_or_default().to_string_lossy();
        match value.char_indices().nth(MOST_CHARACTERS) {
            Some((end, _)) => format!("{name}={}...", &value[..end]),
            None => format!("{name}={value}"),
        }
    }
}
