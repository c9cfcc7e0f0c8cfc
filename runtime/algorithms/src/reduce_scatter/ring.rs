//! Each block travels round the ring and takes in each rank's contribution on the way to its owner.
//!
//! Only neighbours talk, so it suits long vectors on any network. Scratch: two blocks.

use super::GroupReduction;
use crate::{algorithm::Algorithm, builder::Builder, cost::Model, schedule::Region};

pub const RING: Algorithm = Algorithm {
    build: |b, call, _| {
        super::on_world(b, call, |b, x| {
            let longest = (0..x.group.size).map(|block| x.blocks.len_of(block)).max().unwrap_or(0);
            let spaces = [2, 3].map(|least_size| b.scratch(if x.group.size > least_size { longest } else { 0 }));
            reduce_scatter(b, x, |round, block| spaces[(round as usize + 1) % 2].part(0, x.blocks.len_of(block)));
        });
    },
    cost: |m, _| cost(m),
    scratch: |x, _| x.blocks(3),
    keeps_order: false,
    summary: "Each block goes round a ring, taking in contributions on its way to its owner",
};

pub fn cost(m: &Model) -> f64 {
    m.ring(m.peers(), m.others()) + m.reduce(m.others())
}

/// `space(round, block)` is where to keep a partial result until the next round. Rounds count from 1.
pub fn reduce_scatter(b: &mut Builder, x: GroupReduction, space: impl Fn(u32, u32) -> Region) {
    let group = x.group;
    let (from, order) = group.source(group.before(1));
    let mut partial = x.block(group.before(1));
    for round in group.distances_back_to(x.blocks.filled()) {
        b.send(group.rank(group.after(1)), partial);
        let block = group.before(round + 1);
        partial = if block == group.me { x.output } else { space(round, block) };
        b.receive_reduce(from, order, x.block(block), partial);
        b.end_round();
    }
    b.copy(partial, x.output);
    b.end_round();
}
