//! What whole steps need of a call's memory, whichever way it is described.

use super::program::{Local, Program};
use colltune_host::{BufferPart, Buffers, DenseCall, Portion};
use colltune_shm::{Kernel, Span};

pub trait CallMemory {
    /// `None` if the part is not dense.
    fn span(&self, part: BufferPart) -> Option<Span<'_>>;

    /// Whether the part is a block that all ranks know to be empty.
    fn is_empty_block(&self, part: BufferPart) -> bool;

    /// The kernel that reduces a message as it arrives.
    fn streaming_kernel(&self) -> Option<Kernel>;

    /// A rank's block to itself may be shorter than its room.
    fn local_len(&self, local: &Local) -> usize;

    fn work_on(&self, local: &Local, offset: usize, len: usize);
}

impl Program {
    #[inline(always)]
    pub fn skips(&self, memory: &impl CallMemory, part: BufferPart) -> bool {
        self.skips_empty_blocks && memory.is_empty_block(part)
    }
}

impl CallMemory for Buffers {
    #[inline(always)]
    fn span(&self, part: BufferPart) -> Option<Span<'_>> {
        self.span(part)
    }

    #[inline(always)]
    fn is_empty_block(&self, part: BufferPart) -> bool {
        matches!(part.portion, Portion::Block(block) if self.nominal_lens(part.buffer)[block as usize] == 0)
    }

    #[inline(always)]
    fn streaming_kernel(&self) -> Option<Kernel> {
        self.operands().reduction.as_ref()?.streaming_kernel()
    }

    #[inline(always)]
    fn local_len(&self, local: &Local) -> usize {
        self.len_of(local.left).min(self.len_of(local.into))
    }

    #[inline(always)]
    fn work_on(&self, local: &Local, offset: usize, len: usize) {
        match (local.right, &self.operands().reduction) {
            (Some(right), Some(reduction)) => {
                let dense = |part| self.span(part).expect("reductions are dense").slice(offset, len);
                reduction.apply(dense(local.left), dense(right), dense(local.into));
            }
            _ => self.data(local.into).slice(offset, len).copy_from(self.data(local.left).slice(offset, len)),
        }
    }
}

pub struct DenseMemory<'a> {
    pub call: &'a DenseCall<'a>,
    pub scratch: Span<'a>,
}

impl CallMemory for DenseMemory<'_> {
    #[inline(always)]
    fn span(&self, part: BufferPart) -> Option<Span<'_>> {
        Some(self.call.span(part, self.scratch))
    }

    #[inline(always)]
    fn is_empty_block(&self, part: BufferPart) -> bool {
        self.call.span(part, self.scratch).is_empty()
    }

    /// A program whose kernel cannot stream has landings, and so never takes its receives whole.
    #[inline(always)]
    fn streaming_kernel(&self) -> Option<Kernel> {
        Some(self.call.kernel()?.0)
    }

    #[inline(always)]
    fn local_len(&self, local: &Local) -> usize {
        self.call.span(local.left, self.scratch).len()
    }

    #[inline(always)]
    fn work_on(&self, local: &Local, offset: usize, len: usize) {
        let dense = |part| self.call.span(part, self.scratch).slice(offset, len);
        match (local.right, self.call.kernel()) {
            (Some(right), Some((kernel, _))) => kernel.apply(dense(local.left), dense(right), dense(local.into)),
            _ => dense(local.into).copy_from(dense(local.left)),
        }
    }
}
