//! What is due for a call that has been stuck for some time.

const FIRST_NUDGE_NS: u64 = 50_000;
const LONGEST_NUDGE_INTERVAL_NS: u64 = 1_000_000;
/// A reader that is only slow makes room by itself sooner than this.
const FIRST_REQUEST_FOR_ROOM_NS: u64 = 1_000_000;
const FIRST_COMPARISON_NS: u64 = 500_000_000;

/// The default is that of a call that has just moved.
#[derive(Default)]
pub struct StallTimer {
    stuck_since_ns: Option<u64>,
    next_nudge_ns: u64,
    next_comparison_ns: u64,
}

#[derive(Default)]
pub struct Remedies {
    /// To wake the helpers of peers that neglect their non-blocking calls.
    pub nudge: bool,
    /// To have peers empty their overflow queues.
    pub ask_for_room: bool,
    /// To compare what the ranks have called.
    pub compare: bool,
}

impl StallTimer {
    /// Helpers take their cores from the application, so all of these back off.
    pub fn due(&mut self, now_ns: u64) -> Remedies {
        let stuck_ns = now_ns.saturating_sub(*self.stuck_since_ns.get_or_insert(now_ns));
        let mut due = Remedies::default();
        if stuck_ns >= self.next_nudge_ns.max(FIRST_NUDGE_NS) {
            self.next_nudge_ns = stuck_ns + stuck_ns.min(LONGEST_NUDGE_INTERVAL_NS);
            (due.nudge, due.ask_for_room) = (true, stuck_ns >= FIRST_REQUEST_FOR_ROOM_NS);
        }
        if stuck_ns >= self.next_comparison_ns.max(FIRST_COMPARISON_NS) {
            self.next_comparison_ns = stuck_ns + stuck_ns / 2;
            due.compare = true;
        }
        due
    }
}
