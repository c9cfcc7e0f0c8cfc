//! Communicators' topologies.

use crate::abi::Abi;
use crate::functions::must;
use crate::host::Host;
use crate::outside::{Comm, Membership, NeighborLists};
use colltune_tunefmt::Kind;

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
    pub(crate) fn membership(&self, comm: Comm, kind: Kind) -> Membership {
        let ranks = if self.is_inter(comm) { self.remote_size(comm) } else { self.size(comm) };
        let lists = if kind.is_neighborhood() { self.neighbors(comm).unwrap_or_default() } else { Default::default() };
        let (sources, destinations) = (lists.sources.len() as u32, lists.destinations.len() as u32);
        Membership { rank: self.rank(comm), ranks, sources, destinations }
    }
}
