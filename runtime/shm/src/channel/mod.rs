//! One communicator's messages among its ranks on this node. Start at [`handle`].
//!
//! A message goes as a series of fragments, and the writer alone picks each one's form and mailbox, so a fallback on one
//! rank needs no agreement.

mod borrow;
pub mod first_message;
pub mod handle;
mod identity;
mod inboxes;
mod inline;
pub mod message;
mod outboxes;
mod post;
mod receive;
mod send;
pub mod sink;
mod whole;
