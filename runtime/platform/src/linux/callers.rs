//! Who called: the return addresses on this thread's stack, and the files in which they lie.

use super::code::segment_at;
use std::ffi::{OsStr, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

type Visitor<'a> = &'a mut dyn FnMut(usize) -> bool;

// The unwinder of the Itanium C++ ABI, which Rust's standard library links.
unsafe extern "C" {
    fn _Unwind_Backtrace(step: unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int, state: *mut c_void) -> c_int;
    fn _Unwind_GetIP(frame: *mut c_void) -> usize;
}

/// Shows `visit` each return address, the innermost first, until it returns false. That takes a few microseconds.
pub fn visit_callers(mut visit: Visitor<'_>) {
    unsafe extern "C" fn step(frame: *mut c_void, visit: *mut c_void) -> c_int {
        const NO_REASON: c_int = 0;
        const NORMAL_STOP: c_int = 4;
        // SAFETY: the unwinder passes a valid frame, and `visit` is the visitor below.
        let (address, visit) = unsafe { (_Unwind_GetIP(frame), &mut *visit.cast::<Visitor<'_>>()) };
        if address != 0 && visit(address) { NO_REASON } else { NORMAL_STOP }
    }
    // SAFETY: the visitor outlives the walk, which only reads the stack.
    unsafe { _Unwind_Backtrace(step, (&raw mut visit).cast()) };
}

/// The program or library in which an address lies, and what that file's symbols call the address.
pub fn file_and_address(address: usize) -> Option<(PathBuf, u64)> {
    let segment = segment_at(address)?;
    // The loader has no name for the program itself.
    let path = if segment.name.is_empty() { "/proc/self/exe".as_ref() } else { OsStr::from_bytes(&segment.name) };
    Some((std::fs::canonicalize(path).ok()?, address.wrapping_sub(segment.base) as u64))
}
