//! One round: each rank hands its block to all others, and copies it for itself meanwhile.
//!
//! Suits few ranks, and shared memory at any size, where the block is written once for all readers. No scratch.

use super::Exchange;
use crate::{algorithm::Algorithm, builder::Builder, cost::Model};

pub const DIRECT: Algorithm = Algorithm {
    build: |b, call, _| super::on_world(b, call, allgather),
    cost: |m, _| cost(m),
    scratch: |_, _| 0,
    keeps_order: true,
    summary: "Each rank gives its block to all others in one round",
};

pub fn cost(m: &Model) -> f64 {
    m.talk(1.0, m.peers(), m.others())
}

pub fn allgather(b: &mut Builder, x: Exchange) {
    let Exchange { group, own, .. } = x;
    b.send_to_all(group.others(), own);
    for member in group.distances_back_to(x.blocks.filled()).map(|distance| group.before(distance)) {
        b.receive(group.rank(member), x.block(member));
    }
    b.copy(own, x.block(group.me));
    b.end_round();
}
