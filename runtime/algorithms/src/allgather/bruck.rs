//! Each rank gathers the blocks from its own onwards, by taking what ranks further round the circle have gathered.
//!
//! In Bruck et al., "Efficient Algorithms for All-to-All Communications in Multiport Message-Passing Systems" (1997),
//! the count held grows k-fold. In Träff's circulant graph ("Optimal, Non-pipelined Reduce-scatter and Allreduce
//! Algorithms", 2024) the counts are P halved again and again, rounding up, which shortens the last messages.
//! Both take the least number of rounds for any P, and suit short blocks. Scratch: n.

use super::{Exchange, direct};
use crate::{algorithm::Algorithm, blocks::Blocks, builder::Builder, cost::Model, peers::RankGroup, schedule::Region};

pub const BRUCK: Algorithm = Algorithm {
    build: |b, call, p| super::on_world(b, call, |b, x| bruck(b, x, p.radix)),
    cost: |m, p| cost(m, p.radix),
    scratch: |x, _| x.vectors(1),
    keeps_order: true,
    summary: "Each round multiplies the blocks held by {radix}, and a rotation ends it",
};

pub const CIRCULANT: Algorithm = Algorithm {
    build: |b, call, _| super::on_world(b, call, |b, x| allgather(b, x, &x.group.halved_sizes())),
    cost: |m, _| cost(m, 2),
    scratch: |x, _| x.vectors(1),
    keeps_order: true,
    summary: "Blocks spread over a circulant graph whose skips are P halved again and again",
};

pub fn cost(m: &Model, radix: u32) -> f64 {
    if m.ranks <= radix.into() {
        return direct::cost(m);
    }
    let round = |(held, peers): (f64, f64)| m.shift(held, peers, m.block() * held.min((m.ranks - held) / peers));
    m.strides(radix).map(round).sum::<f64>() + m.copy(m.bytes)
}

pub fn bruck(b: &mut Builder, x: Exchange, radix: u32) {
    let grow = |&held: &u32| (held < x.group.size).then(|| held.saturating_mul(radix).min(x.group.size));
    allgather(b, x, &std::iter::successors(Some(1), grow).collect::<Vec<_>>());
}

fn allgather(b: &mut Builder, x: Exchange, counts: &[u32]) {
    if counts.len() <= 2 {
        return direct::allgather(b, x);
    }
    b.phase(|b| {
        let rotated = b.scratch(x.output.len);
        spread(b, x.group, x.blocks, counts, x.own, rotated);
        x.blocks.rotation(x.group.me, x.output, rotated).into_iter().for_each(|(into, data)| b.copy(data, into));
    });
}

/// Fills `rotated`, which starts with this member's block. `counts` are the blocks held after each round, from 1 on.
pub fn spread(b: &mut Builder, group: RankGroup, blocks: &Blocks, counts: &[u32], own: Region, rotated: Region) {
    let span = |span| blocks.span_rotated(group.me, rotated, span);
    b.copy(own, span(0..1));
    for (&held, &next) in counts.iter().zip(&counts[1..]) {
        for distance in (held..next).step_by(held as usize) {
            let count = held.min(next - distance);
            b.send(group.rank(group.before(distance)), if held == 1 { own } else { span(0..count) });
            b.receive(group.rank(group.after(distance)), span(distance..distance + count));
        }
        b.end_round();
    }
}
