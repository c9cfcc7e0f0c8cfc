//! What follows from the variables, the file and a cell's facts together.

use crate::{
    facts::CellFacts,
    knowledge::{Knowledge, native},
    policy::{PlanningMode, Policy},
    shortlist::{Contender, shortlist},
};
use colltune_algorithms::{Preset, presets_for};
use colltune_tunefmt::Kind;
use colltune_tuner::{Expectation, Forecast};

/// All that a plan rests on, besides the times.
#[derive(Clone, Copy)]
pub struct Situation<'a> {
    pub policy: &'a Policy,
    pub knowledge: &'a Knowledge,
    pub facts: &'a CellFacts<'a>,
}

impl Situation<'_> {
    pub(crate) fn native(&self) -> &'static Preset {
        native(self.facts.key.collective)
    }

    pub(crate) fn is_eligible(&self, preset: &Preset) -> bool {
        preset.is_native() || (self.facts.is_eligible)(preset)
    }

    pub(crate) fn if_eligible(&self, preset: &'static Preset) -> &'static Preset {
        if self.is_eligible(preset) { preset } else { self.native() }
    }

    pub(crate) fn may_race(&self, preset: &Preset) -> bool {
        preset.is_native() || self.listed().is_none_or(|listed| listed.contains(&preset)) && self.is_eligible(preset)
    }

    fn listed(&self) -> Option<&Vec<&'static Preset>> {
        self.policy.listed.get(&self.facts.key.collective).filter(|_| self.policy.mode == PlanningMode::Tuning)
    }

    /// The presets of a race, `native` first. Those in `required` are among them if they may race at all.
    pub(crate) fn candidates(&self, forecast: &Forecast, required: &[&Preset]) -> Vec<(&'static Preset, Expectation)> {
        let mut choices = Vec::new();
        for preset in presets_for(self.facts.key.collective.kind) {
            let is_required = preset.is_native() || self.listed().is_some() || required.contains(&preset);
            if (is_required || preset.is_available(&self.facts.capabilities)) && self.may_race(preset) {
                choices.push(Contender::of(preset, is_required));
            }
        }
        let chosen = shortlist(self.facts, forecast, &choices).into_iter();
        chosen.filter_map(|(choice, expectation)| Some((choice.preset?, expectation))).collect()
    }

    /// Whether the cell holds calls of any length, since its ranks share no size.
    pub(crate) fn has_mixed_sizes(&self) -> bool {
        let kind = self.facts.key.collective.kind;
        !kind.has_size() && kind != Kind::Barrier
    }

    /// The order of a call's time, at a fraction of the cost model's price: a start and a transfer for each level of a tree.
    pub(crate) fn rough_call_ns(&self) -> f64 {
        let shape = self.facts.key.shape;
        let start_ns = if shape.nodes > 1 { 2000.0 } else { 200.0 };
        f64::from(shape.ranks.max(2).ilog2()) * (start_ns + 0.1 * self.facts.bytes as f64)
    }

    /// Whether a trial may have to run beside the real call, so that the sum stays the same. Only two numbers add up
    /// alike in any order.
    pub(crate) fn repeats_sums(&self) -> bool {
        let key = self.facts.key;
        self.policy.mode == PlanningMode::Stored && key.collective.kind.reduces() && key.shape.ranks > 2
    }

    /// The same on all ranks, and another in each cell and run.
    pub(crate) fn random(&self) -> fastrand::Rng {
        let key = self.facts.key;
        fastrand::Rng::with_seed(self.policy.seed ^ (key.collective.index() << 8 | key.size.index()) as u64)
    }
}
