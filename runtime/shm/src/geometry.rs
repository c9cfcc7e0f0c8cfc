//! Where things lie in a node's segment. Each rank owns a slice:
//!
//! ```text
//! header      the doorbell, and the process to copy from
//! pairs       for each reader: its acknowledgements of multicasts, a directory, the overflow queue's count of bytes
//!             written, the mailboxes, that queue's count of bytes read, its records
//! multicasts  a directory, each mailbox's set of readers, the mailboxes
//! boards      a table of keys and reference counts, the places
//! rings       one long ring and three short ones
//! ```
//!
//! Offsets count bytes from the segment's start. Parts start on even lines, since processors fetch lines in pairs.

use crate::word::{LINE_BYTES, LINE_WORDS};
use std::ops::Range;

pub const HEADER_BYTES: usize = 4096;
pub const MULTICASTS: usize = 16;
/// How far a root can run ahead of its slowest reader. A line's tag counts multicasts modulo 256, which bounds this.
pub const MULTICAST_LINES: usize = 128;
pub const BOARD_PLACES: usize = 1024;
pub const BOARD_WORDS: usize = 13 * LINE_WORDS;
pub const RINGS: usize = 4;
/// The first ring outgrows a core's own cache. Its lines have then left the reader's by the time they are written again,
/// which halves the time of a long message between cores that share the next level.
pub const LONGEST_RING_BYTES: usize = 1536 << 10;
/// The others serve only while another communicator holds the first.
pub const SHORT_RING_BYTES: usize = 256 << 10;

/// A slice stays below this up to 1,000 ranks, where a pair is down to one mailbox and as short an overflow queue.
const SLICE_BUDGET: usize = 4 << 20;
const MOST_MAILBOXES: usize = 32;
/// What a rank's overflow queues share, as far as each is no shorter than a mailbox.
const OVERFLOW_BUDGET: usize = 128 << 10;
const LINE_PAIR_BYTES: usize = 2 * LINE_BYTES;
const BOARD_TABLE_BYTES: usize = 2 * 8 * BOARD_PLACES;
/// A multiple of every page size in use, so that no page serves two ranks.
const SLICE_ALIGNMENT: usize = 64 << 10;

/// The offsets of the parts that one writer keeps for one reader.
pub struct PairOffsets {
    pub multicast_acknowledgements: usize,
    pub directory: usize,
    pub overflow_written: usize,
    pub mailboxes: usize,
    /// A line for the count of bytes read, and then the records.
    pub overflow: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct Geometry {
    pub ranks: usize,
    /// For each pair.
    pub mailboxes: usize,
    pub mailbox_bytes: usize,
    pub overflow_bytes: usize,
    pub slice_bytes: usize,
    pair_header_bytes: usize,
    pair_bytes: usize,
    first_ring_bytes: usize,
}

impl Geometry {
    /// The wider the node, the fewer and shallower a pair's mailboxes.
    pub fn new(ranks: usize) -> Self {
        let lines = match ranks {
            ..=4 => 64,
            5..=8 => 32,
            9..=32 => 16,
            _ => 8,
        };
        let mut geometry = Self::with_mailboxes(ranks, MOST_MAILBOXES, lines);
        while geometry.slice_bytes >= SLICE_BUDGET && geometry.mailboxes > 1 {
            geometry = Self::with_mailboxes(ranks, geometry.mailboxes - 1, lines);
        }
        geometry
    }

    fn with_mailboxes(ranks: usize, mailboxes: usize, lines: usize) -> Self {
        let mailbox_bytes = lines * LINE_BYTES;
        let overflow_bytes = (OVERFLOW_BUDGET / ranks.next_power_of_two()).max(mailbox_bytes);
        let pair_header_bytes = (8 * MULTICASTS + 16 * mailboxes + LINE_BYTES).next_multiple_of(LINE_PAIR_BYTES);
        let mut geometry = Self {
            ranks,
            mailboxes,
            mailbox_bytes,
            overflow_bytes,
            slice_bytes: 0,
            pair_header_bytes,
            pair_bytes: pair_header_bytes + mailboxes * mailbox_bytes + overflow_bytes,
            first_ring_bytes: if ranks <= 64 { LONGEST_RING_BYTES } else { 1 << 20 },
        };
        let rings_bytes = geometry.first_ring_bytes + (RINGS - 1) * SHORT_RING_BYTES;
        geometry.slice_bytes = geometry.board(0, BOARD_PLACES).next_multiple_of(SLICE_ALIGNMENT) + rings_bytes;
        geometry
    }

