//! A race among presets.

use crate::{shortlist::candidates, situation::Situation};
use colltune_algorithms::Preset;
use colltune_tuner::{Experience, Forecast, NextBatch, Purpose, Race, Score, Stakes};

pub(crate) struct PresetRace {
    /// By candidate, so `native` is the first.
    pub presets: Vec<&'static Preset>,
    race: Race,
}

impl PresetRace {
    /// `learnt` holds this run's other races. Other runs' times were taken under other conditions, so they only shape
    /// what is expected.
    pub fn new(situation: &Situation<'_>, bytes: u64, required: &[&Preset], learnt: &Experience) -> Self {
        let (policy, seed) = (situation.policy, situation.random().u64(..));
        let forecast = Forecast::new(&[learnt, &situation.knowledge.experience], situation.key);
        let (presets, expected) = candidates(situation, bytes, &forecast, required).into_iter().unzip();
        let purpose = if policy.keeps_times() { Purpose::LaterRuns } else { Purpose::ThisRun };
        Self { presets, race: Race::new(expected, purpose, policy.race, bytes, seed) }
    }

    /// Says whether the time counts.
    pub fn record(&mut self, preset: &Preset, ns: Option<u64>) -> bool {
        let candidate = self.presets.iter().position(|&candidate| candidate == preset);
        candidate.is_some_and(|candidate| self.race.record(candidate, ns))
    }

    pub fn next_batch(&mut self, stakes: Stakes) -> NextBatch {
        self.race.next_batch(stakes)
    }

    pub fn leader(&self) -> Option<&'static Preset> {
        self.race.leader().map(|candidate| self.presets[candidate])
    }

    pub fn scores(&self) -> impl Iterator<Item = Score> {
        let presets = self.presets.iter().enumerate();
        presets.filter_map(|(candidate, preset)| Score::new(preset.id.0, self.race.evidence(candidate)))
    }
}
