//! Ending the process.

/// Ends the process from any thread, without running the handlers of the program or its libraries.
pub fn exit_at_once(code: i32) -> ! {
    // SAFETY: it takes no pointers and does not return.
    unsafe { libc::_exit(code) }
}
