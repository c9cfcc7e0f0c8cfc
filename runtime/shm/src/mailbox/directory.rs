//! Which communicator each of a writer's mailboxes serves. Only the writer changes it, so binding needs no agreement.
//!
//! ```text
//! first half   for each mailbox, the key that it is bound to, or 0
//! second half  for each mailbox, its base: the stamp before the first line of this binding, or of the next
//! ```
//!
//! The writer ends a binding only when all its lines are acknowledged. It clears the key, then raises the base with
//! `Release`. A reader that finds a line with `Acquire` and then still finds its base knows that the line is its own.

use crate::word::AtomicWord;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// A reader's proof that a mailbox was bound to its key.
pub struct Binding<'a, W> {
    word: &'a W,
    pub base: u64,
    pub index: usize,
}

impl<W: AtomicWord> Binding<'_, W> {
    #[inline(always)]
    pub fn is_current(&self) -> bool {
        self.word.load(Relaxed) == self.base
    }
}

pub struct Directory<'a, W> {
    keys: &'a [W],
    bases: &'a [W],
}

impl<'a, W: AtomicWord> Directory<'a, W> {
    #[inline]
    pub fn new(words: &'a [W]) -> Self {
        let (keys, bases) = words.split_at(words.len() / 2);
        Self { keys, bases }
    }

    pub fn base_word(&self, index: usize) -> &'a W {
        &self.bases[index]
    }

    /// The mailbox that is bound to `key` and passes the test, which must load with `Acquire`.
    #[inline]
    pub fn find(&self, key: u64, is_for_this_reader: impl Fn(usize) -> bool) -> Option<Binding<'a, W>> {
        for (index, entry) in self.keys.iter().enumerate() {
            if entry.load(Relaxed) != key {
                continue;
            }
            let word = &self.bases[index];
            let binding = Binding { word, base: word.load(Acquire), index };
            // What lies between two equal readings of the base belongs to one binding.
            if entry.load(Acquire) == key && is_for_this_reader(index) && binding.is_current() {
                return Some(binding);
            }
        }
        None
    }
}

/// A mailbox's state in the writer's own memory. Any other value is `RETIRED` plus the mailbox's last stamp.
const FREE: u64 = 0;
const HELD: u64 = 1;
const RETIRED: u64 = 2;

/// The writer's side of a directory. Its threads share it without a lock.
pub struct Registrar<'a, W> {
    pub directory: Directory<'a, W>,
    pub states: &'a [W],
    /// A base jumps by a whole lap, so that lines are used in the same order across bindings.
    pub depth: usize,
}

impl<W: AtomicWord> Registrar<'_, W> {
    /// Takes the first mailbox that is free, or retired and read up to its last stamp. Gives its index and its base.
    pub fn take(&self, is_acknowledged: impl Fn(usize, u64) -> bool) -> Option<(usize, u64)> {
        for (index, word) in self.states.iter().enumerate() {
            let state = word.load(Acquire);
            let is_available = state == FREE || (state != HELD && is_acknowledged(index, state - RETIRED));
            if is_available && word.compare_exchange(state, HELD).is_ok() {
                if state != FREE {
                    self.unbind(index, state - RETIRED);
                }
                return Some((index, self.base(index)));
            }
        }
        None
    }

    pub fn bind(&self, index: usize, key: u64) {
        self.directory.keys[index].store(key, Release);
    }

    pub fn base(&self, index: usize) -> u64 {
        self.directory.bases[index].load(Relaxed)
    }

    /// For a mailbox that is acknowledged up to its last stamp.
    pub fn give_up(&self, index: usize, last_stamp: u64) {
        self.unbind(index, last_stamp);
        self.states[index].store(FREE, Release);
    }

    /// Leaves a mailbox bound until it is read and someone else needs it.
    pub fn retire(&self, index: usize, last_stamp: u64) {
        if last_stamp == self.base(index) {
            self.give_up(index, last_stamp);
        } else {
            self.states[index].store(RETIRED + last_stamp, Release);
        }
    }

    fn unbind(&self, index: usize, last_stamp: u64) {
        self.directory.keys[index].store(0, Relaxed);
        self.directory.bases[index].store(last_stamp + self.depth as u64, Release);
    }
}
