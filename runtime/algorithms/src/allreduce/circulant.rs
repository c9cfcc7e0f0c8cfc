//! A reduce-scatter and an allgather over one circulant graph: Träff, "Optimal, Non-pipelined Reduce-scatter and
//! Allreduce Algorithms" (2024).
//!
//! Cost: 2 ⌈log P⌉ α + 2 n β + n γ for any P, and two local copies. Suits medium and long vectors where P is far from a
//! power of two. Scratch: n.

use super::{GroupAllreduce, ring};
use crate::{
    algorithm::Algorithm,
    allgather::bruck,
    builder::Builder,
    reduce_scatter::{GroupReduction, circulant},
};

pub const CIRCULANT: Algorithm = Algorithm {
    build: |b, call, _| allreduce(b, GroupAllreduce::on_world(call)),
    cost: |m, _| circulant::cost(m) + bruck::cost(m, 2) + m.reread(m.block()),
    scratch: |x, _| x.vectors(1),
    keeps_order: false,
    summary: "A reduce-scatter and an allgather over a circulant graph, in 2 log P rounds for any P",
};

fn allreduce(b: &mut Builder, x: GroupAllreduce) {
    let GroupAllreduce { group, input, output, .. } = x;
    if group.size <= 2 {
        return ring::allreduce(b, x);
    }
    let (blocks, rotated) = (x.split(group.size), b.scratch(input.len));
    let own = blocks.span_rotated(group.me, rotated, 0..1);
    circulant::reduce_scatter(b, GroupReduction { group, blocks: &blocks, input, output: own }, rotated);
    bruck::spread(b, group, &blocks, &group.halved_sizes(), own, rotated);
    blocks.rotation(group.me, output, rotated).into_iter().for_each(|(into, data)| b.copy(data, into));
}
