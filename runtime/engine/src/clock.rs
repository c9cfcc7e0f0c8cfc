//! Turns a node's time into that of a tree's root. Nodes' clocks differ, and drift apart.

use colltune_planner::constants::CLOCK_LIFE;
use serde::{Deserialize, Serialize};

const PARTS: i128 = 1 << 40;

/// A straight line through the last two comparisons. The default is the node's own time.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct CommonClock {
    compared_ns: u64,
    offset_ns: i64,
    /// In [`PARTS`].
    drift: i64,
    /// To another node, as the last comparison found it; 0 before the first.
    pub round_trip_ns: u64,
}

impl CommonClock {
    pub fn common_ns(&self, own_ns: u64) -> u64 {
        let drift_ns = (i128::from(own_ns) - i128::from(self.compared_ns)) * i128::from(self.drift) / PARTS;
        own_ns.wrapping_add_signed(self.offset_ns + drift_ns as i64)
    }

    /// Whether it may be wrong by a round trip.
    pub fn is_stale(&self, own_ns: u64) -> bool {
        own_ns.saturating_sub(self.compared_ns) > CLOCK_LIFE * self.round_trip_ns
    }

    pub fn set(&mut self, own_ns: u64, common_ns: u64, round_trip_ns: u64) {
        let offset_ns = common_ns.wrapping_sub(own_ns) as i64;
        // Over a shorter time the errors of the two comparisons would hide the drift.
        if self.round_trip_ns > 0 && self.is_stale(own_ns) {
            self.drift =
                (i128::from(offset_ns - self.offset_ns) * PARTS / i128::from(own_ns - self.compared_ns)) as i64;
        }
        (self.compared_ns, self.offset_ns, self.round_trip_ns) = (own_ns, offset_ns, round_trip_ns.max(1));
    }
}

#[cfg(test)]
mod tests {
    use super::CommonClock;

    #[test]
    fn two_comparisons_give_the_time_between_and_after_them() {
        let (mut clock, root_ns) = (CommonClock::default(), |own_ns: u64| own_ns - 5_000_000_000 + own_ns / 20_000);
        for own_ns in [6_000_000_000, 9_000_000_000] {
            clock.set(own_ns, root_ns(own_ns), 2000);
        }
        for own_ns in [7_000_000_000, 60_000_000_000] {
            assert!(clock.common_ns(own_ns).abs_diff(root_ns(own_ns)) <= 1);
        }
        assert!(!clock.is_stale(9_010_000_000) && clock.is_stale(9_030_000_000));
    }
}
