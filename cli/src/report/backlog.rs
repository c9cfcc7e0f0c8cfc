//! Messages that nobody receives and requests that nobody completes.

use super::trend::Trend;
use colltune_tunefmt::profile::{Profile, Rank, Traffic};
use serde::Serialize;

/// A queue shorter than this costs nothing to search.
const LEAST_PILE: f64 = 100.0;
const IN_FLIGHT_PER_RANK: f64 = 4.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum BacklogKind {
    UnreceivedMessages,
    UnfinishedRequests,
}

/// Counts are over all ranks.
#[derive(Serialize)]
pub struct Backlog {
    pub kind: BacklogKind,
    /// Whether it grows through most of the run.
    pub piles_up: bool,
    pub peak: f64,
    /// What is left in `MPI_Finalize`, and on which ranks.
    pub left: f64,
    pub ranks: Vec<u32>,
}

impl BacklogKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::UnreceivedMessages => "unreceived messages",
            Self::UnfinishedRequests => "unfinished requests",
        }
    }

    fn change(self, traffic: &Traffic) -> f64 {
        match self {
            Self::UnreceivedMessages => traffic.sends as f64 - traffic.receives as f64,
            Self::UnfinishedRequests => traffic.starts as f64 - traffic.completions as f64,
        }
    }

    /// The backlog at the end of each phase.
    pub fn levels(self, profile: &Profile) -> Vec<f64> {
        let mut level = 0.0;
        let after = |traffic| {
            level += self.change(traffic);
            level.max(0.0)
        };
        profile.traffic.iter().map(after).collect()
    }

    fn left_on(self, rank: &Rank) -> f64 {
        match self {
            Self::UnreceivedMessages => rank.addressed.saturating_sub(rank.traffic.receives) as f64,
            Self::UnfinishedRequests => self.change(&rank.traffic).max(0.0),
        }
    }

    fn find(self, profile: &Profile) -> Option<Backlog> {
        // Any cancelled request may have been a send, which then needs no receive.
        let excused = match self {
            Self::UnreceivedMessages => profile.ranks.iter().map(|rank| rank.traffic.cancels as f64).sum(),
            Self::UnfinishedRequests => 0.0,
        };
        let left_by_rank = || (0..).zip(profile.ranks.iter().map(|rank| self.left_on(rank)));
        let left = (left_by_rank().map(|(_, left)| left).sum::<f64>() - excused).max(0.0);
        let is_left = match self {
            Self::UnreceivedMessages => left > 0.0,
            Self::UnfinishedRequests => left_by_rank().any(|(_, left)| left >= LEAST_PILE),
        };

        let levels = self.levels(profile);
        let (peak_phase, &peak) = levels.iter().enumerate().min_by(|a, b| b.1.total_cmp(a.1))?;
        let first_phase = levels.iter().position(|&level| level > 0.0).unwrap_or(peak_phase);
        let climb = Trend::of(levels[first_phase..=peak_phase].iter().copied());
        let least = LEAST_PILE.max(IN_FLIGHT_PER_RANK * profile.ranks.len() as f64);
        let piles_up = peak - excused >= least && climb.is_some_and(|up| up.rises_by(2.0) && up.steadiness >= 0.85);

        let ranks = left_by_rank().filter(|&(_, on_rank)| left > 0.0 && on_rank > 0.0).map(|(rank, _)| rank).collect();
        (piles_up || is_left).then_some(Backlog { kind: self, piles_up, peak: peak.max(left), left, ranks })
    }
}

pub fn find(profile: &Profile) -> Vec<Backlog> {
    [BacklogKind::UnreceivedMessages, BacklogKind::UnfinishedRequests]
        .into_iter()
        .filter_map(|kind| kind.find(profile))
        .collect()
}
