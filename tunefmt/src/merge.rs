//! Pools tuning files. The result does not depend on their order or grouping.

use crate::{Collective, Evidence, Platform, Rule, RunId, TuningFile};
use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    sync::Mutex,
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
    /// Runs that are in more than one input.
    pub shared_runs: usize,
}

/// Takes inputs one at a time, so that memory follows the result and not their number. Threads may share it.
#[derive(Debug)]
pub struct Merger(Mutex<Admitted>);

/// The evidence of some of the inputs. Each thread fills its own, which so stays in that thread's cache.
#[derive(Debug, Default)]
pub struct MergePool {
    file: TuningFile,
    inputs: usize,
}

/// All that is known of the inputs but their evidence.
#[derive(Debug, Default)]
struct Admitted {
    mix_platforms: bool,
    platforms: BTreeSet<Platform>,
    rules: BTreeMap<Collective, Vec<Rule>>,
    fingerprints: HashSet<u64>,
    duplicates: usize,
    runs: HashSet<RunId>,
    shared_runs: HashSet<RunId>,
}

const UNPOISONED: &str = "no thread panics while merging";

impl Merger {
    pub fn new(mix_platforms: bool) -> Self {
        Self(Mutex::new(Admitted { mix_platforms, ..Admitted::default() }))
    }

    /// A file that is refused, or that equals an earlier one, adds nothing.
    pub fn add(&self, file: &TuningFile, pool: &mut MergePool) -> Result<(), MergeError> {
        let fingerprint = BuildHasherDefault::<DefaultHasher>::new().hash_one(file);
        let is_new = self.0.lock().expect(UNPOISONED).admit(file, fingerprint)?;
        if is_new {
            pool.add(file);
        }
        Ok(())
    }

    /// Joins all the pools that were filled, and picks the winners anew.
    pub fn finish(self, pools: impl IntoIterator<Item = MergePool>) -> Merged {
        let ledger = self.0.into_inner().expect(UNPOISONED);
        let mut parts = pools.into_iter().map(MergePool::into_file);
        let mut file = parts.next().unwrap_or_default();
        parts.for_each(|part| file.pool(&part));
        file.platform = joint_platform(&ledger.platforms);
        file.rules = ledger.rules.into_values().flatten().collect();
        file.decide();
        Merged { file, duplicates: ledger.duplicates, shared_runs: ledger.shared_runs.len() }
    }
}

impl Admitted {
    /// Says whether the file is new.
    fn admit(&mut self, file: &TuningFile, fingerprint: u64) -> Result<bool, MergeError> {
        let other_platform = self.platforms.first().filter(|known| !known.goes_with(&file.platform));
        if let Some(expected) = other_platform.filter(|_| !self.mix_platforms) {
            let (expected, found) = (expected.clone().into(), file.platform.clone().into());
            return Err(MergeError::Platforms { expected, found });
        }
        let rules = rules_by_collective(&file.rules);
        let differs =
            |collective: &&Collective| self.rules.get(collective).is_some_and(|own| *own != rules[collective]);
        if let Some(&collective) = rules.keys().find(differs) {
            return Err(MergeError::Rules(collective));
        }
        if !self.fingerprints.insert(fingerprint) {
            self.duplicates += 1;
            return Ok(false);
        }
        self.shared_runs.extend(file.runs.iter().filter(|&&run| !self.runs.insert(run)));
        self.platforms.extend(Some(file.platform.clone()).filter(|platform| !platform.is_unknown()));
        self.rules.extend(rules);
        Ok(true)
    }
}

impl MergePool {
    fn add(&mut self, file: &TuningFile) {
        self.file.pool(file);
        self.inputs += 1;
        if self.inputs >= 8 && self.inputs.is_power_of_two() {
            self.histograms().for_each(Evidence::pad);
        }
    }

    fn into_file(mut self) -> TuningFile {
        self.histograms().for_each(Evidence::unpad);
        self.file
    }

    fn histograms(&mut self) -> impl Iterator<Item = &mut Evidence> {
        self.file.all_cells_mut().flat_map(|(_, cell)| cell.evidence.values_mut())
    }
}

/// Files of different platforms are refused unless `mix_platforms`.
pub fn merge<'a>(files: impl IntoIterator<Item = &'a TuningFile>, mix_platforms: bool) -> Result<Merged, MergeError> {
    let (merger, mut pool) = (Merger::new(mix_platforms), MergePool::default());
    files.into_iter().try_for_each(|file| merger.add(file, &mut pool))?;
    Ok(merger.finish([pool]))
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
        Vec::from_iter(values).join(JOINT)
    };
    Platform { cpu: join(|p| &p.cpu), host: join(|p| &p.host), host_version: join(|p| &p.host_version) }
}
