//! The layout of a type that only the host understands, or of memory that only the host may touch.

use super::calls::{TypeCalls, succeed};
use super::kept::{KeptDatatype, MOST_BYTES};
use crate::abi::Abi;
use colltune_shm::{Layout, Span};
use std::sync::Mutex;

/// Stands in for `MPI_BOTTOM`. Any aligned address but 0 would do.
const ANCHOR: usize = 4096;
/// Of the messages that a rank sends itself on the private communicator.
const TAG: i32 = 32765;

pub struct HostLayout {
    calls: &'static TypeCalls,
    datatype: KeptDatatype,
    /// Never 0.
    size: usize,
    extent: isize,
    may_pack: bool,
}

impl HostLayout {
    pub fn new(calls: &'static TypeCalls, handle: usize, size: usize, extent: isize) -> Self {
        Self { calls, datatype: KeptDatatype::like(calls, handle), size, extent, may_pack: true }
    }

    /// On a GPU's memory, Intel MPI's `MPI_Pack` may crash, and so does Open MPI's long message to oneself.
    pub fn on_a_gpu(self, abi: Abi) -> Self {
        Self { may_pack: abi == Abi::OpenMpi, ..self }
    }

    /// # Safety
    /// As for [`Layout::pack`] or [`Layout::unpack`].
    unsafe fn copy(&self, address: usize, offset: usize, packed: Span<'_>, is_packing: bool) {
        let mut done = 0;
        while done < packed.len() {
            let (index, within, left) = ((offset + done) / self.size, (offset + done) % self.size, packed.len() - done);
            let element = address.wrapping_add_signed(self.extent.wrapping_mul(index as isize));
            if within == 0 && left >= self.size {
                let len = (left.min(MOST_BYTES) / self.size).max(1) * self.size;
                // SAFETY: the caller's promise.
                unsafe { self.copy_elements(element, packed.slice(done, len), is_packing) };
                done += len;
            } else {
                let len = left.min(self.size - within);
                // SAFETY: the caller's promise.
                unsafe { self.copy_part(element, within, packed.slice(done, len), is_packing) };
                done += len;
            }
        }
    }

    /// The host takes only whole elements, so to unpack a part is to pack the element, change it and put it back.
    ///
    /// # Safety
    /// The element at `address` can be read and, to unpack, written.
    unsafe fn copy_part(&self, address: usize, within: usize, part: Span<'_>, is_packing: bool) {
        let mut element = vec![0; self.size];
        let element = Span::of_bytes(&mut element);
        // SAFETY: the caller's promise.
        unsafe { self.copy_elements(address, element, true) };
        if is_packing {
            part.copy_from(element.slice(within, part.len()));
        } else {
            element.slice(within, part.len()).copy_from(part);
            // SAFETY: the caller's promise.
            unsafe { self.copy_elements(address, element, false) };
        }
    }

    /// # Safety
    /// `address` holds as many elements as `packed` does, and that number fits an `int`.
    unsafe fn copy_elements(&self, address: usize, packed: Span<'_>, is_packing: bool) {
        let (calls, len) = (self.calls, packed.len());
        let (mut at, mut count, mut datatype) = (address, len / self.size, self.datatype.handle());
        let anchored;
        // Some hosts refuse to pack from `MPI_BOTTOM`, so the same elements are described from another address.
        if address == 0 {
            anchored = KeptDatatype::of_blocks(calls, datatype, &[count as i32], &[ANCHOR.wrapping_neg()]);
            (at, count, datatype) = (ANCHOR, 1, anchored.handle());
        }
        let mut position = 0i32;
        // SAFETY: the caller's promise.
        unsafe {
            if self.may_pack && len <= MOST_BYTES && is_packing {
                succeed!(calls, Pack, at, count, datatype, packed.address(), len, &raw mut position, calls.private);
            } else if self.may_pack && len <= MOST_BYTES {
                succeed!(calls, Unpack, packed.address(), len, &raw mut position, at, count, datatype, calls.private);
            }
            if position as usize != len {
                through_a_message(calls, [at, count, datatype], packed, is_packing);
            }
        }
    }
}

/// Does what `MPI_Pack` cannot: it counts bytes in an `int`, and MPICH 4.0's stops short of the end of a contiguous
/// type, without an error, once 512 types are alive.
///
/// # Safety
/// `elements` is an address, count and datatype that pack to `packed`.
unsafe fn through_a_message(calls: &'static TypeCalls, elements: [usize; 3], packed: Span<'_>, is_packing: bool) {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _alone = ONE_AT_A_TIME.lock();
    let run = (packed.len() > MOST_BYTES).then(|| KeptDatatype::of_bytes(calls, packed.len()));
    let bytes =
        run.as_ref().map_or([packed.address(), packed.len(), calls.byte], |run| [packed.address(), 1, run.handle()]);
    let (from, to) = if is_packing { (elements, bytes) } else { (bytes, elements) };
    let (me, comm, ignore) = (calls.rank, calls.private, calls.status_ignore);
    // SAFETY: the caller's promise.
    unsafe {
        succeed!(calls, Sendrecv, from[0], from[1], from[2], me, TAG, to[0], to[1], to[2], me, TAG, comm, ignore)
    };
}

impl Layout for HostLayout {
    unsafe fn pack(&self, address: usize, offset: usize, into: Span<'_>) {
        // SAFETY: the caller's promise.
        unsafe { self.copy(address, offset, into, true) }
    }

    unsafe fn unpack(&self, address: usize, offset: usize, from: Span<'_>) {
        // SAFETY: the caller's promise.
        unsafe { self.copy(address, offset, from, false) }
    }

    fn run_at(&self, _address: usize, _offset: usize) -> Option<(usize, usize)> {
        None
    }

    fn typical_run(&self) -> usize {
        1
    }
}
