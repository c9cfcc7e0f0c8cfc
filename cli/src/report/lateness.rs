//! Which ranks the others wait for.
//!
//! A late rank stays outside MPI for longer than the median rank, which spends that time inside. This holds whatever
//! call the others wait in. Time for which a rank had no core is the machine's doing, and is taken off first.

use super::{totals::off_core_share, trend::median, words::ratio};
use colltune_tunefmt::profile::{Profile, Rank};
use serde::Serialize;

/// Less than this can be one page fault storm or one time slice.
pub const LEAST_NS: f64 = 20e6;
const LEAST_SHARE_OF_RUN: f64 = 0.1;
/// Equal work takes unequal time on equal cores, by up to about this much.
const LEAST_EXTRA_WORK: f64 = 0.3;
const LEAST_SHARE_OF_PHASES: f64 = 0.4;

#[derive(Serialize)]
pub struct LateRank {
    pub rank: u32,
    pub outside_ns: f64,
    pub median_outside_ns: f64,
    /// How long it keeps the median rank waiting.
    pub excess_ns: f64,
    pub late_phases: usize,
    pub phases: usize,
}

pub struct Lateness<'a> {
    ranks: &'a [Rank],
    median_outside_ns: f64,
    median_mpi_ns: f64,
    median_by_phase: Vec<f64>,
}

fn outside_ns(rank: &Rank) -> f64 {
    rank.recorded_ns.saturating_sub(rank.mpi_ns) as f64
}

fn outside_in(rank: &Rank, phase: usize) -> f64 {
    rank.outside_ns.get(phase).map_or(0.0, |&ns| ns as f64)
}

impl<'a> Lateness<'a> {
    pub fn of(profile: &'a Profile) -> Self {
        let ranks = &profile.ranks[..];
        // A rank that never turned the recording on says nothing about the rest.
        let recorded = || ranks.iter().filter(|rank| rank.families.iter().any(|tally| tally.calls > 0));
        let in_phase = |phase| median(recorded().map(|rank| outside_in(rank, phase)));
        Self {
            ranks,
            median_outside_ns: median(recorded().map(outside_ns)),
            median_mpi_ns: -median(recorded().map(|rank| -(rank.mpi_ns as f64))),
            median_by_phase: (0..profile.phases()).map(in_phase).collect(),
        }
    }

    fn excess_ns(&self, rank: &Rank) -> f64 {
        let extra_work = outside_ns(rank) * (1.0 - off_core_share(rank)) - self.median_outside_ns;
        extra_work.min(self.median_mpi_ns - rank.mpi_ns as f64)
    }

    /// The rank with the most excess, and that excess.
    pub fn latest(&self) -> Option<(u32, f64)> {
        (0..).zip(self.ranks.iter().map(|rank| self.excess_ns(rank))).max_by(|a, b| a.1.total_cmp(&b.1))
    }

    pub fn excess_in_phase(&self, rank: u32, phase: usize) -> f64 {
        (outside_in(&self.ranks[rank as usize], phase) - self.median_by_phase[phase]).max(0.0)
    }

    /// In rank order.
    pub fn late_ranks(&self) -> Vec<LateRank> {
        (0..).zip(self.ranks).filter_map(|(index, rank)| self.judge(index, rank)).collect()
    }

    fn judge(&self, index: u32, rank: &Rank) -> Option<LateRank> {
        let least = (LEAST_SHARE_OF_RUN * rank.recorded_ns as f64).max(LEAST_EXTRA_WORK * self.median_outside_ns);
        if self.excess_ns(rank) < least.max(LEAST_NS) {
            return None;
        }
        let busiest = rank.outside_ns.iter().copied().max().unwrap_or(0) as f64;
        let pairs = || rank.outside_ns.iter().map(|&own| own as f64).zip(&self.median_by_phase);
        let phases = pairs().filter(|&(own, usual)| own + usual > 0.0).count();
        let late_phases = pairs().filter(|&(own, usual)| own - usual > LEAST_SHARE_OF_RUN * busiest).count();
        (ratio(late_phases as f64, phases as f64) >= LEAST_SHARE_OF_PHASES).then(|| LateRank {
            rank: index,
            outside_ns: outside_ns(rank),
            median_outside_ns: self.median_outside_ns,
            excess_ns: (outside_ns(rank) - self.median_outside_ns).min(self.median_mpi_ns - rank.mpi_ns as f64),
            late_phases,
            phases,
        })
    }
}
