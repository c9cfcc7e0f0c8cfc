//! One rank's view of one timed call, and how the ranks' views make its time.

use std::sync::atomic::{
    AtomicU64,
    Ordering::{Acquire, Relaxed, Release},
};

/// A non-blocking call is timed piece by piece, by whichever threads start, test and wait.
#[derive(Default)]
pub struct Stopwatch {
    bytes: u64,
    entry_ns: AtomicU64,
    inside_ns: AtomicU64,
    /// 0 until the call ends.
    exit_ns: AtomicU64,
}

impl Stopwatch {
    /// For a call in which this rank moves this much.
    pub(super) fn new(bytes: u64) -> Self {
        Self { bytes, ..Self::default() }
    }

    /// The first piece.
    pub fn start(&self, entry_ns: u64, now_ns: u64) {
        self.entry_ns.store(entry_ns, Relaxed);
        self.add(now_ns - entry_ns);
    }

    pub fn add(&self, inside_ns: u64) {
        self.inside_ns.fetch_add(inside_ns, Relaxed);
    }

    pub fn stop(&self, now_ns: u64) {
        self.exit_ns.store(now_ns.max(1), Release);
    }

    pub(super) fn reading(&self) -> Option<Reading> {
        let exit_ns = Some(self.exit_ns.load(Acquire)).filter(|&ns| ns > 0)?;
        let (entry_ns, inside_ns) = (self.entry_ns.load(Relaxed), self.inside_ns.load(Relaxed));
        Some(Reading { entry_ns, exit_ns, inside_ns, bytes: self.bytes })
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reading {
    pub entry_ns: u64,
    pub exit_ns: u64,
    pub inside_ns: u64,
    pub bytes: u64,
}

/// Three amounts share a word, each as this many leading bits and a shift.
const LEADING_BITS: u32 = 15;
const AMOUNT_BITS: u32 = LEADING_BITS + 6;

fn shorten(amount: u64) -> u64 {
    let shift = (u64::BITS - amount.leading_zeros()).saturating_sub(LEADING_BITS);
    u64::from(shift) << LEADING_BITS | amount >> shift
}

fn lengthen(short: u64) -> u64 {
    (short % (1 << LEADING_BITS)) << ((short % (1 << AMOUNT_BITS)) >> LEADING_BITS)
}

impl Reading {
    pub const WORDS: usize = 2;

    /// What this rank charges to the preset. Nothing before the last rank's entry is its fault.
    pub fn charge_ns(self, last_entry_ns: Option<u64>) -> u64 {
        last_entry_ns.map_or(self.inside_ns, |entry_ns| self.exit_ns.saturating_sub(entry_ns).min(self.inside_ns))
    }

    /// Lengths keep four significant digits. The first word is 0 for no reading.
    pub fn encode(reading: Option<Self>) -> [u64; Self::WORDS] {
        let Some(Self { entry_ns, exit_ns, inside_ns, bytes }) = reading else { return [0, 0] };
        let [length, inside, bytes] = [exit_ns.saturating_sub(entry_ns), inside_ns, bytes].map(shorten);
        [exit_ns, (length << AMOUNT_BITS | inside) << AMOUNT_BITS | bytes]
    }

    pub fn decode(words: &[u64]) -> Option<Self> {
        let exit_ns = Some(words[0]).filter(|&ns| ns > 0)?;
        let [length, inside_ns, bytes] = [2, 1, 0].map(|place| lengthen(words[1] >> (place * AMOUNT_BITS)));
        Some(Self { entry_ns: exit_ns - length, exit_ns, inside_ns, bytes })
    }
}

#[cfg(test)]
mod tests {
    use super::Reading;

    const BLOCKING: Reading = Reading { entry_ns: 1_000, exit_ns: 9_400, inside_ns: 8_400, bytes: 3 << 40 };

    #[test]
    fn neither_a_late_peer_nor_overlapped_work_is_charged_to_the_preset() {
        assert_eq!([Some(9_000), Some(20_000), None].map(|last| BLOCKING.charge_ns(last)), [400, 0, 8_400]);
        assert_eq!(Reading { inside_ns: 150, ..BLOCKING }.charge_ns(Some(1_000)), 150);
    }

    #[test]
    fn a_reading_survives_the_board_to_four_digits() {
        assert_eq!(Reading::decode(&Reading::encode(Some(BLOCKING))), Some(BLOCKING));
        assert_eq!(Reading::decode(&Reading::encode(None)), None);
        let minute = Reading { exit_ns: 60_000_001_000, inside_ns: 59_999_999_999, ..BLOCKING };
        let inside_ns = Reading::decode(&Reading::encode(Some(minute))).unwrap().inside_ns;
        assert!((59_996_000_000..60_000_000_000).contains(&inside_ns));
    }
}
