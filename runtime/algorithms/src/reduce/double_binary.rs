//! Each half of the vector flows up one of two binary trees, in segments. A rank has children in at most one of them,
//! so it takes in n bytes where a single binary tree would give it 2n. From Sanders, Speck and Träff, "Two-tree
//! algorithms for full bandwidth broadcast, reduction and scan" (2009).
//!
//! Suits long vectors on many nodes. Scratch: two segments.

use crate::{
    algorithm::Algorithm,
    bcast,
    blocks::Blocks,
    builder::Builder,
    call::Call,
    parts::ascent::Ascent,
    peers::{Pattern, two_trees},
    schedule::Region,
};

pub const DOUBLE_BINARY: Algorithm = Algorithm {
    build: |b, call, p| reduce(b, call, call.root, p.segment, (call.rank == call.root).then(|| call.output())),
    cost: |m, p| bcast::double_binary::cost(m, p.segment, |layer| layer.up()),
    scratch: |x, p| x.segment(p.segment.into()).blocks(4),
    keeps_order: false,
    summary: "Each half of the vector flows up one of two complementary binary trees",
};

/// `output` is as for [`Ascent::new`].
pub fn reduce(b: &mut Builder, call: &Call, root: u32, segment: u32, output: Option<Region>) {
    let (world, input) = (call.world(), call.input());
    if world.size <= 2 {
        return Ascent::new(b, &world.tree(Pattern::Flat, root), call.segments(segment), input, output).run(b);
    }
    let (trees, halves) = (two_trees(world, root), Blocks::split(input.len, call.unit, 2));
    let segments = [0, 1].map(|half| Blocks::segments(halves.len_of(half), call.unit, segment.into()));
    let last = i64::from(segments[0].count().max(segments[1].count()));
    let ascents = [0, 1].map(|half: usize| {
        let of = |vector| halves.one(vector, half as u32);
        Ascent::new(b, &trees[half].0, segments[half].clone(), of(input), output.map(of))
    });
    // Deeper ranks run ahead, so that both ends of a message have it in the same round of a common clock.
    for clock in -trees[0].1.max(trees[1].1)..=last {
        ascents.iter().zip(&trees).for_each(|(ascent, (_, depth))| ascent.step(b, clock + depth));
        b.end_round();
    }
}
