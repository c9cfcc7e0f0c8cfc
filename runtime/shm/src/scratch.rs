//! Working memory.

use crate::span::Span;
use colltune_platform::Mapping;
use std::alloc::{Layout, alloc_zeroed, dealloc, handle_alloc_error};
use std::cell::Cell;
use std::marker::PhantomData;

/// From here on, memory comes straight from the system. The C library's allocator might keep it once it is freed.
const LEAST_MAPPED: usize = 1 << 20;

/// Reusable, cache-line-aligned memory that starts as zeros.
#[derive(Default)]
pub struct Scratch {
    address: usize,
    len: usize,
    mapping: Option<Mapping>,
    /// Its spans write through a shared reference.
    not_sync: PhantomData<Cell<u8>>,
}

impl Scratch {
    fn layout(len: usize) -> Layout {
        Layout::from_size_align(len, 64).expect("scratch space fits the address space")
    }

    /// Makes room for `len` bytes. Growing loses the contents.
    #[inline]
    pub fn reserve(&mut self, len: usize) {
        if len > self.len {
            self.grow(len);
        }
    }

    #[cold]
    fn grow(&mut self, len: usize) {
        *self = Self::default();
        if len >= LEAST_MAPPED {
            let mapping =
                Mapping::anonymous(len).unwrap_or_else(|error| panic!("no {len} bytes of scratch space: {error}"));
            self.address = mapping.as_ptr().expose_provenance();
            self.mapping = Some(mapping);
        } else {
            // SAFETY: `len` exceeds the old length, so it is not zero.
            let start = unsafe { alloc_zeroed(Self::layout(len)) };
            if start.is_null() {
                handle_alloc_error(Self::layout(len));
            }
            self.address = start.expose_provenance();
        }
        self.len = len;
    }

    #[inline]
    pub fn span(&self) -> Span<'_> {
        // SAFETY: the bytes are initialised and live as long as the borrow, which cannot leave this thread.
        unsafe { Span::from_raw(self.address, self.len) }
    }
}

impl std::fmt::Debug for Scratch {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Scratch({} bytes)", self.len)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if self.len > 0 && self.mapping.is_none() {
            // SAFETY: `grow` allocated it with this layout, and every span of it borrows `self`.
            unsafe { dealloc(std::ptr::with_exposed_provenance_mut(self.address), Self::layout(self.len)) }
        }
    }
}
