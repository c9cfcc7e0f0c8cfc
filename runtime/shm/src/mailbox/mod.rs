//! The protocols that ranks speak through shared words. Each is generic over the word, so that loom runs the same code.
//!
//! A *mailbox* is a [`queue`] of cache lines. A writer binds one to a communicator's key in a [`directory`]. A pair's
//! mailbox also has the words of a [`loan`], for single copies; a [`multicast`] mailbox has many readers; and a
//! pair's [`overflow`] queue takes what finds no room in a mailbox.

pub mod directory;
pub mod loan;
pub mod multicast;
pub mod overflow;
pub mod queue;
