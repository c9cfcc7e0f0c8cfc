//! Makes a call's buffers fit its program. Most need only scratch space; the rest get a dense copy for the call.

use super::blocks::{Block, Buffers, LoadedBuffer};
use crate::host::Host;
use crate::part::{RECEIVE, SCRATCH, SEND};
use crate::pool::MOST_OWN_BYTES;
use colltune_platform::FloatMode;
use colltune_shm::Span;
use colltune_tunefmt::Kind;

const ALIGNMENT: usize = 64;

/// What a program asks of a call's buffers. The arrays are for the send and the receive buffer.
#[derive(Clone, Copy, Debug, Default)]
pub struct Needs {
    /// Whether its scaled portions count in multiples of the call's size, and not in bytes.
    pub scales: bool,
    /// In the same unit.
    pub scratch: usize,
    /// Whether it takes only dense memory.
    pub dense: bool,
    /// Whether a step spans listed blocks, which must then follow one another.
    pub spans_blocks: [bool; 2],
    /// Whether a step takes part of a listed block, which must then have its nominal length.
    pub splits_blocks: [bool; 2],
}

impl Buffers {
    /// Comes before each run of a program. A call that `may_outlive_its_handles` needs no MPI to be packed afterwards,
    /// and if it `calls_host`, it keeps its datatypes for that.
    #[inline(always)]
    pub fn prepare(&mut self, needs: &Needs, may_outlive_its_handles: bool, calls_host: bool) {
        assert!(self.in_flight == 0, "a collective was started again with messages in flight");
        let size = self.operands.size as usize;
        self.scale = match needs.scales {
            true if self.operands.kind == Kind::Scatter => size.min(self.output_bytes),
            true => size,
            false => 1,
        };
        self.float_mode =
            (may_outlive_its_handles && self.operands.reduction.is_some()).then(FloatMode::of_this_thread);
        let scratch_bytes = needs.scratch * self.scale;
        if !self.is_plain {
            self.prepare_blocks(needs, scratch_bytes, may_outlive_its_handles, calls_host);
        } else if scratch_bytes > 0 {
            let address = self.memory.reserve(scratch_bytes).address();
            self.buffers[SCRATCH].whole = Block { address, len: scratch_bytes, derived: 0 };
        }
    }

    #[inline(never)]
    fn prepare_blocks(&mut self, needs: &Needs, scratch_bytes: usize, may_outlive_its_handles: bool, calls_host: bool) {
        self.unstage();
        let (mut places, mut end) = ([None; 2], scratch_bytes);
        for index in [SEND, RECEIVE] {
            let buffer = &self.buffers[index];
            let needs_copy = |block: &Block| {
                let derived = block.derived.checked_sub(1).map(|at| &self.derived[at as usize]);
                derived.is_some_and(|derived| {
                    needs.dense || derived.is_packed_whole || derived.is_opaque && may_outlive_its_handles
                })
            };
            let must_stage = !self.derived.is_empty() && buffer.pieces().iter().any(needs_copy)
                || buffer.is_scattered && (needs.dense && calls_host || needs.spans_blocks[index])
                || buffer.has_odd_block && needs.splits_blocks[index]
                || self.overlapping == Some(index);
            if must_stage {
                let start = end.next_multiple_of(ALIGNMENT);
                (places[index], end) = (Some(start), start + buffer.nominal_len());
            }
        }
        let address = self.memory.reserve(end).address();
        self.buffers[SCRATCH].whole = Block { address, len: scratch_bytes, derived: 0 };
        for index in [SEND, RECEIVE] {
            if let Some(start) = places[index] {
                self.stage(index, address + start, needs.spans_blocks[index] || needs.splits_blocks[index]);
            }
        }
        if may_outlive_its_handles && calls_host {
            for derived in self.derived.iter_mut().filter(|derived| derived.kept.is_none()) {
                derived.handle = derived.kept.insert(Host::found().keep_datatype(derived.handle)).handle();
            }
        }
    }

    /// Scratch space that the next call to be loaded will get too, if it is short enough for that.
    #[inline(never)]
    pub fn lasting_scratch(&mut self, len: usize) -> Option<Span<'_>> {
        if len > MOST_OWN_BYTES {
            return None;
        }
        assert!(self.in_flight == 0, "a collective was left with messages in flight");
        assert!(self.buffers[SCRATCH].whole.len == 0 && self.is_plain, "a call is still loaded");
        Some(self.memory.reserve(len))
    }

    /// With `pads`, each block of the copy has its nominal length.
    fn stage(&mut self, index: usize, address: usize, pads: bool) {
        let own = std::mem::take(&mut self.buffers[index]);
        let mut copy =
            LoadedBuffer { whole: Block { address, len: own.nominal_len(), derived: 0 }, ..LoadedBuffer::default() };
        let mut next = address;
        for (block, &nominal_len) in own.blocks.iter().zip(&own.nominal_lens) {
            let nominal_len = nominal_len as usize;
            let len = if pads { nominal_len } else { block.len.min(nominal_len) };
            copy.blocks.push(Block { address: next, len, derived: 0 });
            next += nominal_len;
        }
        copy.nominal_lens.clone_from(&own.nominal_lens);
        if own.has_odd_block {
            // SAFETY: the copy lies in this call's own memory. Its padding must not show what was there before.
            unsafe { std::ptr::write_bytes(std::ptr::with_exposed_provenance_mut::<u8>(address), 0, copy.whole.len) };
        }
        // Where ranks share no size, a message may be shorter than its block, whose tail must then stay as it is.
        if index == SEND || self.reads_receive || !own.blocks.is_empty() && !self.operands.kind.reduces() {
            for (&from, &into) in own.pieces().iter().zip(copy.pieces()) {
                let len = from.len.min(into.len);
                self.data_of(into).slice(0, len).copy_from(self.data_of(from).slice(0, len));
            }
        }
        (self.buffers[index], self.unstaged[index]) = (copy, Some(own));
    }

    /// Comes after each run of a program, on the application's thread, and brings the result to the caller's buffer.
    #[inline(always)]
    pub fn deliver(&mut self) {
        if !self.is_plain {
            self.deliver_blocks();
        }
    }

    #[inline(never)]
    fn deliver_blocks(&mut self) {
        assert!(self.in_flight == 0, "a collective was left with messages in flight");
        if let Some(own) = &self.unstaged[RECEIVE] {
            let mut left = self.output_bytes;
            for (&from, &into) in self.buffers[RECEIVE].pieces().iter().zip(own.pieces()) {
                let len = from.len.min(into.len).min(left);
                self.data_of(into).slice(0, len).copy_from(self.data_of(from).slice(0, len));
                left -= len;
            }
        }
        self.unstage();
    }

    /// Lets a persistent call give its scratch space back between its runs.
    pub fn rest(&mut self) {
        assert!(self.in_flight == 0, "a collective was left with messages in flight");
        self.unstage();
        self.buffers[SCRATCH].whole = Block::default();
        self.memory.shrink();
    }

    fn unstage(&mut self) {
        for index in [SEND, RECEIVE] {
            if let Some(own) = self.unstaged[index].take() {
                self.buffers[index] = own;
            }
        }
    }
}
