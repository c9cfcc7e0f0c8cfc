//! Divisions of a vector into consecutive blocks.

use crate::schedule::Region;
use std::{ops::Range, sync::Arc};

/// Beyond this, segments grow instead of multiplying: a pipeline this long has already hidden its start-up.
pub const MAX_SEGMENTS: u64 = 1024;
/// The same bound on slices times ranks.
pub const MAX_SLICE_STEPS: u64 = 8192;
/// Slices grow with the number of ranks so that blocks stay worth a message.
const LEAST_BLOCK_BYTES: u64 = 8 << 10;
const CACHE_LINE: u64 = 64;

#[derive(Clone, Debug)]
pub enum Blocks {
    /// The first `longer` blocks have one grain more than the rest. Blocks past the vector's end are empty.
    Even { count: u32, grain: u64, grains_each: u64, longer: u64, total: u64 },
    /// Each block's offset, then the total.
    Listed(Vec<u64>),
    /// The same, with offsets that count pieces of one length. The list belongs to the topology, so no call builds it.
    Grouped { starts: Arc<[u32]>, bytes_each: u64 },
}

impl Blocks {
    pub fn equal(bytes_each: u64, count: u32) -> Self {
        Self::Even { count, grain: bytes_each, grains_each: 1, longer: 0, total: bytes_each * u64::from(count) }
    }

    pub fn whole(vector: Region) -> Self {
        Self::equal(vector.len, 1)
    }

    pub fn listed(lengths: impl Iterator<Item = u64>) -> Self {
        let ends = lengths.scan(0, |end, len| {
            *end += len;
            Some(*end)
        });
        Self::Listed(std::iter::once(0).chain(ends).collect())
    }

    /// `count` blocks of whole elements, as even as can be. Long ones are also whole cache lines.
    pub fn split(total: u64, unit: u64, count: u32) -> Self {
        let (unit, parts) = (unit.max(1), u64::from(count));
        let whole_lines = unit * (CACHE_LINE >> unit.trailing_zeros()).max(1);
        let grain = if total >= 16 * whole_lines * parts { whole_lines } else { unit };
        let grains = total.div_ceil(grain);
        Self::Even { count, grain, grains_each: grains / parts, longer: grains % parts, total }
    }

    /// Blocks of about `segment` bytes; a single block if that is 0.
    pub fn segments(total: u64, unit: u64, segment: u64) -> Self {
        if segment == 0 || total <= segment {
            return Self::equal(total, 1);
        }
        Self::split(total, unit, total.div_ceil(segment.max(unit)).min(MAX_SEGMENTS) as u32)
    }

    /// Segments for an algorithm that takes a step or so for each rank on each of them.
    pub fn slices(total: u64, unit: u64, slice: u64, ranks: u32) -> Self {
        let most = (MAX_SLICE_STEPS / u64::from(ranks)).max(1);
        Self::segments(total, unit, if slice == 0 { 0 } else { slice.max(total.div_ceil(most)) })
    }

    pub fn count(&self) -> u32 {
        match self {
            Self::Even { count, .. } => *count,
            Self::Listed(starts) => starts.len() as u32 - 1,
            Self::Grouped { starts, .. } => starts.len() as u32 - 1,
        }
    }

    /// All blocks from this one on are empty, as most are when a vector has fewer elements than there are ranks.
    pub fn filled(&self) -> u32 {
        match *self {
            Self::Even { count, grain, total, .. } => total.div_ceil(grain.max(1)).min(count.into()) as u32,
            _ => self.count(),
        }
    }

    /// `block`, if there is such a one.
    pub fn index(&self, block: i64) -> Option<u32> {
        u32::try_from(block).ok().filter(|&block| block < self.count())
    }

    pub fn start(&self, block: u32) -> u64 {
        match *self {
            Self::Even { grain, grains_each, longer, total, .. } => {
                let block = u64::from(block);
                total.min((block * grains_each + block.min(longer)) * grain)
            }
            Self::Listed(ref starts) => starts[block as usize],
            Self::Grouped { ref starts, bytes_each } => u64::from(starts[block as usize]) * bytes_each,
        }
    }

    pub fn total(&self) -> u64 {
        self.start(self.count())
    }

    pub fn bytes(&self, blocks: Range<u32>) -> u64 {
        self.start(blocks.end) - self.start(blocks.start)
    }

    pub fn len_of(&self, block: u32) -> u64 {
        self.bytes(block..block + 1)
    }

    pub fn one(&self, vector: Region, block: u32) -> Region {
        self.span(vector, block..block + 1)
    }

    pub fn span(&self, vector: Region, blocks: Range<u32>) -> Region {
        self.span_from(0, vector, blocks)
    }

    /// Finds blocks in a region that holds the vector only from block `first` on.
    pub fn span_from(&self, first: u32, tail: Region, blocks: Range<u32>) -> Region {
        tail.part(self.bytes(first..blocks.start), self.bytes(blocks))
    }

    /// The two pieces of a vector, each with its place in a copy that starts with block `first` and wraps round.
    pub fn rotation(&self, first: u32, vector: Region, rotated: Region) -> [(Region, Region); 2] {
        let (head, tail) = (self.span(vector, 0..first), self.span(vector, first..self.count()));
        [(tail, rotated.part(0, tail.len)), (head, rotated.part(tail.len, head.len))]
    }

    /// Finds blocks in a copy of the vector that starts with block `first` and wraps round; `blocks` count from there.
    pub fn span_rotated(&self, first: u32, rotated: Region, blocks: Range<u32>) -> Region {
        let offset = |nth: u32| match (first + nth).checked_sub(self.count()) {
            Some(wrapped) => self.bytes(first..self.count()) + self.start(wrapped),
            None => self.bytes(first..first + nth),
        };
        rotated.part(offset(blocks.start), offset(blocks.end) - offset(blocks.start))
    }
}

/// The bytes of a slice, or 0 for none.
pub fn slice_bytes(segment: u32, ranks: u32) -> u64 {
    if segment == 0 { 0 } else { u64::from(segment).max(LEAST_BLOCK_BYTES * u64::from(ranks)) }
}
