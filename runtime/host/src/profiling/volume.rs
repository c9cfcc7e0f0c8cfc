//! The bytes of a call that the host has accepted.

use crate::arguments::Side;
use crate::functions::call;
use crate::{Arguments, Host};
use colltune_tunefmt::Kind;

#[derive(Clone, Copy, Debug, Default)]
pub struct Volume {
    /// What the call is classed by.
    pub size: u64,
    pub bytes: u64,
}

impl From<u64> for Volume {
    #[inline]
    fn from(bytes: u64) -> Self {
        Self { size: bytes, bytes }
    }
}

impl Host {
    /// # Safety
    /// Unless the count is 0 or less, the word is a datatype's handle.
    #[inline]
    pub unsafe fn bytes_in(&self, count: i64, datatype: usize) -> u64 {
        if count <= 0 {
            return 0;
        }
        let handle = self.handle(datatype);
        let size = self.predefined(handle).map(|known| known.layout.size).unwrap_or_else(|| {
            let mut size = 0u64;
            if self.is_object(handle, self.constants.datatype_null) {
                // SAFETY: it takes a datatype and a place for an `MPI_Count`.
                unsafe { call!(self.functions.Type_size_x, handle, &raw mut size) };
            }
            size
        });
        size.saturating_mul(count as u64)
    }
}

impl Host {
    /// The bytes that a receive took in.
    ///
    /// # Safety
    /// The address is that of the status that it filled.
    #[inline]
    pub unsafe fn bytes_received(&self, status: usize) -> u64 {
        let mut bytes = 0i64;
        // SAFETY: it takes a status and a place for an `MPI_Count`.
        unsafe { call!(self.functions.Get_elements_x, status, self.constants.byte, &raw mut bytes) };
        bytes.max(0) as u64
    }
}

impl Arguments {
    /// The size is that of the call's cell. Where that is 0, the bytes are this rank's block, or all that it receives
    /// from an alltoallv.
    #[inline(always)]
    pub fn volume(&self, host: &Host) -> Volume {
        use Kind::*;
        let (send, receive) = (&self.send, &self.receive);
        let is_in_place = |side: &Side| side.address == host.constants.in_place;
        // SAFETY: below, a side is named only where it is significant.
        let block = |side: &Side| unsafe { host.bytes_in(side.count, side.datatype) };
        // SAFETY: likewise, and its counts have an entry for each rank.
        let blocks = |side: &Side, ranks: std::ops::Range<u32>| unsafe {
            host.bytes_in(ranks.map(|rank| self.entry(side.counts, rank as usize)).sum(), side.datatype)
        };
        let root = || self.root as u32..self.root as u32 + 1;
        let bytes = match self.kind {
            Barrier | Alltoallw | NeighborAllgather | NeighborAllgatherv | NeighborAlltoall | NeighborAlltoallv
            | NeighborAlltoallw => 0,
            Allreduce | Scan | Exscan | ReduceScatterBlock | Allgather | Alltoall => block(receive),
            // There, other arguments are significant.
            _ if host.is_inter(self.comm) => 0,
            Bcast | Reduce => block(receive),
            Gather if is_in_place(send) => block(receive),
            Scatter if is_in_place(receive) => block(send),
            Gatherv if is_in_place(send) => blocks(receive, root()),
            Scatterv if is_in_place(receive) => blocks(send, root()),
            Gather | Gatherv => block(send),
            Scatter | Scatterv => block(receive),
            Allgatherv | Alltoallv | ReduceScatter => blocks(receive, 0..host.size(self.comm)),
        };
        Volume { size: if self.kind.has_size() { bytes } else { 0 }, bytes }
    }
}
