//! Each node reduces to its leader, and the leaders run Rabenseifner's algorithm.
//!
//! Suits long vectors on many nodes; for shorter ones, a tree that follows the nodes does better. Scratch: 2n on a
//! leader, n on other ranks with children.

use super::{
    rabenseifner,
    tree::{Ascent, pass},
};
use crate::{
    Region,
    algorithm::{Algorithm, Parameters},
    blocks::Blocks,
    builder::Builder,
    cost::Model,
    peers::{Layer, Links, Nodes},
};

pub const RABENSEIFNER: Algorithm = Algorithm {
    build: |b, call, p| {
        Nodes::with(call.topology, call.root, call.rank, |nodes| {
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

pub fn node_cost(m: &Model, p: &Parameters) -> f64 {
    let layer = Layer::new(p.tree.inner, m.inside());
    pass(&layer.model, layer.depth, layer.path_children)
}

/// Reduces up a node's tree, in `space` if there is any to spare. On the leader, returns where the result is.
pub fn reduce_node(b: &mut Builder, links: &Links, input: Region, space: Option<Region>) -> Option<Region> {
    let sum = space.unwrap_or_else(|| if links.children.is_empty() { input } else { b.scratch(input.len) });
    Ascent::new(b, links, Blocks::whole(input), input, Some(sum)).run(b);
    links.parent.is_none().then_some(sum)
}
