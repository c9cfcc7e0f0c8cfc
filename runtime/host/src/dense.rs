//! Most calls pass predefined datatypes and counts that fit exactly. Their memory can be found straight from their
//! arguments, which for a short message is much quicker than to describe it to a [`crate::Buffers`].

use crate::arguments::{Arguments, BufferArguments};
use crate::block_counts::lists_blocks;
use crate::block_order::SwappedPairs;
use crate::buffers::Operands;
use crate::call_memory::{CallMemory, PartViews, Seal};
use crate::gpu::is_either_on_a_gpu;
use crate::host::Host;
use crate::membership::MembershipCache;
use crate::part::{BufferPart, Portion, RECEIVE, SEND};
use crate::predefined::Predefined;
use crate::reduction::Reduction;
use colltune_shm::{Data, Kernel, Span};
use colltune_tunefmt::Kind;
use std::cell::Cell;
use std::marker::PhantomData;

/// A reduce-scatter has no displacements, so each look at a block adds up the counts before it.
const MOST_RANKS_TO_ADD_UP: u32 = 16;

#[derive(Clone, Copy, Default)]
struct DenseSide {
    address: usize,
    /// Of all of a buffer whose blocks are not listed.
    len: usize,
    blocks: usize,
    /// The bytes of an element if there are counts, and else of a block.
    unit: usize,
    /// The addresses of the application's arrays, or 0.
    counts: usize,
    displacements: usize,
}

/// A call that [`Arguments::load`] takes as it lies, with the same parts in the same places.
#[derive(Default)]
pub struct DenseCall<'a> {
    /// What the engine has made of an earlier call with the same arguments.
    pub note: Cell<Option<(usize, u64)>>,
    size: usize,
    root: u32,
    in_place: bool,
    is_wide: bool,
    reduction: Option<Reduction>,
    sides: [DenseSide; 2],
    swapped: SwappedPairs,
    call: PhantomData<&'a ()>,
}

impl Arguments {
    /// For a call that has no GPU's memory.
    #[inline(always)]
    pub(crate) fn view_densely<'a>(&self, host: &'a Host, known: &MembershipCache) -> Option<DenseCall<'a>> {
        use Kind::*;
        let membership = &self.membership(host, known);
        let (kind, rank) = (self.kind, membership.rank);
        if matches!(kind, Alltoallw | NeighborAlltoallw)
            || kind == ReduceScatter && membership.ranks > MOST_RANKS_TO_ADD_UP
        {
            return None;
        }
        if kind.has_root() && self.root as u32 >= membership.ranks {
            return None;
        }
        let in_place = self.is_in_place(host, rank);
        let mut call = DenseCall {
            note: Cell::new(None),
            size: 0,
            root: self.root as u32,
            in_place,
            is_wide: self.is_wide,
            reduction: None,
            sides: Default::default(),
            swapped: self.swapped_pairs(host, known),
            call: PhantomData,
        };
        let mut known = None;
        if kind.reduces() {
            let predefined = host.predefined(self.receive.datatype)?;
            call.reduction = Some(Reduction::of_predefined(host, self.op, predefined)?);
            known = Some(predefined);
        }
        let mut sizes = ElementSizes { host, known };
        let [has_send, has_receive] = self.significant_sides(rank, in_place);
        if has_send && has_receive && self.send.address == self.receive.address {
            return None;
        }
        if kind == ReduceScatter {
            if in_place {
                return None;
            }
            let input = BufferArguments { counts: self.receive.counts, ..self.send };
            (call.sides[SEND], call.size) = self.listed_side(&mut sizes, &input, membership.ranks, true)?;
            // SAFETY: the counts have an entry for each rank.
            let output = BufferArguments { count: unsafe { self.entry(input.counts, rank as usize) }, ..self.receive };
            call.sides[RECEIVE] = self.listed_side(&mut sizes, &output, 1, false)?.0;
        } else if lists_blocks(kind) {
            let [(sent, send_has_arrays), (received, receive_has_arrays)] = self.listed_blocks(membership);
            if has_send {
                call.sides[SEND] = self.listed_side(&mut sizes, &self.send, sent, send_has_arrays)?.0;
            }
            if has_receive {
                let (side, bytes) = self.listed_side(&mut sizes, &self.receive, received, receive_has_arrays)?;
                (call.sides[RECEIVE], call.size) = (side, if kind.has_size() { bytes } else { 0 });
            }
            let own = |buffer, has_arrays| call.block(buffer, if has_arrays { rank } else { 0 }).len();
            let has_own_block = has_send && has_receive && !kind.is_neighborhood();
            if has_own_block && own(SEND, send_has_arrays) != own(RECEIVE, receive_has_arrays) {
                return None;
            }
        } else {
            let [sent, received] = self.regular_blocks(membership, in_place);
            if has_send {
                (call.sides[SEND], call.size) = regular_side(&mut sizes, &self.send, sent)?;
            }
            if has_receive {
                let (side, block_bytes) = regular_side(&mut sizes, &self.receive, received)?;
                if has_send && block_bytes != call.size {
                    return None;
                }
                (call.sides[RECEIVE], call.size) = (side, block_bytes);
            }
        }
        if call.size > 0 || !kind.has_size() { Some(call) } else { None }
    }

    /// With the bytes of all the blocks that its array of counts lists.
    #[inline(always)]
    fn listed_side(
        &self,
        sizes: &mut ElementSizes<'_>,
        side: &BufferArguments,
        blocks: u32,
        has_arrays: bool,
    ) -> Option<(DenseSide, usize)> {
        let unit = sizes.of(side, false)?;
        let dense = DenseSide { address: side.address, blocks: blocks as usize, unit, ..DenseSide::default() };
        if !has_arrays {
            return Some((DenseSide { unit: short_count(side.count)? * unit, ..dense }, 0));
        }
        if side.counts == 0 || side.displacements == 0 && self.kind != Kind::ReduceScatter {
            return None;
        }
        let mut elements = 0;
        for block in 0..blocks as usize {
            // SAFETY: the side is significant, so its arrays have an entry for each block.
            elements += short_count(unsafe { self.entry(side.counts, block) })?;
        }
        Some((DenseSide { counts: side.counts, displacements: side.displacements, ..dense }, elements * unit))
    }
}

