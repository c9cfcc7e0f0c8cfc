//! A reduce-scatter and an allgather round a ring: Patarasuk and Yuan, "Bandwidth Optimal All-reduce Algorithms for
//! Clusters of Workstations" (2009). With a segment size, it runs on one slice of P segments after another.
//!
//! Cost: 2 (P - 1) α + 2 n β + n γ. Suits long vectors. No scratch.

use super::GroupAllreduce;
use crate::{algorithm::Algorithm, allgather, builder::Builder, cost::Model, reduce_scatter};

pub const RING: Algorithm = Algorithm {
    build: |b, call, p| {
        GroupAllreduce::on_world(call)
            .slices(u64::from(p.segment) * u64::from(call.ranks()))
            .for_each(|x| allreduce(b, x));
    },
    cost: |m, p| m.sliced(f64::from(p.segment) * m.ranks, cost),
    scratch: |_, _| 0,
    keeps_order: false,
    summary: "A reduce-scatter and then an allgather round a ring",
};

pub fn cost(m: &Model) -> f64 {
    reduce_scatter::ring::cost(m) + allgather::ring::cost(m) + m.reread(m.block())
}

pub fn allreduce(b: &mut Builder, x: GroupAllreduce) {
    let blocks = x.split(x.group.size);
    let (reduction, exchange) = x.phases(&blocks);
    reduce_scatter::ring::reduce_scatter(b, reduction, |_, block| blocks.one(x.output, block));
    allgather::ring::allgather(b, exchange);
}
