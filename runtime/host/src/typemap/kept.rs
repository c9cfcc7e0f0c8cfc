//! Datatypes of our own.

use super::calls::{TypeCalls, succeed};

/// What a function with `int` counts is given at most.
pub const MOST_BYTES: usize = 1 << 30;

/// A committed datatype that is freed when it is dropped, which must be before `MPI_Finalize` returns.
pub struct KeptDatatype {
    handle: usize,
    calls: &'static TypeCalls,
}

impl KeptDatatype {
    #[inline]
    pub fn handle(&self) -> usize {
        self.handle
    }

    /// Unlike a duplicate, this calls none of the application's copy callbacks, and has no attributes to delete.
    pub(super) fn like(calls: &'static TypeCalls, original: usize) -> Self {
        let mut handle = 0usize;
        // SAFETY: a word has room for any handle.
        unsafe { succeed!(calls, Type_contiguous, 1, original, &raw mut handle) };
        Self::commit(calls, handle)
    }

    /// Blocks of `element`, at displacements in bytes.
    pub(super) fn of_blocks(calls: &'static TypeCalls, element: usize, counts: &[i32], starts: &[usize]) -> Self {
        assert!(counts.len() == starts.len());
        let (blocks, mut handle) = (counts.len(), 0usize);
        // SAFETY: both lists have the length given, and a word has room for any handle.
        unsafe {
            succeed!(calls, Type_create_hindexed, blocks, counts.as_ptr(), starts.as_ptr(), element, &raw mut handle)
        };
        Self::commit(calls, handle)
    }

    /// A run of any number of bytes.
    pub(super) fn of_bytes(calls: &'static TypeCalls, len: usize) -> Self {
        let starts: Vec<_> = (0..len).step_by(MOST_BYTES).collect();
        let counts: Vec<_> = starts.iter().map(|start| (len - start).min(MOST_BYTES) as i32).collect();
        Self::of_blocks(calls, calls.byte, &counts, &starts)
    }

    fn commit(calls: &'static TypeCalls, mut handle: usize) -> Self {
        // SAFETY: the handle is ours.
        unsafe { succeed!(calls, Type_commit, &raw mut handle) };
        Self { handle, calls }
    }
}

impl Drop for KeptDatatype {
    fn drop(&mut self) {
        // SAFETY: the handle is ours.
        unsafe { self.calls.free(self.handle) };
    }
}
