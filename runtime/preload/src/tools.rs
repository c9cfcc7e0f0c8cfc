//! Shares a function with a profiling tool that was loaded after us.
//!
//! A tool that calls our `PMPI_` name goes first. One that finds the host by itself would hide calls from us, such as a
//! wait for our request, so we go first and the tool gets what we leave to the host. Since that tool may yet turn out to
//! call our name, the thread remembers how far its call has come.

use crate::indirect::{call, unsupported};
use colltune_host::library::{Entry, Tool};
use std::cell::Cell;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Passage {
    None,
    /// The call came by the `MPI_` name, so the tool is due to see it.
    BeforeTool(*const Entry),
    /// The call has been through us already.
    InsideTool(*const Entry),
}

thread_local! {
    static PASSAGE: Cell<Passage> = const { Cell::new(Passage::None) };
}

unsafe fn call_during(passage: Passage, function: Option<usize>, words: &[usize]) -> i32 {
    let Some(function) = function else { return unsupported() };
    let outer = PASSAGE.replace(passage);
    // SAFETY: the caller's promise.
    let code = unsafe { call(function, words) };
    PASSAGE.set(outer);
    code
}

/// A call by the `MPI_` name. `own` is our function.
#[inline(never)]
pub unsafe fn enter_public(entry: &Entry, words: &[usize], own: usize) -> i32 {
    // SAFETY: the caller's promise.
    unsafe {
        match entry.tool() {
            None => call(own, words),
            Some(Tool::ComesBack(tool)) => call(tool, words),
            Some(Tool::GoesOn(_)) => call_during(Passage::BeforeTool(entry), Some(own), words),
        }
    }
}

/// A call by the `PMPI_` name.
#[inline(never)]
pub unsafe fn enter_profiling(entry: &Entry, words: &[usize], own: usize) -> i32 {
    let is_back_from_tool = entry.tool().is_some() && PASSAGE.get() == Passage::InsideTool(entry);
    // SAFETY: the caller's promise.
    unsafe { call_during(Passage::None, if is_back_from_tool { entry.beneath() } else { Some(own) }, words) }
}

/// A call that we leave to the host, where the tool goes after us.
#[inline(never)]
pub unsafe fn relay(entry: &Entry, words: &[usize]) -> i32 {
    // SAFETY: the caller's promise.
    unsafe {
        match entry.tool() {
            Some(Tool::GoesOn(tool)) if PASSAGE.get() == Passage::BeforeTool(entry) => {
                call_during(Passage::InsideTool(entry), Some(tool), words)
            }
            _ => call_during(Passage::None, entry.beneath(), words),
        }
    }
}
