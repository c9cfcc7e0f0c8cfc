//! The timed calls of one plan, and how the ranks pool their readings of them.

use super::arrivals::Arrivals;
use super::stopwatch::{Reading, Stopwatch};
use crate::peers::Peers;
use colltune_host::Combine;
use colltune_planner::{Pooling, Timing};
use colltune_shm::{Board, SAMPLE_WORDS};
use std::sync::Arc;

/// The most timed calls in a batch that is pooled on the board, and in one that is pooled by messages.
pub const MOST_CALLS_ON_A_BOARD: usize = SAMPLE_WORDS / Reading::WORDS;
pub const MOST_CALLS: usize = 1024;
const MISSING: u64 = i64::MAX as u64;

#[derive(Default)]
pub struct Batch {
    /// For each call that has started. It is `None` where the call did not allow the preset.
    stopwatches: Vec<Option<Arc<Stopwatch>>>,
    arrivals: Arrivals,
}

impl Batch {
    pub fn started_calls(&self) -> usize {
        self.stopwatches.len()
    }

    pub fn add(&mut self, stopwatch: Option<Arc<Stopwatch>>) {
        self.stopwatches.push(stopwatch);
    }

    pub fn clear(&mut self) {
        self.stopwatches.clear();
    }

    /// For blocking trials. Nodes share no clock by which to tell a late rank.
    pub fn lines_up(&self, peers: &Peers) -> bool {
        peers.job.settings.lines_up || !peers.group.is_on_one_node() || self.arrivals.are_blurring()
    }

    fn readings(&self) -> Vec<Option<Reading>> {
        self.stopwatches.iter().map(|stopwatch| stopwatch.as_ref()?.reading()).collect()
    }

    /// Collective and blocking.
    pub fn pool_by_messages(&mut self, peers: &mut Peers) -> Vec<Option<Timing>> {
        let readings = self.readings();
        if readings.is_empty() {
            return Vec::new();
        }
        let mut greatest = Vec::new();
        for reading in &readings {
            // The greatest of the second gives the first exit.
            greatest.extend(reading.map_or([MISSING, 0, 0], |it| [it.entry_ns, MISSING - it.exit_ns, it.bytes]));
        }
        peers.combine(Combine::Max, &mut greatest);
        let (greatest, _) = greatest.as_chunks::<3>();

        let mut charges = Vec::new();
        for (reading, &[last_entry_ns, exit, _]) in readings.iter().zip(greatest) {
            let common_entry_ns = if peers.group.is_on_one_node() { Some(last_entry_ns) } else { None };
            charges.push(reading.map_or(0, |reading| reading.charge_ns(common_entry_ns)));
            if last_entry_ns != MISSING {
                self.arrivals.note(MISSING - exit, last_entry_ns);
            }
        }
        let (combine, divisor) = match peers.job.settings.policy.race.policy {
            Pooling::Max => (Combine::Max, 1),
            Pooling::Min => (Combine::Min, 1),
            Pooling::Avg => (Combine::Sum, peers.group.ranks().into()),
        };
        peers.combine(combine, &mut charges);
        let timing = |(&[entry_ns, _, bytes], ns): (&[u64; 3], u64)| match entry_ns {
            MISSING => None,
            _ => Some(Timing { ns: ns / divisor, bytes }),
        };
        greatest.iter().zip(charges).map(timing).collect()
    }

    /// Posts this rank's readings if all of the calls have ended, and says whether it did. It never waits.
    pub fn post(&self, board: &mut Board) -> bool {
        self.stopwatches.iter().flatten().all(|stopwatch| stopwatch.reading().is_some())
            && board.post(&self.readings().into_iter().flat_map(Reading::encode).collect::<Vec<_>>())
    }

    /// For rank 0, once all ranks have posted.
    pub fn pool_from_board(&self, board: &mut Board, pooling: Pooling) -> Option<Vec<Option<Timing>>> {
        let posts = board.samples(Reading::WORDS * self.stopwatches.len())?;
        let timing = |call: usize| {
            let readings = posts.iter().map(|post| Reading::decode(&post[Reading::WORDS * call..]));
            let readings: Vec<Reading> = readings.collect::<Option<_>>()?;
            let last_entry_ns = readings.iter().map(|reading| reading.entry_ns).max();
            let ns = pooling.combine(readings.iter().map(|reading| reading.charge_ns(last_entry_ns)))?;
            Some(Timing { ns, bytes: readings.iter().map(|reading| reading.bytes).max()? })
        };
        Some((0..self.stopwatches.len()).map(timing).collect())
    }
}
