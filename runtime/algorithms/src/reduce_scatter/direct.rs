//! Each block of each rank goes straight to the rank that reduces it, at distance 1, then 2, and so on round the
//! circle. With a round for each distance this is the pairwise exchange of Thakur, Rabenseifner and Gropp,
//! "Optimization of Collective Communication Operations in MPICH" (2005).
//!
//! Lower ranks' data arrives first, nearest first, then higher ranks', furthest first. Summing the two apart keeps rank
//! order. Moves the fewest bytes possible: suits long vectors, and shared memory. Scratch: one block above two ranks.

use super::GroupReduction;
use crate::{
    algorithm::Algorithm,
    builder::Builder,
    cost::Model,
    schedule::{Order, Region},
};

pub const DIRECT: Algorithm = Algorithm {
    build: |b, call, _| super::on_world(b, call, reduce_scatter),
    cost: |m, _| cost(m, 1.0),
    scratch: |x, _| x.blocks(2),
    keeps_order: true,
    summary: "All blocks go at once to the ranks that reduce them",
};

pub const PAIRWISE: Algorithm = Algorithm {
    build: |b, call, _| super::on_world(b, call, |b, x| exchange(b, x, true)),
    cost: |m, _| cost(m, m.peers()),
    scratch: |x, _| x.blocks(2),
    keeps_order: true,
    summary: "Each of P - 1 rounds sends one block to the rank that reduces it",
};

pub fn cost(m: &Model, rounds: f64) -> f64 {
    m.talk(rounds, m.peers(), m.others()) + m.chain(rounds, m.peers(), m.block())
}

pub fn reduce_scatter(b: &mut Builder, x: GroupReduction) {
    exchange(b, x, false);
}

fn exchange(b: &mut Builder, x: GroupReduction, round_per_peer: bool) {
    let GroupReduction { group, output, .. } = x;
    b.phase(|b| {
        let sums_higher_apart = group.size - group.me > 2;
        let higher_space = if sums_higher_apart { b.scratch(output.len) } else { Region::NOTHING };
        let (mut lower, mut higher) = (x.block(group.me), None);
        // A member with a block to reduce hears from all; any other only sends.
        for distance in group.distances_on_to(if output.len > 0 { group.size } else { x.blocks.filled() }) {
            let (to, from) = (group.after(distance), group.before(distance));
            b.send(group.rank(to), x.block(to));
            if from > group.me && sums_higher_apart {
                higher = b.chain(higher, [(group.rank(from), Order::IncomingLeft)], higher_space);
            } else {
                b.chain(Some(lower), [group.source(from)], output);
                lower = output;
            }
            if round_per_peer {
                b.end_round();
            }
        }
        b.end_round();
        match higher {
            Some(higher) => b.reduce(lower, higher, output),
            None => b.copy(lower, output),
        }
    });
}
