//! A collective's arguments as the application passed them.

use crate::host::Host;
use crate::outside::Comm;
use colltune_tunefmt::Kind;

/// `MPI_Alltoallv_init` has the most arguments.
pub const MOST_WORDS: usize = 11;

/// What an argument is. `Count` and `Type` describe both buffers. In the `w` forms, a type is an array of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    SendBuffer,
    SendCount,
    SendCounts,
    SendDisplacements,
    SendType,
    ReceiveBuffer,
    ReceiveCount,
    ReceiveCounts,
    ReceiveDisplacements,
    ReceiveType,
    Count,
    Type,
    Op,
    Root,
    Comm,
}

/// The arguments of the blocking form. The other forms add theirs at the end.
#[inline(always)]
#[rustfmt::skip]
pub const fn signature(kind: Kind) -> &'static [Role] {
    use Role::*;
    match kind {
        Kind::Barrier => &[Comm],
        Kind::Bcast => &[ReceiveBuffer, Count, Type, Root, Comm],
        Kind::Reduce => &[SendBuffer, ReceiveBuffer, Count, Type, Op, Root, Comm],
        Kind::Allreduce | Kind::Scan | Kind::Exscan | Kind::ReduceScatterBlock =>
            &[SendBuffer, ReceiveBuffer, Count, Type, Op, Comm],
        Kind::ReduceScatter => &[SendBuffer, ReceiveBuffer, ReceiveCounts, Type, Op, Comm],
        Kind::Gather | Kind::Scatter =>
            &[SendBuffer, SendCount, SendType, ReceiveBuffer, ReceiveCount, ReceiveType, Root, Comm],
        Kind::Allgather | Kind::Alltoall | Kind::NeighborAllgather | Kind::NeighborAlltoall =>
            &[SendBuffer, SendCount, SendType, ReceiveBuffer, ReceiveCount, ReceiveType, Comm],
        Kind::Gatherv =>
            &[SendBuffer, SendCount, SendType, ReceiveBuffer, ReceiveCounts, ReceiveDisplacements, ReceiveType, Root, Comm],
        Kind::Scatterv =>
            &[SendBuffer, SendCounts, SendDisplacements, SendType, ReceiveBuffer, ReceiveCount, ReceiveType, Root, Comm],
        Kind::Allgatherv | Kind::NeighborAllgatherv =>
            &[SendBuffer, SendCount, SendType, ReceiveBuffer, ReceiveCounts, ReceiveDisplacements, ReceiveType, Comm],
        Kind::Alltoallv | Kind::Alltoallw | Kind::NeighborAlltoallv | Kind::NeighborAlltoallw => &[
            SendBuffer, SendCounts, SendDisplacements, SendType,
            ReceiveBuffer, ReceiveCounts, ReceiveDisplacements, ReceiveType, Comm,
        ],
    }
}

const ABSENT: u8 = u8::MAX;
const ROLES: usize = Role::Comm as usize + 1;

/// By kind and role, the argument's position.
const fn places() -> [[u8; ROLES]; Kind::ALL.len()] {
    let (mut places, mut kind) = ([[ABSENT; ROLES]; Kind::ALL.len()], 0);
    while kind < places.len() {
        let (roles, mut place) = (signature(Kind::ALL[kind]), 0);
        while place < roles.len() {
            places[kind][roles[place] as usize] = place as u8;
            place += 1;
        }
        kind += 1;
    }
    places
}

/// One buffer's arguments, any of which may be garbage that the call ignores.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct BufferArguments {
    pub address: usize,
    pub datatype: usize,
    pub count: i64,
    pub counts: usize,
    pub displacements: usize,
    pub datatypes: usize,
}

/// The forms of a collective, each by the number of arguments that it adds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CallForm {
    Blocking,
    Nonblocking,
    Persistent,
}

impl CallForm {
    pub const ALL: [Self; 3] = [Self::Blocking, Self::Nonblocking, Self::Persistent];
}

#[derive(Clone, Copy, Debug)]
pub struct Arguments {
    pub(crate) kind: Kind,
    pub(crate) form: CallForm,
    /// Whether this is a `_c` form, with 64-bit counts and displacements.
    pub(crate) is_wide: bool,
    pub(crate) send: BufferArguments,
    pub(crate) receive: BufferArguments,
    pub(crate) op: usize,
    pub(crate) root: i32,
    pub(crate) comm: Comm,
}

