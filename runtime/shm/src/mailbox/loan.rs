//! The two lines at the front of a pair's mailbox, by which both ranks share the work of a single copy.
//!
//! ```text
//! line 0  the reader's:  acknowledged | offer's stamp, address, piece, slots | limit | refusal's stamp, offset
//! line 1  both:          pieces claimed | pieces pushed
//! ```
//!
//! The writer *lends* its buffer with a line that holds the address, and the reader's acknowledgement of that line ends
//! the loan. In between, the reader may *offer* memory to push into. Either side claims a piece before it copies it.

use crate::word::{AtomicWord, LINE_WORDS};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

pub const LOAN_WORDS: usize = 2 * LINE_WORDS;

const ACKNOWLEDGED: usize = 0;
const OFFER_STAMP: usize = 1;
const OFFER_ADDRESS: usize = 2;
const OFFER_PIECE: usize = 3;
const OFFER_SLOTS: usize = 4;
const LIMIT: usize = 5;
const REFUSAL_STAMP: usize = 6;
const REFUSAL: usize = 7;
const CLAIMED: usize = LINE_WORDS;
const PUSHED: usize = LINE_WORDS + 1;

/// Added to the count of pushed pieces for each push that failed.
const FAILED_PUSH: u64 = 1 << 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Offer {
    pub address: u64,
    pub piece: usize,
    /// With 0, the address is the message's final place. Otherwise the pieces go in order into so many slots in turn.
    pub slots: usize,
}

/// The reader's request for the rest of the message through shared memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Refusal {
    pub offset: usize,
    /// The system would not copy, so later messages need not try.
    pub has_failed: bool,
}

pub struct BufferLoan<'a, W>(pub &'a [W; LOAN_WORDS]);

impl<'a, W: AtomicWord> BufferLoan<'a, W> {
    #[inline(always)]
    pub fn acknowledged(&self) -> &'a W {
        &self.0[ACKNOWLEDGED]
    }

    /// For the reader, before all else. Only pieces below `limit` may be claimed.
    pub fn begin(&self, limit: usize) {
        self.0[CLAIMED].store(0, Relaxed);
        self.0[PUSHED].store(0, Relaxed);
        self.set_limit(limit);
    }

    /// For the reader, when it is done with a slot.
    pub fn set_limit(&self, limit: usize) {
        self.0[LIMIT].store(limit as u64, Release);
    }

    pub fn make_offer(&self, stamp: u64, offer: Offer) {
        self.0[OFFER_ADDRESS].store(offer.address, Relaxed);
        self.0[OFFER_PIECE].store(offer.piece as u64, Relaxed);
        self.0[OFFER_SLOTS].store(offer.slots as u64, Relaxed);
        self.0[OFFER_STAMP].store(stamp, Release);
    }

    pub fn offer(&self, stamp: u64) -> Option<Offer> {
        if self.0[OFFER_STAMP].load(Acquire) != stamp {
            return None;
        }
        let [address, piece, slots] = [OFFER_ADDRESS, OFFER_PIECE, OFFER_SLOTS].map(|word| self.0[word].load(Relaxed));
        Some(Offer { address, piece: piece as usize, slots: slots as usize })
    }

    /// Takes one more piece if the limit allows, and says how many were taken before it.
    pub fn claim(&self) -> Option<usize> {
        let limit = self.0[LIMIT].load(Acquire);
        let mut claimed = self.0[CLAIMED].load(Relaxed);
        while claimed < limit {
            match self.0[CLAIMED].compare_exchange(claimed, claimed + 1) {
                Ok(_) => return Some(claimed as usize),
                Err(newer) => claimed = newer,
            }
        }
        None
    }

    /// For a reader that gives up: takes all that are left of `pieces`, and says how many those were.
    pub fn claim_rest(&self, pieces: usize) -> usize {
        pieces.saturating_sub(self.0[CLAIMED].fetch_add(pieces as u64, Relaxed) as usize)
    }

    pub fn finish_push(&self, has_succeeded: bool) {
        self.0[PUSHED].fetch_add(if has_succeeded { 1 } else { 1 + FAILED_PUSH }, Release);
    }

    /// How many pushes have ended, and whether any of them failed.
    pub fn pushes(&self) -> (usize, bool) {
        let pushed = self.0[PUSHED].load(Acquire);
        ((pushed % FAILED_PUSH) as usize, pushed >= FAILED_PUSH)
    }

    /// The acknowledgement publishes this.
    pub fn refuse(&self, stamp: u64, refusal: Refusal) {
        self.0[REFUSAL].store((refusal.offset as u64) << 1 | u64::from(refusal.has_failed), Relaxed);
        self.0[REFUSAL_STAMP].store(stamp, Relaxed);
    }

    /// For the writer, once the line with this stamp is acknowledged.
    pub fn refusal(&self, stamp: u64) -> Option<Refusal> {
        if self.0[REFUSAL_STAMP].load(Relaxed) != stamp {
            return None;
        }
        let word = self.0[REFUSAL].load(Relaxed);
        Some(Refusal { offset: (word >> 1) as usize, has_failed: word & 1 == 1 })
    }
}
