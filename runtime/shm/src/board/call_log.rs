//! What a rank has called lately, for a stuck peer to compare with its own calls.
//!
//! ```text
//! the latest call's number | changes so far | a ring of changes, each the first call's number and what it was
//! ```
//!
//! Every store releases and every load acquires. A reader counts the changes again afterwards, and drops the entries
//! that the writer may have reached in the meantime.

use crate::word::AtomicWord;
use std::ops::RangeInclusive;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

const LATEST: usize = 0;
const CHANGES: usize = 1;
const ENTRIES: usize = 2;

#[inline(always)]
fn capacity<W>(words: &[W]) -> u64 {
    (words.len() - ENTRIES) as u64 / 2
}

#[inline(always)]
fn entry<W>(words: &[W], change: u64) -> &[W] {
    &words[ENTRIES + 2 * (change % capacity(words)) as usize..][..2]
}

pub struct LogWriter<'a, W, const WORDS: usize> {
    words: &'a [W; WORDS],
    last: Option<u64>,
}

impl<'a, W: AtomicWord, const WORDS: usize> LogWriter<'a, W, WORDS> {
    pub fn new(words: &'a [W; WORDS]) -> Self {
        Self { words, last: None }
    }

    #[inline(always)]
    pub fn note(&mut self, number: u64, what: u64) {
        if self.last != Some(what) {
            self.note_change(number, what);
        }
        self.words[LATEST].store(number, Release);
    }

    #[inline]
    fn note_change(&mut self, number: u64, what: u64) {
        let changes = self.words[CHANGES].load(Relaxed);
        let entry = entry(self.words, changes);
        entry[0].store(number, Release);
        entry[1].store(what, Release);
        self.words[CHANGES].store(changes + 1, Release);
        self.last = Some(what);
    }
}

/// The runs of like calls that the log holds, oldest first.
pub fn read<W: AtomicWord>(words: &[W]) -> Vec<(RangeInclusive<u64>, u64)> {
    let latest = words[LATEST].load(Acquire);
    let changes = words[CHANGES].load(Acquire);
    let kept = changes.saturating_sub(capacity(words))..changes;
    let entries: Vec<_> = kept.map(|change| (change, [0, 1].map(|i| entry(words, change)[i].load(Acquire)))).collect();
    let first_whole = (words[CHANGES].load(Acquire) + 1).saturating_sub(capacity(words));
    let mut runs = Vec::new();
    for (index, &(change, [first, what])) in entries.iter().enumerate() {
        let last = entries.get(index + 1).map_or(latest, |(_, [next, _])| latest.min(next.saturating_sub(1)));
        if change >= first_whole && first <= last {
            runs.push((first..=last, what));
        }
    }
    runs
}
