//! A circular queue of cache lines with one writer.
//!
//! ```text
//! a line    head | 7 words of payload
//! the head  stamp (32 bits) | multicasts before it (8) | label (16) | form or length (8)
//! ```
//!
//! Stamps count lines, so nothing is reset between messages. The writer stores a line's payload, then its head with
//! `Release`; the reader loads the head with `Acquire`, which also covers any ring data that the line names. The reader
//! acknowledges a stamp with `Release` after its last read, and the writer loads that with `Acquire` before it reuses
//! the line or the data.

use crate::prefetch::{prefetch_to_read, prefetch_to_write};
use crate::word::{AtomicWord, LINE_WORDS};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

pub const PAYLOAD_BYTES: usize = 8 * (LINE_WORDS - 1);
/// Up to here, lines fetched side by side beat a line that points into the ring. It makes a multiple of 32 bytes, so no
/// element that a kernel reduces straddles two fragments.
pub const MOST_INLINE_BYTES: usize = 4 * PAYLOAD_BYTES;

#[inline(always)]
pub fn inline_lines(len: usize) -> usize {
    if len <= PAYLOAD_BYTES { 1 } else { len.div_ceil(PAYLOAD_BYTES) }
}

/// What a fragment's first line holds. In all forms but the first, its first word is the whole message's length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineForm {
    /// A whole message of this length, in this line and the next few.
    Whole(usize),
    /// The length of a fragment that fills the next few lines.
    Inline,
    /// A fragment's length, and its offset in the node's segment.
    Ring,
    /// The size of the pieces to copy the message in, and its address in the writer's own memory. That is 0 if the
    /// message has a layout, so that only the writer can copy it.
    Lent,
    /// Nothing more: the message comes another way.
    Notice,
    /// No fragment, but the count of those that the channel has sent to this reader through the overflow queue. They
    /// all come before the next line.
    Detour,
}

/// The low half of a head.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tag(u32);

impl Tag {
    #[inline(always)]
    pub fn new(form: LineForm, label: u16) -> Self {
        let code = match form {
            LineForm::Whole(len) => len as u32,
            LineForm::Detour => 251,
            LineForm::Inline => 252,
            LineForm::Ring => 253,
            LineForm::Lent => 254,
            LineForm::Notice => 255,
        };
        Self(u32::from(label) << 8 | code)
    }

    /// In a pair's mailbox: how many fragments the writer has multicast to the reader before this one.
    #[inline(always)]
    pub fn after(self, multicasts: u8) -> Self {
        Self(self.0 | u32::from(multicasts) << 24)
    }

    #[inline(always)]
    pub fn word(self) -> u64 {
        self.0.into()
    }

    #[inline(always)]
    pub fn from_word(word: u64) -> Self {
        Self(word as u32)
    }

    #[inline(always)]
    pub fn multicasts(self) -> u8 {
        (self.0 >> 24) as u8
    }

    #[inline(always)]
    pub fn label(self) -> u16 {
        (self.0 >> 8) as u16
    }

    #[inline(always)]
    pub fn form(self) -> LineForm {
        match self.0 as u8 {
            251 => LineForm::Detour,
            252 => LineForm::Inline,
            253 => LineForm::Ring,
            254 => LineForm::Lent,
            255 => LineForm::Notice,
            len => LineForm::Whole(len.into()),
        }
    }
}

/// A place in the queue: the stamp of the last line passed, and the index of the next.
struct Position<'a, W> {
    lines: &'a [[W; LINE_WORDS]],
    index: usize,
    stamp: u64,
}

impl<'a, W> Position<'a, W> {
    fn new(words: &'a [W], stamp: u64) -> Self {
        let lines = words.as_chunks().0;
        Self { lines, index: (stamp % lines.len() as u64) as usize, stamp }
    }

    #[inline(always)]
    fn line(&self) -> &'a [W; LINE_WORDS] {
        &self.lines[self.index]
    }

    #[inline(always)]
    fn index_after(&self, index: usize) -> usize {
        if index + 1 == self.lines.len() { 0 } else { index + 1 }
    }

    #[inline(always)]
    fn advance(&mut self) {
        self.stamp += 1;
        self.index = self.index_after(self.index);
    }

    #[inline(always)]
    fn prefetch(&self, lines: usize, hint: impl Fn(usize)) {
        let mut index = self.index;
        for _ in 0..lines {
            hint(self.lines.as_ptr().wrapping_add(index).addr());
            index = self.index_after(index);
        }
    }
}

pub struct LineWriter<'a, W> {
    position: Position<'a, W>,
    /// The last stamp known to have a free line. Caching it keeps the reader's line out of most sends.
    credit: u64,
}

