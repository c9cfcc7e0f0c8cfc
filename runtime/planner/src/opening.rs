//! A cell's first plan, which every rank works out alone.

use crate::{
    borrowing::Loan,
    facts::CellFacts,
    knowledge::{FileEntry, Knowledge, native, preset},
    plan::{MAX_TRIALS, Plan},
    policy::{PlanningMode, Policy},
    situation::Situation,
};
use colltune_algorithms::{Preset, Transport, favourite, find};
use colltune_tunefmt::{Query, summary::Source};
use colltune_tuner::Forecast;

/// A cell runs its first choice untimed for about this long, within these limits on the calls. One that is hardly used
/// then pays for no exchange, and one with long calls soon learns whether the choice was right.
pub(crate) const UNCHECKED_NS: f64 = 1e6;
const FEWEST_UNCHECKED_CALLS: u64 = 4;
pub(crate) const MOST_UNCHECKED_CALLS: u64 = 128;
/// Where the ranks share no size, the calls may be of any length.
const UNCHECKED_SIZELESS_CALLS: u64 = 12;
/// A trial beside a sum that must not change costs a whole call more, so it waits until the cell can bear that.
const UNCHECKED_SUM_CALLS: u64 = 64;
/// So few ranks exchange a short message fastest in one step.
const FEW_RANKS: u32 = 8;
const SHORT_BYTES: u64 = 1 << 10;
/// Above this, longer chunks pay.
const LONG_BYTES: u64 = 64 << 10;
/// Shorter chunks gain little where they win, and can take twice as long where they lose.
const LEAST_CHUNK_BYTES: u32 = 8 << 10;

#[derive(Clone, Debug, PartialEq)]
pub struct Opening {
    pub plan: Plan,
    /// What order-sensitive reductions must run while a file alone steers.
    pub stored: &'static Preset,
    pub source: Source,
}

/// What is known of a cell before any call.
struct FirstChoice {
    /// What is safe with no trial.
    stored: &'static Preset,
    likeliest: &'static Preset,
    source: Source,
    is_set_by_hand: bool,
}

impl FirstChoice {
    fn new(preset: &'static Preset, source: Source) -> Self {
        Self { stored: preset, likeliest: preset, source, is_set_by_hand: false }
    }
}

/// Equal arguments give the same result on any processor.
pub fn opening(policy: &Policy, knowledge: &Knowledge, facts: &CellFacts<'_>) -> Opening {
    let situation = Situation { policy, knowledge, facts };
    let mode = if facts.is_reproducible { PlanningMode::Stored } else { policy.mode };
    let has_trials = !facts.is_reproducible && facts.can_exchange && (policy.guards || mode != PlanningMode::Stored);
    let mut choice = from_file(situation, has_trials);
    if let Some(ruled) = knowledge.rule(&Query::new(facts.key.collective, facts.key.shape, facts.bytes)) {
        // While a file alone steers, the engine asks for each call's rule, and the plan serves the calls that have none.
        if mode == PlanningMode::Stored {
            return Opening { plan: Plan::for_ever(choice.stored), stored: choice.stored, source: Source::Rule };
        }
        choice = FirstChoice::new(situation.if_eligible(ruled), Source::Rule);
    }
    if mode == PlanningMode::Stored && has_trials && policy.borrows && is_in_doubt(situation, &choice) {
        choice = from_cost_model(situation).unwrap_or(choice);
    }
    if mode == PlanningMode::Tuning {
        if choice.source == Source::None && has_trials {
            choice = from_cost_model(situation).unwrap_or(choice);
        }
        if !situation.may_race(choice.likeliest) {
            choice = FirstChoice { stored: choice.stored, ..FirstChoice::new(situation.native(), Source::None) };
        }
    }
    let FirstChoice { stored, likeliest, source, is_set_by_hand } = choice;
    let is_checked = matches!(source, Source::Borrowed(_)) || !likeliest.is_native() && !is_set_by_hand;
    let plan = match mode {
        PlanningMode::Stored if has_trials && is_checked => unchecked(situation, likeliest),
        PlanningMode::Stored => Plan::for_ever(stored),
        PlanningMode::Tuning if !policy.races_at_once() => unchecked(situation, likeliest),
        PlanningMode::Tuning if facts.can_exchange => Plan::trials(likeliest, vec![likeliest], 1),
        PlanningMode::Tuning => rounds(situation, likeliest),
        PlanningMode::Verify => {
            let verified = if facts.key.collective.kind.reduces() { stored } else { likeliest };
            let pairs = if facts.can_exchange { 4 } else { MAX_TRIALS / 2 };
            comparison(verified, native(facts.key.collective), pairs, &mut situation.random())
        }
    };
    Opening { plan, stored, source }
}

/// A file holds one kind of a mixed cell's traffic, and this run's may be another. So it is no good reason to leave the
/// cell to the host's transport for a whole run.
fn is_in_doubt(situation: Situation<'_>, choice: &FirstChoice) -> bool {
    let has_messages = situation.facts.key.shape.ranks > 1;
    let uses_the_host =
        choice.likeliest.is_native() || has_messages && choice.likeliest.transport == Transport::PointToPoint;
    let entry = situation.knowledge.entry_near(situation.facts.key).filter(|&(near, _)| near == situation.facts.key);
    situation.has_mixed_sizes() && uses_the_host && matches!(entry, Some((_, FileEntry::Won(_) | FileEntry::Undecided)))
}

