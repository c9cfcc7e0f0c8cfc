//! Scratch space. Fresh memory costs a page fault for each page, so the process keeps some between calls, and gives it
//! back once it has lain idle.

use colltune_shm::{Scratch, Span};
use std::sync::Mutex;

/// Up to here, memory stays with its call's buffers.
pub(crate) const MOST_OWN_BYTES: usize = 16 << 10;
const MOST_POOLED_BYTES: usize = 64 << 20;
const MOST_POOLED: usize = 16;

struct Pool {
    spares: Vec<Scratch>,
    is_in_use: bool,
}

static POOL: Mutex<Pool> = Mutex::new(Pool { spares: Vec::new(), is_in_use: false });

/// Frees the pool, unless it has been used since the last time that this was called.
pub fn give_back_idle_memory() {
    if let Ok(mut pool) = POOL.try_lock()
        && !std::mem::take(&mut pool.is_in_use)
    {
        pool.spares.clear();
    }
}

#[cold]
fn grow(scratch: &mut Scratch, len: usize) {
    if len > MOST_OWN_BYTES
        && let Ok(mut pool) = POOL.try_lock()
    {
        let fitting = pool.spares.iter().rposition(|spare| spare.span().len() >= len);
        match fitting {
            Some(at) => *scratch = pool.spares.remove(at),
            // A program whose calls grow would otherwise fill the pool with memory that is too short.
            None => drop(pool.spares.pop()),
        }
    }
    scratch.reserve(len);
}

#[cold]
fn return_to_pool(scratch: Scratch) {
    let Ok(mut pool) = POOL.try_lock() else { return };
    let bytes: usize = pool.spares.iter().chain([&scratch]).map(|spare| spare.span().len()).sum();
    if pool.spares.len() < MOST_POOLED && bytes <= MOST_POOLED_BYTES {
        pool.spares.push(scratch);
        pool.is_in_use = true;
    }
}

/// Working memory that comes from the pool and goes back to it.
#[derive(Default)]
pub struct SpareMemory {
    scratch: Scratch,
    /// A second, small piece, for the words of colltune's own collectives.
    copy: Scratch,
}

impl SpareMemory {
    /// The contents are lost.
    #[inline(always)]
    pub fn reserve(&mut self, len: usize) -> Span<'_> {
        if len > self.scratch.span().len() {
            grow(&mut self.scratch, len);
        }
        self.scratch.span().slice(0, len)
    }

    pub(crate) fn span(&self) -> Span<'_> {
        self.scratch.span()
    }

    pub(crate) fn reserve_copy(&mut self, len: usize) -> Span<'_> {
        self.copy.reserve(len);
        self.copy.span().slice(0, len)
    }

    pub(crate) fn copy(&self) -> Span<'_> {
        self.copy.span()
    }

    #[inline(always)]
    pub(crate) fn shrink(&mut self) {
        if self.scratch.span().len() > MOST_OWN_BYTES {
            return_to_pool(std::mem::take(&mut self.scratch));
        }
    }
}

impl Drop for SpareMemory {
    fn drop(&mut self) {
        self.shrink();
    }
}
