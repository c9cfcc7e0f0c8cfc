//! A communicator as two levels of groups: within a node and between nodes.

use super::{group::RankGroup, links::TreeLinks, pattern::Pattern};
use crate::topology::{Domains, RankOrder, Topology};

#[derive(Clone, Copy)]
pub struct NodeGroups<'a> {
    pub layout: &'a RankOrder,
    nodes: &'a Domains,
    /// The ranks of this node, in rank order.
    pub local: RankGroup<'a>,
    /// The member of `local` that leads it: the root on its node, the first elsewhere.
    pub leader: u32,
    /// The leader of each node. Its `me` is this node's number, on every rank of the node.
    pub leaders: RankGroup<'a>,
    pub root_node: u32,
}

impl NodeGroups<'_> {
    /// Lends out the groups as `rank` sees them. Rank 0 is the first of its node, so it will do where there is no root.
    pub fn with(topology: &Topology, root: u32, rank: u32, then: impl FnOnce(NodeGroups)) {
        Self::over(&topology.by_node, &topology.by_node.levels[0], root, rank, then);
    }

    /// The same, with each team of a large node taken for a node of its own.
    pub fn with_teams(topology: &Topology, rank: u32, then: impl FnOnce(NodeGroups)) {
        Self::over(&topology.by_node, &topology.teams, 0, rank, then);
    }

    fn over(layout: &RankOrder, nodes: &Domains, root: u32, rank: u32, then: impl FnOnce(NodeGroups)) {
        let (node, root_node) = (nodes.of(layout.position(rank)), nodes.of(layout.position(root)));
        let span = nodes.span(node);
        let leader_of = |node| if node == root_node { root } else { layout.rank(nodes.start(node)) };
        then(NodeGroups {
            layout,
            nodes,
            local: RankGroup::new(span.len() as u32, layout.position(rank) - span.start, &|i| {
                layout.rank(span.start + i)
            }),
            leader: layout.position(leader_of(node)) - span.start,
            leaders: RankGroup::new(nodes.count(), node, &leader_of),
            root_node,
        });
    }

    pub fn leads(&self) -> bool {
        self.local.me == self.leader
    }

    /// This rank's links in a tree over its node, rooted at the leader.
    pub fn local_tree(&self, pattern: Pattern) -> TreeLinks {
        self.local.tree(pattern, self.leader)
    }

    /// The first position of a node in `layout`, or the number of ranks for the node past the last.
    pub fn start(&self, node: u32) -> u32 {
        self.nodes.start(node)
    }

    /// The rank that is member `nth` of a node.
    pub fn rank(&self, node: u32, nth: u32) -> u32 {
        self.layout.rank(self.start(node) + nth)
    }
}
