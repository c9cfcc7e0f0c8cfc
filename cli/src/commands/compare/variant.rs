//! The ways to run the job that are compared.

use crate::{
    host_settings::HostSetting,
    launch::{BIN, DUMP, LaunchJob, MODE, PROFILE, SHUFFLE, STORE, VERIFY},
    shell::{is_assignment, shell_words},
};
use anyhow::{Context, ensure};
use std::{collections::BTreeMap, ffi::OsString, path::Path};

/// The default is the host alone.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct JobVariant {
    pub variables: BTreeMap<String, String>,
    pub tuning_file: Option<String>,
}

impl JobVariant {
    /// Reads `NAME=VALUE`, or several between spaces. A value may itself hold spaces, unless an assignment follows one.
    pub fn parse(text: &str) -> anyhow::Result<Self> {
        let (mut assignments, text) = (Vec::<String>::new(), text.trim());
        for word in text.split_inclusive(char::is_whitespace) {
            match assignments.last_mut() {
                _ if is_assignment(word) => assignments.push(word.into()),
                Some(last) => *last += word,
                None => break,
            }
        }
        ensure!(!assignments.is_empty(), "write NAME=VALUE, with no space before the equals sign");
        Ok(Self::setting(&assignments))
    }

    fn setting(assignments: &[String]) -> Self {
        let pairs = assignments.iter().filter_map(|assignment| assignment.trim_end().split_once('='));
        Self { variables: pairs.map(|(name, value)| (name.into(), value.into())).collect(), tuning_file: None }
    }

    pub fn proposed(setting: &HostSetting) -> Self {
        Self::setting(&setting.variables)
    }

    pub fn tuned(file: &Path) -> anyhow::Result<Self> {
        let name = file.to_str().with_context(|| format!("{} is no Unicode name", file.display()))?;
        Ok(Self { tuning_file: Some(name.into()), ..Self::default() })
    }

    pub fn is_host_alone(&self) -> bool {
        *self == Self::default()
    }

    pub fn name(&self) -> String {
        let file = self.tuning_file.iter().map(|file| format!("--tune {}", shell_words([file])));
        let parts: Vec<_> = file.chain(self.assignments()).collect();
        if parts.is_empty() { "the host alone".into() } else { parts.join(" ") }
    }

    fn assignments(&self) -> impl Iterator<Item = String> {
        self.variables.iter().map(|(name, value)| format!("{name}={}", shell_words([value])))
    }

    /// Both at once, unless they set the same thing.
    pub fn with(&self, other: &Self) -> Option<Self> {
        let clashes = self.tuning_file.is_some() && other.tuning_file.is_some()
            || other.variables.keys().any(|name| self.variables.contains_key(name));
        (!clashes).then(|| Self {
            variables: self.variables.clone().into_iter().chain(other.variables.clone()).collect(),
            tuning_file: self.tuning_file.clone().or(other.tuning_file.clone()),
        })
    }

    /// A setting of colltune's own would do nothing without the library.
    pub fn needs_library(&self) -> bool {
        let is_ours = |name: &String| name.starts_with("COLLTUNE_") || name.starts_with("I_MPI_TUNING_");
        self.tuning_file.is_some() || self.variables.keys().any(is_ours)
    }

    pub fn job(&self, launch: &[OsString]) -> anyhow::Result<LaunchJob> {
        let mut job =
            if self.needs_library() { LaunchJob::new(launch.into())? } else { LaunchJob::host_alone(launch.into()) };
        // Intel MPI would tune by itself, and no run may learn from the one before.
        for name in [MODE, DUMP, STORE, PROFILE, VERIFY, SHUFFLE] {
            job.unset(name);
        }
        self.variables.iter().for_each(|(name, value)| job.set(name, value));
        self.tuning_file.iter().for_each(|file| job.set(BIN, file));
        Ok(job)
    }

    /// What a job script needs in order to run this way.
    pub fn script_lines(&self, launch: &[OsString]) -> Vec<String> {
        let mut words = Vec::from_iter(launch.iter().map(|word| word.to_string_lossy()));
        if self.needs_library() {
            let file = self.tuning_file.iter().flat_map(|file| ["--tune", file]);
            words.splice(..0, ["colltune", "run"].into_iter().chain(file).chain(["--"]).map(Into::into));
        }
        self.assignments().map(|assignment| format!("export {assignment}")).chain([shell_words(words)]).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variant_may_set_several_variables_and_its_values_stay_text() {
        let variant = JobVariant::parse(" A=1  B=x $(y)=z C=").unwrap();
        assert_eq!(
            variant.script_lines(&["./app".into()]),
            ["export A=1", "export B='x $(y)=z'", "export C=''", "./app"]
        );
        for text in ["", "A", "A =1", "=1", "-x A=1", "1A=1"] {
            assert!(JobVariant::parse(text).is_err(), "{text}");
        }
    }
}
