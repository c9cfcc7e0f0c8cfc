//! Where times were measured.

use serde::{Deserialize, Serialize};
use std::fmt;

/// The default, with every field empty, is that of a file of imported rules.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Platform {
    pub cpu: String,
    /// The host MPI's name.
    pub host: String,
    pub host_version: String,
    /// The site's name for what else tells its machines apart, such as a partition or a network.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub label: String,
}

impl Platform {
    pub const LABEL_VARIABLE: &str = "COLLTUNE_LABEL";

    pub fn new(cpu: impl Into<String>, host: impl Into<String>, host_version: impl Into<String>) -> Self {
        Self { cpu: cpu.into(), host: host.into(), host_version: host_version.into(), label: String::new() }
    }

    /// The label of this process's environment. `$NAME` stands for another variable, which a batch system may set
    /// long after the site's module was loaded.
    pub fn label_here() -> String {
        let value = |name: &str| std::env::var_os(name).unwrap_or_default().to_string_lossy().trim().to_owned();
        let label = value(Self::LABEL_VARIABLE);
        label.strip_prefix('$').map(|name| value(name.trim_matches(['{', '}']))).unwrap_or(label)
    }

    pub fn is_unknown(&self) -> bool {
        *self == Self::default()
    }

    /// Whether the two are the same, as far as both are known.
    pub fn goes_with(&self, other: &Self) -> bool {
        let labels_agree = self.label == other.label || self.label.is_empty() || other.label.is_empty();
        self.is_unknown()
            || other.is_unknown()
            || (&self.cpu, &self.host, &self.host_version) == (&other.cpu, &other.host, &other.host_version)
                && labels_agree
    }

    /// The other platform whose winners are likeliest to hold here: this one as it was before it had a label, or else
    /// the last earlier version of its MPI, or else the first later one.
    pub fn predecessor<'a>(&self, others: impl IntoIterator<Item = &'a Self>) -> Option<&'a Self> {
        let is_kin = |other: &&Self| {
            (&other.cpu, &other.host) == (&self.cpu, &self.host)
                && (other.label == self.label || other.label.is_empty())
                && *other != self
        };
        let (earlier, later): (Vec<_>, Vec<_>) =
            others.into_iter().filter(is_kin).partition(|other| other.version_numbers() <= self.version_numbers());
        let earlier = earlier.into_iter().max_by_key(|other| (other.version_numbers(), !other.label.is_empty()));
        earlier.or_else(|| later.into_iter().min_by_key(|other| (other.version_numbers(), other.label.is_empty())))
    }

    fn version_numbers(&self) -> Vec<u64> {
        self.host_version.split(|c: char| !c.is_ascii_digit()).filter_map(|number| number.parse().ok()).collect()
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_unknown() {
            return f.pad("any platform");
        }
        let label = if self.label.is_empty() { String::new() } else { format!(" [{}]", self.label) };
        f.pad(&format!("{} {} on {}{label}", self.host, self.host_version, self.cpu).replace(char::is_control, " "))
    }
}
