//! Bounds-checked views of memory that may alias one another.

use std::{cell::Cell, marker::PhantomData, mem::MaybeUninit, ptr::NonNull};

/// Bytes that are only ever accessed through raw pointers: they may be unaligned or aliased.
///
/// Any copy of a span can write, as a shared `Cell` can, so spans stay on their thread:
///
/// ```compile_fail,E0277
/// let span = colltune_shm::Span::of_bytes(Vec::leak(vec![0; 8]));
/// std::thread::spawn(move || span.len());
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Span<'a> {
    start: *mut u8,
    len: usize,
    borrow: PhantomData<&'a [Cell<u8>]>,
}

impl<'a> Span<'a> {
    pub const EMPTY: Self = Self { start: NonNull::dangling().as_ptr(), len: 0, borrow: PhantomData };

    /// # Safety
    /// For as long as the span is used, the bytes accessed through it must be valid for that access, and no other
    /// thread may write them. If some are uninitialised, they must not be copied to memory that Rust code reads.
    #[inline]
    pub unsafe fn from_raw(address: usize, len: usize) -> Self {
        Self { start: std::ptr::with_exposed_provenance_mut(address), len, borrow: PhantomData }
    }

    #[inline]
    pub fn of_words(words: &'a mut [u64]) -> Self {
        Self { start: words.as_mut_ptr().cast(), len: size_of_val(words), borrow: PhantomData }
    }

    #[inline]
    pub fn of_bytes(bytes: &'a mut [u8]) -> Self {
        Self { start: bytes.as_mut_ptr(), len: bytes.len(), borrow: PhantomData }
    }

    #[inline]
    pub fn len(self) -> usize {
        self.len
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    #[inline]
    pub fn address(self) -> usize {
        self.start.expose_provenance()
    }

    #[inline]
    pub(crate) fn as_ptr(self) -> *mut u8 {
        self.start
    }

    #[inline]
    pub fn slice(self, offset: usize, len: usize) -> Self {
        assert!(offset <= self.len && len <= self.len - offset, "a step reaches outside its buffer");
        Self { start: self.start.wrapping_add(offset), len, borrow: PhantomData }
    }

    /// The spans may overlap. A call of `memmove` would cost a short message more than its copy.
    #[inline(always)]
    pub fn copy_from(self, source: Span<'_>) {
        /// Moves a run of one to two `T`s as its first and its last.
        #[inline(always)]
        unsafe fn by_ends<T>(from: *const u8, to: *mut u8, len: usize) {
            let last = len - size_of::<T>();
            // SAFETY: the caller's promise; both are read before either is written.
            unsafe {
                let (head, tail) = (from.cast::<T>().read_unaligned(), from.add(last).cast::<T>().read_unaligned());
                to.cast::<T>().write_unaligned(head);
                to.add(last).cast::<T>().write_unaligned(tail);
            }
        }
        assert!(self.len == source.len);
        let (from, to, len) = (source.start, self.start, self.len);
        // SAFETY: both spans are valid for this length, and uninitialised bytes are moved as such.
        unsafe {
            match len {
                0 => {}
                4..8 => by_ends::<MaybeUninit<u32>>(from, to, len),
                8..=16 => by_ends::<MaybeUninit<u64>>(from, to, len),
                17..=32 => by_ends::<MaybeUninit<u128>>(from, to, len),
                33..=64 => by_ends::<MaybeUninit<[u128; 2]>>(from, to, len),
                _ => crate::copy::copy_bytes(from, to, len),
            }
        }
    }
}
