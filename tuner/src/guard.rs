//! Keeps a cell's winner from losing to `native`.
//!
//! A winner was the fastest where the ranks ran then, and with each call timed alone. On other cores, or in a stream of
//! calls that overlap, it may be slower than the host. So now and then a *check* runs each of the two for a *stretch* of
//! calls in a row, and the one with the lower total time serves the cell until the next check.

/// A check ends early once the best stretches differ by these factors. To keep a winner by mistake loses to the host,
/// and to drop one only forgoes a gain.
const CLEAR_LEAD: f64 = 1.25;
const CLEAR_LOSS: f64 = 1.1;
/// Timing a call ends its overlap with the next, and blurs it by about this much. So slight a loss is no reason to change.
const BLUR_NS: f64 = 60.0;
const MOST_STRETCHES: usize = 4;
/// A check in which one side yields no times gives up after this many stretches of each. That spans the short calls
/// between two bursts of long ones in most programs.
const MOST_ATTEMPTS: usize = 32;

/// One side of a check.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GuardSide {
    Native,
    Winner,
}

#[derive(Debug)]
pub struct Guard {
    leader: GuardSide,
    /// This check's stretches by side, each as its mean time for a call.
    stretches_ns: [Vec<f64>; 2],
    attempts: usize,
    checks: u32,
    /// The checks in a row that the winner has clearly lost.
    clear_losses: u32,
}

impl Default for Guard {
    fn default() -> Self {
        Self { leader: GuardSide::Winner, stretches_ns: Default::default(), attempts: 0, checks: 0, clear_losses: 0 }
    }
}

impl Guard {
    pub fn leader(&self) -> GuardSide {
        self.leader
    }

    pub fn is_checking(&self) -> bool {
        self.attempts > 0
    }

    /// Whether the winner has lost so clearly, and so often, that the user should hear of it.
    pub fn is_stale(&self) -> bool {
        self.clear_losses >= 2
    }

    /// The next stretches, this many of each side. The two go first in turn, so that neither falls into step with the
    /// program's loop.
    pub fn next_stretches(&mut self, pairs: usize) -> Vec<GuardSide> {
        let mut sides = Vec::with_capacity(2 * pairs);
        for _ in 0..pairs {
            let is_native_first = (self.attempts + self.checks as usize).is_multiple_of(2);
            sides.extend(if is_native_first {
                [GuardSide::Native, GuardSide::Winner]
            } else {
                [GuardSide::Winner, GuardSide::Native]
            });
            self.attempts += 1;
        }
        sides
    }

    /// Takes a stretch's total time over its calls.
    pub fn record(&mut self, side: GuardSide, mean_ns: f64) {
        let handicap_ns = if side == GuardSide::Native { BLUR_NS } else { 0.0 };
        self.stretches_ns[side as usize].push(mean_ns.max(1.0) + handicap_ns);
    }

    /// Ends the check if its stretches suffice, and says so.
    pub fn conclude(&mut self) -> bool {
        let stretches = self.stretches_ns[0].len().min(self.stretches_ns[1].len());
        let is_last = stretches >= MOST_STRETCHES || self.attempts >= MOST_ATTEMPTS;
        if stretches > 0 {
            for side in &mut self.stretches_ns {
                side.sort_by(f64::total_cmp);
            }
            // Interruptions and warm-up only ever add time, so the fast stretches tell most.
            let [native_ns, winner_ns] = &self.stretches_ns;
            let ratio = winner_ns[0] / native_ns[0];
            let (is_lead, is_loss) = (CLEAR_LEAD * ratio < 1.0, ratio > CLEAR_LOSS);
            // One pair can confirm an earlier check, but no more: a host may spend its first calls on mapping memory.
            let confirms = self.checks > 0 && if self.leader == GuardSide::Winner { is_lead } else { is_loss };
            let is_clear = confirms || stretches > 1 && (is_lead || is_loss);
            if !is_clear && !is_last {
                return false;
            }
            let faster_half = |side: &[f64]| side[..stretches.div_ceil(2)].iter().sum::<f64>();
            let has_lost = if is_clear { is_loss } else { faster_half(winner_ns) > faster_half(native_ns) };
            self.leader = if has_lost { GuardSide::Native } else { GuardSide::Winner };
            self.clear_losses = if is_loss { self.clear_losses + 1 } else { 0 };
            self.stretches_ns = Default::default();
        } else if !is_last {
            return false;
        }
        (self.attempts, self.checks) = (0, self.checks + 1);
        true
    }
}
