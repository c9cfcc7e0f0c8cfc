//! The root sends every block straight to its rank, with a window of sends in flight.
//!
//! Suits long blocks and few ranks. No scratch.

use crate::{algorithm::Algorithm, builder::Builder, call::Call, gather::direct::cost};

pub const DIRECT: Algorithm = Algorithm {
    build: |b, call, _| scatter(b, call, call.ranks()),
    cost: |m, _| cost(m, m.ranks),
    scratch: |_, _| 0,
    keeps_order: true,
    summary: "The root sends all blocks straight to their ranks in one round",
};

pub const WINDOWED: Algorithm = Algorithm {
    build: |b, call, p| scatter(b, call, p.radix),
    cost: |m, p| cost(m, p.radix.into()),
    scratch: |_, _| 0,
    keeps_order: true,
    summary: "The root sends blocks straight to their ranks, {radix} at a time",
};

fn scatter(b: &mut Builder, call: &Call, window: u32) {
    if call.rank != call.root {
        return b.receive(call.root, call.output());
    }
    let (blocks, input) = (call.blocks(), call.input());
    b.copy(blocks.one(input, call.root), call.output());
    for (to, nth) in call.world().others().zip(1..) {
        b.send(to, blocks.one(input, to));
        if nth % window == 0 {
            b.end_round();
        }
    }
}
