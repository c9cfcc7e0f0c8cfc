//! What became of a call.

use crate::slot::SlotState;
use colltune_host::{Buffers, Invocation};
use colltune_platform::BiasedGuard;
use colltune_tunefmt::coverage::Reason;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Served {
    /// What the application gets back.
    pub code: i32,
    pub reason: Reason,
}

/// What a preset made of a call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum PresetOutcome {
    /// The call does not allow it, and is the host's.
    Declined,
    /// It has run or started.
    Taken,
    /// The same, but the block that this rank sends to itself did not fit.
    Truncated,
}

impl PresetOutcome {
    pub fn of_loaded(buffers: &Buffers) -> Self {
        if buffers.operands().is_truncated { Self::Truncated } else { Self::Taken }
    }
}

impl Served {
    #[inline(always)]
    pub fn by_host(call: &(impl Invocation + ?Sized), reason: Reason) -> Self {
        Self { code: call.native(), reason }
    }

    /// Comes once the communicator is unlocked, since it may call the host. `reason` is for a call that was declined.
    #[inline(always)]
    pub(super) fn after(outcome: PresetOutcome, call: &(impl Invocation + ?Sized), reason: Reason) -> Self {
        match outcome {
            PresetOutcome::Declined => Self::by_host(call, reason),
            PresetOutcome::Taken => Self { code: 0, reason: Reason::Tuned },
            PresetOutcome::Truncated => Self { code: call.report_truncation(), reason: Reason::Tuned },
        }
    }
}

#[inline(always)]
pub(super) fn leave_to_host(state: BiasedGuard<'_, SlotState>, call: &impl Invocation, reason: Reason) -> Served {
    drop(state);
    Served::by_host(call, reason)
}
