//! What trials cost, and how much time they may take.

use crate::policy::{PlanningMode, Policy};
use colltune_tunefmt::Shape;

/// The default share of a cell's own time that its trials may take when nothing is written.
const PASSING_SHARE: f64 = 0.05;
/// The default share of the whole run that all trials may take when their evidence is written.
const LASTING_SHARE: f64 = 0.1;
/// This part of that share is kept for cheap races, or one cell of long calls would leave nothing for dozens of short ones.
const CHEAP_RESERVE: f64 = 0.2;
/// A race is cheap while it has taken less than this part of the share.
const CHEAP_RACE: f64 = 0.03;
/// A shorter run counts as this long, so that short runs add up to a tuning file too.
const SHORTEST_RUN_NS: f64 = 1e9;

/// What the engine spends on trials besides the calls themselves. The planner has no clock, so these are estimates.
#[derive(Clone, Copy, Debug)]
pub struct Overheads {
    /// Pooling the times, making a plan and carrying it to the ranks.
    pub exchange_ns: f64,
    /// Timing one call.
    pub timing_ns: f64,
    /// Choosing a race's candidates.
    pub shortlist_ns: f64,
}

impl Overheads {
    pub fn of(shape: Shape) -> Self {
        let levels = f64::from(shape.ranks.max(2).ilog2());
        let level_ns = if shape.nodes > 1 { 5000.0 } else { 1000.0 };
        Self {
            exchange_ns: 3000.0 + levels * level_ns,
            timing_ns: 200.0,
            shortlist_ns: 100_000.0 + 5000.0 * f64::from(shape.ranks),
        }
    }

    /// Of one trial in a batch of usual length.
    pub fn trial_ns(&self) -> f64 {
        self.timing_ns + self.exchange_ns / 12.0
    }
}

/// One cell's time, and the part of it that went to trials.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct CellTime {
    pub used_ns: f64,
    pub trials_ns: f64,
}

/// What all of a process's races have spent.
#[derive(Debug, Default)]
pub(crate) struct TrialBudget {
    trials_ns: f64,
    busiest_cell_ns: f64,
}

impl TrialBudget {
    pub fn charge(&mut self, cell: &mut CellTime, ns: f64) {
        cell.trials_ns += ns;
        self.trials_ns += ns;
    }

    /// What the cell's next trials may cost.
    pub fn affordable_ns(&mut self, policy: &Policy, cell: CellTime, run_ns: u64) -> f64 {
        if !(policy.writes_evidence && policy.mode == PlanningMode::Tuning) {
            return policy.trial_share.unwrap_or(PASSING_SHARE) * cell.used_ns - cell.trials_ns;
        }
        let share_ns = policy.trial_share.unwrap_or(LASTING_SHARE) * (run_ns as f64).max(SHORTEST_RUN_NS);
        // Half of the rest is open to all cells. The other half is kept for those that dominate the run.
        self.busiest_cell_ns = self.busiest_cell_ns.max(cell.used_ns);
        let open_part = (1.0 - CHEAP_RESERVE) * (0.5 + 0.5 * cell.used_ns / self.busiest_cell_ns.max(1.0));
        let from_reserve_ns = (CHEAP_RACE * share_ns - cell.trials_ns).min(share_ns - self.trials_ns);
        (share_ns * open_part - self.trials_ns).max(from_reserve_ns)
    }
}