/// So short that its product with an element's size and a number of ranks cannot overflow.
#[inline(always)]
fn short_count(count: i64) -> Option<usize> {
    if (0..1 << 24).contains(&count) { Some(count as usize) } else { None }
}

/// Most calls name one datatype for both sides, so the latest is kept.
struct ElementSizes<'a> {
    host: &'a Host,
    known: Option<&'a Predefined>,
}

impl ElementSizes<'_> {
    #[inline(always)]
    fn of(&mut self, side: &BufferArguments, is_one_element: bool) -> Option<usize> {
        let predefined = match self.known {
            Some(predefined) if predefined.handle == side.datatype => predefined,
            _ => self.host.predefined(side.datatype)?,
        };
        self.known = Some(predefined);
        let has_memory = side.address != 0 && side.address != self.host.constants.in_place;
        if (predefined.is_dense || is_one_element && predefined.is_one_run) && has_memory {
            Some(predefined.size as usize)
        } else {
            None
        }
    }
}

/// With the bytes of one block.
#[inline(always)]
fn regular_side(sizes: &mut ElementSizes<'_>, side: &BufferArguments, blocks: usize) -> Option<(DenseSide, usize)> {
    let block_bytes = short_count(side.count)? * sizes.of(side, side.count == 1 && blocks == 1)?;
    Some((DenseSide { address: side.address, len: block_bytes * blocks, ..DenseSide::default() }, block_bytes))
}

/// One buffer of a call that has no MPI behind it.
#[derive(Clone, Copy)]
pub enum DenseBuffer<'a> {
    Whole {
        address: usize,
        len: usize,
    },
    /// In bytes.
    Listed {
        address: usize,
        lens: &'a [i64],
        offsets: &'a [i64],
    },
}

impl<'a> DenseCall<'a> {
    /// For a call with no arrays whose view is recalled: its addresses may have become a GPU's since.
    #[inline(always)]
    pub(crate) fn has_gpu_memory(&self, host: &Host) -> bool {
        host.asks_about_buffers() && is_either_on_a_gpu(self.sides.map(|side| (side.len > 0).then_some(side.address)))
    }

