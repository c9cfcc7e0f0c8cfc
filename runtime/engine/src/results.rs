//! What a process has found out. It outlives the communicators.

use crate::clock::CommonClock;
use crate::readings::{PooledReadings, Reading};
use colltune_algorithms::{Preset, PresetId};
use colltune_planner::{Findings, Ledger, Pooling, add_late_trials};
use colltune_tunefmt::{
    CellKey,
    summary::{BlockSavings, Source},
};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// A rank keeps and passes on the late trials of no more plans than this.
const MOST_LATE_PLANS: usize = 1024;

/// Calls by cell, preset id and what chose the preset.
pub type CallCounts = BTreeMap<(CellKey, u16, Source), u64>;
/// A cell's name, and the number of one of its plans.
type PlanName = (u64, u32);

/// Trials whose readings have not reached their rank 0, since the communicator ended first or never synchronised.
#[derive(Serialize, Deserialize)]
pub struct LateTrials<R = Vec<Option<Reading>>> {
    pub key: CellKey,
    /// `None` for a warm-up.
    pub presets: Vec<Option<u16>>,
    pub readings: R,
}

#[derive(Default)]
pub struct Results {
    /// These two are filled as rank 0 of any communicator.
    pub ledger: Ledger,
    pub calls: CallCounts,
    /// Filled by world rank 0.
    pub blocks: BlockSavings,
    /// What timing calls, planning and exchanging have taken, where this process is rank 0.
    pub overhead_ns: u64,
    late: Vec<(PlanName, LateTrials)>,
}

impl Results {
    pub fn count(&mut self, key: CellKey, preset: &Preset, source: Source, calls: u64) {
        if calls > 0 {
            *self.calls.entry((key, preset.id.0, source)).or_default() += calls;
        }
    }

    pub fn keep_late_trials(&mut self, name: PlanName, trials: LateTrials) {
        if self.late.len() < MOST_LATE_PLANS {
            self.late.push((name, trials));
        }
    }

    pub fn harvest(&mut self, clock: &CommonClock, pooling: Pooling) -> Harvest {
        let pooled = |(name, LateTrials { key, presets, readings })| {
            (name, LateTrials { key, presets, readings: PooledReadings::of_one_rank(readings, clock) })
        };
        let (findings, calls) = (std::mem::take(&mut self.ledger.findings), std::mem::take(&mut self.calls));
        let mut harvest = Harvest { findings, calls, late: self.late.drain(..).map(pooled).collect() };
        harvest.take_in_whole_trials(pooling);
        harvest
    }
}

/// Some processes' results, at the end of the run.
#[derive(Default, Serialize, Deserialize)]
pub struct Harvest {
    pub findings: Findings,
    pub calls: CallCounts,
    late: BTreeMap<PlanName, LateTrials<PooledReadings>>,
}

impl Harvest {
    pub fn absorb(&mut self, other: Self, pooling: Pooling) {
        self.findings.absorb(other.findings);
        for (key, count) in other.calls {
            *self.calls.entry(key).or_default() += count;
        }
        for (name, theirs) in other.late {
            if let Some(own) = self.late.get_mut(&name) {
                own.readings.absorb(&theirs.readings, pooling);
            } else if self.late.len() < MOST_LATE_PLANS {
                self.late.insert(name, theirs);
            }
        }
        self.take_in_whole_trials(pooling);
    }

    fn take_in_whole_trials(&mut self, pooling: Pooling) {
        self.late.retain(|_, late| {
            let is_whole = late.readings.ranks == late.key.shape.ranks;
            if is_whole {
                let trials = late.presets.iter().zip(late.readings.timings(pooling));
                let trials: Vec<_> =
                    trials.filter_map(|(id, timing)| Some((PresetId((*id)?).preset()?, timing?))).collect();
                add_late_trials(&mut self.findings, late.key, &trials);
            }
            !is_whole
        });
    }
}
