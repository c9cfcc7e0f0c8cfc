//! Each rank reduces one block of the vector, straight from its peers, and hands the result to all.
//!
//! Every byte of input is read once and the work is even: suits long vectors in shared memory. Run slice by slice, a
//! result is still in cache when it is handed on. Scratch: one block above two ranks.

use super::GroupAllreduce;
use crate::{algorithm::Algorithm, allgather, blocks::slice_bytes, builder::Builder, cost::Model, reduce_scatter};

pub const SPLIT: Algorithm = Algorithm {
    build: |b, call, p| {
        GroupAllreduce::on_world(call).slices(slice_bytes(p.segment, call.ranks())).for_each(|x| allreduce(b, x));
    },
    cost: |m, p| m.sliced(slice_bytes(p.segment, m.ranks as u32) as f64, cost),
    scratch: |x, p| x.slice(slice_bytes(p.segment, x.ranks as u32)).share(x.ranks).blocks(u64::from(x.ranks > 2)),
    keeps_order: true,
    summary: "Each rank reduces one block of the vector and gives the result to all",
};

pub fn cost(m: &Model) -> f64 {
    reduce_scatter::direct::cost(m, 1.0) + allgather::direct::cost(m) + m.reread(m.block())
}

pub fn allreduce(b: &mut Builder, x: GroupAllreduce) {
    let blocks = x.split(x.group.size);
    let (reduction, exchange) = x.phases(&blocks);
    reduce_scatter::direct::reduce_scatter(b, reduction);
    allgather::direct::allgather(b, exchange);
}
