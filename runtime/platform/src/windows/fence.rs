//! A memory fence that one thread makes on behalf of all the others.

use windows_sys::Win32::System::Threading::{FlushProcessWriteBuffers, GetCurrentThreadId};

/// Says whether [`fence_all_threads`] may be called. Wine does not carry it out, so nothing that rests on it could be tested.
pub fn allow_fencing_all_threads() -> bool {
    false
}

/// Returns once each thread of this process has passed a full fence.
pub fn fence_all_threads() {
    // SAFETY: it takes no arguments.
    unsafe { FlushProcessWriteBuffers() };
}

/// A number that no other living thread has, and that is not 0.
#[inline(always)]
pub fn this_thread() -> usize {
    // SAFETY: it takes no arguments.
    unsafe { GetCurrentThreadId() as usize }
}
