//! Serves the application's collectives.
//!
//! Each form reads from top to bottom: find the communicator, check the call's size, find its cell, choose the preset, run
//! it, and record the time. The communicator's lock is never held over the host's own collective, which may call the
//! application back.

mod blocking;
mod nonblocking;
mod persistent;
mod served;

pub use blocking::blocking;
pub use nonblocking::nonblocking;
pub use persistent::{make_persistent, start_persistent};
pub use served::Served;
