//! Messages through shared memory and single copies; reduction kernels. Nothing here calls MPI, so any thread may
//! drive it.
#![allow(unsafe_code)]

mod board;
mod channel;
pub mod cpu;
mod data;
mod doorbell;
mod kernel;
mod layout;
mod lease;
mod mailbox;
#[cfg(test)]
mod models;
mod node;
mod remote;
mod ring;
mod segment;
mod span;
mod stores;
mod word;

pub use board::{Board, PLAN_WORDS, SAMPLE_WORDS};
pub use channel::{Channel, Delivery, Incoming, Outgoing, Progress, Route, Sink};
pub use data::{Data, Layout};
pub use doorbell::{Doorbell, spawn_without_signals};
pub use kernel::{Element, InstructionSet, Kernel, Operator};
pub use layout::{MapSequence, TypeLayout, TypeMap};
pub use lease::{Lease, Ticket};
pub use node::Node;
pub use segment::{Invitation, Segment};
pub use span::{Scratch, Span};
pub use stores::stream;
