//! What a program's steps do to a call's memory, whichever way that is described.

use super::program::{Local, Program};
use colltune_host::{BufferPart, CallMemory};

impl Program {
    /// Whether it stays on this node, and sends nothing after this round.
    pub fn sends_last_in(&self, round: usize) -> bool {
        self.is_near && self.rounds[round + 1..].iter().rev().all(|later| later.near_sends.is_empty())
    }

    #[inline(always)]
    pub fn skips(&self, memory: &impl CallMemory, part: BufferPart) -> bool {
        self.skips_empty_blocks && memory.is_empty_block(part)
    }
}

impl Local {
    /// A rank's block to itself may be shorter than its room.
    #[inline(always)]
    pub fn bytes(&self, memory: &impl CallMemory) -> usize {
        memory.part_len(self.left).min(memory.part_len(self.into))
    }

    #[inline(always)]
    pub fn work_on(&self, memory: &impl CallMemory, offset: usize, len: usize) {
        match self.right {
            Some(right) => memory.reduce(self.into, self.left, right, offset, len),
            None => memory.copy(self.into, self.left, offset, len),
        }
    }
}
