//! What ranks read off their clocks in a trial, and how their readings make its time.

use crate::clock::CommonClock;
use colltune_planner::{Pooling, Timing};
use serde::{Deserialize, Serialize};

/// One rank's view of a trial, on its node's clock.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reading {
    pub entry_ns: u64,
    pub exit_ns: u64,
    /// Less than from entry to exit where the program works beside a non-blocking call.
    pub inside_ns: u64,
    pub bytes: u64,
    pub stretch_ns: u64,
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
    pub const WORDS: usize = 3;

    /// For the board. Amounts keep four significant digits, and the first word is 0 for no reading.
    pub fn encode(reading: Option<Self>) -> [u64; Self::WORDS] {
        let Some(Self { entry_ns, exit_ns, inside_ns, bytes, stretch_ns }) = reading else { return [0; Self::WORDS] };
        let [inside, bytes, stretch] = [inside_ns, bytes, stretch_ns].map(shorten);
        [exit_ns, entry_ns, (inside << AMOUNT_BITS | bytes) << AMOUNT_BITS | stretch]
    }

    pub fn decode(&[exit_ns, entry_ns, amounts]: &[u64; Self::WORDS]) -> Option<Self> {
        let [inside_ns, bytes, stretch_ns] = [2, 1, 0].map(|place| lengthen(amounts >> (place * AMOUNT_BITS)));
        (exit_ns > 0).then_some(Self { entry_ns, exit_ns, inside_ns, bytes, stretch_ns })
    }
}

/// Some ranks' readings of one trial, on their common clock. Exits and times inside are pooled as the user has asked.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct PooledReading {
    last_entry_ns: u64,
    exit_ns: u128,
    inside_ns: u128,
    bytes: u64,
    stretch_ns: u64,
}

/// The same for all trials of a plan. A trial is `None` once any rank lacks it.
#[derive(Clone, Serialize, Deserialize)]
pub struct PooledReadings {
    pub ranks: u32,
    trials: Vec<Option<PooledReading>>,
}

impl PooledReadings {
    pub fn of_one_rank(readings: impl IntoIterator<Item = Option<Reading>>, clock: &CommonClock) -> Self {
        let pooled = |reading: Reading| PooledReading {
            last_entry_ns: clock.common_ns(reading.entry_ns),
            exit_ns: clock.common_ns(reading.exit_ns).into(),
            inside_ns: reading.inside_ns.into(),
            bytes: reading.bytes,
            stretch_ns: reading.stretch_ns,
        };
        Self { ranks: 1, trials: readings.into_iter().map(|reading| reading.map(pooled)).collect() }
    }

    pub fn absorb(&mut self, other: &Self, pooling: Pooling) {
        let pool = |a: u128, b: u128| match pooling {
            Pooling::Max => a.max(b),
            Pooling::Min => a.min(b),
            Pooling::Avg => a + b,
        };
        self.ranks += other.ranks;
        self.trials.truncate(other.trials.len());
        for (own, theirs) in self.trials.iter_mut().zip(&other.trials) {
            *own = own.zip(*theirs).map(|(a, b)| PooledReading {
                last_entry_ns: a.last_entry_ns.max(b.last_entry_ns),
                exit_ns: pool(a.exit_ns, b.exit_ns),
                inside_ns: pool(a.inside_ns, b.inside_ns),
                bytes: a.bytes.max(b.bytes),
                stretch_ns: a.stretch_ns.max(b.stretch_ns),
            });
        }
    }

    /// Nothing before the last rank's entry is a preset's fault. Nor can a call have taken longer than the ranks were
    /// inside it, however wrong the clocks are.
    pub fn timings(&self, pooling: Pooling) -> Vec<Option<Timing>> {
        let ranks = if pooling == Pooling::Avg { self.ranks.into() } else { 1 };
        let timing = |it: PooledReading| {
            let ns = ((it.exit_ns / ranks) as u64).saturating_sub(it.last_entry_ns).min((it.inside_ns / ranks) as u64);
            Timing { ns, bytes: it.bytes, stretch_ns: it.stretch_ns }
        };
        self.trials.iter().map(|trial| trial.map(timing)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn blocking(entry_ns: u64, exit_ns: u64) -> Reading {
        Reading { entry_ns, exit_ns, inside_ns: exit_ns - entry_ns, bytes: 3 << 40, stretch_ns: 20_000 }
    }

    fn time(readings: [Reading; 2], pooling: &str) -> u64 {
        let [mut first, second] = readings.map(|it| PooledReadings::of_one_rank([Some(it)], &CommonClock::default()));
        first.absorb(&second, pooling.parse().unwrap());
        first.timings(pooling.parse().unwrap())[0].unwrap().ns
    }

    #[test]
    fn neither_a_late_peer_nor_overlapped_work_is_charged_to_the_preset() {
        let readings = [blocking(1_000, 9_400), blocking(9_000, 9_200)];
        assert_eq!(["max", " MIN", "Avg"].map(|pooling| time(readings, pooling)), [400, 200, 300]);
        assert_eq!(time(readings.map(|reading| Reading { inside_ns: 150, ..reading }), "max"), 150);
    }

    #[test]
    fn a_reading_survives_the_board_to_four_digits() {
        for reading in [Some(blocking(1_000, 9_400)), None] {
            assert_eq!(Reading::decode(&Reading::encode(reading)), reading);
        }
        let inside_ns = Reading::decode(&Reading::encode(Some(blocking(1, 60_000_000_000)))).unwrap().inside_ns;
        assert!((59_996_000_000..60_000_000_000).contains(&inside_ns));
    }
}
