//! Arrivals flow up a tree and the release flows down it. In the hierarchical forms the tree ends at each node's
//! leader, and the leaders hold a barrier of their own.
//!
//! The fewest signals in all: suits many ranks on a node.

use super::{dissemination, doubling};
use crate::{
    algorithm::{Algorithm, Parameters},
    builder::Builder,
    call::Call,
    cost::Layer,
    peers::{NodeGroups, RankGroup, TreeLinks},
};

pub const TREE: Algorithm = Algorithm {
    build: |b, call, p| barrier(b, &p.tree.links(call.topology, 0, call.rank), |_| {}),
    cost: |m, p| Layer::of(p.tree, m).map(layer_cost).sum(),
    scratch: |_, _| 0,
    keeps_order: true,
    summary: "Arrivals flow up {tree}, and the release flows down it",
};

pub const LEADERS_DISSEMINATION: Algorithm = Algorithm {
    build: |b, call, p| leaders(b, call, p, dissemination::barrier),
    cost: |m, p| layer_cost(Layer::new(p.tree.inner, m.inside())) + dissemination::cost(&m.between(), p.radix),
    scratch: |_, _| 0,
    keeps_order: true,
    summary: "Ranks report to their node's leader, and the leaders run a dissemination barrier of radix {radix}",
};

pub const LEADERS_DOUBLING: Algorithm = Algorithm {
    build: |b, call, p| leaders(b, call, p, doubling::barrier),
    cost: |m, p| layer_cost(Layer::new(p.tree.inner, m.inside())) + doubling::cost(&m.between(), p.radix),
    scratch: |_, _| 0,
    keeps_order: true,
    summary: "Ranks report to their node's leader, and the leaders run recursive doubling",
};

fn layer_cost(layer: Layer) -> f64 {
    layer.up() + layer.down()
}

fn leaders(b: &mut Builder, call: &Call, p: &Parameters, between: fn(&mut Builder, RankGroup, u32)) {
    NodeGroups::with(call.topology, 0, call.rank, |nodes| {
        barrier(b, &nodes.local_tree(p.tree.inner), |b| between(b, nodes.leaders, p.radix));
    });
}

fn barrier(b: &mut Builder, links: &TreeLinks, at_the_root: impl FnOnce(&mut Builder)) {
    links.children.iter().for_each(|child| b.await_signal(child.id));
    b.end_round();
    match links.parent {
        Some(parent) => {
            b.signal([parent]);
            b.await_signal(parent);
        }
        None => at_the_root(b),
    }
    b.end_round();
    b.signal(links.downward());
}
