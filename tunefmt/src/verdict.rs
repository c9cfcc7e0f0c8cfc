//! A cell's evidence, and the winner that follows from it.

use crate::{Cores, Estimate, Evidence, Speedup, UnknownGain, run::RunTimes, standings::Standings};
use std::collections::BTreeMap;

pub use crate::contrast::AMPLE_CALLS;
pub use crate::evidence::{LEAD, MARGIN, MIN_CALLS};
pub use crate::speedup::GAIN_CALLS;
pub use crate::standings::NATIVE;

/// What is known of one cell.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Cell {
    /// `None` while nothing has been shown. It is stored and not recomputed on reading, so a winner set by hand holds.
    pub winner: Option<String>,
    /// By preset name. Where there are `runs`, [`Cell::decide`] makes this from them, with each run's times scaled so
    /// that the ratios of the medians here are the pooled ratios.
    pub evidence: BTreeMap<String, Evidence>,
    pub cores: Cores,
    /// Each run's own times, the newest first. Empty until the cell is pooled with another file.
    pub runs: Vec<RunTimes>,
    /// Set by [`crate::Loaded`] on the cells that rank below the user's own. It is never written.
    pub from_store: bool,
}

impl Cell {
    /// A cell whose winner is picked from `evidence`.
    pub fn from_evidence(evidence: impl IntoIterator<Item = (String, Evidence)>) -> Self {
        let mut cell = Self { evidence: evidence.into_iter().collect(), ..Self::default() };
        cell.decide();
        cell
    }

    /// Adds one call's time. The winner stays until [`Cell::decide`].
    pub fn record(&mut self, preset: &str, ns: u64) {
        match self.evidence.get_mut(preset) {
            Some(evidence) => evidence.record(ns),
            None => drop(self.evidence.insert(preset.to_owned(), Evidence::from_iter([ns]))),
        }
    }

    /// Adds more times of the same run. [`crate::TuningFile::absorb`] pools different runs.
    pub fn absorb(&mut self, other: &Self) {
        for (preset, times) in &other.evidence {
            self.evidence.entry(preset.clone()).or_default().merge(times);
        }
        self.cores = self.cores.max(other.cores);
    }

    /// Picks the winner anew. A cell with no times at all keeps the one that it was given.
    pub fn decide(&mut self) {
        let standings = self.standings();
        if standings.is_empty() {
            return;
        }
        let winner = standings.winner(|_| true);
        let pooled = match &self.runs[..] {
            [] => None,
            [only] => Some(only.evidence.clone()),
            _ => Some(standings.on_one_footing(winner)),
        };
        self.winner = winner.map(str::to_owned);
        if let Some(pooled) = pooled {
            self.evidence = pooled;
            self.cores = self.runs.iter().map(|run| run.cores).max().unwrap_or_default();
        }
    }

    /// The winner by the evidence, among `native` and the presets that `allowed` accepts. `None` is undecided.
    pub fn pick(&self, allowed: impl FnMut(&str) -> bool) -> Option<&str> {
        self.standings().winner(allowed)
    }

    /// The winner, or `native` while undecided.
    pub fn preset(&self) -> &str {
        self.winner.as_deref().unwrap_or(NATIVE)
    }

    pub fn calls(&self) -> u64 {
        self.evidence.values().map(Evidence::calls).sum()
    }

    pub fn median_ns(&self, preset: &str) -> Option<f64> {
        self.evidence.get(preset)?.median_ns()
    }

    pub fn estimate(&self, preset: &str) -> Option<Estimate> {
        self.evidence.get(preset)?.estimate()
    }

    /// The presets that have times, from the lowest median up.
    pub fn ranking(&self) -> Vec<(&str, Estimate)> {
        let mut ranking: Vec<_> = self.estimates().collect();
        ranking.sort_by(|a, b| a.1.log_ns.total_cmp(&b.1.log_ns));
        ranking
    }

    /// The fastest preset besides the winner.
    pub fn runner_up(&self) -> Option<&str> {
        let winner = self.winner.as_deref()?;
        let others = self.estimates().filter(|&(preset, _)| preset != winner);
        others.min_by(|a, b| a.1.log_ns.total_cmp(&b.1.log_ns)).map(|(preset, _)| preset)
    }

    /// How many times as fast as `native` a preset is.
    pub fn speedup(&self, preset: &str) -> Result<Speedup, UnknownGain> {
        self.speedup_over(preset, NATIVE)
    }

    /// The winner's [`Cell::speedup`], where it is known: 2.0 is twice as fast.
    pub fn gain(&self) -> Option<f64> {
        Some(self.speedup(self.winner.as_deref()?).ok()?.ratio)
    }

    /// How much longer the runner-up takes than the winner, where that is known: 0.1 is 10%. Negative if its lead is
    /// unproven.
    pub fn margin(&self) -> Option<f64> {
        Some(self.speedup_over(self.winner.as_deref()?, self.runner_up()?).ok()?.ratio - 1.0)
    }

    /// The confidence, from 0 to 1, that the winner is faster than `native` or, if it is `native`, than the runner-up.
    pub fn confidence(&self) -> Option<f64> {
        let winner = self.winner.as_deref()?;
        let rival = if winner == NATIVE { self.runner_up()? } else { NATIVE };
        Some(self.standings().contrast(winner, rival)?.confidence())
    }

    fn speedup_over(&self, preset: &str, rival: &str) -> Result<Speedup, UnknownGain> {
        match self.evidence.get(preset) {
            Some(times) if preset == rival && !times.is_empty() => Ok(Speedup::NONE),
            _ if self.cores == Cores::TooFew => Err(UnknownGain::Oversubscribed),
            _ => Speedup::of(&self.standings().contrast(preset, rival).ok_or(UnknownGain::TooFewCalls)?),
        }
    }

    fn standings(&self) -> Standings<'_> {
        match self.runs.is_empty() {
            true => Standings::new([&self.evidence]),
            false => Standings::new(self.runs.iter().map(|run| &run.evidence)),
        }
    }

    fn estimates(&self) -> impl Iterator<Item = (&str, Estimate)> {
        self.evidence.iter().filter_map(|(preset, evidence)| Some((preset.as_str(), evidence.estimate()?)))
    }
}
