//! Tuning's own messages, which follow a tree over a communicator's ranks.
//!
//! They are sent and awaited only inside calls that synchronise the ranks anyway, so none is ever left under way.

mod links;
mod relay;

pub use relay::Relay;
