//! The share of a job's collective calls and time that was tuned, and each reason for the rest.

use crate::output::units;
use colltune_tunefmt::coverage::{Coverage, Reason};
use serde::Serialize;
use std::collections::BTreeMap;

#[derive(Serialize)]
pub struct ReasonShare {
    pub reason: Reason,
    /// On the average rank.
    pub calls: f64,
    pub ns: f64,
    /// Of all collective calls, and of their time.
    pub call_share: f64,
    pub time_share: f64,
}

/// The tuned calls first, then the costliest reason. Empty if no call was counted.
#[derive(Serialize)]
#[serde(transparent)]
pub struct CoverageShares(Vec<ReasonShare>);

impl CoverageShares {
    /// `ranks` is how many ranks' calls were summed.
    pub fn new(coverage: &[Coverage], ranks: f64) -> Self {
        let mut sums = BTreeMap::<Reason, (f64, f64)>::new();
        for part in coverage.iter().filter(|part| part.calls > 0) {
            sums.entry(Reason::Tuned).or_default();
            let sum = sums.entry(part.reason).or_default();
            *sum = (sum.0 + part.calls as f64, sum.1 + part.ns as f64);
        }
        let (all_calls, all_ns) = sums.values().fold((0.0, 0.0), |all, sum| (all.0 + sum.0, all.1 + sum.1));
        let share = |(reason, (calls, ns)): (Reason, (f64, f64))| ReasonShare {
            reason,
            calls: calls / ranks.max(1.0),
            ns: ns / ranks.max(1.0),
            call_share: calls / all_calls,
            // Where no call was timed, all count alike.
            time_share: if all_ns > 0.0 { ns / all_ns } else { calls / all_calls },
        };
        let mut shares: Vec<_> = sums.into_iter().map(share).collect();
        if let Some((_, untuned)) = shares.split_first_mut() {
            untuned.sort_by(|a, b| b.time_share.total_cmp(&a.time_share));
        }
        Self(shares)
    }

    pub fn untuned(&self) -> &[ReasonShare] {
        self.0.get(1..).unwrap_or_default()
    }

    pub fn calls_per_rank(&self) -> f64 {
        self.0.iter().map(|share| share.calls).sum()
    }

    /// `98% of the collective calls and 93% of their time`.
    pub fn tuned_part(&self) -> Option<String> {
        let tuned = self.0.first()?;
        if self.untuned().is_empty() {
            return Some("every collective call".into());
        }
        let (calls, time) = (units::share(tuned.call_share), units::share(tuned.time_share));
        Some(format!("{calls} of the collective calls and {time} of their time"))
    }

    /// `covered ...`, then an indented line for each reason.
    pub fn lines(&self) -> Vec<String> {
        let Some(tuned) = self.tuned_part() else { return Vec::new() };
        let mut lines =
            vec![format!("covered {tuned}{}", if self.untuned().is_empty() { "" } else { "; not covered:" })];
        for share in self.untuned() {
            let (calls, time) = (units::share(share.call_share), units::share(share.time_share));
            lines.push(format!("  {calls} of calls, {time} of time: calls {}", share.reason.words()));
        }
        lines
    }
}
