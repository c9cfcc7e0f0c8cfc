//! The one rule that picks a cell's winner from its evidence. The race, the file and `merge` all use it.

use crate::{Cores, Estimate, Evidence, Speedup, UnknownGain};
use std::collections::BTreeMap;

pub use crate::evidence::{LEAD, MARGIN, MIN_CALLS};
pub use crate::speedup::GAIN_CALLS;

/// The preset that calls the host MPI's own collective.
pub const NATIVE: &str = "native";

/// With this many calls on both sides, a challenger that shows no clear lead has lost to `native`.
pub const AMPLE_CALLS: u64 = 12;

/// Who takes a cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict<T> {
    /// Too little evidence; `native` runs.
    Undecided,
    Native,
    Challenger(T),
}

/// Whether `challenger` has shown that it is faster than `native`.
pub fn beats_native(challenger: &Estimate, native: &Estimate) -> bool {
    challenger.is_faster_than(native)
}

/// Each challenger is tested against `native` alone, so near-equal challengers cannot cancel each other out.
/// Those that pass are ranked by their median plus one standard error, so that a few lucky calls do not outrank many
/// good ones.
pub fn judge<T>(native: Option<Estimate>, challengers: impl IntoIterator<Item = (T, Estimate)>) -> Verdict<T> {
    let Some(native) = native.filter(|native| native.calls >= MIN_CALLS) else { return Verdict::Undecided };
    let mut best: Option<(T, f64)> = None;
    let (mut contested, mut open) = (false, false);
    for (challenger, estimate) in challengers {
        contested = true;
        open |= estimate.lead_over(&native, MARGIN) > 0.0 && estimate.calls.min(native.calls) < AMPLE_CALLS;
        let cautious = estimate.log_ns + estimate.error_above;
        if beats_native(&estimate, &native) && best.as_ref().is_none_or(|best| cautious < best.1) {
            best = Some((challenger, cautious));
        }
    }
    match best {
        Some((challenger, _)) => Verdict::Challenger(challenger),
        None if open || (!contested && native.calls < AMPLE_CALLS) => Verdict::Undecided,
        None => Verdict::Native,
    }
}

/// What is known of one cell.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Cell {
    /// `None` while undecided. It is stored and not recomputed on reading, so a winner set by hand holds.
    pub winner: Option<String>,
    /// By preset name.
    pub evidence: BTreeMap<String, Evidence>,
    pub cores: Cores,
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

    /// Pools the evidence. Call [`Cell::decide`] after the last one.
    pub fn absorb(&mut self, other: &Self) {
        for (preset, times) in &other.evidence {
            match self.evidence.get_mut(preset) {
                Some(evidence) => evidence.merge(times),
                None => drop(self.evidence.insert(preset.clone(), times.clone())),
            }
        }
        self.cores = self.cores.max(other.cores);
        // Only a winner without evidence outlives `decide`; taking the greater keeps order from mattering.
        if other.winner > self.winner {
            self.winner.clone_from(&other.winner);
        }
    }

    /// Picks the winner anew. A cell with no times at all keeps the one that it was given.
    pub fn decide(&mut self) {
        if self.evidence.values().any(|evidence| !evidence.is_empty()) {
            self.winner = self.pick(|_| true).map(str::to_owned);
        }
    }

    /// The winner by the evidence, among `native` and the presets that `allowed` accepts. `None` is undecided.
    pub fn pick(&self, mut allowed: impl FnMut(&str) -> bool) -> Option<&str> {
        let challengers = self.estimates().filter(|&(preset, _)| preset != NATIVE && allowed(preset));
        match judge(self.estimate(NATIVE), challengers) {
            Verdict::Undecided => None,
            Verdict::Native => Some(NATIVE),
            Verdict::Challenger(preset) => Some(preset),
        }
    }

    /// What runs: the winner, or `native` while undecided.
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
        Some(self.estimate(winner)?.confidence_over(&self.estimate(rival)?))
    }

    fn speedup_over(&self, preset: &str, rival: &str) -> Result<Speedup, UnknownGain> {
        match (self.estimate(preset), self.estimate(rival)) {
            (Some(_), _) if preset == rival => Ok(Speedup::NONE),
            _ if self.cores == Cores::TooFew => Err(UnknownGain::Oversubscribed),
            (Some(ours), Some(theirs)) => Speedup::of(&ours, &theirs),
            _ => Err(UnknownGain::TooFewCalls),
        }
    }

    fn estimates(&self) -> impl Iterator<Item = (&str, Estimate)> {
        self.evidence.iter().filter_map(|(preset, evidence)| Some((preset.as_str(), evidence.estimate()?)))
    }
}
