//! How a message is to go, and how far it has got.

/// What one poll achieved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    Stalled,
    Moved,
    Done,
}

/// What a look for a whole message found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delivery {
    Absent,
    Done,
    /// Nothing was taken, and only [`Channel::receive`](crate::Channel::receive) can take it.
    InPieces,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// Through the ring, in chunks of this many bytes, a multiple of 64.
    Ring(usize),
    /// From process to process, in pieces of at most this many bytes.
    SingleCopy(usize),
    /// The same, where the writer will not help: the pieces need not be short enough for two ranks to share.
    UnaidedCopy(usize),
    /// Only a notice of the message goes through shared memory.
    Elsewhere,
}

/// A message that is longer than its sink, or has another label. It stays where it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mismatch {
    pub len: usize,
    pub label: u16,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum SendStage {
    #[default]
    New,
    /// Through the channel's multicast mailbox of this number.
    Multicast(usize),
    /// A line for each reader, all in step, so that they share the ring's chunks.
    Together,
    /// Each reader at its own pace.
    Apart,
    Done,
}

/// How far a message has got at its writer. Each message starts from the default.
#[derive(Clone, Copy, Debug, Default)]
pub struct Outgoing {
    pub(super) stage: SendStage,
    pub(super) sent: usize,
    pub(super) is_lent: bool,
    /// The polls in which it has not moved.
    pub(super) stalls: u32,
}

impl Outgoing {
    /// Whether a single copy is announced to all its readers. A message to other readers may then start beside it.
    #[inline]
    pub fn is_lent(&self) -> bool {
        self.is_lent
    }
}

/// The reader's share of a single copy that the writer may help with.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Share {
    /// The pieces that this side has claimed.
    pub claimed: usize,
    /// For a reduction: a bit for each slot that this side has filled, and the pushed pieces that it has reduced.
    pub filled: u8,
    pub pushes_taken: usize,
    pub has_failed: bool,
}

/// How far a message has got at its reader. Each message starts from the default.
#[derive(Clone, Copy, Debug, Default)]
pub struct Incoming {
    pub(super) received: usize,
    pub(super) is_elsewhere: bool,
    pub(super) share: Option<Share>,
}

impl Incoming {
    /// The bytes at the front of the sink that are final. In the end it is the message's length, also after a notice.
    #[inline]
    pub fn received(&self) -> usize {
        self.received
    }

    /// Whether all that came was a notice, so that the sink is untouched.
    #[inline]
    pub fn is_elsewhere(&self) -> bool {
        self.is_elsewhere
    }
}
