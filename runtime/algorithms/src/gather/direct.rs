//! Every block goes straight to the root, which keeps a window of receives open.
//!
//! Suits long blocks and few ranks. No scratch.

use crate::{algorithm::Algorithm, builder::Builder, call::Call, cost::Model};

pub const DIRECT: Algorithm = Algorithm {
    build: |b, call, _| gather(b, call, call.ranks()),
    cost: |m, _| cost(m, m.ranks),
    scratch: |_, _| 0,
    keeps_order: true,
    summary: "All blocks go straight to the root in one round",
};

pub const WINDOWED: Algorithm = Algorithm {
    build: |b, call, p| gather(b, call, p.radix),
    cost: |m, p| cost(m, p.radix.into()),
    scratch: |_, _| 0,
    keeps_order: true,
    summary: "Blocks go straight to the root, which takes {radix} at a time",
};

pub fn cost(m: &Model, window: f64) -> f64 {
    m.uncontended().talk((m.peers() / window).ceil(), m.peers(), m.others())
}

fn gather(b: &mut Builder, call: &Call, window: u32) {
    if call.rank != call.root {
        return b.send(call.root, call.input());
    }
    let (blocks, output) = (call.blocks(), call.output());
    b.copy(call.input(), blocks.one(output, call.root));
    for (from, nth) in call.world().others().zip(1..) {
        b.receive(from, blocks.one(output, from));
        if nth % window == 0 {
            b.end_round();
        }
    }
}
