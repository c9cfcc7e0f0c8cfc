//! Ctrl-C.

use super::calls::checked;
use std::io::{ErrorKind, Result};
use std::sync::OnceLock;
use windows_sys::Win32::System::Console::SetConsoleCtrlHandler;

static HANDLER: OnceLock<Box<dyn Fn() + Send + Sync>> = OnceLock::new();

/// From here on, Ctrl-C and Ctrl-Break call `handler` and leave this process alive. Its children still get them.
pub fn catch_interrupts(handler: impl Fn() + Send + Sync + 'static) -> Result<()> {
    extern "system" fn from_console(_event: u32) -> i32 {
        if let Some(handler) = HANDLER.get() {
            handler();
        }
        1
    }
    HANDLER.set(Box::new(handler)).map_err(|_| ErrorKind::AlreadyExists)?;
    // SAFETY: the function has the type that the system expects.
    checked(unsafe { SetConsoleCtrlHandler(Some(from_console), 1) })
}
