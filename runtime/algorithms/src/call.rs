//! What an algorithm is told about a call.

use crate::{
    blocks::Blocks,
    neighbors::Neighbors,
    peers::RankGroup,
    schedule::{Buffer, Region},
    topology::Topology,
};
use colltune_tunefmt::Kind;

/// One rank's view of one collective call.
#[derive(Clone, Copy, Debug)]
pub struct Call<'a> {
    pub kind: Kind,
    pub rank: u32,
    pub topology: &'a Topology,
    /// Ignored by kinds that have none.
    pub root: u32,
    /// The size as [`Kind`] defines it. For gatherv and scatterv, this rank's own block. The other kinds that have no
    /// size ignore it.
    pub bytes: u64,
    /// The bytes of one element for reductions, else 1.
    pub unit: u64,
    /// Whether this rank passed `MPI_IN_PLACE`.
    pub in_place: bool,
    /// Bytes for each rank: alltoallv, alltoallw and the root of scatterv. In a neighbourhood, bytes for each
    /// destination, `MPI_PROC_NULL` included, or the one block of an allgather. Otherwise ignored.
    pub send_blocks: &'a [u64],
    /// Bytes for each rank: allgatherv, alltoallv, alltoallw, reduce_scatter and the root of gatherv. In a
    /// neighbourhood, bytes for each source, `MPI_PROC_NULL` included. Otherwise ignored.
    pub receive_blocks: &'a [u64],
    /// Required by the neighbourhood kinds, and ignored by the others.
    pub neighbors: Option<&'a Neighbors>,
}

impl Call<'_> {
    /// The length of this rank's Send buffer, were the call not in place.
    pub fn send_bytes(&self) -> u64 {
        use Kind::*;
        match self.kind {
            Barrier | Bcast => 0,
            Scatter | Scatterv if self.rank != self.root => 0,
            Allgather | Allreduce | Exscan | Gather | Gatherv | Reduce | ReduceScatter | Scan => self.bytes,
            Alltoall | ReduceScatterBlock | Scatter => self.bytes * u64::from(self.ranks()),
            Allgatherv => self.receive_blocks[self.rank as usize],
            Alltoallv | Scatterv | Alltoallw | NeighborAllgather | NeighborAllgatherv | NeighborAlltoall
            | NeighborAlltoallv | NeighborAlltoallw => self.send_blocks.iter().sum(),
        }
    }

    /// The length of this rank's Receive buffer, were the call not in place.
    pub fn receive_bytes(&self) -> u64 {
        use Kind::*;
        match self.kind {
            Barrier => 0,
            Gather | Gatherv | Reduce if self.rank != self.root => 0,
            Exscan if self.rank == 0 => 0,
            Allgatherv | Allreduce | Bcast | Exscan | Reduce | ReduceScatterBlock | Scan | Scatter | Scatterv => {
                self.bytes
            }
            Allgather | Alltoall | Gather => self.bytes * u64::from(self.ranks()),
            ReduceScatter => self.receive_blocks[self.rank as usize],
            Alltoallv | Gatherv | Alltoallw | NeighborAllgather | NeighborAllgatherv | NeighborAlltoall
            | NeighborAlltoallv | NeighborAlltoallw => self.receive_blocks.iter().sum(),
        }
    }

    pub(crate) fn ranks(&self) -> u32 {
        self.topology.ranks()
    }

    pub(crate) fn world(&self) -> RankGroup<'static> {
        RankGroup::new(self.ranks(), self.rank, &std::convert::identity)
    }

    pub(crate) fn input(&self) -> Region {
        Region::whole(Buffer::Send, self.send_bytes())
    }

    pub(crate) fn output(&self) -> Region {
        Region::whole(Buffer::Receive, self.receive_bytes())
    }

    /// How the vector that is gathered, scattered or received divides among the ranks.
    pub(crate) fn blocks(&self) -> Blocks {
        use Kind::*;
        match self.kind {
            Allgatherv | Alltoallv | Alltoallw | Gatherv | ReduceScatter => {
                Blocks::listed(self.receive_blocks.iter().copied())
            }
            Scatterv => Blocks::listed(self.send_blocks.iter().copied()),
            _ => Blocks::equal(self.bytes, self.ranks()),
        }
    }

    /// The vector cut at element boundaries into pieces of about `segment` bytes; in one piece if that is 0.
    pub(crate) fn segments(&self, segment: u32) -> Blocks {
        Blocks::segments(self.bytes, self.unit, segment.into())
    }
}
