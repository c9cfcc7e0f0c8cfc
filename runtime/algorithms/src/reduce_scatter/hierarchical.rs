//! Each node reduces to its leader, the leaders reduce-scatter by recursive halving, and each deals out its node's
//! blocks. One vector leaves a node, not one for each of its ranks.
//!
//! Suits short and medium vectors on nodes with many ranks. Scratch: up to 3n on a leader.
//!
//! With several leaders, each reduces its node's contributions to some of the nodes and sends each of those its sum,
//! which shares out the arithmetic: suits medium and long vectors.
//!
//! On a node of several teams, no rank hears from all: blocks are dealt out down a tree, and sums are shared out by
//! recursive halving.

use super::{GroupReduction, direct, halving};
use crate::{
    algorithm::{Algorithm, Parameters},
    blocks::Blocks,
    builder::Builder,
    call::Call,
    cost::Model,
    gather,
    parts::ascent::{node_cost, reduce_node},
    peers::{Butterfly, NodeGroups, Pattern, Tree},
    placed::Placed,
    schedule::Order,
    topology::widest_team,
};
use std::ops::Range;

/// It is flat on a node of one team.
const DEALING: Pattern = Pattern::Knomial(16);

pub const HALVING: Algorithm = Algorithm {
    build: |b, call, p| NodeGroups::with(call.topology, 0, call.rank, |nodes| reduce_scatter(b, call, p, nodes)),
    cost: |m, p| {
        let dealing = gather::tree::cost(&m.inside().with_bytes(m.bytes / m.nodes), Tree::plain(DEALING));
        node_cost(m, p) + halving::cost(&m.between(), Butterfly::Halving) + dealing
    },
    scratch: |x, _| x.vectors(4),
    keeps_order: false,
    summary: "Each node reduces to a leader; the leaders reduce-scatter by recursive halving and deal out the blocks",
};

pub const LEADERS: Algorithm = Algorithm {
    build: |b, call, _| NodeGroups::with(call.topology, 0, call.rank, |nodes| with_many_leaders(b, call, nodes)),
    cost: many_leaders_cost,
    scratch: |x, _| x.vectors(4),
    keeps_order: false,
    summary: "Each rank reduces its node's blocks for some of the nodes, and sends the sums to the blocks' owners",
};

fn many_leaders_cost(m: &Model, _: &Parameters) -> f64 {
    let (inside, sums) = (m.inside(), m.nodes - 1.0);
    let between = m.side_by_side(m.ranks_per_node).talk(1.0, sums, sums * m.block()) + m.chain(1.0, sums, m.block());
    between
        + if m.teams_per_node() > 1.0 { halving::cost(&inside, Butterfly::Halving) } else { direct::cost(&inside, 1.0) }
}

/// The positions are shared out evenly among a node's ranks. Each sums its share over the node, so the owner of a
/// block hears from one rank of each node.
fn with_many_leaders(b: &mut Builder, call: &Call, nodes: NodeGroups) {
    let (placed, ranks) = (Placed::new(call, Some(nodes.layout)), u64::from(call.ranks()));
    let size_of = |node| u64::from(nodes.start(node + 1) - nodes.start(node));
    let edge = |member: u32| (u64::from(member) * ranks / u64::from(nodes.local.size)) as u32;
    let share = |member: u32| edge(member)..edge(member + 1);
    let shares = Blocks::listed((0..nodes.local.size).map(|member| placed.blocks.bytes(share(member))));
    let (input, ours) = (placed.arrange(b, call.input()), share(nodes.local.me));
    let sums = b.scratch(shares.len_of(nodes.local.me));
    let within = GroupReduction { group: nodes.local, blocks: &shares, input, output: sums };
    match nodes.local.size > widest_team(call.topology.shape()) {
        true => halving::reduce_scatter(b, within, Butterfly::Halving),
        false => direct::reduce_scatter(b, within),
    }

    let sum_for = |position| placed.blocks.span_from(ours.start, sums, position..position + 1);
    // Chains open one receive at a time, so all ranks must take the nodes in the same order as they send: by distance.
    let (here, layout) = (nodes.leaders.me, nodes.layout);
    let distance_to = |position| (layout.levels[0].of(position) + nodes.leaders.size - here) % nodes.leaders.size;
    let mut positions: Vec<u32> = ours.clone().filter(|&position| position != placed.me).collect();
    positions.sort_by_key(|&position| distance_to(position));
    for position in positions {
        b.send(layout.rank(position), sum_for(position));
    }
    let summer_on = |node| nodes.rank(node, ((u64::from(placed.me + 1) * size_of(node) - 1) / ranks) as u32);
    let summers = (0..nodes.leaders.size).map(|distance| summer_on(nodes.leaders.before(distance)));
    let sources = summers.filter(|&rank| rank != call.rank).map(|rank| (rank, Order::IncomingRight));
    let own = if ours.contains(&placed.me) { Some(sum_for(placed.me)) } else { None };
    if let Some(result) = b.chain(own, sources, call.output()) {
        b.copy(result, call.output());
    }
}

fn reduce_scatter(b: &mut Builder, call: &Call, p: &Parameters, nodes: NodeGroups) {
    let sum = reduce_node(b, &nodes.local_tree(p.tree.inner), call.input(), None);
    let (placed, links) = (Placed::new(call, Some(nodes.layout)), nodes.local_tree(DEALING));
    let positions = |members: &Range<u32>| {
        nodes.start(nodes.leaders.me) + members.start..nodes.start(nodes.leaders.me) + members.end
    };
    let subtree = positions(&links.span);
    let ours = if links.children.is_empty() { call.output() } else { b.scratch(placed.blocks.bytes(subtree.clone())) };
    if let Some(sum) = sum {
        let (input, blocks) = (placed.arrange(b, sum), placed.node_blocks(call));
        let between = GroupReduction { group: nodes.leaders, blocks: &blocks, input, output: ours };
        halving::reduce_scatter(b, between, Butterfly::Halving);
    }
    links.parent.into_iter().for_each(|parent| b.receive(parent, ours));
    b.end_round();
    let share = |span| placed.blocks.span_from(subtree.start, ours, span);
    links.children.iter().rev().for_each(|child| b.send(child.id, share(positions(&child.span))));
    b.copy(share(placed.me..placed.me + 1), call.output());
}