impl<'a, W: AtomicWord> LineWriter<'a, W> {
    /// All lines must be free. The first will have the stamp after `base`.
    pub fn new(lines: &'a [W], base: u64) -> Self {
        Self { position: Position::new(lines, base), credit: base + (lines.len() / LINE_WORDS) as u64 }
    }

    #[inline(always)]
    pub fn has_credit(&self, lines: usize) -> bool {
        self.position.stamp + lines as u64 <= self.credit
    }

    #[inline(always)]
    pub fn note_acknowledged(&mut self, stamp: u64) {
        self.credit = self.credit.max(stamp + self.position.lines.len() as u64);
    }

    /// The payload of the next line, to be filled and then published.
    #[inline(always)]
    pub fn payload(&self) -> &'a [W] {
        debug_assert!(self.has_credit(1));
        &self.position.line()[1..]
    }

    #[inline(always)]
    pub fn publish(&mut self, tag: Tag) {
        let head = &self.position.line()[0];
        self.position.advance();
        head.store(self.position.stamp << 32 | u64::from(tag.0), Release);
    }

    #[inline(always)]
    pub fn post(&mut self, tag: Tag, payload: [u64; 3]) {
        for (word, value) in self.payload().iter().zip(payload) {
            word.store(value, Relaxed);
        }
        self.publish(tag);
    }

    /// Starts to take the next lines away from their last reader, so that writing them need not wait. They must be free.
    #[inline(always)]
    pub fn claim(&self, lines: usize) {
        self.position.prefetch(lines, prefetch_to_write);
    }

    /// Of the last line published.
    #[inline(always)]
    pub fn stamp(&self) -> u64 {
        self.position.stamp
    }
}

pub struct LineReader<'a, W> {
    position: Position<'a, W>,
    acknowledged: &'a W,
}

impl<'a, W: AtomicWord> LineReader<'a, W> {
    pub fn new(lines: &'a [W], acknowledged: &'a W, base: u64) -> Self {
        Self { position: Position::new(lines, base), acknowledged }
    }

    /// The tag of the next line, if it has arrived.
    #[inline(always)]
    pub fn peek(&self) -> Option<Tag> {
        let head = self.position.line()[0].load(Acquire);
        if (head >> 32) as u32 == self.next_stamp() as u32 { Some(Tag(head as u32)) } else { None }
    }

    /// Whether the next `lines` lines, but for the first, have all arrived. They are fetched side by side.
    #[inline(always)]
    pub fn has_rest(&self, lines: usize) -> bool {
        let (mut index, mut are_there) = (self.position.index, true);
        for ahead in 1..lines as u64 {
            index = self.position.index_after(index);
            are_there &=
                (self.position.lines[index][0].load(Acquire) >> 32) as u32 == (self.next_stamp() + ahead) as u32;
        }
        are_there
    }

    /// Starts to fetch the next lines. That slows a writer that has yet to fill them.
    #[inline(always)]
    pub fn read_ahead(&self, lines: usize) {
        self.position.prefetch(lines, prefetch_to_read);
    }

    /// The payload of the next line, which must have arrived.
    #[inline(always)]
    pub fn payload(&self) -> &'a [W] {
        &self.position.line()[1..]
    }

    /// What [`LineWriter::post`] put in the next line.
    #[inline(always)]
    pub fn posted(&self) -> [u64; 3] {
        let payload = self.payload();
        [payload[0].load(Relaxed), payload[1].load(Relaxed), payload[2].load(Relaxed)]
    }

    #[inline(always)]
    pub fn next_stamp(&self) -> u64 {
        self.position.stamp + 1
    }

    #[inline(always)]
    pub fn advance(&mut self) {
        self.position.advance();
    }

    /// Gives back every line passed so far, and the data that they name.
    #[inline(always)]
    pub fn acknowledge(&self) {
        self.acknowledged.store(self.position.stamp, Release);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::atomic::AtomicU64;

    #[test]
    fn lines_arrive_once_each_while_the_stamp_in_their_heads_wraps_around() {
        let (lines, acknowledged) = ([const { AtomicU64::new(0) }; 6 * LINE_WORDS], AtomicU64::new(0));
        let (base, tag) = (u64::from(u32::MAX) - 20, Tag::new(LineForm::Notice, 3).after(255));
        let (mut writer, mut reader) = (LineWriter::new(&lines, base), LineReader::new(&lines, &acknowledged, base));
        for value in 0..40 {
            assert_eq!(reader.peek(), None);
            writer.post(tag, [value; 3]);
            assert_eq!((reader.peek(), reader.posted()), (Some(tag), [value; 3]));
            reader.advance();
            reader.acknowledge();
            writer.note_acknowledged(acknowledged.load(Acquire));
        }
    }
}
