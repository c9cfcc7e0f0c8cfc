//! What became of a call.

use colltune_host::Invocation;
use colltune_tunefmt::coverage::Reason;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Served {
    /// What the application gets back.
    pub code: i32,
    pub reason: Reason,
}

impl Served {
    #[inline(always)]
    pub fn by_host(call: &(impl Invocation + ?Sized), reason: Reason) -> Self {
        Self { code: call.native(), reason }
    }

    /// For a call that a preset has run or started, once the communicator is unlocked.
    #[inline(always)]
    pub(super) fn by_preset(call: &(impl Invocation + ?Sized), is_truncated: bool) -> Self {
        Self { code: if is_truncated { call.report_truncation() } else { 0 }, reason: Reason::Tuned }
    }
}
