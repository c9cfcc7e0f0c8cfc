//! Lets a program's [`Bundling`] work on the call's memory, and shorten or leave out its messages.

use super::links::StrayMessage;
use super::program::Program;
use colltune_algorithms::{Buffer, BundleMemory, Bundling, OverlongBlock};
use colltune_host::{BufferPart, Buffers, CallMemory, Portion, RECEIVE, SCRATCH, SEND};
use colltune_shm::Span;

impl Program {
    /// Comes before a round opens.
    #[inline(always)]
    pub(super) fn bundle_for(&self, round: usize, buffers: &Buffers) -> Result<(), StrayMessage> {
        self.bundling.as_ref().map_or(Ok(()), |bundling| work(bundling, round, buffers))
    }

    /// What a step that sends `part` sends in this call, unless it is left out.
    #[inline(always)]
    pub(super) fn sent(&self, buffers: &Buffers, part: BufferPart) -> Option<BufferPart> {
        let Some(bundling) = &self.bundling else { return (!self.skips(buffers, part)).then_some(part) };
        let memory = BundleBuffers::new(buffers);
        match part.portion {
            Portion::Scaled { offset, len } => {
                Some(scratch_part(offset, bundling.len_to_send(&memory, Some(offset), len)?))
            }
            _ => bundling.len_to_send(&memory, None, buffers.len_of(part)).map(|_| part),
        }
    }

    /// Whether a step that receives into `part` is taken in this call.
    #[inline(always)]
    pub(super) fn awaits(&self, buffers: &Buffers, part: BufferPart) -> bool {
        match (&self.bundling, part.portion) {
            (Some(bundling), Portion::Block(block)) => bundling.comes_straight(&BundleBuffers::new(buffers), block),
            _ => !self.skips(buffers, part),
        }
    }
}

#[inline(never)]
fn work(bundling: &Bundling, round: usize, buffers: &Buffers) -> Result<(), StrayMessage> {
    let stray = |OverlongBlock { from, len, room }| StrayMessage { from, len: Some(len), room };
    bundling.work(round, &mut BundleBuffers::new(buffers)).map_err(stray)
}

struct BundleBuffers<'a> {
    buffers: &'a Buffers,
    scratch: Span<'a>,
}

impl<'a> BundleBuffers<'a> {
    #[inline(always)]
    fn new(buffers: &'a Buffers) -> Self {
        Self { buffers, scratch: buffers.scratch() }
    }
}

#[inline(always)]
fn block_part(buffer: Buffer, block: u32) -> BufferPart {
    BufferPart { buffer: if buffer == Buffer::Send { SEND } else { RECEIVE }, portion: Portion::Block(block) }
}

#[inline(always)]
fn scratch_part(offset: usize, len: usize) -> BufferPart {
    BufferPart { buffer: SCRATCH, portion: Portion::Scaled { offset, len } }
}

impl BundleMemory for BundleBuffers<'_> {
    #[inline(always)]
    fn read<const LEN: usize>(&self, at: usize) -> [u8; LEN] {
        let mut bytes = [0; LEN];
        Span::of_bytes(&mut bytes).copy_from(self.scratch.slice(at, LEN));
        bytes
    }

    #[inline(always)]
    fn write<const LEN: usize>(&mut self, at: usize, mut bytes: [u8; LEN]) {
        self.scratch.slice(at, LEN).copy_from(Span::of_bytes(&mut bytes));
    }

    #[inline(always)]
    fn copy(&mut self, from: usize, to: usize, len: usize) {
        self.scratch.slice(to, len).copy_from(self.scratch.slice(from, len));
    }

    #[inline(always)]
    fn block_len(&self, buffer: Buffer, block: u32) -> usize {
        self.buffers.len_of(block_part(buffer, block))
    }

    #[inline(always)]
    fn take_block(&mut self, buffer: Buffer, block: u32, to: usize) {
        let len = self.block_len(buffer, block);
        self.buffers.copy(scratch_part(to, len), block_part(buffer, block), 0, len);
    }

    #[inline(always)]
    fn fill_block(&mut self, block: u32, from: usize, len: usize) {
        self.buffers.copy(block_part(Buffer::Receive, block), scratch_part(from, len), 0, len);
    }
}
