//! When a cell's winner is checked against `native`, and with how many calls.

use crate::plan::Plan;
use colltune_algorithms::Preset;
use colltune_tuner::{Guard, GuardSide};

/// The share of a cell's time that checks may take in the long run.
const CHECK_SHARE: f64 = 0.007;
/// The first checks lie closer than that allows, since either side may be a slow starter: the calls between two are at
/// most this many times the cell's calls so far.
const GROWTH: u64 = 8;
const FEWEST_CALLS_BETWEEN: u64 = 100;
/// A stretch lasts about this long, within these limits on its calls, so that calls which overlap can fill the queues.
const STRETCH_NS: f64 = 50_000.0;
const SHORTEST_STRETCH: usize = 3;
const LONGEST_STRETCH: usize = 48;

/// How busy a cell is.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CellPace {
    /// The calls so far.
    pub calls: u64,
    /// The time of one call of the preset that serves it.
    pub call_ns: f64,
}

pub(crate) struct Watch {
    pub winner: &'static Preset,
    native: &'static Preset,
    guard: Guard,
    /// The cell's calls at which the next check starts.
    pub due_at: u64,
    /// What the check that is under way has cost.
    pub cost_ns: f64,
}

impl Watch {
    pub fn new(winner: &'static Preset, native: &'static Preset, due_at: u64) -> Self {
        Self { winner, native, guard: Guard::default(), due_at, cost_ns: 0.0 }
    }

    /// What serves the cell.
    pub fn leader(&self) -> &'static Preset {
        self.preset(self.guard.leader())
    }

    pub fn is_checking(&self) -> bool {
        self.guard.is_checking()
    }

    /// Forgets what the checks have shown, and makes the next one due.
    pub fn restart(&mut self) {
        *self = Self::new(self.winner, self.native, 0);
    }

    pub fn is_stale(&self) -> bool {
        self.guard.is_stale()
    }

    /// The next stretches of a check.
    pub fn plan(&mut self, pace: CellPace, calls_per_sample: usize, most_calls: usize) -> Plan {
        let longest = ((pace.calls / GROWTH) as usize).clamp(2 * SHORTEST_STRETCH, LONGEST_STRETCH);
        let length = ((STRETCH_NS / pace.call_ns) as usize).clamp(SHORTEST_STRETCH, longest);
        // Short calls get two pairs at once, which saves an exchange. Long ones may not need the second.
        let pairs = if length > SHORTEST_STRETCH && 4 * calls_per_sample <= most_calls { 2 } else { 1 };
        let trials = self.guard.next_stretches(pairs).into_iter().map(|side| self.preset(side)).collect();
        Plan::trials(self.leader(), trials, length.max(calls_per_sample).min(most_calls / (2 * pairs)))
    }

    pub fn record(&mut self, preset: &Preset, mean_ns: f64) {
        self.guard.record(if preset.is_native() { GuardSide::Native } else { GuardSide::Winner }, mean_ns);
    }

    /// Ends the check if its stretches suffice, and says so.
    pub fn conclude(&mut self) -> bool {
        self.guard.conclude()
    }

    /// Sets the time of the next check by what this one has cost.
    pub fn rest(&mut self, pace: CellPace) {
        let affordable = (std::mem::take(&mut self.cost_ns) / (CHECK_SHARE * pace.call_ns)) as u64;
        self.due_at =
            pace.calls.saturating_add(affordable.min(pace.calls.saturating_mul(GROWTH)).max(FEWEST_CALLS_BETWEEN));
    }

    fn preset(&self, side: GuardSide) -> &'static Preset {
        if side == GuardSide::Native { self.native } else { self.winner }
    }
}