    /// # Safety
    /// As for [`crate::Buffers::set_dense`], while the call lives.
    pub unsafe fn new(operands: &Operands, buffers: [DenseBuffer<'a>; 2]) -> Self {
        let sides = buffers.map(|buffer| match buffer {
            DenseBuffer::Whole { address, len } => DenseSide { address, len, ..DenseSide::default() },
            DenseBuffer::Listed { address, lens, offsets } => {
                let (counts, displacements) = (lens.as_ptr().expose_provenance(), offsets.as_ptr().expose_provenance());
                DenseSide { address, len: 0, blocks: lens.len().min(offsets.len()), unit: 1, counts, displacements }
            }
        });
        let &Operands { size, root, in_place, reduction, .. } = operands;
        let swapped = SwappedPairs::default();
        Self {
            note: Cell::new(None),
            size: size as usize,
            root,
            in_place,
            is_wide: true,
            reduction,
            sides,
            swapped,
            call: PhantomData,
        }
    }

    #[inline(always)]
    pub fn size(&self) -> u64 {
        self.size as u64
    }

    #[inline(always)]
    pub fn root(&self) -> u32 {
        self.root
    }

    #[inline(always)]
    pub fn is_in_place(&self) -> bool {
        self.in_place
    }

    /// A user's operation is never taken to commute, since its handle may stand for another when the view is recalled.
    #[inline(always)]
    pub fn reduction(&self) -> Option<&Reduction> {
        self.reduction.as_ref()
    }

    /// For a part of a program for any sizes.
    #[inline(always)]
    fn span<'s>(&'s self, part: BufferPart, scratch: Span<'s>) -> Span<'s> {
        match part.portion {
            Portion::Scaled { offset, len } => {
                let whole = match self.sides.get(part.buffer) {
                    // SAFETY: the maker of the arguments promised this much there.
                    Some(side) => unsafe { Span::from_raw(side.address, side.len) },
                    None => scratch,
                };
                whole.slice(offset * self.size, len * self.size)
            }
            Portion::Block(block) => self.block(part.buffer, block),
            Portion::InBlock { .. } => unreachable!("a program for any sizes takes whole blocks"),
        }
    }

    #[inline(always)]
    fn block(&self, buffer: usize, block: u32) -> Span<'_> {
        let (side, index) = (&self.sides[buffer], block as usize);
        assert!(index < side.blocks, "a step reaches outside its buffer");
        let index = if buffer == RECEIVE { self.swapped.place_of(index) } else { index };
        // SAFETY: the side's arrays have an entry for each block, and the maker of the arguments promised the blocks.
        unsafe {
            let entry = |array: usize, index: usize| match self.is_wide {
                true => *(array as *const i64).add(index) as isize,
                false => *(array as *const i32).add(index) as isize,
            };
            let (count, displacement) = match (side.counts, side.displacements) {
                (0, _) => (1, index as isize),
                (counts, 0) => (entry(counts, index), (0..index).map(|before| entry(counts, before)).sum()),
                (counts, displacements) => (entry(counts, index), entry(displacements, index)),
            };
            let address = side.address.wrapping_add_signed(displacement.wrapping_mul(side.unit as isize));
            Span::from_raw(address, count as usize * side.unit)
        }
    }
}

/// A dense call with its scratch space.
pub struct DenseView<'a> {
    pub call: &'a DenseCall<'a>,
    pub scratch: Span<'a>,
}

impl PartViews for DenseView<'_> {
    #[inline(always)]
    fn view(&self, _: Seal, part: BufferPart) -> Data<'_> {
        self.call.span(part, self.scratch).into()
    }

    #[inline(always)]
    fn streaming_kernel(&self, _: Seal) -> Option<Kernel> {
        self.call.reduction.as_ref()?.streaming_kernel()
    }

    #[inline(always)]
    fn apply(&self, _: Seal, left: Span<'_>, right: Span<'_>, into: Span<'_>) {
        self.call.reduction.as_ref().expect("only a reduction reduces").apply(left, right, into);
    }
}

impl CallMemory for DenseView<'_> {
    #[inline(always)]
    fn is_empty_block(&self, part: BufferPart) -> bool {
        self.part_len(part) == 0
    }
}
