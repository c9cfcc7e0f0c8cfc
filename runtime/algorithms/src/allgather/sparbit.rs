//! Loch and Koslovski, "Sparbit: a new logarithmic-cost and data locality-aware MPI Allgather algorithm" (2021): every
//! block goes down a binomial tree of its own, so distances halve as the data doubles and most bytes stay close.
//!
//! A round's blocks are not adjacent, and travel packed in one message. Suits medium blocks on tapered networks.
//! Scratch: n.

use super::Exchange;
use crate::{algorithm::Algorithm, builder::Builder, schedule::Region};

pub const SPARBIT: Algorithm = Algorithm {
    build: |b, call, _| super::on_world(b, call, allgather),
    cost: |m, _| {
        let packing = if m.ranks > 3.0 { 2.0 * m.copy_blocks(m.peers(), m.others()) } else { 0.0 };
        let round = |(distance, _): (f64, f64)| {
            m.shift(distance, 1.0, m.block() * ((m.ranks - distance) / (2.0 * distance)).ceil())
        };
        m.strides(2).map(round).sum::<f64>() + packing
    },
    scratch: |x, _| x.vectors(1),
    keeps_order: true,
    summary: "Each block goes down its own binomial tree, with distances halving as the data doubles",
};

fn allgather(b: &mut Builder, x: Exchange) {
    let group = x.group;
    b.copy(x.own, x.block(group.me));
    for distance in (0..group.size.next_power_of_two().ilog2()).rev().map(|level| 1u32 << level) {
        let (to, from) = (group.rank(group.after(distance)), group.rank(group.before(distance)));
        let behind = (distance..group.size).step_by(2 * distance as usize);
        let outgoing = behind.clone().map(|behind| x.source(group.before(behind - distance)));
        let incoming = behind.clone().map(|behind| x.block(group.before(behind)));
        b.phase(|b| {
            if behind.len() == 1 {
                outgoing.for_each(|block| b.send(to, block));
                return incoming.for_each(|block| b.receive(from, block));
            }
            b.exchange_packed(&[(to, outgoing.collect::<Vec<Region>>())], &[(from, incoming.collect())]);
        });
    }
}
