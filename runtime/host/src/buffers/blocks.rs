//! Where a call's data lies.

use crate::call_memory::{CallMemory, PartViews, Seal};
use crate::outside::Outside;
use crate::part::{BufferPart, Portion, RECEIVE, SCRATCH};
use crate::pool::SpareMemory;
use crate::reduction::Reduction;
use crate::typemap::{Description, KeptDatatype, Placement};
use colltune_platform::{AdoptedFloatMode, FloatMode};
use colltune_shm::{Data, Kernel, Layout, Span};
use colltune_tunefmt::Kind;
use std::sync::Arc;

/// What a call is, apart from its memory.
#[derive(Clone, Copy, Debug)]
pub struct Operands {
    pub kind: Kind,
    /// The size that all ranks know.
    pub size: u64,
    pub root: u32,
    pub in_place: bool,
    pub reduction: Option<Reduction>,
    /// Whether the buffers' blocks are listed one by one.
    pub is_listed: bool,
    /// Whether the block that this rank sends to itself is longer than its room, which the host calls an error.
    pub is_truncated: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Block {
    pub address: usize,
    pub len: usize,
    /// One more than the position of its datatype among the derived ones, or 0 if it is dense.
    pub derived: u32,
}

#[derive(Debug, Default)]
pub(super) struct LoadedBuffer {
    /// All of it. It is empty if the blocks do not follow one another.
    pub whole: Block,
    pub blocks: Vec<Block>,
    /// The length that schedules take each block to have. Hosts let a rank's own block differ from it.
    pub nominal_lens: Vec<u64>,
    pub is_scattered: bool,
    pub has_odd_block: bool,
}

impl LoadedBuffer {
    pub fn pieces(&self) -> &[Block] {
        if self.blocks.is_empty() { std::slice::from_ref(&self.whole) } else { &self.blocks }
    }

    pub fn nominal_len(&self) -> usize {
        if self.blocks.is_empty() { self.whole.len } else { self.nominal_lens.iter().sum::<u64>() as usize }
    }
}

pub(super) struct Derived {
    pub layout: Arc<dyn Layout>,
    pub handle: usize,
    pub size: usize,
    pub extent: isize,
    pub is_opaque: bool,
    pub is_packed_whole: bool,
    pub matches_bytes: bool,
    pub kept: Option<KeptDatatype>,
}

/// A send or a receive that the host has not been seen to end.
pub(super) struct Pending {
    pub outside: &'static dyn Outside,
    pub handle: usize,
    pub part: BufferPart,
    pub is_receive: bool,
    /// For a part that the host cannot address as it lies.
    pub packed: Option<SpareMemory>,
}

/// It is loaded for one call after another, and keeps its tables.
pub struct Buffers {
    pub(super) operands: Operands,
    pub(super) scale: usize,
    pub(super) buffers: [LoadedBuffer; 3],
    /// Whether nothing but the program's scratch has to be prepared or put away.
    pub(super) is_plain: bool,
    /// The one that gets a copy because the two overlap. The standard forbids that, but programs rely on it.
    pub(super) overlapping: Option<usize>,
    /// Of the thread that has started a non-blocking reduction.
    pub(super) float_mode: Option<FloatMode>,
    /// Whether the call reads the receive buffer, and the bytes at its front that it defines.
    pub(super) reads_receive: bool,
    pub(super) output_bytes: usize,
    pub(super) derived: Vec<Derived>,
    pub(super) memory: SpareMemory,
    /// The caller's own buffers, while dense copies stand in for them.
    pub(super) unstaged: [Option<LoadedBuffer>; 2],
    pub(super) transfers: Vec<Option<Pending>>,
    /// Everything that may touch the memory behind this thread's back.
    pub(super) in_flight: usize,
}

impl Operands {
    #[inline(always)]
    pub fn new(kind: Kind, size: u64, root: u32, in_place: bool, reduction: Option<Reduction>) -> Self {
        Self { kind, size, root, in_place, reduction, is_listed: false, is_truncated: false }
    }
}

impl Default for Buffers {
    fn default() -> Self {
        let (buffers, derived, memory, unstaged, transfers) = Default::default();
        Self {
            operands: Operands::new(Kind::Barrier, 0, 0, false, None),
            scale: 1,
            buffers,
            is_plain: true,
            overlapping: None,
            float_mode: None,
            reads_receive: false,
            output_bytes: usize::MAX,
            derived,
            memory,
            unstaged,
            transfers,
            in_flight: 0,
        }
    }
}

impl Buffers {
    /// Starts to describe a call, with both buffers empty.
    #[inline(always)]
    pub fn begin(&mut self, operands: Operands) {
        self.unload();
        (self.reads_receive, self.output_bytes) = (operands.in_place, usize::MAX);
        self.is_plain = !operands.is_listed;
        self.operands = operands;
    }

