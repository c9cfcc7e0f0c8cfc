//! A pair's overflow queue: a circular queue of records, which all of the writer's channels share.
//!
//! ```text
//! a record  key | the message's length | the fragment's length | tag | the fragment, padded to 32 bytes
//! written   the writer's count of bytes, stored with `Release` after a record is whole
//! read      the reader's, stored with `Release` after its last look at a record
//! ```
//!
//! A record never wraps around. One with the key 0 fills the rest of a lap.

use super::queue::Tag;
use crate::word::AtomicWord;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

const HEADER_WORDS: usize = 4;
/// Records start on multiples of this, so no element that a kernel reduces straddles two fragments.
pub const HEADER_BYTES: usize = 8 * HEADER_WORDS;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OverflowRecord {
    pub key: u64,
    pub message_len: usize,
    pub len: usize,
    pub tag: Tag,
}

impl OverflowRecord {
    /// What it takes of the queue.
    pub fn bytes(&self) -> usize {
        HEADER_BYTES + self.len.next_multiple_of(HEADER_BYTES)
    }
}

/// Each side lets one of its threads at it at a time. Offsets count bytes from the start of `words`.
pub struct OverflowQueue<'a, W> {
    pub written: &'a W,
    pub read: &'a W,
    pub words: &'a [W],
}

impl<W: AtomicWord> OverflowQueue<'_, W> {
    #[inline]
    fn capacity(&self) -> usize {
        8 * self.words.len()
    }

    /// Fragments of this length let the writer and the reader work side by side.
    #[inline]
    pub fn longest_fragment(&self) -> usize {
        (self.capacity() / 4 / HEADER_BYTES * HEADER_BYTES).max(HEADER_BYTES)
    }

    /// Says whether there was room. `fill` gets the fragment's offset. `known_read` keeps the reader's line out of most posts.
    #[inline]
    pub fn post(&self, known_read: &mut usize, record: OverflowRecord, fill: impl FnOnce(usize)) -> bool {
        let (written, capacity) = (self.written.load(Relaxed) as usize, self.capacity());
        let (mut offset, mut end) = (written % capacity, written + record.bytes());
        let filler = if offset + record.bytes() > capacity { capacity - offset } else { 0 };
        end += filler;
        if end - *known_read > capacity {
            *known_read = self.read.load(Acquire) as usize;
            if end - *known_read > capacity {
                return false;
            }
        }
        if filler > 0 {
            self.write_header(offset, OverflowRecord { key: 0, len: filler - HEADER_BYTES, ..record });
            offset = 0;
        }
        self.write_header(offset, record);
        fill(offset + HEADER_BYTES);
        self.written.store(end as u64, Release);
        true
    }

    #[inline]
    fn write_header(&self, offset: usize, record: OverflowRecord) {
        let header = [record.key, record.message_len as u64, record.len as u64, record.tag.word()];
        for (word, value) in self.words[offset / 8..][..HEADER_WORDS].iter().zip(header) {
            word.store(value, Relaxed);
        }
    }

    /// The oldest record that has not been passed, which may be a filler, and its fragment's offset.
    #[inline]
    pub fn front(&self) -> Option<(OverflowRecord, usize)> {
        let read = self.read.load(Relaxed);
        if self.written.load(Acquire) == read {
            return None;
        }
        let offset = read as usize % self.capacity();
        let [key, message_len, len, tag] = [0, 1, 2, 3].map(|word| self.words[offset / 8 + word].load(Relaxed));
        let record =
            OverflowRecord { key, message_len: message_len as usize, len: len as usize, tag: Tag::from_word(tag) };
        Some((record, offset + HEADER_BYTES))
    }

    /// Gives the room of the record at the front back.
    #[inline]
    pub fn pass(&self, record: &OverflowRecord) {
        self.read.store(self.read.load(Relaxed) + record.bytes() as u64, Release);
    }
}
