//! A launch line and the variables that its ranks get.

use super::{
    launcher::Launcher,
    library,
    line::Line,
    lists::{self, OPEN_MPI_DELIMITER, OPEN_MPI_LIST, SLURM_LISTS},
    names::{BIN, DUMP, MODE, PROFILE, SHUFFLE, STORE, VERIFY},
    tune_option,
};
use std::{
    collections::{BTreeMap, BTreeSet},
    env,
    ffi::{OsStr, OsString},
    path::{Path, PathBuf},
    process::Command,
};

#[derive(Clone)]
pub struct LaunchJob {
    pub line: Line,
    /// Changes to the environment; `None` removes a variable.
    variables: BTreeMap<String, Option<OsString>>,
    /// Those that were [set](Self::set) for every rank.
    chosen: BTreeSet<String>,
    library: Option<PathBuf>,
}

impl LaunchJob {
    /// A job with the library preloaded. A `-tune FILE` on the line becomes `I_MPI_TUNING_BIN`.
    pub fn new(words: Vec<OsString>) -> anyhow::Result<Self> {
        Ok(Self { library: Some(library::locate()?), ..Self::host_alone(words) })
    }

    pub fn host_alone(words: Vec<OsString>) -> Self {
        let mut job =
            Self { line: Line::new(words), variables: BTreeMap::new(), chosen: BTreeSet::new(), library: None };
        if let Some(file) = tune_option::take(&mut job.line) {
            job.set(BIN, file);
        }
        job
    }

    pub fn without_library(self) -> Self {
        Self { library: None, ..self }
    }

    pub fn library(&self) -> Option<&Path> {
        self.library.as_deref()
    }

    /// What rank 0 will see, from the launch line or the environment. An empty value counts as unset.
    pub fn get(&self, name: &str) -> Option<OsString> {
        let value =
            self.line.assigned_value(name).or_else(|| self.listed_value(name)).or_else(|| self.environment(name));
        value.filter(|value| !value.as_encoded_bytes().trim_ascii().is_empty())
    }

    /// Sets a variable for every rank, whatever the launch line says.
    pub fn set(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.edit(name, |_| value.as_ref().into());
        self.chosen.insert(name.into());
        self.variables.insert(name.into(), Some(value.as_ref().into()));
    }

    pub fn unset(&mut self, name: &str) {
        self.edit(name, |_| OsString::new());
        self.variables.insert(name.into(), None);
    }

    /// The names of the variables that are set, in the environment or on the line.
    pub fn names(&self) -> Vec<String> {
        let inherited = env::vars_os().filter_map(|(name, _)| name.into_string().ok());
        let mut names: Vec<_> =
            inherited.chain(self.variables.keys().cloned()).chain(self.line.assigned_names()).collect();
        names.sort();
        names.dedup();
        names.retain(|name| self.get(name).is_some());
        names
    }

    /// Takes away whatever would make the job tune, load or write a file, or force a preset.
    pub fn forget_tuning(&mut self) {
        let forced = self.names().into_iter().filter(|name| name.starts_with("I_MPI_ADJUST_"));
        for name in forced.chain([MODE, BIN, DUMP, STORE, PROFILE, VERIFY, SHUFFLE].map(String::from)) {
            self.unset(&name);
        }
    }

    pub(super) fn environment(&self, name: &str) -> Option<OsString> {
        self.variables.get(name).cloned().unwrap_or_else(|| env::var_os(name))
    }

    pub(super) fn is_chosen(&self, name: &str) -> bool {
        self.chosen.contains(name)
    }

    pub(super) fn open_mpi_delimiter(&self) -> u8 {
        let of_environment =
            || self.environment(&format!("OMPI_MCA_{OPEN_MPI_DELIMITER}"))?.as_encoded_bytes().first().copied();
        self.line.open_mpi_delimiter().or_else(of_environment).unwrap_or(b';')
    }

    /// The variables that hold a launcher's list of the ranks' variables, each with its list and separator.
    fn lists(&self) -> Vec<(String, OsString, u8)> {
        let open_mpi = (format!("OMPI_MCA_{OPEN_MPI_LIST}"), self.open_mpi_delimiter());
        let all = SLURM_LISTS.into_iter().map(|variable| (variable.to_owned(), b',')).chain([open_mpi]);
        all.filter_map(|(variable, separator)| Some((variable.clone(), self.environment(&variable)?, separator)))
            .collect()
    }

    fn listed_value(&self, name: &str) -> Option<OsString> {
        self.lists().into_iter().find_map(|(_, list, separator)| {
            Some(lists::part(&list, lists::place_of_value(&list, separator, name)?).into())
        })
    }

    /// Whether srun is told a value for the variable. One in its environment would take that value's place.
    pub(super) fn srun_assigns(&self, name: &str) -> bool {
        let on_the_line = self.line.option_value(&["export"]).map(OsString::from);
        let list =
            on_the_line.or_else(|| SLURM_LISTS.into_iter().rev().find_map(|variable| self.environment(variable)));
        self.line.launcher() == Some(Launcher::Srun)
            && list.is_some_and(|list| lists::place_of_value(&list, b',', name).is_some())
    }

    /// Changes a variable wherever it is set.
    pub(super) fn edit(&mut self, name: &str, change: impl Fn(&OsStr) -> OsString) {
        self.line.edit_variable(name, &change);
        for (variable, list, separator) in self.lists() {
            if let Some(place) = lists::place_of_value(&list, separator, name) {
                let value = change(lists::part(&list, place.clone()));
                self.set_environment(&variable, lists::with_part_replaced(&list, place, &value));
            }
        }
        if let Some(value) = self.environment(name) {
            self.variables.insert(name.into(), Some(change(&value)));
        }
    }

    /// Sets a variable for the launcher, and leaves the line as it is.
    pub(super) fn set_environment(&mut self, name: &str, value: impl Into<OsString>) {
        self.variables.insert(name.into(), Some(value.into()));
    }

    /// A command with the job's environment.
    pub(super) fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        for (name, value) in &self.variables {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command
    }
}
