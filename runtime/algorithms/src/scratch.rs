//! The terms in which an algorithm bounds its scratch space. All arithmetic is on integers, and saturates.

use crate::{
    blocks::{MAX_SEGMENTS, MAX_SLICE_STEPS},
    topology::widest_team,
};
use colltune_tunefmt::{Kind, Shape};

/// A cut falls between elements, so a piece may be longer than its share by one of them.
const LONGEST_ELEMENT_BYTES: u64 = 1 << 10;

/// The size of a call.
#[derive(Clone, Copy)]
pub struct CallSize {
    pub kind: Kind,
    pub ranks: u64,
    pub nodes: u64,
    pub ranks_per_node: u64,
    widest_team: u64,
    /// As [`Kind`] defines the size, or else the longest block.
    bytes: u64,
}

impl CallSize {
    pub fn new(kind: Kind, shape: Shape, bytes: u64) -> Self {
        let [ranks, nodes, ranks_per_node] = [shape.ranks, shape.nodes, shape.ranks_per_node].map(|n| n.max(1).into());
        Self { kind, ranks, nodes, ranks_per_node, widest_team: widest_team(shape).into(), bytes }
    }

    /// With each team of a large node taken for a node. There may be fewer or narrower ones.
    pub fn in_teams(&self) -> Self {
        let nodes = (self.nodes * self.ranks_per_node.div_ceil(self.widest_team))
            .min(self.nodes + self.ranks / self.widest_team);
        Self { nodes, ranks_per_node: self.ranks_per_node.min(self.widest_team), ..*self }
    }

    /// The longest block that a rank gives or gets.
    pub fn block(&self) -> u64 {
        self.bytes
    }

    pub fn blocks(&self, count: u64) -> u64 {
        self.bytes.saturating_mul(count)
    }

    /// `count` times all blocks together.
    pub fn vectors(&self, count: u64) -> u64 {
        use Kind::*;
        let counts_one_block = matches!(self.kind, Allgather | Alltoall | Gather | ReduceScatterBlock | Scatter);
        self.blocks(count * if counts_one_block { self.ranks } else { 1 })
    }

    /// No node has fewer ranks.
    pub fn fewest_on_a_node(&self) -> u64 {
        self.ranks.saturating_sub((self.nodes - 1) * self.ranks_per_node).max(1)
    }

    /// The longest of `parts` even pieces of a vector.
    pub fn share(&self, parts: u64) -> Self {
        self.piece(self.bytes.div_ceil(parts))
    }

    /// The longest of a vector's segments; the whole if `segment` is 0.
    pub fn segment(&self, segment: u64) -> Self {
        if segment == 0 { *self } else { self.piece(segment.max(self.bytes.div_ceil(MAX_SEGMENTS))) }
    }

    /// The longest of a vector's slices; the whole if `slice` is 0.
    pub fn slice(&self, slice: u64) -> Self {
        let most = (MAX_SLICE_STEPS / self.ranks).max(1);
        if slice == 0 { *self } else { self.segment(slice.max(self.bytes.div_ceil(most))) }
    }

    /// Rounding to whole cache lines adds at most a sixteenth.
    fn piece(&self, bytes: u64) -> Self {
        Self { bytes: bytes.saturating_add(bytes / 16 + LONGEST_ELEMENT_BYTES).min(self.bytes), ..*self }
    }
}
