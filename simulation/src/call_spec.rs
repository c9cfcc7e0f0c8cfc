//! One call of a collective, described alike on all of its ranks.

use crate::seeds::mix;
use colltune_tunefmt::Kind;

/// Reductions add signed 64-bit words. The other kinds move bytes.
pub const WORD_BYTES: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CallSpec {
    pub kind: Kind,
    /// Of one block. Where the kind takes a count for each block, it is the most that one has.
    pub bytes: usize,
    /// Kinds that have no root ignore it.
    pub root: u32,
    /// Kinds that cannot be in place ignore it.
    pub in_place: bool,
    /// Picks the counts and displacements of the kinds that list them.
    pub shape_seed: u64,
}

impl CallSpec {
    pub fn new(kind: Kind, bytes: usize) -> Self {
        Self { kind, bytes, root: 0, in_place: false, shape_seed: 0 }
    }

    /// The length of the block that one rank has for another. A quarter of the listed ones are empty.
    pub(crate) fn block_len(&self, from: u32, to: u32) -> usize {
        use Kind::*;
        let unit = if self.kind.reduces() { WORD_BYTES } else { 1 };
        let most = self.bytes / unit;
        let (from, to) = match self.kind {
            Barrier => return 0,
            Allgatherv | Gatherv | NeighborAllgatherv => (from, 0),
            Scatterv | ReduceScatter => (0, to),
            Alltoallv | Alltoallw if self.in_place => (from.min(to), from.max(to)),
            Alltoallv | Alltoallw | NeighborAlltoallv | NeighborAlltoallw => (from, to),
            _ => return most * unit,
        };
        let draw = mix(&[self.shape_seed, from.into(), to.into()]) as usize;
        match draw % 4 {
            0 => 0,
            1 => most * unit,
            _ => draw / 4 % (most + 1) * unit,
        }
    }

    /// The size that all ranks know, as [`Kind`] defines it.
    pub(crate) fn size(&self, ranks: u32) -> usize {
        match self.kind {
            Kind::Allgatherv | Kind::ReduceScatter => (0..ranks).map(|rank| self.block_len(rank, rank)).sum(),
            kind if kind.has_size() => self.block_len(0, 0),
            _ => 0,
        }
    }

    pub(crate) fn is_in_place_on(&self, rank: u32) -> bool {
        let can_be = !matches!(self.kind, Kind::Barrier | Kind::Bcast) && !self.kind.is_neighborhood();
        self.in_place && can_be && (!self.kind.has_root() || rank == self.root)
    }

    /// Whether the engine is told of the blocks one by one.
    pub(crate) fn is_listed(&self) -> bool {
        matches!(self.kind, Kind::Allgatherv | Kind::ReduceScatter) || self.kind.has_mixed_sizes()
    }

    /// The bytes between two blocks of a buffer.
    pub(crate) fn gap(&self) -> usize {
        use Kind::*;
        let has_displacements =
            self.is_listed() && !matches!(self.kind, ReduceScatter | NeighborAllgather | NeighborAlltoall);
        if has_displacements { self.shape_seed as usize % 2 * 5 } else { 0 }
    }
}
