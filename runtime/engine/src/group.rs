//! A communicator's members and where they lie.

use crate::locks::lock;
use crate::machine::Machine;
use colltune_algorithms::Topology;
use std::sync::{Arc, Mutex};

const KEPT_GROUPS: usize = 8;

pub struct Group {
    /// This process's.
    pub rank: u32,
    pub topology: Topology,
    pub world_ranks: Vec<u32>,
    /// The members on this node, in order. Shared memory names them by their position here.
    pub near: Vec<u32>,
    /// For each of those, its rank among all the job's processes on the node.
    pub node_ranks: Arc<[u32]>,
}

impl Group {
    #[inline]
    pub fn ranks(&self) -> u32 {
        self.world_ranks.len() as u32
    }

    #[inline]
    pub fn is_on_one_node(&self) -> bool {
        self.near.len() == self.world_ranks.len()
    }

    pub fn position_of(&self, rank: u32) -> Option<u32> {
        self.near.binary_search(&rank).ok().map(|position| position as u32)
    }

    pub fn own_position(&self) -> usize {
        self.near.partition_point(|&rank| rank < self.rank)
    }
}

/// Makes groups. Many communicators have the same members, and then share one.
pub struct Groups {
    world_rank: u32,
    /// The world ranks on this node, in order.
    on_this_node: Vec<u32>,
    recent: Mutex<Vec<Arc<Group>>>,
}

impl Groups {
    pub fn new(machine: &Machine, world_rank: u32) -> Self {
        let node = machine.places[world_rank as usize].node;
        let on_this_node = (0..machine.places.len() as u32).filter(|&rank| machine.places[rank as usize].node == node);
        Self { world_rank, on_this_node: on_this_node.collect(), recent: Mutex::default() }
    }

    /// It takes time and memory in proportion to the members.
    pub fn of(&self, machine: &Machine, world_ranks: Vec<u32>) -> Arc<Group> {
        let mut recent = lock(&self.recent);
        let group = match recent.iter().position(|group| group.world_ranks == world_ranks) {
            Some(at) => recent.remove(at),
            None => Arc::new(self.make(machine, world_ranks)),
        };
        recent.truncate(KEPT_GROUPS - 1);
        recent.insert(0, group.clone());
        group
    }

    fn make(&self, machine: &Machine, world_ranks: Vec<u32>) -> Group {
        let (mut own_rank, mut near, mut node_ranks) = (None, Vec::new(), Vec::new());
        for (rank, &world_rank) in (0..).zip(&world_ranks) {
            if world_rank == self.world_rank {
                own_rank = Some(rank);
            }
            if let Ok(node_rank) = self.on_this_node.binary_search(&world_rank) {
                near.push(rank);
                node_ranks.push(node_rank as u32);
            }
        }
        Group {
            rank: own_rank.expect("a rank is in its own communicator"),
            topology: Topology::new(world_ranks.iter().map(|&rank| machine.places[rank as usize]).collect()),
            world_ranks,
            near,
            node_ranks: node_ranks.into(),
        }
    }
}