fn from_file(situation: Situation<'_>, has_trials: bool) -> FirstChoice {
    let (key, native) = (situation.facts.key, situation.native());
    let nothing = FirstChoice::new(native, Source::None);
    let Some((near, entry)) = situation.knowledge.entry_near(key) else {
        return borrowed(situation, has_trials).unwrap_or(nothing);
    };
    let (FileEntry::Won(id) | FileEntry::SetByHand(id)) = entry else { return nothing };
    let source = if near == key { Source::Winner } else { Source::Nearest };
    FirstChoice {
        is_set_by_hand: entry != FileEntry::Won(id),
        ..FirstChoice::new(situation.if_eligible(preset(id)), source)
    }
}

fn borrowed(situation: Situation<'_>, has_trials: bool) -> Option<FirstChoice> {
    if !situation.policy.borrows {
        return None;
    }
    let borrowing = Loan::new(situation.knowledge, situation.facts.key, |preset| situation.is_eligible(preset))?;
    let (source, agreed) = (Source::Borrowed(borrowing.lender.shape), borrowing.agreed);
    if !has_trials {
        return Some(FirstChoice::new(agreed?, source));
    }
    Some(FirstChoice {
        likeliest: borrowing.likeliest,
        ..FirstChoice::new(agreed.unwrap_or(situation.native()), source)
    })
}

/// Within a node, shared memory nearly always beats the host. Across nodes the model cannot tell what the host's network
/// does for it, so `native` starts.
fn from_cost_model(situation: Situation<'_>) -> Option<FirstChoice> {
    if situation.facts.key.shape.nodes > 1 {
        return None;
    }
    let likeliest = obvious_choice(situation).or_else(|| cheapest_in_rings(situation))?;
    Some(FirstChoice { likeliest, ..FirstChoice::new(situation.native(), Source::CostModel) })
}

/// Where each rank may as well deal with every other, no estimate is needed, and a cell's first call is spared its time.
fn obvious_choice(situation: Situation<'_>) -> Option<&'static Preset> {
    let CellFacts { key, bytes, capabilities, .. } = *situation.facts;
    let names: &[&str] = match key.shape.ranks {
        1 => &["direct"],
        // This one sends short blocks through the rings too, so it suits any mix of sizes.
        _ if situation.has_mixed_sizes() => &["cma-direct", "shm-direct-32k"],
        ..=2 if bytes > LONG_BYTES => &["shm-direct-32k"],
        ..=2 => &["shm-direct-8k"],
        ..=FEW_RANKS if bytes <= SHORT_BYTES => &["shm-direct-8k"],
        _ => &[],
    };
    let mut presets = names.iter().filter_map(|name| find(key.collective.kind, name));
    presets.find(|preset| preset.is_available(&capabilities) && situation.may_race(preset))
}

/// Single copies are left to the race. They are the hosts' own way with long messages, so they promise less.
fn cheapest_in_rings(situation: Situation<'_>) -> Option<&'static Preset> {
    let CellFacts { key, bytes, topology, capabilities, .. } = *situation.facts;
    let is_allowed = |preset: &Preset| {
        matches!(preset.transport, Transport::Shared { chunk } if chunk >= LEAST_CHUNK_BYTES)
            && situation.may_race(preset)
    };
    Some(favourite(key.collective.kind, topology, bytes, &capabilities, &is_allowed)?.preset)
}

fn unchecked(situation: Situation<'_>, steady: &'static Preset) -> Plan {
    let calls = if situation.has_mixed_sizes() {
        UNCHECKED_SIZELESS_CALLS
    } else {
        let fewest = if situation.repeats_sums() { UNCHECKED_SUM_CALLS } else { FEWEST_UNCHECKED_CALLS };
        ((UNCHECKED_NS / situation.rough_call_ns()) as u64).clamp(fewest, MOST_UNCHECKED_CALLS)
    };
    Plan::untimed(steady, calls)
}

/// A cell that may never get a second plan opens with a few rounds of the favourites, for the sake of the next run. Which
/// of the others join them changes from run to run.
fn rounds(situation: Situation<'_>, steady: &'static Preset) -> Plan {
    const ROUNDS: usize = 4;
    const FAVOURITES: usize = 3;
    let forecast = Forecast::new(&[&situation.knowledge.experience], situation.facts.key);
    let (mut candidates, mut random) = (situation.candidates(&forecast, &[steady]), situation.random());
    candidates[1..].sort_by(|a, b| a.1.lag.total_cmp(&b.1.lag));
    if let Some(others) = candidates.get_mut(FAVOURITES..) {
        random.shuffle(others);
    }
    candidates.truncate(MAX_TRIALS / ROUNDS);
    let mut trials = Vec::new();
    for _ in 0..ROUNDS {
        random.shuffle(&mut candidates);
        trials.extend(candidates.iter().map(|candidate| candidate.0));
    }
    Plan::trials(steady, trials, 1)
}

/// For [`PlanningMode::Verify`]: equally many trials of `verified` and of `native`, shuffled.
pub(crate) fn comparison(
    verified: &'static Preset,
    native: &'static Preset,
    pairs: usize,
    random: &mut fastrand::Rng,
) -> Plan {
    if verified.is_native() {
        return Plan::for_ever(native);
    }
    let mut trials = [verified, native].repeat(pairs);
    random.shuffle(&mut trials);
    Plan::trials(verified, trials, 1)
}
