//! Up a tree, with segments following each other: a rank forwards one while it reduces the next.
//!
//! Whole, a shallow tree suits short vectors; in segments, a chain or a binary tree suits long ones. Scratch: two
//! segments on ranks between the leaves and the root.

use crate::{algorithm::Algorithm, cost::Layer, parts::ascent::Ascent};

pub const TREE: Algorithm = Algorithm {
    build: |b, call, p| {
        let links = p.tree.links(call.topology, call.root, call.rank);
        let output = (call.rank == call.root).then(|| call.output());
        Ascent::new(b, &links, call.segments(p.segment), call.input(), output).run(b);
    },
    cost: |m, p| Layer::pipeline(Layer::of(p.tree, m), m.segments(p.segment.into()), Layer::up),
    scratch: |x, p| {
        if x.ranks <= 2 || p.tree.is_flat() { 0 } else { x.segment(p.segment.into()).blocks(2).min(x.vectors(1)) }
    },
    keeps_order: true,
    summary: "Partial results flow up {tree}",
};
