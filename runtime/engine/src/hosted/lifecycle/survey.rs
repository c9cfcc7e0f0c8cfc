//! Finds out where the ranks run, and sets up the memory that those of a node share.

use crate::machine::Machine;
use crate::notice;
use crate::settings::Settings;
use colltune_algorithms::Place;
use colltune_host::{Combine, Comm, Host};
use colltune_platform::{CpuSet, cpu_quota};
use colltune_shm::{Node, Segment};
use std::io;

pub struct Survey {
    /// Without what depends on the helper threads.
    pub machine: Machine,
    pub is_any_oversubscribed: bool,
    pub ranks_bound: u32,
    pub node_rank: usize,
    pub node_ranks: usize,
    /// The CPUs that this node's ranks may run on.
    pub busy_cpus: CpuSet,
}

/// Collective.
pub fn survey(host: &Host, settings: &Settings) -> Survey {
    let (world, own_cpus) = (host.world(), CpuSet::of_this_thread());
    let (node_rank, node_ranks, leader, busy_cpus, quotas, node) = host.with_node_comm(world, |node_comm| {
        let mut leader = [host.rank(world).into()];
        host.broadcast(node_comm, &mut leader);
        let cpus = host.allgather(node_comm, own_cpus.0).into_iter().fold(own_cpus, |all, one| all.union(&CpuSet(one)));
        let (node_rank, node_ranks) = (host.rank(node_comm) as usize, host.size(node_comm) as usize);
        let node = if node_ranks > 1 { join(host, node_comm, node_rank, node_ranks).map(Some) } else { Ok(None) };
        let quotas = host.allgather(node_comm, cpu_quota().unwrap_or([0, u64::MAX]));
        (node_rank, node_ranks, leader[0], cpus, quotas, node)
    });

    let described = settings.domains.get(node_rank % settings.domains.len().max(1)).copied();
    let [socket, numa, cache] = described.unwrap_or_else(|| own_cpus.domains()).map(u64::from);
    let place = |[high, low]: [u64; 2]| Place {
        node: (high >> 32) as u32,
        socket: high as u32,
        numa: (low >> 32) as u32,
        cache: low as u32,
    };
    let places = host.allgather(world, [leader << 32 | socket, numa << 32 | cache]).into_iter().map(place).collect();

    let node = agree_on(host, world, node);
    let (has_shared_memory, node) = (node.is_some(), node.flatten().map(|node| &*Box::leak(Box::new(node))));
    let is_oversubscribed = node_ranks > busy_cpus.count() || is_throttled(quotas);
    let is_denied = node.is_some_and(|node| !node.can_copy_once());
    let is_bound = own_cpus.count() < busy_cpus.count() || own_cpus.count() == 1;
    let mut counts = [is_denied, is_oversubscribed, is_bound].map(u64::from);
    host.allreduce(world, Combine::Sum, &mut counts);
    if let Some(node) = node {
        node.warm_up();
    }
    let has_single_copy = has_shared_memory && counts[0] == 0;
    let machine = Machine { places, node, has_shared_memory, has_single_copy, is_oversubscribed, ..Machine::default() };
    Survey {
        machine,
        is_any_oversubscribed: counts[1] > 0,
        ranks_bound: counts[2] as u32,
        node_rank,
        node_ranks,
        busy_cpus,
    }
}

/// Whether more ranks share some CPU quota than it allows cores. Each rank gives its [`cpu_quota`].
fn is_throttled(mut quotas: Vec<[u64; 2]>) -> bool {
    quotas.sort_unstable();
    quotas.chunk_by(|a, b| a == b).any(|sharing| sharing.len() as u64 > sharing[0][1])
}

fn join(host: &Host, node_comm: Comm, node_rank: usize, node_ranks: usize) -> io::Result<Node> {
    let created = if node_rank == 0 { Some(Segment::create(node_ranks)) } else { None };
    let mut invitation = match &created {
        Some(Ok((_, invitation))) => *invitation,
        _ => Default::default(),
    };
    host.broadcast(node_comm, &mut invitation);
    let segment = match created {
        Some(created) => created.map(|(segment, _)| segment),
        None => Segment::open(node_ranks, invitation),
    };
    // The creator's descriptor is the only way in, so it stays open until all have come.
    host.barrier(node_comm);
    Node::join(&segment?, node_rank)
}

/// None on all ranks if any has failed, with one notice that gives the first failure.
fn agree_on<T>(host: &Host, world: Comm, outcome: io::Result<T>) -> Option<T> {
    let (rank, ranks) = (host.rank(world), host.size(world));
    let mut first_failed = [u64::from(if outcome.is_ok() { ranks } else { rank })];
    host.allreduce(world, Combine::Min, &mut first_failed);
    let first_failed = first_failed[0] as u32;
    if first_failed == ranks {
        return outcome.ok();
    }
    let mut cause = outcome.err().map(|error| error.to_string().into_bytes()).unwrap_or_default();
    match (rank, first_failed) {
        (0, 1..) => cause = host.receive_bytes(world, first_failed),
        (1.., _) if rank == first_failed => host.send_bytes(world, 0, &cause),
        _ => {}
    }
    if rank == 0 {
        let cause = String::from_utf8_lossy(&cause);
        notice::warn(format!("rank {first_failed} cannot have shared memory: {cause}; all ranks do without it"));
    }
    None
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_quota_throttles_only_where_more_ranks_share_it_than_it_has_cores() {
        let (own_each, shared) = (vec![[7, 1], [8, 1], [9, 1]], vec![[7, 2], [0, u64::MAX], [7, 2], [7, 2]]);
        assert_eq!([own_each, shared, vec![[7, 2]; 2]].map(super::is_throttled), [false, true, false]);
    }
}
