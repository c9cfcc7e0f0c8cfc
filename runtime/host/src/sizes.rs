//! The sizes of a call, which take only its counts and the sizes of its datatypes.

use crate::arguments::{Arguments, BufferArguments};
use crate::host::Host;
use crate::membership::MembershipCache;
use crate::outside::{Membership, Size};
use colltune_tunefmt::Kind;

impl Arguments {
    /// `None` if an argument that it rests on is invalid.
    #[inline(always)]
    pub fn size(&self, host: &Host, known: &MembershipCache) -> Option<Size> {
        self.size_at(host, &self.membership(host, known))
    }

    #[inline(always)]
    pub fn volume(&self, host: &Host, known: &MembershipCache) -> u64 {
        self.volume_at(host, &self.membership(host, known))
    }

    #[inline(always)]
    fn size_at(&self, host: &Host, membership: &Membership) -> Option<Size> {
        use Kind::*;
        if self.kind.has_root() && self.root as u32 >= membership.ranks {
            return None;
        }
        let (send, receive) = (&self.send, &self.receive);
        let in_place = self.is_in_place(host, membership.rank);
        let bytes = match self.kind {
            Allreduce | Bcast | Exscan | Reduce | ReduceScatterBlock | Scan => block_bytes(host, receive)?,
            Allgather | Alltoall | Gather if in_place => block_bytes(host, receive)?,
            Scatter if in_place => block_bytes(host, send)?,
            // The side that every rank has comes first, since most programs pass the same counts on all of them.
            Gather if self.root as u32 == membership.rank => {
                return Some(Size { bytes: block_bytes(host, send)?, at_root: block_bytes(host, receive)? });
            }
            Scatter if self.root as u32 == membership.rank => {
                return Some(Size { bytes: block_bytes(host, receive)?, at_root: block_bytes(host, send)? });
            }
            Allgather | Alltoall | Gather => block_bytes(host, send)?,
            Scatter => block_bytes(host, receive)?,
            Allgatherv | ReduceScatter => self.listed_bytes(host, receive, 0..membership.ranks as usize)?,
            Barrier => 0,
            _ => self.has_valid_blocks(host, membership, in_place).then_some(0)?,
        };
        Some(Size::exactly(bytes))
    }

    /// For the kinds that have no size. A rank whose call the host refuses may make it again, and must count it only once.
    #[inline(always)]
    fn has_valid_blocks(&self, host: &Host, membership: &Membership, in_place: bool) -> bool {
        let (is_significant, blocks) =
            (self.significant_sides(membership.rank, in_place), self.listed_blocks(membership));
        [&self.send, &self.receive].into_iter().enumerate().all(|(index, side)| match blocks[index] {
            _ if !is_significant[index] => true,
            (0, _) => true,
            (blocks, true) => self.listed_bytes(host, side, 0..blocks as usize).is_some(),
            (_, false) => block_bytes(host, side).is_some(),
        })
    }

    /// The call's size, or where it has none: this rank's block in a gatherv or scatterv, and else all that it receives.
    #[inline(always)]
    pub(crate) fn volume_at(&self, host: &Host, membership: &Membership) -> u64 {
        use Kind::*;
        let (send, receive, rank) = (&self.send, &self.receive, membership.rank as usize);
        let in_place = self.is_in_place(host, membership.rank);
        let bytes = match self.kind {
            Gatherv if in_place => self.listed_bytes(host, receive, rank..rank + 1),
            Scatterv if in_place => self.listed_bytes(host, send, rank..rank + 1),
            Gatherv => block_bytes(host, send),
            Scatterv => block_bytes(host, receive),
            Alltoallv | Alltoallw => self.listed_bytes(host, receive, 0..membership.ranks as usize),
            NeighborAllgather | NeighborAlltoall => {
                block_bytes(host, receive).map(|bytes| bytes.saturating_mul(membership.sources.into()))
            }
            NeighborAllgatherv | NeighborAlltoallv | NeighborAlltoallw => {
                self.listed_bytes(host, receive, 0..membership.sources as usize)
            }
            _ => self.size_at(host, membership).map(|size| size.bytes),
        };
        bytes.unwrap_or(0)
    }

    /// `blocks` are among those of a significant side.
    #[inline(always)]
    fn listed_bytes(&self, host: &Host, side: &BufferArguments, blocks: std::ops::Range<usize>) -> Option<u64> {
        if side.counts == 0 {
            return None;
        }
        let mut total = 0u64;
        for block in blocks {
            // SAFETY: a significant side has an entry for each block.
            let mut amount = u64::try_from(unsafe { self.entry(side.counts, block) }).ok()?;
            if side.datatypes != 0 && amount > 0 {
                // SAFETY: as above.
                amount = amount.checked_mul(host.size_of_type(unsafe { self.datatype(host, side, block) })?)?;
            }
            total = total.checked_add(amount)?;
        }
        if side.datatypes != 0 || total == 0 {
            Some(total)
        } else {
            total.checked_mul(host.size_of_type(side.datatype)?)
        }
    }
}

/// Some hosts let a null datatype pass where there is nothing to move, and then the other ranks go on.
#[inline(always)]
pub(crate) fn block_bytes(host: &Host, side: &BufferArguments) -> Option<u64> {
    match side.count {
        0 => Some(0),
        count => u64::try_from(count).ok()?.checked_mul(host.size_of_type(side.datatype)?),
    }
}
