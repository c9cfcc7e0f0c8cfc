//! What one tuning decision covers: a collective, its variant, a communicator shape and a size class.

use serde::{Deserialize, Serialize};
use std::{fmt, str::FromStr};

/// A collective operation, blocking or not.
///
/// Each has a *size* that all ranks know, in bytes of the type signature:
///
/// | Kinds | Size |
/// | --- | --- |
/// | allreduce, bcast, reduce, scan, exscan | the whole buffer |
/// | allgather, alltoall, gather, scatter, reduce_scatter_block | one rank's block |
/// | allgatherv, reduce_scatter | all blocks together |
/// | barrier, alltoallv, alltoallw, gatherv, scatterv, the neighbourhood kinds | 0 |
///
/// The size class of a neighbourhood cell holds no bytes but the most neighbours that any rank of the communicator
/// has (the more of its sources and its destinations), which tells a sparse topology from a dense one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    Allgather,
    Allgatherv,
    Allreduce,
    Alltoall,
    Alltoallv,
    Barrier,
    Bcast,
    Exscan,
    Gather,
    Gatherv,
    Reduce,
    ReduceScatter,
    ReduceScatterBlock,
    Scan,
    Scatter,
    Scatterv,
    Alltoallw,
    NeighborAllgather,
    NeighborAllgatherv,
    NeighborAlltoall,
    NeighborAlltoallv,
    NeighborAlltoallw,
}

impl Kind {
    #[rustfmt::skip]
    pub const ALL: [Kind; 22] = {
        use Kind::*;
        [Allgather, Allgatherv, Allreduce, Alltoall, Alltoallv, Barrier, Bcast, Exscan, Gather, Gatherv, Reduce,
         ReduceScatter, ReduceScatterBlock, Scan, Scatter, Scatterv, Alltoallw, NeighborAllgather,
         NeighborAllgatherv, NeighborAlltoall, NeighborAlltoallv, NeighborAlltoallw]
    };

    pub const fn name(self) -> &'static str {
        #[rustfmt::skip]
        const NAMES: [&str; 22] = [
            "allgather", "allgatherv", "allreduce", "alltoall", "alltoallv", "barrier", "bcast", "exscan", "gather",
            "gatherv", "reduce", "reduce_scatter", "reduce_scatter_block", "scan", "scatter", "scatterv", "alltoallw",
            "neighbor_allgather", "neighbor_allgatherv", "neighbor_alltoall", "neighbor_alltoallv",
            "neighbor_alltoallw",
        ];
        NAMES[self as usize]
    }

    #[inline]
    pub const fn reduces(self) -> bool {
        use Kind::*;
        matches!(self, Allreduce | Exscan | Reduce | ReduceScatter | ReduceScatterBlock | Scan)
    }

    #[inline]
    pub const fn has_root(self) -> bool {
        use Kind::*;
        matches!(self, Bcast | Gather | Gatherv | Reduce | Scatter | Scatterv)
    }

    /// Whether a rank exchanges data only with its neighbours in the communicator's topology.
    #[inline]
    pub const fn is_neighborhood(self) -> bool {
        use Kind::*;
        matches!(
            self,
            NeighborAllgather | NeighborAllgatherv | NeighborAlltoall | NeighborAlltoallv | NeighborAlltoallw
        )
    }

    /// Whether the ranks share a size. The others have one cell per shape, or per shape and class of neighbour count.
    #[inline]
    pub const fn has_size(self) -> bool {
        use Kind::*;
        !matches!(self, Alltoallv | Alltoallw | Barrier | Gatherv | Scatterv) && !self.is_neighborhood()
    }

    /// Whether one cell holds calls of any length.
    #[inline]
    pub const fn has_mixed_sizes(self) -> bool {
        !self.has_size() && !matches!(self, Kind::Barrier)
    }
}

/// A kind in its blocking or non-blocking form, written `allreduce` or `iallreduce`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Collective {
    pub nonblocking: bool,
    pub kind: Kind,
}

impl Collective {
    pub const COUNT: usize = 2 * Kind::ALL.len();

    pub const fn blocking(kind: Kind) -> Self {
        Self { nonblocking: false, kind }
    }

    /// Whether no rank can return from a call that has data before all ranks have entered it.
    #[inline]
    pub const fn synchronises(self) -> bool {
        use Kind::*;
        !self.nonblocking && matches!(self.kind, Barrier | Allgather | Allreduce | Alltoall | ReduceScatterBlock)
    }

    pub fn all() -> impl Iterator<Item = Self> {
        [false, true].into_iter().flat_map(|nonblocking| Kind::ALL.map(|kind| Self { nonblocking, kind }))
    }

