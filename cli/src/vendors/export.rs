//! What an export is asked for, and what it yields.

use super::release::Release;
use crate::output::printable;
use std::path::PathBuf;

#[derive(Default)]
pub struct ExportOptions {
    /// The oldest release that must load the export; by default the oldest that colltune knows.
    pub release: Option<Release>,
    pub assume_commutative: bool,
    /// Where the export will lie, if that is known.
    pub path: Option<PathBuf>,
}

impl ExportOptions {
    pub(super) fn shell_path(&self) -> String {
        let path = self.path.as_ref().map_or("/path/to/this/file".into(), |path| path.to_string_lossy());
        let plain = path.chars().all(|c| c.is_alphanumeric() || "/._-+".contains(c));
        if plain { path.into() } else { format!("'{}'", path.replace('\'', r"'\''")) }
    }
}

pub struct ExportedRules {
    pub text: String,
    pub switch_on: Vec<String>,
    /// What the vendor's format could not express.
    pub losses: Vec<String>,
    /// What could keep the rules from acting.
    pub cautions: Vec<String>,
}

impl ExportedRules {
    /// `write` is given the instructions and losses as `#` comments.
    pub(super) fn with_text(self, write: impl FnOnce(&str) -> String) -> Self {
        let mut comments = String::from("# Written by colltune export.\n");
        for (heading, lines) in
            [("To switch it on", &self.switch_on), ("Mind", &self.cautions), ("Not expressed", &self.losses)]
        {
            if !lines.is_empty() {
                comments += &format!("# {heading}:\n");
                comments.extend(lines.iter().map(|line| format!("#   {}\n", printable(line))));
            }
        }
        Self { text: write(&comments), ..self }
    }
}
