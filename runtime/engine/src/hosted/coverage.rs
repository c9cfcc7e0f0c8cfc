//! Counts the collective calls that were tuned, and for the rest each reason, with an estimate of their time.

use crate::key::scramble;
use colltune_platform::now_ns;
use colltune_tunefmt::coverage::{Coverage, Reason};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Reading the clock twice would slow a short call by a quarter. So after this many calls, one in `SAMPLING` is timed.
const FULLY_TIMED_CALLS: u64 = 4096;
const SAMPLING: u64 = 16;

#[derive(Default)]
pub struct CoverageTally {
    may_be_contended: bool,
    all_calls: AtomicU64,
    /// Calls and nanoseconds, by reason.
    by_reason: [[AtomicU64; 2]; Reason::ALL.len()],
}

/// A call that is being timed, and the number of calls that it stands for.
#[derive(Clone, Copy)]
pub struct Sampled {
    entry_ns: u64,
    weight: u64,
}

impl CoverageTally {
    pub fn new(may_be_contended: bool) -> Self {
        Self { may_be_contended, ..Self::default() }
    }

    /// An atomic addition waits for this rank's messages to leave its core, so it is kept for threads.
    #[inline(always)]
    fn add(&self, total: &AtomicU64, amount: u64) -> u64 {
        if self.may_be_contended {
            return total.fetch_add(amount, Relaxed);
        }
        let before = total.load(Relaxed);
        total.store(before + amount, Relaxed);
        before
    }

    #[inline(never)]
    pub fn before_call(&self) -> Option<Sampled> {
        let weight = match self.add(&self.all_calls, 1) {
            ..FULLY_TIMED_CALLS => 1,
            // Scrambled, so that the picks do not fall into step with the program's loop.
            number if scramble(number).is_multiple_of(SAMPLING) => SAMPLING,
            _ => return None,
        };
        Some(Sampled { entry_ns: now_ns(), weight })
    }

    #[inline(never)]
    pub fn after_call(&self, reason: Reason, sampled: Option<Sampled>) {
        let [calls, ns] = &self.by_reason[reason as usize];
        self.add(calls, 1);
        if let Some(Sampled { entry_ns, weight }) = sampled {
            self.add(ns, (now_ns() - entry_ns) * weight);
        }
    }

    /// Calls and nanoseconds in turn, for each reason.
    pub fn words(&self) -> Vec<u64> {
        self.by_reason.iter().flatten().map(|total| total.load(Relaxed)).collect()
    }
}

/// Takes the sums of [`CoverageTally::words`].
pub fn coverage_of(words: &[u64]) -> Vec<Coverage> {
    let all = Reason::ALL.into_iter().zip(words.as_chunks::<2>().0);
    all.map(|(reason, &[calls, ns])| Coverage { reason, calls, ns }).filter(|coverage| coverage.calls > 0).collect()
}
