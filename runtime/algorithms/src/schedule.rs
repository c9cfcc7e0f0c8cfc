//! One rank's part in one collective call, as data.
//!
//! A schedule is a list of rounds; a round starts when the one before it is complete. Within a round:
//!
//! 1. Sends and publishes go in the order listed, and each may wait until all its readers are receiving it.
//! 2. Receives from different peers are open together. Several from one peer open and match in the order listed. The
//!    exception is a *chain*: a [`Step::ReceiveReduce`] whose `with` and `into` both equal the `into` of the receive
//!    step listed just before it opens only when that one is complete.
//! 3. Local steps run in the order listed, at any time during the round.
//! 4. Apart from chains and from local steps among themselves, no step touches bytes that another step of the round
//!    writes. A step's `into` either equals an operand or is disjoint from it.
//!
//! Messages between two ranks match in order and have the same length on both sides. A message of no bytes is a signal.
//! Reductions cover whole elements.
//!
//! In the kinds that have no size, each region of Send or Receive is exactly one block. An exchange in place saves one
//! block at a time, at offset 0 of scratch space, by a copy in the round before the one that sends it. Their only other
//! scratch is that of a schedule with a [`Bundling`], which has work before each round, and shortens or leaves out its
//! messages as that says.

pub use crate::buffer::Buffer;
use crate::bundling::Bundling;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Region {
    pub buffer: Buffer,
    pub offset: u64,
    pub len: u64,
}

/// Which operand of a reduction the incoming data is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Order {
    IncomingLeft,
    IncomingRight,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    Send {
        to: u32,
        data: Region,
    },
    /// The same as a send to each reader, but shared memory holds the data once.
    Publish {
        to: Box<[u32]>,
        data: Region,
    },
    Receive {
        from: u32,
        into: Region,
    },
    /// `into = incoming op with`, or `with op incoming`.
    ReceiveReduce {
        from: u32,
        into: Region,
        with: Region,
        order: Order,
    },
    Copy {
        data: Region,
        into: Region,
    },
    /// `into = left op right`.
    Reduce {
        left: Region,
        right: Region,
        into: Region,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Schedule {
    pub steps: Vec<Step>,
    /// For each round, the index in `steps` just past its last step. No round is empty.
    pub round_ends: Vec<u32>,
    pub scratch_bytes: u64,
    pub bundling: Option<Arc<Bundling>>,
}

impl Schedule {
    pub fn rounds(&self) -> impl Iterator<Item = &[Step]> {
        let starts = std::iter::once(&0).chain(&self.round_ends);
        starts.zip(&self.round_ends).map(|(&start, &end)| &self.steps[start as usize..end as usize])
    }
}

impl Region {
    /// What a signal carries.
    pub const NOTHING: Self = Self::whole(Buffer::Scratch, 0);

    pub const fn whole(buffer: Buffer, len: u64) -> Self {
        Self { buffer, offset: 0, len }
    }

    pub const fn end(self) -> u64 {
        self.offset + self.len
    }

    /// `len` bytes that start `offset` bytes into this region.
    pub const fn part(self, offset: u64, len: u64) -> Self {
        Self { buffer: self.buffer, offset: self.offset + offset, len }
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.buffer == other.buffer && self.offset.max(other.offset) < self.end().min(other.end())
    }
}

impl Step {
    pub fn reads(&self) -> impl Iterator<Item = Region> + use<> {
        let operands = match *self {
            Step::Send { data, .. } | Step::Publish { data, .. } | Step::Copy { data, .. } => [Some(data), None],
            Step::Receive { .. } => [None, None],
            Step::ReceiveReduce { with, .. } => [Some(with), None],
            Step::Reduce { left, right, .. } => [Some(left), Some(right)],
        };
        operands.into_iter().flatten()
    }

    pub fn writes(&self) -> Option<Region> {
        match *self {
            Step::Send { .. } | Step::Publish { .. } => None,
            Step::Receive { into, .. }
            | Step::ReceiveReduce { into, .. }
            | Step::Copy { into, .. }
            | Step::Reduce { into, .. } => Some(into),
        }
    }

    /// The ranks that this step sends to.
    pub fn readers(&self) -> &[u32] {
        match self {
            Step::Send { to, .. } => std::slice::from_ref(to),
            Step::Publish { to, .. } => to,
            _ => &[],
        }
    }

    /// The rank that this step receives from.
    pub fn source(&self) -> Option<u32> {
        match *self {
            Step::Receive { from, .. } | Step::ReceiveReduce { from, .. } => Some(from),
            _ => None,
        }
    }

    /// Whether this step continues a chain, given the receive step listed just before it in its round.
    pub fn continues(&self, previous: &Step) -> bool {
        matches!(*self, Step::ReceiveReduce { into, with, .. }
            if into == with && previous.source().is_some() && previous.writes() == Some(into))
    }
}