    /// Forgets the call's memory. This may call MPI, unless the call had only predefined datatypes.
    #[inline(always)]
    pub fn unload(&mut self) {
        assert!(self.in_flight == 0, "a collective was left with messages in flight");
        for buffer in &mut self.buffers {
            buffer.whole = Block::default();
        }
        if !self.is_plain {
            self.forget_blocks();
        }
        self.memory.shrink();
    }

    #[inline(never)]
    fn forget_blocks(&mut self) {
        for buffer in &mut self.buffers[..SCRATCH] {
            buffer.blocks.clear();
            buffer.nominal_lens.clear();
            (buffer.is_scattered, buffer.has_odd_block) = (false, false);
        }
        if self.unstaged.iter().any(Option::is_some) {
            self.unstaged = [None, None];
        }
        self.derived.clear();
        (self.is_plain, self.overlapping) = (true, None);
    }

    /// Gives a buffer whose blocks are not listed its dense memory.
    ///
    /// # Safety
    /// Until the call is unloaded, the memory can be read, and written if it is the receive buffer's, and nothing else
    /// writes it.
    #[inline(always)]
    pub unsafe fn set_dense(&mut self, buffer: usize, address: usize, len: usize) {
        self.buffers[buffer].whole = Block { address, len, derived: 0 };
    }

    /// Lists a buffer's next block, which is dense.
    ///
    /// # Safety
    /// As for [`Buffers::set_dense`].
    #[inline(always)]
    pub unsafe fn push_dense(&mut self, buffer: usize, address: usize, len: usize) {
        // SAFETY: the caller's promise.
        unsafe { self.push(buffer, address, len, len, 0) }
    }

    /// Takes note of a datatype. Gives where its data starts from a buffer's address, and its number for
    /// [`Buffers::set`] and [`Buffers::push`].
    #[inline(always)]
    pub(crate) fn adopt(&mut self, handle: usize, description: Description) -> (isize, u32) {
        let (layout, is_opaque) = match description.placement {
            Placement::Dense { offset } => return (offset as isize, 0),
            Placement::Described(layout) => (layout, false),
            Placement::Opaque(layout) => (layout, true),
        };
        let (size, extent) = (description.size as usize, description.extent as isize);
        let Description { matches_bytes, is_packed_whole, .. } = description;
        self.derived.push(Derived {
            layout,
            handle,
            size,
            extent,
            is_opaque,
            is_packed_whole,
            matches_bytes,
            kept: None,
        });
        self.is_plain = false;
        (0, self.derived.len() as u32)
    }

    /// # Safety
    /// As for [`Buffers::set_dense`], for elements of the datatype with this number.
    #[inline(always)]
    pub(crate) unsafe fn set(&mut self, buffer: usize, address: usize, len: usize, derived: u32) {
        self.buffers[buffer].whole = Block { address, len, derived };
    }

    /// # Safety
    /// As for [`Buffers::set`].
    #[inline(always)]
    pub(crate) unsafe fn push(&mut self, buffer: usize, address: usize, len: usize, nominal_len: usize, derived: u32) {
        let Self { buffers, derived: types, .. } = self;
        let (buffer, block) = (&mut buffers[buffer], Block { address, len, derived });
        self.is_plain = false;
        buffer.blocks.push(block);
        buffer.nominal_lens.push(nominal_len as u64);
        buffer.has_odd_block |= len != nominal_len;
        if len != nominal_len || buffer.is_scattered {
            (buffer.is_scattered, buffer.whole.len) = (true, 0);
        } else if buffer.whole.len == 0 {
            buffer.whole = block;
        } else if len > 0 {
            let whole = &mut buffer.whole;
            let reach = match whole.derived.checked_sub(1) {
                None => whole.len as isize,
                Some(at) => (whole.len / types[at as usize].size) as isize * types[at as usize].extent,
            };
            buffer.is_scattered = derived != whole.derived || address != whole.address.wrapping_add_signed(reach);
            whole.len = if buffer.is_scattered { 0 } else { whole.len + len };
        }
    }

    /// For a call that reads its receive buffer though it is not in place, or defines only the front of it.
    #[inline(always)]
    pub(crate) fn set_output(&mut self, is_read: bool, bytes: usize) {
        (self.reads_receive, self.output_bytes) = (is_read, bytes);
    }

    /// For a scatter whose root sends less than the size, which is the ranks' room. Each step then takes blocks of `len`.
    pub fn shorten_blocks(&mut self, len: usize) {
        (self.scale, self.output_bytes) = (len, len);
    }

    pub(crate) fn note_truncation(&mut self) {
        self.operands.is_truncated = true;
    }

