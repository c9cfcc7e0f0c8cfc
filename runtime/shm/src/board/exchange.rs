//! Agreement on a new plan among ranks that must not wait for one another.
//!
//! Exchanges are numbered from 1, and all ranks open one at the same call. From there each carries on with the old plan,
//! passing a numbered *gate* at each call, and posts its samples on its own board once it has them. When rank 0 sees all
//! samples it writes the plan and *seals* the exchange by compare-and-swap, which fixes the first gate that nobody has
//! passed: every rank changes plans exactly there.
//!
//! ```text
//! line 0   on rank 0: two gate words, used in turn: furthest gate passed | SEALED
//! line 1   on rank 0: the plan, published by the seal
//! line 2.. the exchange last posted, stored with `Release` | samples
//! ```
//!
//! A rank posts for an exchange only after it has taken the plan of the one before, so all boards being current means
//! that the old plan and the other gate word are free. A rank that has not found rank 0's board yet counts its gates by
//! itself, and records them before it posts; until then nothing can be sealed.

use crate::word::{AtomicWord, LINE_WORDS};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

pub const PLAN_WORDS: usize = LINE_WORDS;
pub const SAMPLE_WORDS: usize = 48;
pub const EXCHANGE_WORDS: usize = (SAMPLES + SAMPLE_WORDS).next_multiple_of(LINE_WORDS);

const GATES: usize = 0;
const PLAN: usize = LINE_WORDS;
const POSTED: usize = 2 * LINE_WORDS;
const SAMPLES: usize = POSTED + 1;
const SEALED: u64 = 1 << 63;

/// Prepares a board's words for another communicator.
pub fn clear<W: AtomicWord>(board: &[W]) {
    for word in [GATES, GATES + 1, POSTED] {
        board[word].store(0, Relaxed);
    }
}

/// One rank's count of exchanges and gates. Methods take rank 0's board as `first`.
#[derive(Default)]
pub struct PlanExchange {
    number: u64,
    gates_passed: u64,
}

impl PlanExchange {
    pub fn open(&mut self) {
        self.number += 1;
        self.gates_passed = 0;
    }

    pub fn post<W: AtomicWord>(&self, own: &[W], first: &[W], samples: &[u64]) {
        assert!(samples.len() <= SAMPLE_WORDS);
        self.record_gates(first);
        for (word, &sample) in own[SAMPLES..].iter().zip(samples) {
            word.store(sample, Relaxed);
        }
        own[POSTED].store(self.number, Release);
    }

    pub fn is_sealed<W: AtomicWord>(&self, first: &[W]) -> bool {
        gate_word(first, self.number).load(Relaxed) & SEALED != 0
    }

    pub fn is_posted<W: AtomicWord>(&self, board: &[W]) -> bool {
        board[POSTED].load(Acquire) == self.number
    }

    /// For rank 0, once it has the samples.
    pub fn seal<W: AtomicWord>(&self, first: &[W], plan: &[u64; PLAN_WORDS]) {
        for (word, &value) in first[PLAN..].iter().zip(plan) {
            word.store(value, Relaxed);
        }
        gate_word(first, self.number + 1).store(0, Relaxed);
        let word = gate_word(first, self.number);
        let mut furthest = word.load(Relaxed);
        while let Err(seen) = word.compare_exchange(furthest, furthest | SEALED) {
            furthest = seen;
        }
    }

    pub fn pass_gate<W: AtomicWord>(&mut self, first: Option<&[W]>) -> Option<[u64; PLAN_WORDS]> {
        self.gates_passed += 1;
        let first = first?;
        if self.record_gates(first) { None } else { Some(std::array::from_fn(|i| first[PLAN + i].load(Relaxed))) }
    }

    /// Fails if the exchange was sealed before the last gate passed.
    fn record_gates<W: AtomicWord>(&self, first: &[W]) -> bool {
        let word = gate_word(first, self.number);
        let mut seen = word.load(Acquire);
        while seen & !SEALED < self.gates_passed {
            if seen & SEALED != 0 {
                return false;
            }
            match word.compare_exchange(seen, self.gates_passed) {
                Ok(_) => break,
                Err(newer) => seen = newer,
            }
        }
        true
    }
}

/// The first `count` samples of a board that is posted.
pub fn samples<W: AtomicWord>(board: &[W], count: usize) -> Vec<u64> {
    board[SAMPLES..][..SAMPLE_WORDS][..count].iter().map(|word| word.load(Relaxed)).collect()
}

fn gate_word<W>(first: &[W], exchange: u64) -> &W {
    &first[GATES + exchange as usize % 2]
}
