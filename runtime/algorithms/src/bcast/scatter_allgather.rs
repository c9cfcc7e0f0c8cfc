//! A binomial scatter, then an allgather that skips the blocks which a rank saw go by: van de Geijn's algorithm, as in
//! Thakur, Rabenseifner and Gropp, "Optimization of Collective Communication Operations in MPICH" (2005).
//!
//! Cost: about 2 n β whatever P is. Doubling suits medium messages, the ring long ones. Among few ranks, each phase can be
//! one round. No scratch.

use super::tree;
use crate::{
    algorithm::Algorithm,
    blocks::Blocks,
    builder::Builder,
    cost::{Layer, Model},
    peers::{Fold, FoldRole, NodeGroups, Pattern, RankGroup},
    schedule::Region,
};
use std::ops::Range;

const BINOMIAL: Pattern = Pattern::Knomial(2);

pub const DOUBLING: Algorithm = Algorithm {
    build: |b, call, _| doubling(b, call.world(), call.root, call.output()),
    cost: |m, _| doubling_cost(m),
    scratch: |_, _| 0,
    keeps_order: true,
    summary: "A binomial scatter, then an allgather by recursive doubling",
};

pub const RING: Algorithm = Algorithm {
    build: |b, call, _| ring(b, call.world(), call.root, call.output()),
    cost: |m, _| ring_cost(m),
    scratch: |_, _| 0,
    keeps_order: true,
    summary: "A binomial scatter, then an allgather round a ring",
};

pub const SPLIT: Algorithm = Algorithm {
    build: |b, call, _| split(b, call.world(), call.root, call.output()),
    cost: |m, _| split_cost(m),
    scratch: |_, _| 0,
    keeps_order: true,
    summary: "The root gives each rank one block, which that rank gives to all others",
};

pub const LEADERS_SPLIT: Algorithm = Algorithm {
    build: |b, call, _| NodeGroups::with(call.topology, call.root, call.rank, |n| leaders(b, n, call.output(), split)),
    cost: |m, _| split_cost(&m.between()) + publishing_cost(m),
    scratch: |_, _| 0,
    keeps_order: true,
    summary: "Each node's leader gets one block and gives it to all other leaders, then they publish on their nodes",
};

pub const LEADERS_DOUBLING: Algorithm = Algorithm {
    build: |b, call, _| {
        NodeGroups::with(call.topology, call.root, call.rank, |n| leaders(b, n, call.output(), doubling))
    },
    cost: |m, _| doubling_cost(&m.between()) + publishing_cost(m),
    scratch: |_, _| 0,
    keeps_order: true,
    summary: "Node leaders scatter and allgather by recursive doubling, then publish on their nodes",
};

pub const LEADERS_RING: Algorithm = Algorithm {
    build: |b, call, _| NodeGroups::with(call.topology, call.root, call.rank, |n| leaders(b, n, call.output(), ring)),
    cost: |m, _| ring_cost(&m.between()) + publishing_cost(m),
    scratch: |_, _| 0,
    keeps_order: true,
    summary: "Node leaders scatter and allgather round a ring, then publish on their nodes",
};

pub fn doubling_cost(m: &Model) -> f64 {
    let (core, folds) = m.folded(2);
    let allgather: f64 =
        core.strides(2).map(|(distance, _)| core.butterfly(distance, 1.0, distance * core.block())).sum();
    scatter_cost(&core) + allgather + if folds { m.fold(m.bytes) } else { 0.0 }
}

pub fn ring_cost(m: &Model) -> f64 {
    scatter_cost(m) + m.ring(m.peers(), m.others())
}

fn split_cost(m: &Model) -> f64 {
    m.uncontended().talk(1.0, m.peers(), m.others()) + m.talk(1.0, m.peers(), m.others())
}

fn scatter_cost(m: &Model) -> f64 {
    let round = |(distance, _): (f64, f64)| {
        m.uncontended().butterfly(distance, 1.0, distance.min(m.ranks - distance) * m.block())
    };
    m.strides(2).map(round).sum()
}

