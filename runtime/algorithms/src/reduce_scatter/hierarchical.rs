//! Each node reduces to its leader, the leaders reduce-scatter by recursive halving, and each deals out its node's
//! blocks. One vector leaves a node, not one for each of its ranks.
//!
//! Suits medium and long vectors on nodes with many ranks. Scratch: up to 3n on a leader.

use super::{Reduction, halving};
use crate::{
    Call,
    algorithm::{Algorithm, Parameters},
    builder::Builder,
    gather,
    peers::{Butterfly, Nodes},
    placed::Placed,
    reduce::hierarchical::{node_cost, reduce_node},
};

pub const HALVING: Algorithm = Algorithm {
    build: |b, call, p| Nodes::with(call.topology, 0, call.rank, |nodes| reduce_scatter(b, call, p, nodes)),
    cost: |m, p| {
        let dealing = gather::direct::cost(&m.inside().with_bytes(m.bytes / m.nodes), m.ranks_per_node);
        node_cost(m, p) + halving::cost(&m.between()) + dealing
    },
    scratch: |x, _| x.vectors(4),
    keeps_order: false,
    summary: "Each node reduces to a leader; the leaders reduce-scatter by recursive halving and deal out the blocks",
};

fn reduce_scatter(b: &mut Builder, call: &Call, p: &Parameters, nodes: Nodes) {
    let Some(sum) = reduce_node(b, &nodes.local_tree(p.tree.inner), call.input(), None) else {
        return b.receive(nodes.local.rank(nodes.leader), call.output());
    };
    let placed = Placed::new(call, Some(nodes.layout));
    let (input, blocks) = (placed.arrange(b, sum), placed.node_blocks(call));
    let ours = if nodes.local.size == 1 { call.output() } else { b.scratch(blocks.len_of(nodes.leaders.me)) };
    let between = Reduction { group: nodes.leaders, blocks: &blocks, input, output: ours };
    halving::reduce_scatter(b, between, Butterfly::Halving);
    let block = |member| placed.blocks.span_from(placed.me, ours, placed.me + member..placed.me + member + 1);
    (1..nodes.local.size).for_each(|member| b.send(nodes.local.rank(member), block(member)));
    b.copy(block(0), call.output());
}
