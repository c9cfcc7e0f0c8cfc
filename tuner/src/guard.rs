//! Keeps a cell's winner from slowing the program.
//!
//! A call's own time picks the winner. It cannot show what the call costs the rest of the program: a sender that is held
//! up, a peer's message that waits, caches that are emptied. So now and then a *check* runs the winner and `native` in turn,
//! each for *stretches* of calls in a row. A stretch's *pace* is its time from call to call, with all that lies between.

use colltune_tunefmt::{Estimate, Evidence, MIN_CALLS, verdict::GAIN_CALLS};

/// One side's stretches in a check.
#[derive(Debug, Default)]
struct Stretches {
    call_ns: Evidence,
    pace_ns: Evidence,
}

#[derive(Debug, Default)]
pub struct Guard {
    has_vetoed: bool,
    native: Stretches,
    winner: Stretches,
}

impl Guard {
    /// The stretches that each side runs before the guard is asked to conclude.
    pub const STRETCHES: usize = MIN_CALLS as usize;

    /// Whether `native` serves in the winner's place.
    pub fn has_vetoed(&self) -> bool {
        self.has_vetoed
    }

    /// Takes a stretch's last call, and its time for each call.
    pub fn record(&mut self, is_native: bool, call_ns: u64, pace_ns: u64) {
        let side = if is_native { &mut self.native } else { &mut self.winner };
        side.call_ns.record(call_ns);
        side.pace_ns.record(pace_ns);
    }

    /// Ends the check if its stretches suffice, and says so.
    pub fn conclude(&mut self) -> bool {
        let estimates = |side: &Stretches| side.call_ns.estimate().zip(side.pace_ns.estimate());
        if let (Some(native), Some(winner)) = (estimates(&self.native), estimates(&self.winner)) {
            match has_lost(native, winner) {
                Some(has_lost) => self.has_vetoed = has_lost,
                None if native.0.calls.max(winner.0.calls) < GAIN_CALLS => return false,
                None => {}
            }
        }
        self.restart();
        true
    }

    /// Drops the check that is under way. A veto stands, also against another winner, until a check lifts it.
    pub fn restart(&mut self) {
        *self = Self { has_vetoed: self.has_vetoed, ..Self::default() };
    }
}

/// Each side has its calls' times and its pace. `None` while the winner seems slower, but is not shown to be.
fn has_lost(native: (Estimate, Estimate), winner: (Estimate, Estimate)) -> Option<bool> {
    let ((native_call, native_pace), (winner_call, winner_pace)) = (native, winner);
    if winner_pace.is_faster_than(&native_pace) {
        return Some(false);
    }
    // The program's own phases can fall on one side's stretches by luck, but hardly so often.
    let is_confirmed = native_pace.calls.min(winner_pace.calls) >= GAIN_CALLS;
    if native_pace.is_faster_than(&winner_pace) && is_confirmed || native_call.is_faster_than(&winner_call) {
        return Some(true);
    }
    (winner_pace.log_ns <= native_pace.log_ns && winner_call.log_ns <= native_call.log_ns).then_some(false)
}
