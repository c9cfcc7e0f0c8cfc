//! A cell's first plan, which every rank works out alone.

use crate::{
    facts::CellFacts,
    knowledge::Knowledge,
    plan::Plan,
    policy::{Mode, Policy},
    source::Source,
};
use colltune_algorithms::{Preset, find, presets_for};
use colltune_tunefmt::{Query, Step, lookup};

/// The calls before a cell's first exchange. They spare a cell that is hardly used.
const FIRST_CALLS: u64 = 4;

#[derive(Clone, Debug, PartialEq)]
pub struct Opening {
    pub plan: Plan,
    /// What order-sensitive reductions must run while a file alone steers.
    pub stored: &'static Preset,
    pub source: Source,
}

/// Equal arguments give the same result on any processor.
pub fn opening(policy: &Policy, knowledge: &Knowledge, facts: &CellFacts<'_>) -> Opening {
    let kind = facts.key.collective.kind;
    let query = Query::new(facts.key.collective, facts.key.shape, facts.bytes);
    let decision = lookup(&[], false, Some(&knowledge.file), &query);
    let stored = find(kind, decision.preset).filter(|preset| !preset.is_native() && (facts.is_eligible)(preset));
    let stored = stored.unwrap_or(&presets_for(kind)[0]);
    let source = match decision.step {
        Step::Measured => Source::Measured,
        Step::Nearest(size) => Source::NearestSize(size),
        Step::Rule(_) => Source::Rule,
        _ => Source::None,
    };
    let has_trials = match policy.mode {
        _ if facts.is_reproducible => false,
        Mode::Tuning => true,
        Mode::Verify => !stored.is_native(),
        Mode::Stored => policy.guards && !stored.is_native() && source != Source::Rule,
    };
    Opening { plan: Plan::untimed(stored, if has_trials { FIRST_CALLS } else { u64::MAX }), stored, source }
}
