//! Communicators' topologies, and whether the host orders their blocks as the standard does.

use crate::abi::Abi;
use crate::functions::{call, must};
use crate::host::Host;
use crate::outside::{Comm, Membership, NeighborLists};
use colltune_tunefmt::{Collective, Kind};
use std::sync::OnceLock;

/// Of the one rank in a trial of the host's order.
const NEIGHBORS: usize = 4;

impl Host {
    /// `None` for a communicator with no topology.
    pub fn neighbors(&self, comm: Comm) -> Option<NeighborLists> {
        let [cartesian, graph, distributed] = match self.abi {
            Abi::OpenMpi => [1, 2, 3],
            Abi::Standard => [211, 212, 213],
            _ => [2, 1, 3],
        };
        let mut topology = 0i32;
        // SAFETY: it takes a place for an `int`.
        unsafe { must!(self, Topo_test, comm.0, &raw mut topology) };
        let (sources, destinations) = match topology {
            _ if topology == cartesian => (self.cartesian_neighbors(comm), self.cartesian_neighbors(comm)),
            _ if topology == graph => (self.graph_neighbors(comm), self.graph_neighbors(comm)),
            _ if topology == distributed => self.distributed_neighbors(comm),
            _ => return None,
        };
        let ranks = |list: Vec<i32>| list.into_iter().map(|rank| u32::try_from(rank).ok()).collect();
        Some(NeighborLists {
            sources: ranks(sources),
            destinations: ranks(destinations),
            is_cartesian: topology == cartesian,
        })
    }

    fn cartesian_neighbors(&self, comm: Comm) -> Vec<i32> {
        let mut dimensions = 0i32;
        // SAFETY: it takes a place for an `int`.
        unsafe { must!(self, Cartdim_get, comm.0, &raw mut dimensions) };
        let mut neighbors = Vec::new();
        for dimension in 0..dimensions {
            let (mut lower, mut upper) = (0i32, 0i32);
            // SAFETY: it takes places for two `int`s.
            unsafe { must!(self, Cart_shift, comm.0, dimension, 1, &raw mut lower, &raw mut upper) };
            neighbors.extend([lower, upper]);
        }
        neighbors
    }

    fn graph_neighbors(&self, comm: Comm) -> Vec<i32> {
        let (rank, mut count) = (self.rank(comm), 0i32);
        // SAFETY: it takes a place for an `int`.
        unsafe { must!(self, Graph_neighbors_count, comm.0, rank, &raw mut count) };
        // One more, since hosts refuse a null array even where it is empty.
        let mut neighbors = vec![0; count as usize + 1];
        // SAFETY: the array has room for the count.
        unsafe { must!(self, Graph_neighbors, comm.0, rank, count, neighbors.as_mut_ptr()) };
        neighbors.pop();
        neighbors
    }

    fn distributed_neighbors(&self, comm: Comm) -> (Vec<i32>, Vec<i32>) {
        let (mut ins, mut outs, mut is_weighted) = (0i32, 0i32, 0i32);
        // SAFETY: it takes places for three `int`s.
        unsafe { must!(self, Dist_graph_neighbors_count, comm.0, &raw mut ins, &raw mut outs, &raw mut is_weighted) };
        let [mut sources, mut destinations] = [ins, outs].map(|count| vec![0i32; count as usize + 1]);
        let mut weights = vec![0i32; ins.max(outs) as usize + 1];
        let (from, to, weights) = (sources.as_mut_ptr(), destinations.as_mut_ptr(), weights.as_mut_ptr());
        // SAFETY: each array has room for its count.
        unsafe { must!(self, Dist_graph_neighbors, comm.0, ins, from, weights, outs, to, weights) };
        sources.pop();
        destinations.pop();
        (sources, destinations)
    }

