//! What is due for a call that has been stuck for some time.

const FIRST_NUDGE_NS: u64 = 50_000;
const LONGEST_NUDGE_INTERVAL_NS: u64 = 1_000_000;
const FIRST_COMPARISON_NS: u64 = 500_000_000;

/// The default is that of a call that has just moved.
#[derive(Default)]
pub struct StallTimer {
    stuck_since_ns: Option<u64>,
    next_nudge_ns: u64,
    next_comparison_ns: u64,
}

impl StallTimer {
    fn stuck_for_ns(&mut self, now_ns: u64) -> u64 {
        now_ns.saturating_sub(*self.stuck_since_ns.get_or_insert(now_ns))
    }

    /// Whether to wake the peers' helpers. They take their cores from the application, so this backs off.
    pub fn is_nudge_due(&mut self, now_ns: u64) -> bool {
        let stuck_ns = self.stuck_for_ns(now_ns);
        if stuck_ns < self.next_nudge_ns.max(FIRST_NUDGE_NS) {
            return false;
        }
        self.next_nudge_ns = stuck_ns + stuck_ns.min(LONGEST_NUDGE_INTERVAL_NS);
        true
    }

    /// Whether to compare what the ranks have called.
    pub fn is_comparison_due(&mut self, now_ns: u64) -> bool {
        let stuck_ns = self.stuck_for_ns(now_ns);
        if stuck_ns < self.next_comparison_ns.max(FIRST_COMPARISON_NS) {
            return false;
        }
        self.next_comparison_ns = stuck_ns + stuck_ns / 2;
        true
    }
}
