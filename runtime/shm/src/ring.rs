//! A single-writer ring of data that mailbox lines point into.
//!
//! A rank has a few rings. One that holds unread data serves only the communicator that wrote it, so a stalled
//! communicator can never block another. Readers learn offsets from the lines, so taking a ring needs no agreement.

use crate::data::Data;
use crate::geometry::LONGEST_RING_BYTES;
use crate::span::Span;
use crate::stores::Stores;
use crate::word::LINE_BYTES;
use std::collections::VecDeque;
use std::ops::Range;

/// Positions advance by this much in each lap, however much of it the ring uses.
const STRIDE: usize = LONGEST_RING_BYTES;

/// A receipt `R` tells whether a chunk's reader is done with it. Methods take that test as `is_read`.
pub struct Ring<R> {
    place: Range<usize>,
    /// The bytes at the start of `place` that are in use.
    lap: usize,
    /// The key of the channel whose data the ring last held.
    owner: u64,
    /// Bytes ever taken.
    head: usize,
    /// The bytes at the start of `place` that have ever been written.
    touched: usize,
    /// The position of each chunk that may be unread, oldest first, once for each mailbox that names it.
    unread: VecDeque<(usize, R)>,
    /// By the reader's rank on the node.
    stores: Vec<Stores>,
}

impl<R> Ring<R> {
    pub fn new(place: Range<usize>, lap: usize) -> Self {
        Self { place, lap, owner: 0, head: 0, touched: 0, unread: VecDeque::with_capacity(64), stores: Vec::new() }
    }

    #[inline]
    pub fn widen(&mut self) {
        self.lap = self.place.len();
    }

    #[inline]
    pub fn is_wide(&self) -> bool {
        self.lap == self.place.len()
    }

    #[inline]
    pub fn stores(&mut self, rank: usize) -> &mut Stores {
        if self.stores.len() <= rank {
            self.stores.resize_with(rank + 1, Stores::default);
        }
        &mut self.stores[rank]
    }

    /// Writes a chunk to its `place`, for the node's rank `reader`. The time of a first write is that of its page faults, so
    /// it must not be taken for the time of a way to store.
    #[inline(always)]
    pub fn fill(&mut self, position: usize, place: Span<'_>, chunk: Data<'_>, reader: usize) {
        let end = position % STRIDE + chunk.len();
        if end <= self.touched {
            return self.stores(reader).copy(place, chunk);
        }
        self.touched = end;
        Data::from(place).copy_from(chunk);
    }

    fn forget_what_is_read(&mut self, is_read: impl Fn(&R) -> bool) {
        while self.unread.front().is_some_and(|(_, receipt)| is_read(receipt)) {
            self.unread.pop_front();
        }
    }

    #[inline]
    pub fn adopt(&mut self, owner: u64, is_read: impl Fn(&R) -> bool) -> bool {
        if self.owner != owner {
            self.forget_what_is_read(is_read);
            if !self.unread.is_empty() {
                return false;
            }
            self.owner = owner;
        }
        true
    }

    /// The position of the next `len` contiguous bytes, if they are free.
    #[inline]
    pub fn find(&mut self, len: usize, is_read: impl Fn(&R) -> bool) -> Option<usize> {
        let len = len.next_multiple_of(2 * LINE_BYTES);
        let wraps = self.head % STRIDE + len > self.lap;
        let position = if wraps { self.head.next_multiple_of(STRIDE) } else { self.head };
        let fits = |ring: &Self| ring.unread.front().is_none_or(|(oldest, _)| position + len - oldest <= STRIDE);
        if !fits(self) || self.unread.len() == self.unread.capacity() {
            self.forget_what_is_read(is_read);
            if !fits(self) {
                return None;
            }
        }
        Some(position)
    }

    /// Of the chunks that were unread when it last looked.
    pub fn oldest(&self) -> Option<&R> {
        self.unread.front().map(|(_, receipt)| receipt)
    }

    /// Where a position lies in the node's segment.
    #[inline]
    pub fn offset(&self, position: usize) -> usize {
        self.place.start + position % STRIDE
    }

    /// Keeps the bytes that were just found until the receipt says that they are read.
    #[inline]
    pub fn hold(&mut self, position: usize, len: usize, receipt: R) {
        self.head = position + len.next_multiple_of(2 * LINE_BYTES);
        self.unread.push_back((position, receipt));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn offsets(ring: &mut Ring<()>, chunks: usize) -> Vec<usize> {
        let take = |_| {
            let position = ring.find(4096, |()| true).unwrap();
            ring.hold(position, 4096, ());
            ring.offset(position)
        };
        (0..chunks).map(take).collect()
    }

    #[test]
    fn a_ring_keeps_to_its_short_lap_until_it_is_widened_and_to_its_place_after() {
        let mut ring = Ring::new(0x10000..0x14000, 0x2000);
        assert_eq!(offsets(&mut ring, 4), [0x10000, 0x11000, 0x10000, 0x11000]);
        ring.widen();
        assert_eq!(offsets(&mut ring, 4), [0x12000, 0x13000, 0x10000, 0x11000]);
    }
}
