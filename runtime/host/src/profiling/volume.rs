//! The bytes of a call that the host has accepted.

use crate::arguments::Arguments;
use crate::functions::call;
use crate::host::Host;
use crate::outside::Membership;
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
        self.size_of_type(self.handle(datatype)).unwrap_or(0).saturating_mul(count as u64)
    }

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
    /// The size is that of the call's cell, and the bytes are as [`Arguments::volume`] gives them.
    #[inline(always)]
    pub fn recorded_volume(&self, host: &Host) -> Volume {
        use Kind::*;
        let membership = match self.kind {
            // These need not ask the host where this rank stands.
            Barrier | Allreduce | Scan | Exscan | ReduceScatterBlock | Allgather | Alltoall => Membership::default(),
            // There, other arguments are significant.
            _ if host.is_inter(self.comm) => return Volume::default(),
            Bcast | Reduce => Membership { ranks: u32::MAX, ..Membership::default() },
            _ => host.membership(self.comm, self.kind),
        };
        let bytes = self.volume_at(host, &membership);
        // A neighbourhood cell goes by the most neighbours of any rank, and this rank knows only its own.
        let neighbors = membership.sources.max(membership.destinations);
        Volume { size: if self.kind.has_size() { bytes } else { neighbors.into() }, bytes }
    }
}
