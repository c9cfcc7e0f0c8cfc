//! One rank's stopwatches in the trials of one plan.

use super::stopwatch::Stopwatch;
use crate::readings::Reading;
use std::sync::Arc;

#[derive(Default)]
struct TimedTrial {
    /// `None` while no call has allowed the preset.
    stopwatch: Option<Arc<Stopwatch>>,
    began_ns: u64,
    stretch_ns: u64,
}

#[derive(Default)]
pub struct Batch {
    /// Those that have begun.
    trials: Vec<TimedTrial>,
}

impl Batch {
    pub fn is_empty(&self) -> bool {
        self.trials.is_empty()
    }

    /// At the first call of a trial.
    pub fn begin_trial(&mut self, now_ns: u64) {
        self.end_trial(now_ns);
        self.trials.push(TimedTrial { began_ns: now_ns, ..TimedTrial::default() });
    }

    /// At the call after the last trial.
    pub fn end_trial(&mut self, now_ns: u64) {
        if let Some(trial) = self.trials.last_mut() {
            trial.stretch_ns = now_ns.saturating_sub(trial.began_ns);
        }
    }

    /// A stopwatch for a call in which this rank moves `bytes`, if the trial is to be known by that call: its longest or,
    /// of equals, its last.
    pub fn time(&mut self, bytes: u64, is_last: bool) -> Option<Arc<Stopwatch>> {
        let trial = self.trials.last_mut()?;
        let longest = trial.stopwatch.as_ref().map_or(0, |stopwatch| stopwatch.bytes());
        (bytes > longest || is_last && bytes == longest)
            .then(|| trial.stopwatch.insert(Arc::new(Stopwatch::new(bytes))).clone())
    }

    /// Whether no timed call is still under way.
    pub fn has_ended(&self) -> bool {
        self.trials.iter().flat_map(|trial| &trial.stopwatch).all(|stopwatch| stopwatch.reading(0).is_some())
    }

    pub fn readings(&self) -> impl Iterator<Item = Option<Reading>> {
        self.trials.iter().map(|trial| trial.stopwatch.as_ref()?.reading(trial.stretch_ns))
    }
}
