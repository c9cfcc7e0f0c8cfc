//! Node-aggregated alltoall: one message for each pair of nodes, instead of one for each pair of ranks. Kinkead et al.
//! compare such designs in "Scaling All-to-all Operations Across Emerging Many-Core Supercomputers" (2025).
//!
//! Some ranks of each node act as *handlers*, each for a run of nodes. A handler collects its node's blocks for those
//! nodes, exchanges them with their handlers, and deals out what comes back. Suits short blocks on nodes with many
//! ranks. Scratch: on a handler, 3n times the ranks of its node over its handlers.
//!
//! Each team of a large node acts as a node of its own, so that no rank has to hear from hundreds.

use crate::{
    algorithm::{Algorithm, Parameters},
    builder::Builder,
    call::Call,
    cost::Model,
    peers::NodeGroups,
    placed::Placed,
    schedule::Region,
    scratch::CallSize,
};
use std::ops::Range;

pub const AGGREGATED: Algorithm = Algorithm {
    build: |b, call, p| NodeGroups::with_teams(call.topology, call.rank, |nodes| alltoall(b, call, nodes, p.radix)),
    cost,
    scratch,
    keeps_order: true,
    summary: "Up to {radix} ranks of each node, or of each team on a large node, send its blocks to the others in bundles",
};

fn cost(m: &Model, p: &Parameters) -> f64 {
    let (width, teams) = ((m.ranks_per_node / m.teams_per_node()).ceil(), m.nodes * m.teams_per_node());
    let handlers = width.min(teams).min(p.radix.into());
    let handled = m.bytes * width / handlers;
    let (inside, messages) = (m.on_a_node(width), ((teams - 1.0) / handlers).ceil());
    let between = m.side_by_side(handlers * m.teams_per_node()).talk(1.0, messages, handled * (1.0 - 1.0 / m.nodes));
    let copying = m.copy_blocks(m.ranks * width / handlers, 2.0 * handled);
    2.0 * inside.talk(1.0, inside.peers(), handled) + between + copying
}

/// In blocks, it also bounds what a rank receives in all and sends in one round.
pub fn scratch(x: &CallSize, p: &Parameters) -> u64 {
    let x = x.in_teams();
    // A node's ranks times the nodes that one of them handles, on a node of all handlers or on the fullest.
    let handlers = x.ranks_per_node.min(p.radix.into());
    let bundles = (x.nodes + handlers).max(x.ranks_per_node * x.nodes.div_ceil(handlers));
    x.blocks(bundles.saturating_mul(3 * x.ranks_per_node)).saturating_add(x.vectors(3))
}

fn alltoall(b: &mut Builder, call: &Call, nodes: NodeGroups, most_handlers: u32) {
    let (local, here, node_count) = (nodes.local, nodes.leaders.me, u64::from(nodes.leaders.size));
    let handlers_on = |node| u64::from(most_handlers.min(nodes.start(node + 1) - nodes.start(node)));
    let handled_by = |member: u32| {
        let edge = |member: u32| (u64::from(member) * node_count / handlers_on(here)).min(node_count) as u32;
        edge(member)..edge(member + 1)
    };
    let our_handler_on = |node| nodes.rank(node, ((u64::from(here + 1) * handlers_on(node) - 1) / node_count) as u32);
    let positions = |nodes_run: Range<u32>| nodes.start(nodes_run.start)..nodes.start(nodes_run.end);

    let placed = Placed::new(call, Some(nodes.layout));
    let (input, output) = (placed.arrange(b, call.input()), placed.staging(b, call.output()));
    let share_of = |vector, member| placed.blocks.span(vector, positions(handled_by(member)));
    let ours = positions(handled_by(local.me));
    let (height, width) = (u64::from(local.size), ours.len() as u64);
    let blocks = |space: Region, first: u64, count: u64| space.part(first * call.bytes, count * call.bytes);
    // `rows` has a row for each rank of this node and a column for each rank handled; the others, a bundle for each node.
    let [rows, outgoing, incoming] = [(); 3].map(|()| b.scratch(height * width * call.bytes));
    let row = |member: u32| blocks(rows, u64::from(member) * width, width);

    swap_on_node(b, nodes, |member| share_of(input, member), row);
    let columns_of = |node| (u64::from(nodes.start(node) - ours.start), positions(node..node + 1).len() as u64);
    let bundle = |space, (first, count): (u64, u64)| blocks(space, first * height, count * height);
    for node in handled_by(local.me) {
        let (first, count) = columns_of(node);
        let into = bundle(if node == here { incoming } else { outgoing }, (first, count));
        for member in 0..local.size {
            b.copy(blocks(row(member), first, count), blocks(into, u64::from(member) * count, count));
        }
    }
    b.end_round();
    for node in handled_by(local.me).filter(|&node| node != here) {
        b.send(our_handler_on(node), bundle(outgoing, columns_of(node)));
        b.receive(our_handler_on(node), bundle(incoming, columns_of(node)));
    }
    b.end_round();
    for member in 0..local.size {
        for column in 0..width {
            b.copy(blocks(incoming, column * height + u64::from(member), 1), blocks(row(member), column, 1));
        }
    }
    b.end_round();
    swap_on_node(b, nodes, row, |member| share_of(output, member));
    placed.restore(b, output, call.output());
}

fn swap_on_node(b: &mut Builder, nodes: NodeGroups, to: impl Fn(u32) -> Region, from: impl Fn(u32) -> Region) {
    let local = nodes.local;
    for distance in 1..local.size {
        b.send(local.rank(local.after(distance)), to(local.after(distance)));
        b.receive(local.rank(local.before(distance)), from(local.before(distance)));
    }
    b.copy(to(local.me), from(local.me));
    b.end_round();
}
