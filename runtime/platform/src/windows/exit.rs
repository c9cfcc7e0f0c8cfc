//! Ending the process.

use windows_sys::Win32::System::Threading::{GetCurrentProcess, TerminateProcess};

/// Ends the process from any thread, without running the handlers of the program or its libraries.
pub fn exit_at_once(code: i32) -> ! {
    // SAFETY: it takes no pointers.
    unsafe { TerminateProcess(GetCurrentProcess(), code as u32) };
    std::process::abort()
}
