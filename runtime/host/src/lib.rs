//! The host MPI, found at run time, and the interface through which the engine reaches it.
//!
//! Start at the two traits: [`Outside`] is what the engine needs of the world, and [`Invocation`] is one call of a
//! collective. [`Link`] implements the first on the real [`Host`]. [`Arguments`] does most of the second: it reads a
//! call's size, and describes its memory to the [`Buffers`] that a program runs on.
//!
//! Every argument of every MPI function used here is an integer or a pointer, so all travel as machine words. That is
//! what lets one build serve three ABIs.
#![allow(unsafe_code)]

pub mod abi;
mod arguments;
mod block_counts;
mod block_order;
mod buffers;
mod bytes_type;
mod call_memory;
mod capabilities;
mod comm;
mod completion;
mod compose;
mod datatype;
mod dense;
pub mod driver;
pub mod environment;
mod functions;
mod gpu;
mod hook;
mod host;
mod in_call;
mod invocation;
mod letter;
pub mod library;
mod link;
mod loading;
mod lone_call;
mod membership;
mod narrow;
mod note;
mod outside;
mod part;
mod pool;
mod predefined;
pub mod profiling;
mod recent;
mod reduction;
mod request;
mod roll_call;
pub mod self_attributes;
mod sizes;
mod topology;
mod typemap;
mod window;

pub use abi::Abi;
pub use arguments::{Arguments, MOST_WORDS, Role, signature};
pub use block_counts::lists_blocks;
pub use block_order::Repeats;
pub use buffers::{Buffers, NearDeparture, NearReceive, Needs, Operands, Transfer};
pub use call_memory::CallMemory;
pub use comm::{Combine, Info, RESERVED_TAGS};
pub use completion::{Arity, Completion, EarlyEnding, Manner};
pub use dense::{DenseBuffer, DenseCall, DenseView};
pub use hook::Hook;
pub use host::Host;
pub use in_call::InCall;
pub use invocation::Invocation;
pub use letter::Letter;
pub use link::Link;
pub use membership::MembershipCache;
pub use narrow::Narrowed;
pub use note::Note;
pub use outside::{Comm, Ending, Membership, Message, NeighborLists, Outside, Size};
pub use part::{BufferPart, Portion, RECEIVE, SCRATCH, SEND};
pub use pool::{SpareMemory, give_back_idle_memory};
pub use recent::RecentCalls;
pub use reduction::Reduction;
pub use request::{Request, RequestArray};
pub use typemap::{Description, KeptDatatype, Placement, constructor_numbers};
pub use window::{Exposure, Window};
