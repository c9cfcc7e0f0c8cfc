//! Threads that the program does not notice.

use crate::floats::with_default_floats;
use crate::system::signals::with_signals_blocked;
use std::io;
use std::thread::{Builder, JoinHandle};

/// Starts a thread that never receives the program's signals, and that runs with floating-point traps masked.
pub fn spawn_without_signals(name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<JoinHandle<()>> {
    with_signals_blocked(|| Builder::new().name(name.into()).spawn(|| with_default_floats(work)))
}
