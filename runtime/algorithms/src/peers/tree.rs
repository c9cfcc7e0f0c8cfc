//! Trees over a whole communicator, which may follow its nodes, sockets, NUMA domains and caches.

use super::{links::Child, links::TreeLinks, pattern::Pattern};
use crate::topology::{RankOrder, Topology};
use std::fmt;

/// The finest level of the machine that a tree follows. It follows the coarser ones too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Follow {
    Nothing,
    Nodes,
    Sockets,
    NumaDomains,
    Caches,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tree {
    pub follows: Follow,
    /// Between the nodes, or between all ranks if the tree follows nothing.
    pub top: Pattern,
    /// At each level within a node.
    pub inner: Pattern,
}

impl Tree {
    pub const fn plain(pattern: Pattern) -> Self {
        Self { follows: Follow::Nothing, top: pattern, inner: pattern }
    }

    pub fn is_flat(self) -> bool {
        self.follows == Follow::Nothing && self.top == Pattern::Flat
    }

    pub fn keeps_order(self) -> bool {
        self.follows == Follow::Nothing && self.top.keeps_order()
    }

    /// The order in which spans count the ranks, unless that is rank order.
    pub fn layout(self, topology: &Topology) -> Option<&RankOrder> {
        match self.follows {
            Follow::Nothing => None,
            Follow::Nodes => Some(&topology.by_node),
            _ => Some(&topology.by_place),
        }
    }

    /// A rank's parent and children as ranks, with spans as positions in [`Tree::layout`].
    pub fn links(self, topology: &Topology, root: u32, rank: u32) -> TreeLinks {
        let Some(layout) = self.layout(topology) else {
            return self.top.links(topology.ranks(), root, rank);
        };
        let levels = &layout.levels[..self.follows as usize];
        let (root, me) = (layout.position(root), layout.position(rank));
        let mut links = TreeLinks::default();
        // Each pass joins the *units* of one domain: first single ranks, at last whole nodes.
        for depth in (0..=levels.len()).rev() {
            let (pattern, domain) = match depth.checked_sub(1) {
                Some(above) => (self.inner, levels[above].span(levels[above].of(me))),
                None => (self.top, 0..topology.ranks()),
            };
            let unit_of = |position| levels.get(depth).map_or(position, |units| units.of(position));
            let first = unit_of(domain.start);
            let start = |unit| levels.get(depth).map_or(first + unit, |units| units.start(first + unit));
            let leader = |unit| if (start(unit)..start(unit + 1)).contains(&root) { root } else { start(unit) };
            let root_unit = if domain.contains(&root) { unit_of(root) - first } else { 0 };
            let level = pattern.links(unit_of(domain.end) - first, root_unit, unit_of(me) - first).renamed(leader);
            links.span = start(level.span.start)..start(level.span.end);
            let in_positions = |child: Child| Child { span: start(child.span.start)..start(child.span.end), ..child };
            links.children.extend(level.children.into_iter().map(in_positions));
            links.parent = level.parent;
            if links.parent.is_some() {
                break;
            }
        }
        links.renamed(|position| layout.rank(position))
    }
}

impl fmt::Display for Tree {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { top, inner, .. } = self;
        let levels = match self.follows {
            Follow::Nothing => return top.fmt(f),
            Follow::Nodes => return write!(f, "{top} between nodes and {inner} within each"),
            Follow::Sockets => "sockets",
            Follow::NumaDomains => "NUMA domains and sockets",
            Follow::Caches => "shared caches, NUMA domains and sockets",
        };
        write!(f, "{inner} at each level of {levels}")?;
        if top == inner { Ok(()) } else { write!(f, ", with {top} between nodes") }
    }
}
