//! A reduction to rank 0, then a scatter, over one tree.
//!
//! The fewest messages in all: suits short vectors on many ranks. Scratch: n on ranks with children.

use crate::{
    algorithm::Algorithm, blocks::Blocks, cost::Layer, gather, parts::ascent::Ascent, placed::Placed, scatter,
    schedule::Region,
};

pub const REDUCE_SCATTERV: Algorithm = Algorithm {
    build: |b, call, p| {
        let (links, input) = (p.tree.links(call.topology, 0, call.rank), call.input());
        let sum = (call.rank == 0).then(|| b.scratch(input.len));
        b.phase(|b| Ascent::new(b, &links, Blocks::whole(input), input, sum).run(b));
        let placed = Placed::new(call, p.tree.layout(call.topology));
        scatter::tree::scatter(b, call, &links, &placed, sum.unwrap_or(Region::NOTHING));
    },
    cost: |m, p| Layer::pipeline(Layer::of(p.tree, m), 1.0, Layer::up) + gather::tree::cost(m, p.tree),
    scratch: |x, _| x.vectors(2),
    keeps_order: true,
    summary: "The vector is reduced to rank 0 and scattered, over {tree}",
};
