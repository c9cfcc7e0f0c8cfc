//! Träff, "Optimal, Non-pipelined Reduce-scatter and Allreduce Algorithms" (2024): the blocks that a rank is still
//! reducing halve in each round, rounding up, and the far half goes to the rank that many places ahead.
//!
//! The least rounds and the least bytes for any P, with no folding. Suits medium and long vectors. Scratch: n.

use super::{GroupReduction, direct};
use crate::{algorithm::Algorithm, builder::Builder, cost::Model, schedule::Region};

pub const CIRCULANT: Algorithm = Algorithm {
    build: |b, call, _| {
        super::on_world(b, call, |b, x| match x.group.size {
            ..=2 => direct::reduce_scatter(b, x),
            _ => {
                let rotated = b.scratch(x.input.len);
                reduce_scatter(b, x, rotated);
            }
        });
    },
    cost: |m, _| cost(m),
    scratch: |x, _| x.vectors(1),
    keeps_order: false,
    summary: "Blocks are reduced over a circulant graph whose skips are P halved again and again",
};

pub fn cost(m: &Model) -> f64 {
    let rotation = if m.ranks > 2.0 { m.copy(m.bytes) } else { 0.0 };
    let (mut held, mut messages) = (m.ranks, 0.0);
    while held > 1.0 {
        let kept = (held / 2.0).ceil();
        messages += m.shift(kept, 1.0, (held - kept) * m.block());
        held = kept;
    }
    messages + m.reduce(m.others()) + rotation
}

/// Works in `rotated`, which starts with this member's block. The group has at least two members.
pub fn reduce_scatter(b: &mut Builder, x: GroupReduction, rotated: Region) {
    let GroupReduction { group, blocks, input, output } = x;
    blocks.rotation(group.me, input, rotated).into_iter().for_each(|(data, into)| b.copy(data, into));
    b.end_round();
    let span = |span| blocks.span_rotated(group.me, rotated, span);
    for counts in group.halved_sizes().windows(2).rev() {
        let (kept, held) = (counts[0], counts[1]);
        b.send(group.rank(group.after(kept)), span(kept..held));
        let ((from, order), partial) = (group.source(group.before(kept)), span(0..held - kept));
        b.receive_reduce(from, order, partial, if kept == 1 { output } else { partial });
        b.end_round();
    }
}
