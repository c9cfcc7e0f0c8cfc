//! Where the host puts two blocks that come from one neighbour. Programs pack their halos to suit it, and it differs from
//! host to host, and from function to function of one host.

use crate::arguments::CallForm;
use crate::host::Host;
use crate::lone_call::{LoneCall, LoneComm, LoneTopology, MOST_NEIGHBORS};
use crate::outside::NeighborLists;
use colltune_tunefmt::{Collective, Kind};
use std::sync::OnceLock;

/// The others send every neighbour the same block.
const KINDS: [Kind; 3] = [Kind::NeighborAlltoall, Kind::NeighborAlltoallv, Kind::NeighborAlltoallw];

/// How a topology comes to list a neighbour more than once.
#[derive(Clone, Copy)]
pub enum Repeats {
    /// On both sides of a periodic dimension of size 1 or 2.
    InOneDimension,
    /// The rank itself, in several periodic dimensions of size 1.
    AcrossDimensions,
    /// As above, in a grid of more than [`MOST_DIMENSIONS`].
    InAHugeGrid,
    InAGraph,
}

/// The dimensions of a grid that [`SwappedPairs`] can tell apart.
const MOST_DIMENSIONS: usize = u64::BITS as usize;

#[derive(Default)]
struct BlockOrders {
    /// Those that no preset can follow. A persistent call counts as a non-blocking one.
    misordered: Vec<Collective>,
    /// The functions that pair a grid's blocks in the order of the list, one bit each.
    in_list_order: u64,
}

fn bit_of(kind: Kind, form: CallForm) -> u64 {
    KINDS.iter().position(|&other| other == kind).map_or(0, |at| 1 << (at * CallForm::ALL.len() + form as usize))
}

/// The dimensions whose two receive blocks trade places, one bit each, so that a preset fills them as the host would.
#[derive(Clone, Copy, Default)]
pub(crate) struct SwappedPairs(u64);

impl SwappedPairs {
    /// The application's block that a program's stands for.
    #[inline(always)]
    pub fn place_of(self, block: usize) -> usize {
        if self.0 == 0 { block } else { block ^ (self.0 >> (block / 2) & 1) as usize }
    }
}

/// The swaps of one communicator.
#[derive(Clone, Copy, Default)]
pub(crate) struct BlockSwaps {
    pairs: SwappedPairs,
    functions: u64,
}

impl BlockSwaps {
    #[inline(always)]
    pub fn of(self, kind: Kind, form: CallForm) -> SwappedPairs {
        if self.functions & bit_of(kind, form) != 0 { self.pairs } else { SwappedPairs::default() }
    }
}

impl NeighborLists {
    /// In a grid, all ranks get the same answer.
    pub fn repeats(&self) -> Option<Repeats> {
        let most = [&self.sources, &self.destinations].map(|list| {
            let mut ranks = Vec::from_iter(list.iter().flatten());
            ranks.sort_unstable();
            ranks.chunk_by(|one, next| one == next).map(<[_]>::len).max().unwrap_or(0)
        });
        match most[0].max(most[1]) {
            ..2 => None,
            _ if !self.is_cartesian => Some(Repeats::InAGraph),
            _ if self.sources.len() > 2 * MOST_DIMENSIONS => Some(Repeats::InAHugeGrid),
            2 => Some(Repeats::InOneDimension),
            _ => Some(Repeats::AcrossDimensions),
        }
    }
}

impl Host {
    /// The collectives whose blocks the host puts where no preset can.
    pub fn misordered_collectives(&self, repeats: Repeats) -> &'static [Collective] {
        &self.block_orders(repeats).misordered
    }

    pub(crate) fn block_swaps(&self, lists: &NeighborLists) -> BlockSwaps {
        let Some(repeats) = lists.repeats().filter(|_| lists.is_cartesian) else { return BlockSwaps::default() };
        let dimensions = lists.sources.chunks(2).zip(0..MOST_DIMENSIONS);
        let pairs = dimensions.filter(|(pair, _)| pair[0].is_some() && pair[0] == pair[1]).map(|(_, at)| 1 << at).sum();
        BlockSwaps { pairs: SwappedPairs(pairs), functions: self.block_orders(repeats).in_list_order }
    }

    /// The first call for each sort of topology finds out.
    fn block_orders(&self, repeats: Repeats) -> &'static BlockOrders {
        static FOUND: [OnceLock<BlockOrders>; 4] = [const { OnceLock::new() }; 4];
        FOUND[repeats as usize].get_or_init(|| {
            // MPI-4.1, 8.6: in a dimension, what a rank sends downwards arrives from above.
            let (topology, standard, listed): (_, [u8; MOST_NEIGHBORS], _) = match repeats {
                Repeats::InOneDimension => (LoneTopology::Torus(1), [2, 1, 0, 0], Some([1, 2, 0, 0])),
                Repeats::AcrossDimensions => (LoneTopology::Torus(2), [2, 1, 4, 3], Some([1, 2, 3, 4])),
                Repeats::InAHugeGrid => (LoneTopology::Torus(2), [2, 1, 4, 3], None),
                Repeats::InAGraph => (LoneTopology::Loops, [1, 2, 3, 4], None),
            };
            let (comm, mut orders) = (LoneComm::new(self, topology), BlockOrders::default());
            for kind in KINDS {
                for form in CallForm::ALL {
                    match comm.run(&LoneCall::new(self, kind, form)).filter(|&received| received != standard) {
                        None => {}
                        received if received == listed => orders.in_list_order |= bit_of(kind, form),
                        _ => orders.misordered.push(Collective { nonblocking: form != CallForm::Blocking, kind }),
                    }
                }
            }
            orders
        })
    }
}
