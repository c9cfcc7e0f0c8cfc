//! Collectives made of the host's other collectives, which keeps any offload that it has for those. Buffers are dense
//! and below 2 GiB.

use crate::buffers::Buffers;
use crate::functions::must;
use crate::host::Host;
use crate::outside::Comm;
use crate::part::{RECEIVE, SEND};
use crate::pool::SpareMemory;

impl Host {
    pub fn allreduce_by_reduce_scatter(&self, comm: Comm, buffers: &Buffers) {
        let (operands, output) = (buffers.operands(), buffers.whole(RECEIVE));
        let reduction = operands.reduction.as_ref().expect("an allreduce has one");
        let input = if operands.in_place { output } else { buffers.whole(SEND) };
        assert!(
            input.len() == output.len() && i32::try_from(input.len()).is_ok() && reduction.is_right_on_every_host()
        );
        let (ranks, unit) = (self.size(comm) as usize, reduction.unit() as usize);
        let (datatype, op, count) = (reduction.datatype, reduction.op, input.len() / unit);
        let (share, rest) = (count / ranks, count % ranks);
        let mut scratch = SpareMemory::default();
        let (partial, tail) = (scratch.reserve(share.max(rest) * unit), share * ranks * unit);
        // SAFETY: the buffers hold `share` elements for each rank and `rest` after them, and `partial` holds either.
        unsafe {
            if share > 0 {
                must!(self, Reduce_scatter_block, input.address(), partial.address(), share, datatype, op, comm.0);
                must!(self, Allgather, partial.address(), share, datatype, output.address(), share, datatype, comm.0);
            }
            if rest > 0 {
                // Not an allreduce, which may give ranks different bits.
                must!(self, Reduce, input.address() + tail, partial.address(), rest, datatype, op, 0, comm.0);
                must!(self, Bcast, partial.address(), rest, datatype, 0, comm.0);
                output.slice(tail, rest * unit).copy_from(partial.slice(0, rest * unit));
            }
        }
    }

    pub fn broadcast_by_scatter(&self, comm: Comm, buffers: &Buffers) {
        let (root, data) = (buffers.operands().root, buffers.whole(RECEIVE));
        assert!(i32::try_from(data.len()).is_ok());
        let (ranks, rank, byte) = (self.size(comm) as usize, self.rank(comm), self.constants.byte);
        let (share, rest) = (data.len() / ranks, data.len() % ranks);
        // The root's buffer may be read-only, so it gathers elsewhere.
        let mut scratch = SpareMemory::default();
        let gathered = if rank == root { scratch.reserve(data.len()) } else { data }.address();
        // SAFETY: both buffers hold `share` bytes for each rank and `rest` after them.
        unsafe {
            if share > 0 {
                must!(
                    self,
                    Scatter,
                    data.address(),
                    share,
                    byte,
                    gathered + rank as usize * share,
                    share,
                    byte,
                    root,
                    comm.0
                );
                must!(self, Allgather, self.constants.in_place, share, byte, gathered, share, byte, comm.0);
            }
            if rest > 0 {
                must!(self, Bcast, data.address() + share * ranks, rest, byte, root, comm.0);
            }
        }
    }
}
