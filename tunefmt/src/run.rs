//! One run's share of a file, and which runs a cell keeps.

use crate::{Cores, Date, Evidence, RunId};
use serde::{Deserialize, Serialize};
use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

/// A cell keeps this many runs, which bounds a store. By then the oldest has under 1% of the newest one's weight.
pub const RUNS_PER_CELL: usize = 32;
/// One program fills at most this many of those places, so that a flood of its jobs can be taken out again and leave
/// the others' evidence.
pub const RUNS_PER_PROGRAM: usize = 24;

pub type Origins = BTreeMap<RunId, RunOrigin>;

/// Where a run came from. Everybody may read a store, so this has no arguments and no paths.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RunOrigin {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub date: Option<Date>,
    /// The name of the executable file.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub program: String,
    /// The batch system's id.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub job: String,
    /// Only where the site asks for it.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub user: String,
    /// If this stands for several runs whose times a file of version 1 or 2 had added up: their ids.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub parts: BTreeSet<RunId>,
}

/// What one run measured in one cell.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RunTimes {
    pub run: RunId,
    #[serde(default, skip_serializing_if = "Cores::is_unrecorded")]
    pub cores: Cores,
    /// By preset name.
    pub evidence: BTreeMap<String, Evidence>,
}

impl RunTimes {
    pub fn calls(&self) -> u64 {
        self.evidence.values().map(Evidence::calls).sum()
    }
}

/// Adds `more` to a cell's runs, and says whether that changed them. The result is the same in any order, and however
/// often a run arrives.
pub(crate) fn keep_newest(runs: &mut Vec<RunTimes>, more: Vec<RunTimes>, origins: &Origins) -> bool {
    let unknown = RunOrigin::default();
    let origin = |times: &RunTimes| origins.get(&times.run).unwrap_or(&unknown);
    let mut all = Vec::from_iter(runs.drain(..).map(|times| (origin(&times), times, false)));
    for times in more {
        match all.iter_mut().find(|known| known.1.run == times.run) {
            None => all.push((origin(&times), times, true)),
            // A later save of a job holds all that its earlier ones did.
            Some(known) if (times.calls(), &times) > (known.1.calls(), &known.1) => *known = (known.0, times, true),
            Some(_) => {}
        }
    }
    // A run that timed only one preset compares nothing, and gives way to any that does.
    all.sort_by_key(|(origin, times, _)| Reverse((times.evidence.len() > 1, origin.date, times.run)));

    let lumps = Vec::from_iter(all.iter().map(|(origin, ..)| &origin.parts).filter(|parts| !parts.is_empty()));
    let (mut of_program, mut has_changed) = (BTreeMap::<&str, usize>::new(), false);
    for (origin, times, is_new) in all {
        let is_in_a_lump = lumps.iter().any(|&lump| match origin.parts.is_empty() {
            true => lump.contains(&times.run),
            false => lump.len() > origin.parts.len() && lump.is_superset(&origin.parts),
        });
        let count = of_program.entry(&origin.program).or_default();
        if !is_in_a_lump && *count < RUNS_PER_PROGRAM && runs.len() < RUNS_PER_CELL {
            *count += 1;
            has_changed |= is_new;
            runs.push(times);
        }
    }
    has_changed
}