    #[inline]
    pub fn header(&self, rank: usize) -> usize {
        rank * self.slice_bytes
    }

    #[inline]
    pub fn pair(&self, writer: usize, reader: usize) -> PairOffsets {
        let start = self.header(writer) + HEADER_BYTES + reader * self.pair_bytes;
        let mailboxes = start + self.pair_header_bytes;
        let directory = start + 8 * MULTICASTS;
        PairOffsets {
            multicast_acknowledgements: start,
            directory,
            overflow_written: mailboxes - LINE_BYTES,
            mailboxes,
            overflow: mailboxes + self.mailboxes * self.mailbox_bytes,
        }
    }

    /// What a pair's first communicator touches.
    pub fn up_to_first_mailbox(&self, writer: usize, reader: usize) -> Range<usize> {
        let pair = self.pair(writer, reader);
        pair.multicast_acknowledgements..pair.mailboxes + self.mailbox_bytes
    }

    /// The distance from one reader's part of a slice to the next one's.
    pub fn pair_bytes(&self) -> usize {
        self.pair_bytes
    }

    #[inline]
    pub fn multicast_directory(&self, rank: usize) -> usize {
        self.header(rank) + HEADER_BYTES + self.ranks * self.pair_bytes
    }

    /// The words of a set with a bit for each of the node's ranks.
    pub fn rank_set_words(&self) -> usize {
        self.ranks.div_ceil(64)
    }

    pub fn multicast_readers(&self, rank: usize, index: usize) -> usize {
        self.multicast_directory(rank) + 16 * MULTICASTS + index * 8 * self.rank_set_words()
    }

    pub fn multicast_lines(&self, rank: usize, index: usize) -> usize {
        self.multicast_readers(rank, MULTICASTS) + index * MULTICAST_LINES * LINE_BYTES
    }

    pub fn board_table(&self, rank: usize) -> usize {
        self.multicast_lines(rank, MULTICASTS)
    }

    pub fn board(&self, rank: usize, place: usize) -> usize {
        self.board_table(rank) + BOARD_TABLE_BYTES + place * 8 * BOARD_WORDS
    }

    pub fn ring(&self, rank: usize, index: usize) -> Range<usize> {
        let end = self.header(rank + 1) - (RINGS - 1 - index) * SHORT_RING_BYTES;
        end - if index == 0 { self.first_ring_bytes } else { SHORT_RING_BYTES }..end
    }

    /// The part of a ring that is used until a long message comes, so that a rank with only short ones stays small.
    pub fn short_lap(&self) -> usize {
        (self.ranks * (64 << 10)).min(SHORT_RING_BYTES)
    }

    pub fn total_bytes(&self) -> usize {
        self.header(self.ranks)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pair_has_as_many_mailboxes_as_the_manual_says() {
        assert_eq!(
            [2, 8, 16, 32, 64, 128, 256, 512].map(|ranks| Geometry::new(ranks).mailboxes),
            [32, 32, 32, 18, 18, 16, 8, 3]
        );
    }

    #[test]
    fn a_slice_stays_under_4_mib_and_its_parts_are_aligned_and_apart() {
        for ranks in 1..=1000 {
            let geometry = Geometry::new(ranks);
            assert!(geometry.slice_bytes < 4 << 20, "{} bytes at {ranks} ranks", geometry.slice_bytes);
            let pair = geometry.pair(1, ranks - 1);
            assert!(pair.directory + 16 * geometry.mailboxes <= pair.overflow_written);
            assert_eq!(pair.overflow + geometry.overflow_bytes, geometry.multicast_directory(1));
            assert!(geometry.board(1, BOARD_PLACES) <= geometry.ring(1, 0).start);
            for offset in [pair.mailboxes, geometry.multicast_lines(1, 0), geometry.board(1, 0)] {
                assert_eq!(offset % LINE_PAIR_BYTES, 0);
            }
        }
    }
}
