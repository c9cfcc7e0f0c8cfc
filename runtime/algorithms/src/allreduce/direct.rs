//! Each rank hands its vector to all others and reduces them all itself, from the left, so all get the same bits.
//!
//! One latency, but P - 1 vectors to read: suits short vectors and few ranks. Scratch: n from the third rank on.

use crate::{Order, Region, algorithm::Algorithm, builder::Builder, peers::Group};

pub const DIRECT: Algorithm = Algorithm {
    build: |b, call, _| allreduce(b, call.world(), call.input(), call.output()),
    cost: |m, _| crate::reduce::tree::pass(m, 1.0, m.peers()),
    scratch: |x, _| x.vectors(if x.ranks > 2 { 2 } else { 1 }),
    keeps_order: true,
    summary: "Each rank gives its vector to all others and reduces all vectors itself",
};

/// `input` and `output` are disjoint.
pub fn allreduce(b: &mut Builder, group: Group, input: Region, output: Region) {
    let from_the_right = |member| (group.rank(member), Order::IncomingRight);
    b.phase(|b| {
        b.send_to_all(group.others(), input);
        let partial = if group.me < 2 {
            b.chain(Some(input), (0..group.me).map(|member| group.source(member)), output)
        } else {
            // A chain cannot take in a local operand midway.
            let lower = b.scratch(input.len);
            b.chain(None, (0..group.me).map(from_the_right), lower);
            b.end_round();
            b.reduce(lower, input, output);
            b.end_round();
            Some(output)
        };
        b.chain(partial, (group.me + 1..group.size).map(from_the_right), output);
        if group.size == 1 {
            b.copy(input, output);
        }
    });
}
