//! What the engine needs from outside itself: messages, the clock, and a few facts about communicators. The host MPI
//! implements it, and so does the simulated job of the tests. A settled call through shared memory uses none of it.

/// A communicator's handle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Comm(pub(crate) usize);

impl Comm {
    /// # Safety
    /// The word is a communicator's handle, or the null one, to every [`Outside`] and host that it is given to.
    #[inline]
    pub const unsafe fn from_handle(word: usize) -> Self {
        Self(word)
    }

    #[inline]
    pub fn word(self) -> usize {
        self.0
    }
}

/// This rank's place in a communicator, which says how long a call's arrays are.
#[derive(Clone, Copy, Debug, Default)]
pub struct Membership {
    pub rank: u32,
    pub ranks: u32,
    /// The neighbours in the communicator's topology, `MPI_PROC_NULL` included.
    pub sources: u32,
    pub destinations: u32,
}

/// A call's size in bytes, as `Kind` defines it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    pub bytes: u64,
    /// The root of a gather or scatter names a block's size twice, and hosts let the two differ. This is the other one.
    pub at_root: u64,
}

impl Size {
    #[inline(always)]
    pub fn exactly(bytes: u64) -> Self {
        Self { bytes, at_root: bytes }
    }
}

/// A rank's neighbours in the order of its blocks. `None` is `MPI_PROC_NULL`.
#[derive(Clone, Debug, Default)]
pub struct NeighborLists {
    pub sources: Vec<Option<u32>>,
    pub destinations: Vec<Option<u32>>,
    pub is_cartesian: bool,
}

/// The memory of one message.
#[derive(Clone, Copy, Debug)]
pub struct Message {
    pub address: usize,
    /// Of elements of the datatype, or of bytes if there is none.
    pub count: usize,
    pub datatype: Option<usize>,
}

/// How a send or a receive has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// For a receive, with the bytes that came, where the host can tell them.
    Complete(Option<usize>),
    /// The message was longer than the receive.
    Truncated,
}

/// Ranks are those of the world. Messages between two ranks with one tag match in order.
pub trait Outside: Sync {
    /// Nanoseconds on a clock that the ranks of a node share.
    fn now_ns(&self) -> u64;

    /// Lets another thread or process have the core.
    fn yield_core(&self);

    /// In a wait that has lasted: yields or sleeps, if the user has told the host to.
    fn rest(&self) {}

    /// Every host has at least this many tags.
    fn largest_tag(&self) -> i32 {
        i16::MAX.into()
    }

    /// Lets the host move its own traffic.
    fn drive_progress(&self);

    /// Gives a handle for [`Outside::test`].
    ///
    /// # Safety
    /// The message's memory can be read until the send has ended.
    unsafe fn start_send(&self, to: u32, tag: i32, message: Message) -> usize;

    /// # Safety
    /// The message's memory can be written, and nothing else uses it, until the receive has ended.
    unsafe fn start_receive(&self, from: u32, tag: i32, message: Message) -> usize;

    /// # Safety
    /// The handle is that of a send or a receive that has not been seen to end.
    unsafe fn test(&self, handle: usize, is_receive: bool) -> Option<Ending>;

    /// The world rank of each member. Nothing is sent.
    fn members(&self, comm: Comm) -> Vec<u32>;

    /// `None` for a communicator with no topology.
    fn neighbors(&self, comm: Comm) -> Option<NeighborLists>;

    fn comm_name(&self, comm: Comm) -> String;

    /// Prints the line and ends the whole job. Ranks that find the same fault at once give different `order`s, so that
    /// the line is printed once.
    fn end_job(&self, line: &str, order: u32) -> !;
}