    /// For a call of this kind that colltune does not serve. On an intercommunicator, `ranks` is the remote group's.
    pub fn membership(&self, comm: Comm, kind: Kind) -> Membership {
        let ranks = if self.is_inter(comm) { self.remote_size(comm) } else { self.size(comm) };
        let lists = if kind.is_neighborhood() { self.neighbors(comm).unwrap_or_default() } else { Default::default() };
        let (sources, destinations) = (lists.sources.len() as u32, lists.destinations.len() as u32);
        Membership { rank: self.rank(comm), ranks, sources, destinations }
    }

    /// The collectives in which the host puts two blocks from one neighbour in another order than MPI-4.1, 8.6 does: those
    /// of a periodic dimension of size 1 or 2, or else of repeated edges in a graph. The first call finds out, on a
    /// communicator of this rank alone.
    pub fn misordered_collectives(&self, is_cartesian: bool) -> &'static [Collective] {
        static FOUND: [OnceLock<Vec<Collective>>; 2] = [OnceLock::new(), OnceLock::new()];
        FOUND[usize::from(is_cartesian)].get_or_init(|| {
            let (comm_self, mut comm) = (self.constants.comm_self, 0usize);
            let (ones, last_edge, edges) = ([1i32; 2], [NEIGHBORS as i32], [0i32; NEIGHBORS]);
            // SAFETY: the arrays have an entry for each dimension, node or edge, and a word has room for any handle.
            unsafe {
                if is_cartesian {
                    must!(self, Cart_create, comm_self, ones.len(), ones.as_ptr(), ones.as_ptr(), 0, &raw mut comm);
                } else {
                    must!(self, Graph_create, comm_self, 1, last_edge.as_ptr(), edges.as_ptr(), 0, &raw mut comm);
                }
            }
            // In a dimension, what a rank sends downwards arrives from above.
            let expected = if is_cartesian { [2, 1, 4, 3] } else { [1, 2, 3, 4] };
            let mut found = Vec::new();
            for kind in [Kind::NeighborAlltoall, Kind::NeighborAlltoallv, Kind::NeighborAlltoallw] {
                for collective in [false, true].map(|nonblocking| Collective { nonblocking, kind }) {
                    if self.send_numbers_to_self(Comm(comm), collective).is_some_and(|received| received != expected) {
                        found.push(collective);
                    }
                }
            }
            self.free_comm(Comm(comm));
            found
        })
    }

    /// Block `i` holds `i + 1`. `None` if the host lacks the collective.
    fn send_numbers_to_self(&self, comm: Comm, collective: Collective) -> Option<[u8; NEIGHBORS]> {
        let mut name = collective.to_string();
        name[..1].make_ascii_uppercase();
        let function = self.library.function(&format!("PMPI_{name}"))?;
        let (sent, mut received, mut request) = ([1u8, 2, 3, 4], [0u8; NEIGHBORS], 0usize);
        let (counts, steps, wide_steps) = ([1i32; NEIGHBORS], [0i32, 1, 2, 3], [0i64, 1, 2, 3]);
        let byte = self.constants.byte;
        let types = [if self.constants.handle_bytes == 4 { byte << 32 | byte } else { byte }; NEIGHBORS];
        let (from, to, counts, request_place) =
            (sent.as_ptr(), received.as_mut_ptr(), counts.as_ptr(), &raw mut request);
        // SAFETY: each array has an entry for each neighbour, and a blocking function ignores the last argument.
        unsafe {
            let code = match collective.kind {
                Kind::NeighborAlltoall => call!(function, from, 1, byte, to, 1, byte, comm.0, request_place),
                Kind::NeighborAlltoallv => {
                    let steps = steps.as_ptr();
                    call!(function, from, counts, steps, byte, to, counts, steps, byte, comm.0, request_place)
                }
                _ => {
                    let (steps, types) = (wide_steps.as_ptr(), types.as_ptr());
                    call!(function, from, counts, steps, types, to, counts, steps, types, comm.0, request_place)
                }
            };
            if code == 0 && collective.nonblocking {
                must!(self, Wait, request_place, self.constants.status_ignore);
            }
        }
        Some(received)
    }
}
