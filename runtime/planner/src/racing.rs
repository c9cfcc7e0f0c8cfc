//! A race among presets: where its priors come from, and where its evidence goes.

use crate::{findings::Findings, policy::PlanningMode, situation::Situation};
use colltune_algorithms::Preset;
use colltune_tunefmt::{Cell, Evidence};
use colltune_tuner::{Experience, Forecast, NextBatch, Prior, Purpose, Race, Score, Stakes};

pub(crate) struct PresetRace {
    /// By candidate, so `native` is the first.
    pub presets: Vec<&'static Preset>,
    race: Race,
}

impl PresetRace {
    /// `learnt` holds this run's other races. With `earlier`, this run's findings, it goes on from the times that are
    /// known of the cell; without, it starts afresh.
    pub fn new(
        situation: Situation<'_>,
        required: &[&Preset],
        learnt: &Experience,
        earlier: Option<&Findings>,
    ) -> Self {
        let Situation { policy, knowledge, facts } = situation;
        let forecast = Forecast::new(&[learnt, &knowledge.experience], facts.key);
        let (mut presets, mut priors) = (Vec::new(), Vec::new());
        for (preset, expectation) in situation.candidates(&forecast, required) {
            let evidence = earlier.map(|findings| known_times(situation, findings, preset)).unwrap_or_default();
            presets.push(preset);
            priors.push(Prior { evidence, expectation });
        }
        let purpose = match policy.mode {
            PlanningMode::Tuning if policy.writes_evidence => Purpose::LaterRuns,
            PlanningMode::Tuning => Purpose::ThisRun,
            PlanningMode::Stored | PlanningMode::Verify => Purpose::ShortTrial,
        };
        Self { presets, race: Race::new(priors, purpose, policy.race, facts.bytes, situation.random().u64(..)) }
    }

    /// Says whether the time counts.
    pub fn record(&mut self, preset: &Preset, ns: Option<u64>) -> bool {
        self.candidate(preset).is_some_and(|candidate| self.race.record(candidate, ns))
    }

    pub fn next_batch(&mut self, stakes: Stakes) -> NextBatch {
        self.race.next_batch(stakes)
    }

    pub fn leader(&self) -> Option<&'static Preset> {
        self.race.leader().map(|candidate| self.presets[candidate])
    }

    /// The leader with its median.
    pub fn leader_ns(&self) -> Option<(&'static Preset, f64)> {
        let leader = self.race.leader()?;
        Some((self.presets[leader], self.race.evidence(leader).median_ns()?))
    }

    pub fn evidence(&self, preset: &Preset) -> Option<&Evidence> {
        self.candidate(preset).map(|candidate| self.race.evidence(candidate))
    }

    pub fn scores(&self) -> impl Iterator<Item = Score> {
        self.timed().filter_map(|(preset, evidence)| Score::new(preset.id.0, evidence))
    }

    pub fn to_cell(&self) -> Cell {
        Cell::from_evidence(self.timed().map(|(preset, evidence)| (preset.name.to_owned(), evidence.clone())))
    }

    fn timed(&self) -> impl Iterator<Item = (&'static Preset, &Evidence)> {
        let all = self.presets.iter().enumerate().map(|(candidate, &preset)| (preset, self.race.evidence(candidate)));
        all.filter(|(_, evidence)| !evidence.is_empty())
    }

    fn candidate(&self, preset: &Preset) -> Option<usize> {
        self.presets.iter().position(|&candidate| candidate == preset)
    }
}

/// From the file, and from this run's other communicators.
fn known_times(situation: Situation<'_>, findings: &Findings, preset: &Preset) -> Evidence {
    let key = situation.facts.key;
    let mut evidence = Evidence::default();
    if !findings.outdated.contains(&key)
        && let Some(score) = situation.knowledge.experience.scores(key).iter().find(|score| score.preset == preset.id.0)
    {
        evidence = score.evidence();
    }
    if let Some(measured) = findings.measured.get(&key).and_then(|cell| cell.evidence.get(preset.name)) {
        evidence.merge(measured);
    }
    evidence
}
