//! Functions whose calls take longer as the run goes on, and what grows along with them.

use super::{
    backlog::{self, Backlog},
    lateness::{LEAST_NS, Lateness},
    totals::RunTotals,
    trend::Trend,
    words::ratio,
};
use colltune_tunefmt::profile::{Family, History, Profile, Tally};
use serde::Serialize;

const LEAST_SHARE_OF_RUN: f64 = 0.02;
/// Below this, a message's time hardly depends on its size.
const LEAST_BYTES: f64 = 1024.0;

#[derive(Serialize)]
pub struct Slowdown {
    pub function: String,
    /// The mean time of a call.
    pub call_ns: Trend,
    /// What the run would have saved at the early speed.
    pub cost_ns: f64,
    pub causes: Vec<SlowdownCause>,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum SlowdownCause {
    /// For each call, this rank spends `excess_ns` longer outside MPI than the median rank.
    GrowingImbalance {
        rank: u32,
        excess_ns: Trend,
    },
    GrowingMessages {
        bytes: Trend,
    },
    UnreceivedMessages {
        count: Trend,
    },
    UnfinishedRequests {
        count: Trend,
    },
}

struct Witnesses<'a> {
    profile: &'a Profile,
    run: &'a RunTotals,
    lateness: &'a Lateness<'a>,
    backlogs: &'a [Backlog],
}

/// The costliest first.
pub fn find(profile: &Profile, run: &RunTotals, lateness: &Lateness, backlogs: &[Backlog]) -> Vec<Slowdown> {
    let witnesses = Witnesses { profile, run, lateness, backlogs };
    let mut slowdowns: Vec<_> = profile.functions.iter().filter_map(|history| witnesses.judge(history)).collect();
    slowdowns.sort_by(|a, b| b.cost_ns.total_cmp(&a.cost_ns));
    slowdowns
}

/// A figure over the phases in which the function was called.
fn trend(history: &History, figure: impl Fn(usize, &Tally) -> f64) -> Option<Trend> {
    let called = history.phases.iter().enumerate().filter(|(_, tally)| tally.calls > 0);
    Trend::of(called.map(|(phase, tally)| figure(phase, tally)))
}

impl Witnesses<'_> {
    fn ranks(&self) -> f64 {
        self.profile.ranks.len() as f64
    }

    fn judge(&self, history: &History) -> Option<Slowdown> {
        let mean = trend(history, |_, tally| tally.ns as f64 / tally.calls as f64)?;
        let typical = trend(history, |phase, _| history.typical_ns.get(phase).map_or(0.0, |&ns| ns as f64))?;
        let over_early = |tally: &Tally| tally.ns as f64 - tally.calls as f64 * mean.early;
        let cost_ns = history.phases.iter().map(over_early).sum::<f64>() / self.ranks();
        // Stalls hide a steady rise of the mean, but not of the typical call.
        let rises = mean.rises_by(1.5) || typical.rises_by(1.3) && mean.late >= 1.25 * mean.early;
        if !rises || cost_ns < (LEAST_SHARE_OF_RUN * self.run.recorded_ns).max(LEAST_NS / 4.0) {
            return None;
        }
        let mut causes: Vec<_> = self.imbalance(history, cost_ns).into_iter().chain(self.messages(history)).collect();
        causes.extend(self.backlogs.iter().filter_map(|backlog| self.pile(history, backlog)));
        let is_beyond_noise = mean.rises_by(2.0) && typical.rises_by(2.0) && typical.steadiness >= 0.8;
        let stands_alone = is_beyond_noise && cost_ns >= LEAST_NS && !self.run.is_crowded();
        (stands_alone || !causes.is_empty()).then(|| Slowdown {
            function: history.function.clone(),
            call_ns: mean,
            cost_ns,
            causes,
        })
    }

    fn imbalance(&self, history: &History, cost_ns: f64) -> Option<SlowdownCause> {
        let (rank, _) = self.lateness.latest().filter(|&(_, excess)| excess >= (cost_ns / 2.0).max(LEAST_NS))?;
        let per_call =
            |phase, tally: &Tally| self.lateness.excess_in_phase(rank, phase) * self.ranks() / tally.calls as f64;
        let excess_ns = trend(history, per_call).filter(|excess| excess.rises_by(1.5))?;
        Some(SlowdownCause::GrowingImbalance { rank, excess_ns })
    }

    fn messages(&self, history: &History) -> Option<SlowdownCause> {
        // A wait has no size of its own: it pays for what the non-blocking calls started.
        let started_in = |phase: usize| {
            let starts = |other: &&History| ["MPI_I", "MPI_Start"].iter().any(|&s| other.function.starts_with(s));
            let mut all = Tally::default();
            self.profile.functions.iter().filter(starts).filter_map(|h| h.phases.get(phase)).for_each(|&t| all += t);
            all
        };
        let bytes = trend(history, |phase, &own| {
            let tally = if history.family == Family::Completion { started_in(phase) } else { own };
            ratio(tally.bytes as f64, tally.calls as f64)
        })?;
        (bytes.rises_by(1.5) && bytes.late >= LEAST_BYTES).then_some(SlowdownCause::GrowingMessages { bytes })
    }

    fn pile(&self, history: &History, backlog: &Backlog) -> Option<SlowdownCause> {
        let levels = backlog.kind.levels(self.profile);
        let count = trend(history, |phase, _| levels.get(phase).copied().unwrap_or(backlog.left))?;
        (backlog.piles_up && count.rises_by(1.5)).then_some(match backlog.kind {
            backlog::BacklogKind::UnreceivedMessages => SlowdownCause::UnreceivedMessages { count },
            backlog::BacklogKind::UnfinishedRequests => SlowdownCause::UnfinishedRequests { count },
        })
    }
}
