//! Which of a call's buffers lie on a GPU. As in the hosts, a buffer's first byte speaks for all of it.

use super::drivers::{has_a_driver, is_on_a_gpu};
use crate::arguments::{Arguments, BufferArguments};
use crate::block_counts::lists_blocks;
use crate::host::Host;
use crate::outside::Membership;
use colltune_tunefmt::Kind;

impl Arguments {
    /// For the send and the receive buffer.
    #[inline(always)]
    pub(crate) fn sides_on_a_gpu(&self, host: &Host, membership: &Membership) -> [bool; 2] {
        if self.kind != Kind::Barrier && host.asks_about_buffers() {
            self.ask_about_sides(host, *membership)
        } else {
            [false; 2]
        }
    }

    /// It takes copies, so that other jobs' arguments can stay in registers.
    #[inline(never)]
    fn ask_about_sides(self, host: &Host, membership: Membership) -> [bool; 2] {
        if !has_a_driver() {
            return [false; 2];
        }
        let is_significant = self.significant_sides(membership.rank, self.is_in_place(host, membership.rank));
        let has_arrays = lists_blocks(self.kind) && self.kind != Kind::ReduceScatter;
        let blocks = if has_arrays { self.listed_blocks(&membership) } else { [(1, false); 2] };
        std::array::from_fn(|index| {
            let (side, (blocks, has_arrays)) = ([&self.send, &self.receive][index], blocks[index]);
            match has_arrays {
                _ if !is_significant[index] || blocks == 0 => false,
                true => self.has_block_on_a_gpu(host, side, blocks as usize),
                false if side.count == 0 && self.kind != Kind::ReduceScatter => false,
                false => starts_on_a_gpu(host, side.datatype, |_| side.address),
            }
        })
    }

    /// Blocks with types of their own may lie in different arrays, so each of those is asked about.
    fn has_block_on_a_gpu(&self, host: &Host, side: &BufferArguments, blocks: usize) -> bool {
        let has_types = side.datatypes != 0;
        if side.counts == 0 || side.displacements == 0 {
            return false;
        }
        // SAFETY: the side is significant, so its arrays have an entry for each block.
        unsafe {
            let filled = (0..blocks).filter(|&block| self.entry(side.counts, block) > 0);
            filled.take(if has_types { blocks } else { 1 }).any(|block| {
                let displacement = self.displacement(side, block) as isize;
                starts_on_a_gpu(host, self.datatype(host, side, block), |extent| {
                    side.address.wrapping_add_signed(displacement.wrapping_mul(if has_types { 1 } else { extent }))
                })
            })
        }
    }
}

/// For buffers of predefined types, which start at their addresses.
#[inline(never)]
pub(crate) fn is_either_on_a_gpu(starts: [Option<usize>; 2]) -> bool {
    starts != [None; 2] && has_a_driver() && starts.into_iter().flatten().any(is_on_a_gpu)
}

/// `element` gives the address of an element from the type's extent.
fn starts_on_a_gpu(host: &Host, datatype: usize, element: impl FnOnce(isize) -> usize) -> bool {
    let (extent, first_byte) = match host.predefined(datatype) {
        Some(predefined) if predefined.is_dense => (predefined.size as isize, 0),
        _ if host.size_of_type(datatype).is_none_or(|size| size == 0) => return false,
        _ => (host.extent(datatype) as isize, host.true_bounds(datatype).0),
    };
    is_on_a_gpu(element(extent).wrapping_add_signed(first_byte as isize))
}
