//! The root sends one half of the data down each side of a binary tree, in segments. Then each rank swaps halves with
//! its counterpart on the other side.
//!
//! Suits medium and long messages. No scratch.

use super::double_binary;
use crate::{
    algorithm::{Algorithm, Parameters},
    builder::Builder,
    call::Call,
    peers::{Pattern, TreeLinks},
};

pub const SPLIT_BINARY: Algorithm = Algorithm {
    build: bcast,
    cost: |m, p| {
        double_binary::cost(m, p.segment, |layer| layer.down())
            + if m.ranks > 2.0 { m.talk(1.0, 1.0, m.bytes / 2.0) } else { 0.0 }
    },
    scratch: |_, _| 0,
    keeps_order: true,
    summary: "Each half of the data flows down one side of a binary tree, and the two sides swap halves",
};

fn bcast(b: &mut Builder, call: &Call, p: &Parameters) {
    let (ranks, data) = (call.ranks(), call.output());
    if ranks <= 2 {
        return double_binary::bcast(b, call.world(), call.root, 1, p.segment, data);
    }
    // Counted from the root, the first side has one rank more than the second, or as many.
    let sizes = [ranks / 2, (ranks - 1) / 2];
    let rank_of = |side: usize, nth: u32| (call.root + 1 + side as u32 * sizes[0] + nth) % ranks;
    let mut trees = [(TreeLinks::default(), 0), (TreeLinks::default(), 0)];
    let Some(after_root) = ((call.rank + ranks - call.root) % ranks).checked_sub(1) else {
        (0..2).for_each(|side| trees[side].0.adopt(call.rank, rank_of(side, 0), 0..0));
        let halves = double_binary::down_both(b, &trees, 1, p.segment, data);
        return (sizes[1]..sizes[0]).for_each(|unpaired| b.send(rank_of(0, unpaired), halves[1]));
    };
    let (side, nth) = ((after_root / sizes[0]) as usize, after_root % sizes[0]);
    let links = Pattern::Kary(2).links(sizes[side], 0, nth).renamed(|nth| rank_of(side, nth));
    trees[side].0 = TreeLinks { parent: links.parent.or(Some(call.root)), ..links };
    let halves = double_binary::down_both(b, &trees, 1, p.segment, data);
    let counterpart = (nth < sizes[1]).then(|| rank_of(1 - side, nth));
    counterpart.into_iter().for_each(|counterpart| b.send(counterpart, halves[side]));
    b.receive(counterpart.unwrap_or(call.root), halves[1 - side]);
}
