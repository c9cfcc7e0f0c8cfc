//! Serves the application's collectives.
//!
//! Each form begins with the one `prologue`, which finds the call's cell and preset under the lane's lock, and ends with
//! an `outcome`, which calls the host once that lock is released.

mod blocking;
mod nonblocking;
mod outcome;
mod persistent;
mod prologue;

pub use blocking::blocking;
pub use nonblocking::nonblocking;
pub use outcome::Served;
pub use persistent::{MadeRequest, StartedRequest, make_persistent, start_persistent};
