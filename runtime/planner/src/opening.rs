//! A cell's first plan, which every rank works out alone.

use crate::{
    decision::{Decision, Ground},
    guess::likeliest,
    plan::{Errand, Plan},
    policy::PlanningMode,
    shortlist::candidates,
    situation::Situation,
};
use colltune_algorithms::Preset;
use colltune_tunefmt::{MIN_CALLS, summary::Source};
use colltune_tuner::Forecast;
use colltune_tuner::constants::{BLIND_CANDIDATES, BLIND_LAG, UNCHECKED_BYTES, UNCHECKED_CALLS};

/// `first` is the cell's [`Situation::first_choice`].
pub fn opening(situation: &Situation<'_>, first: &Decision<'_>) -> Plan {
    let (preset, native, capabilities) = (first.preset, situation.native(), situation.capabilities());
    let is_borrowed = matches!(first.source(), Source::Borrowed(_));
    let is_checked = !preset.is_native() && !matches!(first.ground, Ground::Evidence { is_set_by_hand: true, .. });
    let has_rivals = capabilities.shared_memory || capabilities.point_to_point;
    // The cost model cannot tell what the host's network does for it.
    let is_doubtful = first.ground == Ground::CostModel && situation.key.shape.nodes > 1 && situation.policy.guards;
    match situation.mode() {
        _ if !situation.has_trials() || !has_rivals => Plan::for_ever(preset),
        PlanningMode::Stored if !is_checked && !is_borrowed => Plan::for_ever(preset),
        PlanningMode::Verify => Plan::comparison(preset),
        PlanningMode::Tuning if situation.policy.races_at_once() => first_race(situation, preset),
        _ if is_doubtful => Plan::check(preset, preset, native, 0, &mut situation.random()),
        _ => Plan::untimed(preset, unchecked_calls(situation)),
    }
}

pub(crate) fn unchecked_calls(situation: &Situation<'_>) -> u64 {
    (UNCHECKED_BYTES / situation.bytes().max(1)).clamp(MIN_CALLS + 1, UNCHECKED_CALLS)
}

/// The first choice meets `native`. A cell that may never get a second plan takes its other favourites too, for the sake of
/// the next run.
fn first_race(situation: &Situation<'_>, steady: &'static Preset) -> Plan {
    // A cell of GPU memory does not start on the guess, but meets it like any other.
    let guess = (situation.key.variant.gpu_memory && steady.is_native()).then(|| likeliest(situation)).flatten();
    let (mut presets, rounds) = match situation.can_exchange() {
        true => (vec![situation.native(), guess.unwrap_or(steady)], 1),
        false => (favourites(situation, steady), MIN_CALLS),
    };
    presets.dedup();
    let (mut random, mut trials) = (situation.random(), Vec::new());
    // One more round comes first, as the warm-up.
    for _ in 0..=rounds {
        random.shuffle(&mut presets);
        trials.extend(&presets);
    }
    Plan::trials(Errand::Race, steady, trials, 1)
}

fn favourites(situation: &Situation<'_>, steady: &'static Preset) -> Vec<&'static Preset> {
    let forecast = Forecast::new(&[&situation.knowledge.experience], situation.key);
    let mut candidates = candidates(situation, situation.bytes(), &forecast, &[steady]);
    let is_required = |preset: &Preset| preset.is_native() || preset == steady;
    candidates.retain(|(preset, it)| is_required(preset) || it.lag <= BLIND_LAG || situation.listed().is_some());
    candidates.sort_by(|a, b| is_required(b.0).cmp(&is_required(a.0)).then(a.1.lag.total_cmp(&b.1.lag)));
    candidates.into_iter().take(BLIND_CANDIDATES + 1).map(|candidate| candidate.0).collect()
}
