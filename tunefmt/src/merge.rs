//! Pools tuning files. The result does not depend on their order or grouping.

use crate::{Collective, Platform, Rule, TuningFile};
use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum MergeError {
    #[error("it was measured with {found}, and an earlier input with {expected}")]
    Platforms { expected: Box<Platform>, found: Box<Platform> },
    #[error("it and an earlier input hold different rules for {0}, and the order of rules matters")]
    Rules(Collective),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Merged {
    pub file: TuningFile,
    /// Inputs left out because they equal another.
    pub duplicates: usize,
    /// Runs that count twice, since files of earlier releases hold them mixed with different others.
    pub shared_runs: usize,
}

/// Takes inputs one at a time, so that memory follows the result and not their number.
#[derive(Debug, Default)]
pub struct Merger {
    mix_platforms: bool,
    file: TuningFile,
    platforms: BTreeSet<Platform>,
    rules: BTreeMap<Collective, Vec<Rule>>,
    fingerprints: HashSet<u64>,
    duplicates: usize,
    shared_runs: usize,
}

impl Merger {
    pub fn new(mix_platforms: bool) -> Self {
        Self { mix_platforms, ..Self::default() }
    }

    /// A file that is refused, or that equals an earlier one, adds nothing.
    pub fn add(&mut self, file: TuningFile) -> Result<(), MergeError> {
        let other_platform = self.platforms.iter().find(|known| !known.goes_with(&file.platform));
        if let Some(expected) = other_platform.filter(|_| !self.mix_platforms) {
            return Err(MergeError::Platforms { expected: expected.clone().into(), found: file.platform.into() });
        }
        let rules = rules_by_collective(&file.rules);
        let differs =
            |collective: &&Collective| self.rules.get(collective).is_some_and(|own| *own != rules[collective]);
        if let Some(&collective) = rules.keys().find(differs) {
            return Err(MergeError::Rules(collective));
        }
        if !self.fingerprints.insert(BuildHasherDefault::<DefaultHasher>::new().hash_one(&file)) {
            self.duplicates += 1;
            return Ok(());
        }
        self.shared_runs += self.file.inseparable_overlap(&file);
        self.platforms.extend(Some(file.platform.clone()).filter(|platform| !platform.is_unknown()));
        self.rules.extend(rules);
        self.file.pool(file);
        Ok(())
    }

    /// Picks the winners anew.
    pub fn finish(self) -> Merged {
        let (platform, rules) = (joint_platform(&self.platforms), self.rules.into_values().flatten().collect());
        let mut file = TuningFile { platform, rules, ..self.file };
        file.decide();
        Merged { file: file.simplified(), duplicates: self.duplicates, shared_runs: self.shared_runs }
    }
}

/// Files of different platforms are refused unless `mix_platforms`.
pub fn merge<'a>(files: impl IntoIterator<Item = &'a TuningFile>, mix_platforms: bool) -> Result<Merged, MergeError> {
    let mut merger = Merger::new(mix_platforms);
    files.into_iter().try_for_each(|file| merger.add(file.clone()))?;
    Ok(merger.finish())
}

pub(crate) fn rules_by_collective(rules: &[Rule]) -> BTreeMap<Collective, Vec<Rule>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    rules.iter().for_each(|rule| groups.entry(rule.collective).or_default().push(rule.clone()));
    groups
}

/// Each field lists its distinct values, so a mixed file never passes for one of its parts.
fn joint_platform(platforms: &BTreeSet<Platform>) -> Platform {
    const JOINT: &str = " | ";
    if platforms.len() < 2 {
        return platforms.first().cloned().unwrap_or_default();
    }
    let join = |field: fn(&Platform) -> &str| {
        let values: BTreeSet<_> = platforms.iter().flat_map(|platform| field(platform).split(JOINT)).collect();
        Vec::from_iter(values.into_iter().filter(|value| !value.is_empty())).join(JOINT)
    };
    let (cpu, label) = (join(|p| &p.cpu), join(|p| &p.label));
    Platform { cpu, host: join(|p| &p.host), host_version: join(|p| &p.host_version), label }
}
