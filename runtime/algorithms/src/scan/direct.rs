//! One round: each rank hands its vector to all higher ranks, and reduces those of all lower ranks.
//!
//! Suits short vectors and few ranks. No scratch.

use super::Prefix;
use crate::{algorithm::Algorithm, builder::Builder};

pub const DIRECT: Algorithm = Algorithm {
    build: |b, call, _| scan(b, Prefix::on_world(call)),
    cost: |m, _| m.fan_in(1.0, m.peers()) + m.reread(m.bytes),
    scratch: |x, _| x.vectors(1),
    keeps_order: true,
    summary: "Each rank gives its vector to all higher ranks in one round",
};

fn scan(b: &mut Builder, Prefix { group, inclusive, input, output }: Prefix) {
    b.send_to_all((group.me + 1..group.size).map(|member| group.rank(member)), input);
    b.chain(inclusive.then_some(input), (0..group.me).rev().map(|member| group.source(member)), output);
    if inclusive && group.me == 0 {
        b.copy(input, output);
    }
}
