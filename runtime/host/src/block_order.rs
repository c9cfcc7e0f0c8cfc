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
    InAGraph,
}

pub struct BlockOrders {
    /// Those whose blocks the host puts elsewhere than a preset would. A persistent call counts as a non-blocking one.
    pub misordered: Vec<Collective>,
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
            2 => Some(Repeats::InOneDimension),
            _ => Some(Repeats::AcrossDimensions),
        }
    }
}

impl Host {
    /// The first call for each sort of topology finds out.
    pub fn block_orders(&self, repeats: Repeats) -> &'static BlockOrders {
        static FOUND: [OnceLock<BlockOrders>; 3] = [const { OnceLock::new() }; 3];
        FOUND[repeats as usize].get_or_init(|| {
            // MPI-4.1, 8.6: in a dimension, what a rank sends downwards arrives from above.
            let (topology, standard): (_, [u8; MOST_NEIGHBORS]) = match repeats {
                Repeats::InOneDimension => (LoneTopology::Torus(1), [2, 1, 0, 0]),
                Repeats::AcrossDimensions => (LoneTopology::Torus(2), [2, 1, 4, 3]),
                Repeats::InAGraph => (LoneTopology::Loops, [1, 2, 3, 4]),
            };
            let (comm, mut orders) = (LoneComm::new(self, topology), BlockOrders { misordered: Vec::new() });
            for kind in KINDS {
                for form in CallForm::ALL {
                    if comm.run(&LoneCall::new(self, kind, form)).is_some_and(|received| received != standard) {
                        orders.misordered.push(Collective { nonblocking: form != CallForm::Blocking, kind });
                    }
                }
            }
            orders
        })
    }
}
