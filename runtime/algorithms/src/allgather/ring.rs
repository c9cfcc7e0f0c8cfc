//! In each of P - 1 rounds a rank passes the block that it got last to the next rank.
//!
//! Only neighbours talk, so it suits long blocks on any network. No scratch.

use super::Exchange;
use crate::{algorithm::Algorithm, builder::Builder, cost::Model};

pub const RING: Algorithm = Algorithm {
    build: |b, call, _| super::on_world(b, call, allgather),
    cost: |m, _| cost(m),
    scratch: |_, _| 0,
    keeps_order: true,
    summary: "Blocks travel round a ring in P - 1 rounds",
};

pub fn cost(m: &Model) -> f64 {
    m.ring(m.peers(), m.others())
}

pub fn allgather(b: &mut Builder, x: Exchange) {
    let group = x.group;
    b.copy(x.own, x.block(group.me));
    for round in group.distances_back_to(x.blocks.filled()) {
        b.send(group.rank(group.after(1)), x.source(group.before(round - 1)));
        b.receive(group.rank(group.before(1)), x.block(group.before(round)));
        b.end_round();
    }
    b.end_round();
}