/// The position of the argument with either role, in a call of this kind.
#[inline(always)]
fn place(kind: Kind, wanted: Role, or: Role) -> Option<usize> {
    let places = const { &places() };
    let place = places[kind as usize][wanted as usize].min(places[kind as usize][or as usize]);
    if place == ABSENT { None } else { Some(place as usize) }
}

#[inline(always)]
fn word(kind: Kind, words: &[usize], wanted: Role, or: Role) -> usize {
    match place(kind, wanted, or) {
        Some(place) => words[place],
        None => 0,
    }
}

#[inline(always)]
fn side(host: &Host, kind: Kind, is_wide: bool, words: &[usize], roles: [Role; 5]) -> BufferArguments {
    let [buffer, count, counts, displacements, datatype] = roles;
    let (datatype, has_types) =
        (word(kind, words, datatype, Role::Type), matches!(kind, Kind::Alltoallw | Kind::NeighborAlltoallw));
    let count = word(kind, words, count, Role::Count);
    BufferArguments {
        address: word(kind, words, buffer, buffer),
        datatype: if has_types { 0 } else { host.handle(datatype) },
        count: if is_wide { count as i64 } else { (count as i32).into() },
        counts: word(kind, words, counts, counts),
        displacements: word(kind, words, displacements, displacements),
        datatypes: if has_types { datatype } else { 0 },
    }
}

impl Arguments {
    /// For a constant kind, all but the reading of the words folds away.
    ///
    /// # Safety
    /// The words are the arguments of a call of this kind. They, and any buffers that are loaded from them, are used
    /// only as long as MPI may use them.
    #[inline(always)]
    pub unsafe fn new(host: &Host, kind: Kind, is_wide: bool, words: &[usize]) -> Self {
        use Role::*;
        let send = [SendBuffer, SendCount, SendCounts, SendDisplacements, SendType];
        let receive = [ReceiveBuffer, ReceiveCount, ReceiveCounts, ReceiveDisplacements, ReceiveType];
        let (words, added) = words.split_at(signature(kind).len());
        Self {
            kind,
            form: CallForm::ALL[added.len()],
            is_wide,
            send: side(host, kind, is_wide, words, send),
            receive: side(host, kind, is_wide, words, receive),
            op: host.handle(word(kind, words, Op, Op)),
            root: word(kind, words, Root, Root) as i32,
            comm: crate::outside::Comm(host.handle(word(kind, words, Comm, Comm))),
        }
    }

    #[inline(always)]
    pub fn comm(&self) -> Comm {
        self.comm
    }

    #[inline(always)]
    pub fn root(&self) -> u32 {
        self.root as u32
    }

    /// # Safety
    /// `array` is a significant array of counts or displacements with more than `index` entries.
    #[inline(always)]
    pub(crate) unsafe fn entry(&self, array: usize, index: usize) -> i64 {
        // SAFETY: the caller's promise.
        unsafe {
            if self.is_wide { *(array as *const i64).add(index) } else { (*(array as *const i32).add(index)).into() }
        }
    }

    /// # Safety
    /// As for [`Arguments::entry`], for the side's displacements.
    #[inline(always)]
    pub(crate) unsafe fn displacement(&self, side: &BufferArguments, index: usize) -> i64 {
        // SAFETY: the caller's promise. This one function takes `MPI_Aint`s even in its plain form.
        unsafe {
            match self.kind {
                Kind::NeighborAlltoallw => *(side.displacements as *const i64).add(index),
                _ => self.entry(side.displacements, index),
            }
        }
    }

    /// # Safety
    /// The side is significant, and has more than `index` blocks.
    #[inline(always)]
    pub(crate) unsafe fn datatype(&self, host: &Host, side: &BufferArguments, index: usize) -> usize {
        match side.datatypes {
            0 => side.datatype,
            // SAFETY: the caller's promise.
            array => unsafe { host.read_handle(array + index * host.constants.handle_bytes) },
        }
    }

    /// Whether this rank passed `MPI_IN_PLACE` where that means something.
    #[inline(always)]
    pub(crate) fn is_in_place(&self, host: &Host, rank: u32) -> bool {
        let marked = match self.kind {
            Kind::Barrier | Kind::Bcast => return false,
            Kind::Scatter | Kind::Scatterv => &self.receive,
            _ => &self.send,
        };
        marked.address == host.constants.in_place
            && !self.kind.is_neighborhood()
            && (!self.kind.has_root() || self.root as u32 == rank)
    }
}
