//! Messages among the ranks of one node, through shared memory and single copies, and the kernels that reduce them.
//! Nothing here calls MPI or waits, so any thread may drive it. `docs/shared-memory.md` explains the design.
//!
//! | To | Start at |
//! | --- | --- |
//! | set a node up, once for the job | [`Segment`] and [`Node`] |
//! | send and receive a communicator's messages | [`Channel`] |
//! | agree on a plan without waiting, or see what a peer has called | [`Board`] |
//! | name the bytes of a message | [`Span`], [`Data`] and [`Scratch`] |
//! | describe a derived datatype | [`TypeMap`] and [`TypeLayout`] |
//! | reduce | [`Kernel`] |
//!
//! ```
//! use colltune_shm::{Channel, Delivery, Node, Span, SpanSink};
//!
//! let nodes = Node::in_process(2).leak();
//! let [mut first, mut second] = [0, 1].map(|rank| Channel::new(&nodes[rank], 7, [0, 1].into(), rank));
//! assert!(first.send_whole(&[1], Span::of_words(&mut [42])));
//!
//! let mut answer = [0];
//! let sink = SpanSink { into: Span::of_words(&mut answer), reduction: None, incoming_is_left: false };
//! assert_eq!(second.receive_whole(0, sink, 1), Delivery::Done);
//! assert_eq!(answer, [42]);
//! ```
#![allow(unsafe_code)]

mod board;
mod channel;
mod copy;
mod data;
mod doorbell;
mod geometry;
mod kernel;
mod layout;
mod mailbox;
mod node;
mod overflow;
mod prefetch;
mod remote;
mod ring;
mod scratch;
mod segment;
mod span;
mod stores;
#[cfg(test)]
mod tests;
mod word;

/// The clock that a node's ranks share, and the CPUs that a thread may use.
pub mod cpu {
    pub use colltune_platform::{CpuSet, now_ns};
}

pub use board::exchange::{PLAN_WORDS, SAMPLE_WORDS};
pub use board::handle::Board;
pub use channel::first_message::FirstMessage;
pub use channel::handle::Channel;
pub use channel::message::{Delivery, Incoming, Mismatch, Outgoing, Progress, Route};
pub use channel::sink::{Sink, SpanSink};
pub use colltune_platform::{Invitation, spawn_without_signals};
pub use data::{Data, Layout};
pub use doorbell::Doorbell;
pub use kernel::{Element, InstructionSet, Kernel, Operator};
pub use layout::{MapSequence, TypeLayout, TypeMap};
pub use node::Node;
pub use scratch::Scratch;
pub use segment::Segment;
pub use span::Span;
pub use stores::stream;