    /// Runs `work` with a call loaded whose only buffer is `words`.
    pub fn with_words(&mut self, operands: Operands, words: &mut [u64], work: impl FnOnce(&mut Self)) {
        // The call works on a copy in memory of its own, so `work` can keep nothing that points at `words`.
        let len = size_of_val(words);
        self.begin(operands);
        self.memory.reserve_copy(len).copy_from(Span::of_words(words));
        self.buffers[RECEIVE].whole = Block { address: self.memory.copy().address(), len, derived: 0 };
        work(self);
        assert!(self.in_flight == 0, "a collective was left with messages in flight");
        Span::of_words(words).copy_from(self.memory.copy().slice(0, len));
        self.unload();
    }

    #[inline(always)]
    pub fn operands(&self) -> &Operands {
        &self.operands
    }

    /// Whichever thread moves a non-blocking call on holds this meanwhile, so that its sums come out as its caller's would.
    #[inline]
    pub fn callers_float_mode(&self) -> Option<AdoptedFloatMode> {
        self.float_mode?.adopt()
    }

    /// The length that schedules take each of a buffer's listed blocks to have.
    #[inline]
    pub fn nominal_lens(&self, buffer: usize) -> &[u64] {
        &self.buffers[buffer].nominal_lens
    }

    #[inline(always)]
    pub(super) fn locate(&self, part: BufferPart) -> (Block, usize, usize) {
        let buffer = &self.buffers[part.buffer];
        match part.portion {
            Portion::Scaled { offset, len } => (buffer.whole, offset * self.scale, len * self.scale),
            Portion::Block(block) => {
                let block = buffer.blocks[block as usize];
                (block, 0, block.len)
            }
            Portion::InBlock { block, offset, len } => (buffer.blocks[block as usize], offset, len),
        }
    }

    #[inline(always)]
    pub fn len_of(&self, part: BufferPart) -> usize {
        self.locate(part).2
    }

    /// Of a part that is dense.
    #[inline(always)]
    pub fn address_of(&self, part: BufferPart) -> Option<usize> {
        self.span(part).map(Span::address)
    }

    #[inline(always)]
    pub fn is_dense(&self, part: BufferPart) -> bool {
        self.locate(part).0.derived == 0
    }

    /// The part's memory, if it is dense.
    #[inline(always)]
    pub(crate) fn span(&self, part: BufferPart) -> Option<Span<'_>> {
        let (block, offset, len) = self.locate(part);
        if block.derived != 0 {
            return None;
        }
        // SAFETY: whoever loaded the block promised it until the call is unloaded, which this borrow rules out.
        Some(unsafe { Span::from_raw(block.address, block.len) }.slice(offset, len))
    }

    pub fn scratch(&self) -> Span<'_> {
        self.whole(SCRATCH)
    }

    /// All of a buffer that is dense and in one piece.
    pub(crate) fn whole(&self, buffer: usize) -> Span<'_> {
        let block = self.buffers[buffer].whole;
        assert!(block.derived == 0);
        // SAFETY: as in `span`.
        unsafe { Span::from_raw(block.address, block.len) }
    }

    #[inline(always)]
    pub(crate) fn data(&self, part: BufferPart) -> Data<'_> {
        let (block, offset, len) = self.locate(part);
        self.data_of(block).slice(offset, len)
    }

    #[inline(always)]
    pub(super) fn data_of(&self, block: Block) -> Data<'_> {
        // SAFETY: as in `span`.
        unsafe {
            match block.derived.checked_sub(1) {
                None => Span::from_raw(block.address, block.len).into(),
                Some(at) => Data::laid_out(block.address, &*self.derived[at as usize].layout, block.len),
            }
        }
    }
}

impl PartViews for Buffers {
    #[inline(always)]
    fn view(&self, _: Seal, part: BufferPart) -> Data<'_> {
        self.data(part)
    }

    #[inline(always)]
    fn streaming_kernel(&self, _: Seal) -> Option<Kernel> {
        self.operands.reduction.as_ref()?.streaming_kernel()
    }

    #[inline(always)]
    fn apply(&self, _: Seal, left: Span<'_>, right: Span<'_>, into: Span<'_>) {
        self.operands.reduction.as_ref().expect("only a reduction reduces").apply(left, right, into);
    }
}

impl CallMemory for Buffers {
    #[inline(always)]
    fn is_empty_block(&self, part: BufferPart) -> bool {
        matches!(part.portion, Portion::Block(block) if self.nominal_lens(part.buffer)[block as usize] == 0)
    }
}

impl Drop for Buffers {
    fn drop(&mut self) {
        if self.in_flight > 0 {
            // The host or a peer may still write there.
            std::mem::forget((std::mem::take(&mut self.memory), std::mem::take(&mut self.transfers)));
        }
    }
}
