//! Finds types that have the same name.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use crate::tree::SourceTree;

/// The files that each define a struct, enum, union, trait or type alias called `name`.
#[derive(Debug)]
pub struct Namesakes {
    pub name: String,
    pub files: Vec<PathBuf>,
}

impl fmt::Display for Namesakes {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} types are called {}:", self.files.len(), self.name)?;
        for file in &self.files {
            write!(out, " {}", file.display())?;
        }
        Ok(())
    }
}

struct Occurrence<'a> {
    crate_index: usize,
    file: &'a Path,
    conditions: &'a [String],
}

impl Occurrence<'_> {
    /// Whether the two are versions of one type for different platforms: they lie in one crate, and each has a `cfg`
    /// condition that the other lacks.
    fn is_alternative_to(&self, other: &Self) -> bool {
        let has_its_own = |one: &Self, two: &Self| one.conditions.iter().any(|it| !two.conditions.contains(it));
        self.crate_index == other.crate_index && has_its_own(self, other) && has_its_own(other, self)
    }
}

/// The type names that are defined more than once in all these crates together.
pub fn namesakes(crates: &[SourceTree]) -> Vec<Namesakes> {
    let mut by_name: BTreeMap<&String, Vec<Occurrence>> = BTreeMap::new();
    for (crate_index, tree) in crates.iter().enumerate() {
        for module in tree.modules.values() {
            for definition in &module.contents.types {
                let occurrence = Occurrence { crate_index, file: &module.file, conditions: &definition.conditions };
                by_name.entry(&definition.name).or_default().push(occurrence);
            }
        }
    }
    let mut found = Vec::new();
    for (name, all) in by_name {
        if (0..all.len()).any(|index| all[..index].iter().any(|earlier| !earlier.is_alternative_to(&all[index]))) {
            found.push(Namesakes { name: name.clone(), files: all.iter().map(|one| one.file.to_owned()).collect() });
        }
    }
    found
}
