//! One dynamic window over the world, in a passive epoch from start to end, through which ranks read what others expose.

use crate::comm::MOST_BYTES;
use crate::functions::{call, must};
use crate::host::Host;
use crate::outside::Comm;
use colltune_shm::Span;
use std::ops::Range;
use std::sync::Mutex;

/// Hosts register whole pages, so regions that share one count as overlapping.
const PAGE_BYTES: usize = 64 << 10;

pub struct Window {
    host: &'static Host,
    handle: usize,
    attached: Mutex<Vec<Range<usize>>>,
}

/// Memory that the other ranks may read until [`Window::withdraw`].
pub struct Exposure {
    address: usize,
    pages: Range<usize>,
}

impl Window {
    /// Collective. None on all ranks if it failed on any.
    pub fn create(host: &'static Host, private: Comm) -> Option<Self> {
        let (constants, mut handle) = (&host.constants, 0usize);
        // SAFETY: a word has room for any handle, and the private communicator returns errors.
        let code = unsafe { call!(host.functions.Win_create_dynamic, constants.info_null, private.0, &raw mut handle) };
        if !host.all_agree(private, code == 0) {
            return None;
        }
        // SAFETY: the window is ours.
        unsafe {
            must!(host, Win_set_errhandler, handle, host.errors_return());
            must!(host, Win_lock_all, constants.mode_nocheck, handle);
        }
        Some(Self { host, handle, attached: Mutex::default() })
    }

    /// None if the memory overlaps another exposure, which MPI forbids, or if the host will not take it.
    ///
    /// # Safety
    /// The memory can be read until it is withdrawn.
    pub(crate) unsafe fn expose(&self, data: Span<'_>) -> Option<Exposure> {
        let address = data.address();
        let pages = address / PAGE_BYTES..(address + data.len()).div_ceil(PAGE_BYTES);
        let mut attached = self.attached.lock().ok()?;
        if attached.iter().any(|other| other.start < pages.end && pages.start < other.end) {
            return None;
        }
        // SAFETY: the caller's promise, and peers only read it.
        unsafe {
            if call!(self.host.functions.Win_attach, self.handle, address, data.len()) != 0 {
                return None;
            }
            must!(self.host, Win_sync, self.handle);
        }
        attached.push(pages.clone());
        Some(Exposure { address, pages })
    }

    pub(crate) fn withdraw(&self, exposure: Exposure) {
        // SAFETY: `expose` attached this address.
        unsafe { must!(self.host, Win_detach, self.handle, exposure.address) };
        self.attached.lock().expect("nothing panics under it").retain(|pages| *pages != exposure.pages);
    }

    /// Reads what world rank `from` has exposed at `address`. It takes no request, since Intel MPI 2021 can crash in a
    /// test of one from `MPI_Rget`.
    pub(crate) fn get(&self, from: u32, address: u64, into: Span<'_>) {
        let (host, byte) = (self.host, self.host.constants.byte);
        // SAFETY: each count is within the span, which outlives the flush.
        unsafe {
            for offset in (0..into.len()).step_by(MOST_BYTES) {
                let (len, target) = (MOST_BYTES.min(into.len() - offset), address as usize + offset);
                must!(host, Get, into.address() + offset, len, byte, from, target, len, byte, self.handle);
            }
            must!(host, Win_flush_local, from, self.handle);
        }
    }

    /// Collective, and the last use of the window.
    pub fn close(&self) {
        let mut handle = self.handle;
        // SAFETY: the window is ours.
        unsafe {
            must!(self.host, Win_unlock_all, handle);
            must!(self.host, Win_free, &raw mut handle);
        }
    }
}
