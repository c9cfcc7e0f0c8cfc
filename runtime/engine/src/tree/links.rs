//! A rank's place in the tree: each node's ranks hang under its lowest, and those leaders under rank 0.

use crate::group::Group;
use colltune_algorithms::Place;
use colltune_planner::constants::TREE_RADIX;
use rustc_hash::FxHashSet;

#[derive(Clone, Copy)]
pub struct TreeEdge {
    /// A world rank.
    pub peer: u32,
    /// Of the edge's lower end, from 1.
    pub level: u32,
    pub crosses_nodes: bool,
}

pub struct TreePlace {
    pub parent: Option<TreeEdge>,
    pub children: Vec<TreeEdge>,
    /// The levels below the root, and those of them that join nodes. They are the same on all ranks.
    pub depth: u32,
    pub far_depth: u32,
}

fn level_of(index: usize) -> u32 {
    if index == 0 { 0 } else { 1 + level_of((index - 1) / TREE_RADIX) }
}

impl TreePlace {
    /// `places` is by world rank.
    pub fn new(group: &Group, places: &[Place]) -> Self {
        let mut nodes = FxHashSet::default();
        let is_leader = |&rank: &u32| nodes.insert(places[group.world_ranks[rank as usize] as usize].node);
        let leaders: Vec<u32> = (0..group.ranks()).filter(is_leader).collect();
        let far_depth = level_of(leaders.len() - 1);
        let depth = far_depth + level_of(group.topology.shape().ranks_per_node as usize - 1);
        let mut place = Self { parent: None, children: Vec::new(), depth, far_depth };
        for (ranks, crosses_nodes) in [(&leaders, true), (&group.near, false)] {
            let Ok(own) = ranks.binary_search(&group.rank) else { continue };
            let edge = |peer: usize, lower: usize| TreeEdge {
                peer: group.world_ranks[ranks[peer] as usize],
                level: level_of(lower) + if crosses_nodes { 0 } else { far_depth },
                crosses_nodes,
            };
            place.parent = own.checked_sub(1).map(|before| edge(before / TREE_RADIX, own)).or(place.parent);
            place.children.extend((TREE_RADIX * own + 1..ranks.len()).take(TREE_RADIX).map(|child| edge(child, child)));
        }
        place
    }
}
