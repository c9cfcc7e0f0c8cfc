//! The table by which a rank's boards are found, and kept from reuse while a peer reads them.
//!
//! ```text
//! first half   for each place, its key. Places are taken from the front, so the first 0 ends a search
//! second half  for each place, the number of ranks that hold it
//! ```
//!
//! Peers only raise a count that is not 0, so a place with none is its owner's to clear.

use crate::word::AtomicWord;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

pub struct BoardTable<'a, W> {
    keys: &'a [W],
    holders: &'a [W],
}

impl<'a, W: AtomicWord> BoardTable<'a, W> {
    pub fn new(words: &'a [W]) -> Self {
        let (keys, holders) = words.split_at(words.len() / 2);
        Self { keys, holders }
    }

    /// For the owner, one thread at a time: takes a free place, and has it cleared before any peer can find it.
    pub fn take(&self, key: u64, clear: impl FnOnce(usize)) -> Option<usize> {
        let place = self.holders.iter().position(|holders| holders.load(Acquire) == 0)?;
        clear(place);
        self.keys[place].store(key, Relaxed);
        self.holders[place].store(1, Release);
        Some(place)
    }

    /// For a peer: finds the key's place and holds it.
    pub fn hold(&self, key: u64) -> Option<usize> {
        let mut keys = self.keys.iter().map(|entry| entry.load(Relaxed)).take_while(|&entry| entry != 0);
        let place = keys.position(|entry| entry == key)?;
        let mut holders = self.holders[place].load(Relaxed);
        while holders != 0 {
            match self.holders[place].compare_exchange(holders, holders + 1) {
                Ok(_) if self.keys[place].load(Relaxed) == key => return Some(place),
                Ok(_) => {
                    self.release(place);
                    break;
                }
                Err(newer) => holders = newer,
            }
        }
        None
    }

    pub fn release(&self, place: usize) {
        self.holders[place].fetch_add(1_u64.wrapping_neg(), Release);
    }
}
