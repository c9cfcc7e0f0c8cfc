//! The line by which a pair's spare mailbox is granted, so that stalled communicators can never starve another.
//!
//! ```text
//! starving  the writer's: whether one of its channels has found no mailbox
//! key       the reader's: the channel that it asks for
//! state     both: the request's number | multicasts that the channel has received (8 bits) | phase (8 bits)
//! ```
//!
//! The reader asks for one channel that can take a whole message. The writer grants the request if that channel has
//! just this message to send. Otherwise it declines, and the reader's next waiting channel gets a turn. A grant lasts
//! for one message, which depends on no third rank and no other communicator.
//!
//! Each side keeps its part under a lock of its own process, so that its threads act as one.

use crate::word::AtomicWord;
use std::collections::VecDeque;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

const STARVING: usize = 0;
const KEY: usize = 1;
const STATE: usize = 2;

const PHASE: u64 = 0xff;
const IDLE: u64 = 0;
const ASKED: u64 = 1;
const GRANTED: u64 = 2;

#[inline]
pub fn is_writer_starving<W: AtomicWord>(line: &[W]) -> bool {
    line[STARVING].load(Relaxed) != 0
}

/// The reader's channels that wait, each with its count of multicasts, in the order of their turns.
#[derive(Default)]
pub struct Askers(VecDeque<(u64, u8)>);

impl Askers {
    /// Says whether the mailbox is now this channel's, until it calls [`finish_reading`].
    pub fn ask<W: AtomicWord>(&mut self, line: &[W], key: u64, multicasts: u8) -> bool {
        let state = line[STATE].load(Acquire);
        if state & PHASE == GRANTED && line[KEY].load(Relaxed) == key {
            self.0.retain(|&(waiting, _)| waiting != key);
            return true;
        }
        if self.0.iter().all(|&(waiting, _)| waiting != key) {
            self.0.push_back((key, multicasts));
        }
        if state & PHASE == IDLE {
            let (next, multicasts) = self.0[0];
            self.0.rotate_left(1);
            line[KEY].store(next, Release);
            line[STATE].store(((state >> 16) + 1) << 16 | u64::from(multicasts) << 8 | ASKED, Release);
        }
        false
    }

    /// Stops asking. Says whether it was too late, so that the mailbox is this channel's.
    pub fn withdraw<W: AtomicWord>(&mut self, line: &[W], key: u64) -> bool {
        self.0.retain(|&(waiting, _)| waiting != key);
        if line[KEY].load(Relaxed) != key {
            return false;
        }
        let mut state = line[STATE].load(Acquire);
        if state & PHASE == ASKED {
            state = line[STATE].compare_exchange(state, state & !PHASE).err().unwrap_or(IDLE);
        }
        state & PHASE == GRANTED
    }
}

/// For the reader, once it has acknowledged the whole message.
pub fn finish_reading<W: AtomicWord>(line: &[W]) {
    line[STATE].store(line[STATE].load(Relaxed) & !PHASE, Release);
}

/// The writer's channels that have a message and no mailbox.
#[derive(Default)]
pub struct Starving {
    keys: Vec<u64>,
    /// The reader can be done with a single copy before the writer has noticed.
    is_writing: bool,
}

impl Starving {
    /// Says whether the mailbox is now this channel's, until it calls [`Starving::finish_writing`].
    pub fn claim<W: AtomicWord>(&mut self, line: &[W], key: u64, multicasts: u8) -> bool {
        if !self.keys.contains(&key) {
            self.keys.push(key);
            line[STARVING].store(1, Relaxed);
        }
        let state = line[STATE].load(Acquire);
        if state & PHASE != ASKED || self.is_writing {
            return false;
        }
        // If the key is already that of a later request, the state has changed, and neither exchange succeeds.
        let asked = line[KEY].load(Acquire);
        if asked == key && (state >> 8) as u8 == multicasts {
            self.is_writing = line[STATE].compare_exchange(state, state & !PHASE | GRANTED).is_ok();
            if self.is_writing {
                self.leave(line, key);
            }
        } else if asked == key || !self.keys.contains(&asked) {
            let _ = line[STATE].compare_exchange(state, state & !PHASE);
        }
        self.is_writing
    }

    pub fn leave<W: AtomicWord>(&mut self, line: &[W], key: u64) {
        self.keys.retain(|&waiting| waiting != key);
        if self.keys.is_empty() {
            line[STARVING].store(0, Relaxed);
        }
    }

    pub fn finish_writing(&mut self) {
        self.is_writing = false;
    }
}
