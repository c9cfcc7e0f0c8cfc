//! One array as both of a call's buffers. It needs a copy only where what is written meets what is still to be read.

use super::blocks::{Block, Buffers};
use crate::part::{RECEIVE, SEND};
use colltune_tunefmt::Kind;

/// Up to here, a copy is quicker than a look at the blocks.
const SHORT_BYTES: usize = 16 << 10;

impl Buffers {
    /// For a call that is loaded, and whose buffers have one address.
    #[inline(never)]
    pub(crate) fn note_aliasing(&mut self, rank: usize) {
        let lens = [SEND, RECEIVE].map(|buffer| self.buffers[buffer].nominal_len());
        let shorter = if lens[RECEIVE] < lens[SEND] { RECEIVE } else { SEND };
        if lens[shorter] <= SHORT_BYTES || !self.has_own_block_in_place(rank) && self.may_overlap() {
            (self.overlapping, self.is_plain) = (Some(shorter), false);
        }
    }

    /// Whether the root of a gather or scatter copies its own block onto itself, as if it had passed `MPI_IN_PLACE`.
    fn has_own_block_in_place(&self, rank: usize) -> bool {
        let (all, own) = match self.operands.kind {
            Kind::Scatter | Kind::Scatterv => (&self.buffers[SEND], self.buffers[RECEIVE].pieces()[0]),
            Kind::Gather | Kind::Gatherv => (&self.buffers[RECEIVE], self.buffers[SEND].pieces()[0]),
            _ => return false,
        };
        let first = Block { len: self.operands.size as usize, ..all.whole };
        let place = if all.blocks.is_empty() { Some(&first).filter(|_| rank == 0) } else { all.blocks.get(rank) };
        own.derived == 0 && place == Some(&own)
    }

    /// False only if no block that is sent meets one that is received.
    fn may_overlap(&self) -> bool {
        let sides =
            [SEND, RECEIVE].map(|buffer| self.buffers[buffer].pieces().iter().map(move |block| (block, buffer)));
        let mut blocks = Vec::from_iter(sides.into_iter().flatten().filter(|(block, _)| block.len > 0));
        blocks.sort_unstable_by_key(|(block, _)| block.address);
        let mut ends = [0; 2];
        blocks.into_iter().any(|(block, buffer)| {
            ends[buffer] = ends[buffer].max(block.address.wrapping_add(block.len));
            block.derived != 0 || block.address < ends[1 - buffer]
        })
    }
}
