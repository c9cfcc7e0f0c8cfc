//! The dissemination barrier of Hensgen, Finkel and Manber, "Two Algorithms for Barrier Synchronization" (1988), with
//! any radix k: in round i a rank signals those 1 to k - 1 times k^i places ahead.
//!
//! log_k P rounds for any P. With k = P it is a single round, which suits a few ranks that share memory.

use crate::{algorithm::Algorithm, builder::Builder, cost::Model, peers::RankGroup};

pub const DISSEMINATION: Algorithm = Algorithm {
    build: |b, call, p| barrier(b, call.world(), p.radix),
    cost: |m, p| cost(m, p.radix),
    scratch: |_, _| 0,
    keeps_order: true,
    summary: "Each round signals ranks {radix} times as far ahead as the round before",
};

pub const DIRECT: Algorithm = Algorithm {
    build: |b, call, _| barrier(b, call.world(), call.ranks()),
    cost: |m, _| m.talk(1.0, m.peers(), 0.0),
    scratch: |_, _| 0,
    keeps_order: true,
    summary: "Each rank signals all others in one round",
};

pub fn cost(m: &Model, radix: u32) -> f64 {
    m.strides(radix).map(|(distance, peers)| m.shift(distance, peers, 0.0)).sum()
}

pub fn barrier(b: &mut Builder, group: RankGroup, radix: u32) {
    let mut stride = 1;
    while stride < group.size {
        let distances = (stride..group.size).step_by(stride as usize).take(radix as usize - 1);
        b.signal(distances.clone().map(|distance| group.rank(group.after(distance))));
        distances.for_each(|distance| b.await_signal(group.rank(group.before(distance))));
        b.end_round();
        stride = stride.saturating_mul(radix);
    }
}
