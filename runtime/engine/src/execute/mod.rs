//! Runs schedules. A [`Program`] is a schedule bound to transports, and a [`Cursor`] is how far a call has got through one.
//! Nothing here waits: callers poll.

mod bundles;
mod cache;
mod compile;
mod cursor;
mod far;
mod links;
mod memory;
mod program;
mod receives;
mod sends;
mod whole;

pub use cache::Programs;
pub use compile::Target;
pub use cursor::{Cursor, HeadStart};
pub use links::{Links, StrayMessage};
pub use program::{Program, Protocol};
