//! Each node's leader collects its blocks, the leaders exchange them, and each publishes the result on its node. A
//! block then crosses to a node once, not once for each of its ranks.
//!
//! Bruck's exchange suits short blocks. The ring suits long ones, and is pipelined: a leader publishes one node's
//! blocks while the next node's arrive. Scratch: n for Bruck, and n if the ranks of a node are not consecutive.

use super::{Exchange, bruck, ring};
use crate::{
    algorithm::Algorithm,
    builder::Builder,
    call::Call,
    cost::Model,
    gather,
    peers::{NodeGroups, Pattern, TreeLinks},
    placed::Placed,
    schedule::Region,
};

pub const BRUCK: Algorithm = Algorithm {
    build: |b, call, p| {
        allgather(b, call, |b, nodes, local, placed, vector| {
            if nodes.leads() {
                bruck::bruck(b, Exchange::completing(nodes.leaders, &placed.node_blocks(call), vector), p.radix);
            }
            share(b, local, vector);
        });
    },
    cost: |m, p| collect_cost(m) + bruck::cost(&m.between(), p.radix) + share_cost(m),
    scratch: |x, _| x.vectors(2),
    keeps_order: true,
    summary: "Leaders collect their nodes' blocks, exchange them by Bruck's algorithm of radix {radix} and publish them",
};

pub const RING: Algorithm = Algorithm {
    build: |b, call, _| {
        allgather(b, call, |b, nodes, local, placed, vector| {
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
    cost: |m, _| {
        let (between, sharing) = (ring::cost(&m.between()), share_cost(m));
        collect_cost(m) + between.max(sharing) + between.min(sharing) / m.nodes
    },
    scratch: |x, _| x.vectors(1),
    keeps_order: true,
    summary: "Leaders collect their nodes' blocks and pass them round a ring, publishing each as it arrives",
};

fn collect_cost(m: &Model) -> f64 {
    gather::direct::cost(&m.inside().with_bytes(m.block() * m.ranks_per_node), m.ranks_per_node)
}

fn share_cost(m: &Model) -> f64 {
    m.inside().fan_out(1.0, m.inside().peers())
}

/// Collects each node's blocks on its leader, and has `spread` bring all of them to all ranks.
fn allgather(b: &mut Builder, call: &Call, spread: impl FnOnce(&mut Builder, NodeGroups, &TreeLinks, &Placed, Region)) {
    NodeGroups::with(call.topology, 0, call.rank, |nodes| {
        let (placed, local) = (Placed::new(call, Some(nodes.layout)), nodes.local_tree(Pattern::Flat));
        let vector = placed.staging(b, call.output());
        match local.parent {
            Some(leader) => b.send(leader, call.input()),
            None => b.copy(call.input(), placed.blocks.one(vector, placed.me)),
        }
        for child in &local.children {
            b.receive(child.id, placed.blocks.one(vector, nodes.layout.position(child.id)));
        }
        b.end_round();
        spread(b, nodes, &local, &placed, vector);
        placed.restore(b, vector, call.output());
    });
}

fn share(b: &mut Builder, local: &TreeLinks, data: Region) {
    match local.parent {
        Some(leader) => b.receive(leader, data),
        None => b.send_to_all(local.downward(), data),
    }
    b.end_round();
}
