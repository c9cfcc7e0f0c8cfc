//! Each node's leader collects its blocks, the leaders exchange them, and each publishes the result on its node. A
//! block then crosses to a node once, not once for each of its ranks.
//!
//! Bruck's exchange suits short blocks. The ring suits long ones, and is pipelined: a leader publishes one node's
//! blocks while the next node's arrive. On a large node, short blocks are collected and spread over a tree, since the
//! leader would otherwise hear from every rank in turn. Scratch: n for Bruck, and n if the ranks of a node are not
//! consecutive.

use super::{Exchange, bruck, ring};
use crate::{
    algorithm::{Algorithm, Parameters},
    builder::Builder,
    call::Call,
    cost::{Layer, Model},
    gather,
    peers::{NodeGroups, Tree, TreeLinks},
    placed::Placed,
    schedule::Region,
};
use std::ops::Range;

pub const BRUCK: Algorithm = Algorithm {
    build: |b, call, p| {
        allgather(b, call, p, |b, nodes, local, placed, vector| {
            if nodes.leads() {
                bruck::bruck(b, Exchange::completing(nodes.leaders, &placed.node_blocks(call), vector), p.radix);
            }
            share(b, local, vector);
        });
    },
    cost: |m, p| collect_cost(m, p) + bruck::cost(&m.between(), p.radix) + share_cost(m, p),
    scratch: |x, _| x.vectors(2),
    keeps_order: true,
    summary: "Leaders exchange their nodes' blocks by Bruck's algorithm of radix {radix}, with {inner} in each node",
};

pub const RING: Algorithm = Algorithm {
    build: |b, call, p| {
        allgather(b, call, p, |b, nodes, local, placed, vector| {
            let (leaders, blocks) = (nodes.leaders, placed.node_blocks(call));
            for round in 0..leaders.size {
                let latest = blocks.one(vector, leaders.before(round));
                if nodes.leads() && round + 1 < leaders.size {
                    b.send(leaders.rank(leaders.after(1)), latest);
                    b.receive(leaders.rank(leaders.before(1)), blocks.one(vector, leaders.before(round + 1)));
                }
                share(b, local, latest);
            }
        });
    },
    cost: |m, p| {
        let (between, sharing) = (ring::cost(&m.between()), share_cost(m, p));
        collect_cost(m, p) + between.max(sharing) + between.min(sharing) / m.nodes
    },
    scratch: |x, _| x.vectors(1),
    keeps_order: true,
    summary: "Leaders collect their nodes' blocks and pass them round a ring, publishing each as it arrives",
};

fn collect_cost(m: &Model, p: &Parameters) -> f64 {
    gather::tree::cost(&m.inside().with_bytes(m.block() * m.ranks_per_node), Tree::plain(p.tree.inner))
}

fn share_cost(m: &Model, p: &Parameters) -> f64 {
    Layer::new(p.tree.inner, m.inside()).down()
}

/// Collects each node's blocks on its leader, and has `spread` bring all of them to all ranks.
fn allgather(
    b: &mut Builder,
    call: &Call,
    p: &Parameters,
    spread: impl FnOnce(&mut Builder, NodeGroups, &TreeLinks, &Placed, Region),
) {
    NodeGroups::with(call.topology, 0, call.rank, |nodes| {
        let (placed, local) = (Placed::new(call, Some(nodes.layout)), nodes.local_tree(p.tree.inner));
        let (vector, first) = (placed.staging(b, call.output()), nodes.start(nodes.leaders.me));
        let place_of = |members: Range<u32>| placed.blocks.span(vector, first + members.start..first + members.end);
        gather::tree::collect(b, &local, nodes.local.me, call.input(), place_of);
        b.end_round();
        spread(b, nodes, &local, &placed, vector);
        placed.restore(b, vector, call.output());
    });
}

fn share(b: &mut Builder, local: &TreeLinks, data: Region) {
    if let Some(parent) = local.parent {
        b.receive(parent, data);
        b.end_round();
    }
    b.send_to_all(local.downward(), data);
    b.end_round();
}