fn publishing_cost(m: &Model) -> f64 {
    Layer::new(Pattern::Flat, m.inside()).down()
}

fn leaders(b: &mut Builder, nodes: NodeGroups, data: Region, between: fn(&mut Builder, RankGroup, u32, Region)) {
    if nodes.leads() {
        between(b, nodes.leaders, nodes.root_node, data);
        b.end_round();
    }
    tree::bcast(b, &nodes.local_tree(Pattern::Flat), &Blocks::whole(data), data);
}

/// Returns the blocks that this member holds afterwards.
fn scatter(b: &mut Builder, group: RankGroup, root: u32, blocks: &Blocks, data: Region) -> Range<u32> {
    let links = group.tree(BINOMIAL, root);
    links.parent.into_iter().for_each(|parent| b.receive(parent, blocks.span(data, links.span.clone())));
    b.end_round();
    // Sent together, all shares would arrive as late as their sum, and the largest has the furthest to go.
    for child in links.children.iter().rev() {
        b.send(child.id, blocks.span(data, child.span.clone()));
        b.end_round();
    }
    links.span
}

/// The root keeps a block too, and gives it to all while the others swap theirs.
fn split(b: &mut Builder, group: RankGroup, root: u32, data: Region) {
    let blocks = Blocks::split(data.len, 1, group.size);
    if group.me == root {
        for member in group.distances_on_to(blocks.filled()).map(|distance| group.after(distance)) {
            b.send(group.rank(member), blocks.one(data, member));
        }
    } else {
        b.receive(group.rank(root), blocks.one(data, group.me));
    }
    b.end_round();
    b.send_to_all(group.others().filter(|&rank| rank != group.rank(root)), blocks.one(data, group.me));
    if group.me != root {
        for member in group.distances_back_to(blocks.filled()).map(|distance| group.before(distance)) {
            b.receive(group.rank(member), blocks.one(data, member));
        }
    }
    b.end_round();
}

fn ring(b: &mut Builder, group: RankGroup, root: u32, data: Region) {
    let blocks = Blocks::split(data.len, 1, group.size);
    let held = scatter(b, group, root, &blocks, data);
    let held_by_next = BINOMIAL.links(group.size, root, group.after(1)).span;
    for round in group.distances_back_to(blocks.filled()) {
        let (outgoing, incoming) = (group.before(round - 1), group.before(round));
        if !held_by_next.contains(&outgoing) {
            b.send(group.rank(group.after(1)), blocks.one(data, outgoing));
        }
        if !held.contains(&incoming) {
            b.receive(group.rank(group.before(1)), blocks.one(data, incoming));
        }
        b.end_round();
    }
}

fn doubling(b: &mut Builder, group: RankGroup, root: u32, data: Region) {
    let rank_of = |member| group.rank((member + root) % group.size);
    let from_root = RankGroup::new(group.size, group.before(root), &rank_of);
    let fold = Fold::new(group.size, 2);
    let (part, mate) = match from_root.role_in(fold) {
        FoldRole::Core { part, mate } => (part, mate),
        FoldRole::Folded { into } => return b.receive(into, data),
    };
    let (rank_of, blocks) = (|part| from_root.rank(fold.member(part)), Blocks::split(data.len, 1, fold.core));
    scatter(b, RankGroup::new(fold.core, part, &rank_of), 0, &blocks, data);
    for distance in (0..fold.core.ilog2()).map(|level| 1 << level) {
        let share_of = |part: u32| blocks.span(data, part & !(distance - 1)..(part | (distance - 1)) + 1);
        let saw_both_go_by = |part: u32| part.is_multiple_of(2 * distance);
        let peer = part ^ distance;
        if !saw_both_go_by(peer) {
            b.send(rank_of(peer), share_of(part));
        }
        if !saw_both_go_by(part) {
            b.receive(rank_of(peer), share_of(peer));
        }
        b.end_round();
    }
    mate.into_iter().for_each(|mate| b.send(mate, data));
}
