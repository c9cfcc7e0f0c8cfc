//! Reduce within each node, allreduce between the nodes, spread the result within each node.
//!
//! With one leader, a tree serves the node: suits short and medium vectors. With several, each reduces one block for
//! its node and exchanges it with its counterparts, which shares out the arithmetic and fills the adapter (Bayatpour
//! et al., "Scalable Reduction Collectives with Data Partitioning-based Multi-Leader Design", 2017): suits long
//! vectors. Scratch: up to 2n on a single leader, two blocks on each of several.

use super::{GroupAllreduce, rabenseifner, ring, split};
use crate::{
    algorithm::{Algorithm, Parameters},
    allgather, bcast,
    blocks::Blocks,
    builder::Builder,
    call::Call,
    cost::{Layer, Model},
    parts::{
        ascent::{node_cost, reduce_node},
        whole_vectors,
    },
    peers::{Butterfly, NodeGroups, RankGroup},
    reduce_scatter::{self, GroupReduction},
    scratch::CallSize,
};

pub const DOUBLING: Algorithm = Algorithm {
    build: |b, call, p| one_leader(b, call, p, |b, x| whole_vectors::doubling(b, x.group, p.radix, x.input, x.output)),
    cost: |m, p| one_leader_cost(m, p) + whole_vectors::doubling_cost(&m.between(), p.radix),
    scratch: |x, _| x.vectors(4),
    keeps_order: false,
    summary: "Each node reduces to a leader; leaders swap and reduce in teams of {radix}, then publish the result",
};

pub const RABENSEIFNER: Algorithm = Algorithm {
    build: |b, call, p| one_leader(b, call, p, |b, x| rabenseifner::allreduce(b, x, Butterfly::Doubling)),
    cost: |m, p| one_leader_cost(m, p) + rabenseifner::cost(&m.between(), Butterfly::Doubling),
    scratch: |x, _| x.vectors(1),
    keeps_order: false,
    summary: "Each node reduces to a leader; leaders run Rabenseifner's algorithm, then publish the result",
};

pub const LEADERS_DOUBLING: Algorithm = Algorithm {
    build: |b, call, p| leaders(b, call, p, |b, x| whole_vectors::doubling(b, x.group, 2, x.input, x.output)),
    cost: |m, p| leaders_cost(m, p, |m| whole_vectors::doubling_cost(m, 2)),
    scratch: |x, p| leaders_block(x, p).blocks(3).saturating_add(x.vectors(1)),
    keeps_order: false,
    summary: "Up to {radix} leaders on each node reduce a block each, with recursive doubling between nodes",
};

pub const LEADERS_RABENSEIFNER: Algorithm = Algorithm {
    build: |b, call, p| leaders(b, call, p, |b, x| rabenseifner::allreduce(b, x, Butterfly::Doubling)),
    cost: |m, p| leaders_cost(m, p, |m| rabenseifner::cost(m, Butterfly::Doubling)),
    scratch: |x, p| leaders_block(x, p).blocks(2),
    keeps_order: false,
    summary: "Up to {radix} leaders on each node reduce a block each, with Rabenseifner's algorithm between nodes",
};

pub const LEADERS_RING: Algorithm = Algorithm {
    build: |b, call, p| leaders(b, call, p, ring::allreduce),
    cost: |m, p| leaders_cost(m, p, ring::cost),
    scratch: |x, p| leaders_block(x, p).blocks(2),
    keeps_order: false,
    summary: "Up to {radix} leaders on each node reduce a block each, with a ring between nodes",
};

pub const LEADERS_SPLIT: Algorithm = Algorithm {
    build: |b, call, p| leaders(b, call, p, split::allreduce),
    cost: |m, p| leaders_cost(m, p, split::cost),
    scratch: |x, p| leaders_block(x, p).blocks(2),
    keeps_order: false,
    summary: "Up to {radix} leaders on each node reduce a block each, and share its parts out between the nodes",
};

fn one_leader_cost(m: &Model, p: &Parameters) -> f64 {
    node_cost(m, p) + Layer::new(p.tree.inner, m.inside()).down()
}

fn one_leader(b: &mut Builder, call: &Call, p: &Parameters, between: impl FnOnce(&mut Builder, GroupAllreduce)) {
    NodeGroups::with(call.topology, 0, call.rank, |nodes| {
        let (links, output) = (nodes.local_tree(p.tree.inner), call.output());
        let is_alone = nodes.leaders.size == 1;
        if let Some(input) = reduce_node(b, &links, call.input(), (is_alone || !nodes.leads()).then_some(output)) {
            between(b, GroupAllreduce { group: nodes.leaders, unit: call.unit, input, output });
        }
        bcast::tree::bcast(b, &links, &Blocks::whole(output), output);
    });
}

fn leaders_block(x: &CallSize, p: &Parameters) -> CallSize {
    x.slice(p.segment.into()).share(x.fewest_on_a_node().min(p.radix.into()))
}

fn leaders_cost(m: &Model, p: &Parameters, between: fn(&Model) -> f64) -> f64 {
    let leaders = m.ranks_per_node.min(p.radix.into());
    m.sliced(p.segment.into(), |m| {
        let (inside, block) = (m.inside(), m.bytes / leaders);
        let reducing = inside.talk(1.0, inside.peers(), inside.peers() * block) + m.reduce(inside.peers() * block);
        let spreading = inside.talk(1.0, leaders, m.bytes - if leaders == m.ranks_per_node { block } else { 0.0 });
        reducing + between(&m.side_by_side(leaders).with_bytes(block)) + spreading + m.reread(block)
    })
}

fn leaders(b: &mut Builder, call: &Call, p: &Parameters, between: fn(&mut Builder, GroupAllreduce)) {
    let leaders = p.radix.min(call.topology.fewest_on_a_node);
    NodeGroups::with(call.topology, 0, call.rank, |nodes| {
        let counterpart = |node| nodes.rank(node, nodes.local.me);
        let counterparts = RankGroup::new(nodes.leaders.size, nodes.leaders.me, &counterpart);
        let slices = Blocks::slices(call.bytes, call.unit, p.segment.into(), call.ranks());
        for slice in 0..slices.count() {
            let (input, output) = (slices.one(call.input(), slice), slices.one(call.output(), slice));
            let local = GroupAllreduce { group: nodes.local, unit: call.unit, input, output };
            let blocks = local.split(leaders);
            let (reduction, exchange) = local.phases(&blocks);
            b.phase(|b| {
                let sum = match (nodes.local.size, counterparts.size) {
                    (1, _) => input,
                    (_, 1) => exchange.own,
                    _ => b.scratch(exchange.own.len),
                };
                reduce_scatter::direct::reduce_scatter(b, GroupReduction { output: sum, ..reduction });
                if nodes.local.me < leaders {
                    between(
                        b,
                        GroupAllreduce { group: counterparts, unit: call.unit, input: sum, output: exchange.own },
                    );
                }
                allgather::direct::allgather(b, exchange);
            });
        }
    });
}
