//! The readers of a multicast mailbox, who all poll the same lines, as the readers of Open MPI's xhc poll one flag.
//!
//! The writer lists them in a set beside the directory before it binds the mailbox. Each acknowledges in a line of its
//! own, and the writer gathers those lines only when it runs out of credit.

use crate::word::AtomicWord;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

pub fn is_listed<W: AtomicWord>(set: &[W], rank: usize) -> bool {
    set[rank / 64].load(Acquire) >> (rank % 64) & 1 == 1
}

/// For the thread that has taken the mailbox, and has not bound it yet.
pub fn list<W: AtomicWord>(set: &[W], ranks: impl Iterator<Item = usize>) {
    for word in set {
        word.store(0, Release);
    }
    for rank in ranks {
        set[rank / 64].store(set[rank / 64].load(Relaxed) | 1 << (rank % 64), Release);
    }
}

/// The writer's view of the readers. Any of its threads may look, since a ring outlasts a binding.
pub struct Audience<'a, W> {
    pub base: &'a W,
    pub set: &'a [W],
    /// Rank `r` acknowledges in word `r * stride`.
    pub acknowledgements: &'a [W],
    pub stride: usize,
    /// In the writer's own memory: a stamp that all have acknowledged, and the rank that was last found behind.
    pub memo: &'a [W; 2],
}

impl<W: AtomicWord> Audience<'_, W> {
    /// If all readers have acknowledged `stamp`, which the writer has published: a stamp at least as late that they have.
    pub fn acknowledged(&self, stamp: u64) -> Option<u64> {
        let [cleared, laggard] = self.memo;
        let base = self.base.load(Acquire);
        let known = base.max(cleared.load(Acquire));
        if stamp <= known {
            return Some(known);
        }
        let of_rank = |rank: usize| self.acknowledgements[rank * self.stride].load(Acquire);
        // A waiting writer polls one line, and leaves the others to their readers.
        let suspect = laggard.load(Relaxed) as usize;
        if is_listed(self.set, suspect) && of_rank(suspect) < stamp {
            return None;
        }
        let mut least = u64::MAX;
        for (index, word) in self.set.iter().enumerate() {
            let mut bits = word.load(Acquire);
            while bits != 0 {
                let rank = 64 * index + bits.trailing_zeros() as usize;
                bits &= bits - 1;
                least = least.min(of_rank(rank));
                if least < stamp {
                    laggard.store(rank as u64, Relaxed);
                    return None;
                }
            }
        }
        if self.base.load(Acquire) != base {
            // The binding has ended, so all was read, but the set may have been the next one's.
            return Some(stamp);
        }
        cleared.store(least, Release);
        Some(least)
    }
}
