//! Neighbour exchange, from Chen et al., "Performance Evaluation of Allgather Algorithms on Terascale Linux Cluster
//! with Fast Ethernet" (2005): ranks swap pairs of blocks with their two neighbours in turn.
//!
//! Half the rounds of a ring, to which it gives way when P is odd. Suits long blocks. No scratch.

use super::{Exchange, ring};
use crate::{algorithm::Algorithm, builder::Builder};

pub const NEIGHBOR_EXCHANGE: Algorithm = Algorithm {
    build: |b, call, _| super::on_world(b, call, allgather),
    cost: |m, _| match m.ranks % 2.0 == 0.0 {
        true => m.ring(m.ranks / 2.0, m.others()),
        false => ring::cost(m),
    },
    scratch: |_, _| 0,
    keeps_order: true,
    summary: "Ranks swap pairs of blocks with their two neighbours in turn; a ring if P is odd",
};

fn allgather(b: &mut Builder, x: Exchange) {
    let group = x.group;
    if group.size % 2 == 1 {
        return ring::allgather(b, x);
    }
    let mate = group.me ^ 1;
    b.send(group.rank(mate), x.own);
    b.receive(group.rank(mate), x.block(mate));
    b.copy(x.own, x.block(group.me));
    b.end_round();
    let pair_of = |member: u32| x.blocks.span(x.output, member & !1..(member | 1) + 1);
    let mut latest = pair_of(group.me);
    for round in 1..group.size / 2 {
        let looks_ahead = round % 2 == group.me % 2;
        let towards = |distance| if looks_ahead { group.after(distance) } else { group.before(distance) };
        let (neighbour, incoming) = (group.rank(towards(1)), pair_of(towards(2 * round.div_ceil(2))));
        b.send(neighbour, latest);
        b.receive(neighbour, incoming);
        b.end_round();
        latest = incoming;
    }
}
