//! Each node reduces to its leader, and the leaders run Rabenseifner's algorithm.
//!
//! Suits long vectors on many nodes; for shorter ones, a tree that follows the nodes does better. Scratch: 2n on a
//! leader, n on other ranks with children.

use super::rabenseifner;
use crate::{
    algorithm::Algorithm,
    parts::ascent::{node_cost, reduce_node},
    peers::NodeGroups,
};

pub const RABENSEIFNER: Algorithm = Algorithm {
    build: |b, call, p| {
        NodeGroups::with(call.topology, call.root, call.rank, |nodes| {
            let space = (call.rank == call.root).then(|| call.output()).filter(|_| nodes.local.size > 1);
            if let Some(sum) = reduce_node(b, &nodes.local_tree(p.tree.inner), call.input(), space) {
                rabenseifner::reduce(b, nodes.leaders, nodes.root_node, call.unit, sum, call.output());
            }
        });
    },
    cost: |m, p| node_cost(m, p) + rabenseifner::cost(&m.between()),
    scratch: |x, _| x.vectors(2),
    keeps_order: false,
    summary: "Each node reduces to a leader, and the leaders run Rabenseifner's algorithm",
};