    /// On a communicator of one rank a collective is a copy. That is worth tuning where it transposes, as in an FFT.
    #[inline]
    pub const fn is_tuned_on_one_rank(self) -> bool {
        !self.nonblocking && matches!(self.kind, Kind::Alltoallw)
    }

    /// The position in [`Collective::all`].
    #[inline]
    pub const fn index(self) -> usize {
        self.nonblocking as usize * Kind::ALL.len() + self.kind as usize
    }
}

impl fmt::Display for Collective {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}{}", if self.nonblocking { "i" } else { "" }, self.kind.name()))
    }
}

impl FromStr for Collective {
    type Err = String;

    /// Takes any letter case, with or without `MPI_`.
    fn from_str(text: &str) -> Result<Self, String> {
        let lower = text.trim().to_ascii_lowercase();
        let name = lower.strip_prefix("mpi_").unwrap_or(&lower);
        let (nonblocking, name) = name.strip_prefix('i').map_or((false, name), |rest| (true, rest));
        let kind = Kind::ALL.into_iter().find(|kind| kind.name() == name);
        kind.map(|kind| Self { nonblocking, kind })
            .ok_or_else(|| format!("{text:?} is no collective that colltune tunes"))
    }
}

impl From<Collective> for String {
    fn from(collective: Collective) -> Self {
        collective.to_string()
    }
}

impl TryFrom<String> for Collective {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

/// How a communicator's ranks lie on nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Shape {
    pub ranks: u32,
    pub nodes: u32,
    /// The most ranks on any one node.
    pub ranks_per_node: u32,
}

impl Shape {
    pub const fn one_node(ranks: u32) -> Self {
        Self { ranks, nodes: 1, ranks_per_node: ranks }
    }
}

/// The sizes from one power of two up to the next; size 0 has a class of its own. Stored as its least size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "u64", from = "u64")]
pub struct SizeClass(u8);

impl SizeClass {
    pub const COUNT: usize = 65;

    #[inline]
    pub const fn of(bytes: u64) -> Self {
        Self((u64::BITS - bytes.leading_zeros()) as u8)
    }

    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }

    pub const fn min_bytes(self) -> u64 {
        if self.0 == 0 { 0 } else { 1 << (self.0 - 1) }
    }

    pub const fn max_bytes(self) -> u64 {
        if self.0 == 0 { 0 } else { u64::MAX >> (64 - self.0) }
    }
}

impl From<SizeClass> for u64 {
    fn from(class: SizeClass) -> Self {
        class.min_bytes()
    }
}

impl From<u64> for SizeClass {
    fn from(bytes: u64) -> Self {
        Self::of(bytes)
    }
}

/// What sets apart calls of one collective, shape and size that are served best by different presets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Variant {
    /// The call reduces with an operation from `MPI_Op_create`.
    pub user_operation: bool,
    /// Some rank's buffer is in a GPU's memory.
    pub gpu_memory: bool,
}

impl Variant {
    pub const COUNT: usize = 4;
    /// Ordinary memory, and a built-in operation or none.
    pub const PLAIN: Self = Self { user_operation: false, gpu_memory: false };

    /// Below [`Variant::COUNT`], and 0 for [`Variant::PLAIN`].
    #[inline]
    pub const fn index(self) -> usize {
        2 * self.user_operation as usize + self.gpu_memory as usize
    }

    pub fn is_plain(&self) -> bool {
        *self == Self::PLAIN
    }

    /// Words to append to a collective's name; none for a plain call.
    pub const fn suffix(self) -> &'static str {
        ["", " (GPU memory)", " (user op)", " (user op, GPU memory)"][self.index()]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct CellKey {
    pub collective: Collective,
    #[serde(default, skip_serializing_if = "Variant::is_plain")]
    pub variant: Variant,
    pub shape: Shape,
    pub size: SizeClass,
}

impl CellKey {
    /// The cell of plain calls.
    #[inline]
    pub const fn new(collective: Collective, shape: Shape, size: SizeClass) -> Self {
        Self { collective, variant: Variant::PLAIN, shape, size }
    }

    /// The collective with its variant, such as `allreduce (user op)`.
    pub fn name(&self) -> String {
        format!("{}{}", self.collective, self.variant.suffix())
    }
}

/// The classes that may stand in for this one: those within a factor of four, the nearest first. Of two equally near,
/// the larger comes first, as its winner copes with more data. Size 0 is within no factor of any other.
pub fn nearby_sizes(size: SizeClass) -> impl Iterator<Item = SizeClass> {
    let bytes = size.min_bytes();
    let nearby = [bytes.checked_mul(2), Some(bytes / 2), bytes.checked_mul(4), Some(bytes / 4)];
    nearby.into_iter().flatten().filter(|&bytes| bytes > 0).map(SizeClass::of)
}
