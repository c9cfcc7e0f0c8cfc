//! Each half of the data flows down one of two binary trees, in segments. A rank has children in at most one of them,
//! so it sends n bytes where a single binary tree would have it send 2n. From Sanders, Speck and Träff, "Two-tree
//! algorithms for full bandwidth broadcast, reduction and scan" (2009).
//!
//! Suits long messages on many nodes. No scratch.

use super::tree;
use crate::{
    algorithm::Algorithm,
    blocks::Blocks,
    builder::Builder,
    cost::{Layer, Model},
    peers::{Pattern, RankGroup, Tree, TreeLinks, two_trees},
    schedule::Region,
};

pub const DOUBLE_BINARY: Algorithm = Algorithm {
    build: |b, call, p| bcast(b, call.world(), call.root, 1, p.segment, call.output()),
    cost: |m, p| cost(m, p.segment, |layer| layer.down()),
    scratch: |_, _| 0,
    keeps_order: true,
    summary: "Each half of the data flows down one of two complementary binary trees",
};

/// The time of one pass through both trees, either way.
pub fn cost(m: &Model, segment: u32, pass: fn(&Layer) -> f64) -> f64 {
    let half = m.with_bytes(if m.ranks > 2.0 { m.bytes / 2.0 } else { m.bytes });
    let extra_level = if m.ranks > 2.0 { m.talk(1.0, 1.0, 0.0) } else { 0.0 };
    let layers = Layer::of(Tree::plain(Pattern::Kary(2)), &half);
    extra_level + Layer::pipeline(layers, half.segments(segment.into()), pass)
}

pub fn bcast(b: &mut Builder, group: RankGroup, root: u32, unit: u64, segment: u32, data: Region) {
    if group.size <= 2 {
        let segments = Blocks::segments(data.len, unit, segment.into());
        return tree::bcast(b, &group.tree(Pattern::Flat, root), &segments, data);
    }
    down_both(b, &two_trees(group, root), unit, segment, data);
}

/// Sends one half of `data` down each tree, given this rank's links and depth in it. Returns the halves.
pub fn down_both(b: &mut Builder, trees: &[(TreeLinks, i64); 2], unit: u64, segment: u32, data: Region) -> [Region; 2] {
    let halves = [0, 1].map(|half| Blocks::split(data.len, unit, 2).one(data, half));
    let segments = halves.map(|half| Blocks::segments(half.len, unit, segment.into()));
    // Deeper ranks lag, so that both ends of a message have it in the same round of a common clock.
    for clock in 0..=i64::from(segments[0].count().max(segments[1].count())) + trees[0].1.max(trees[1].1) {
        for (half, (links, depth)) in trees.iter().enumerate() {
            tree::step(b, links, &segments[half], halves[half], clock - depth);
        }
        b.end_round();
    }
    halves
}
