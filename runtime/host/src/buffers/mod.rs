//! The memory of one collective call, with everything that is in flight to or from it.
//!
//! [`Buffers`] owns a call's scratch space and counts the transfers that use its memory. It will not let go of that
//! memory while one is under way, so the engine cannot leave a pointer behind, whatever it gets wrong.

mod blocks;
mod overlap;
mod staging;
mod transfers;

pub use blocks::{Buffers, Operands};
pub use staging::Needs;
pub use transfers::{NearDeparture, NearReceive, Transfer};
