//! Each rank reduces one block of the vector, straight from its peers, and hands the result to all.
//!
//! Every byte of input is read once and the work is even: suits long vectors in shared memory. Run slice by slice, a
//! result is still in cache when it is handed on. Scratch: one block above two ranks.

use super::Sum;
use crate::{algorithm::Algorithm, allgather, builder::Builder, cost::Model, reduce_scatter};

/// Slices grow with the number of ranks so that blocks stay worth a message.
const LEAST_BLOCK_BYTES: u64 = 8 << 10;

pub const SPLIT: Algorithm = Algorithm {
    build: |b, call, p| {
        Sum::on_world(call).slices(slice_bytes(p.segment, call.ranks())).for_each(|x| allreduce(b, x));
    },
    cost: |m, p| m.sliced(slice_bytes(p.segment, m.ranks as u32) as f64, cost),
    scratch: |x, p| x.slice(slice_bytes(p.segment, x.ranks as u32)).share(x.ranks).blocks(u64::from(x.ranks > 2)),
    keeps_order: true,
    summary: "Each rank reduces one block of the vector and gives the result to all",
};

/// The bytes of a slice, or 0 for none.
pub fn slice_bytes(segment: u32, ranks: u32) -> u64 {
    if segment == 0 { 0 } else { u64::from(segment).max(LEAST_BLOCK_BYTES * u64::from(ranks)) }
}

fn cost(m: &Model) -> f64 {
    reduce_scatter::direct::cost(m, 1.0) + allgather::direct::cost(m) + m.reread(m.block())
}

fn allreduce(b: &mut Builder, x: Sum) {
    let blocks = x.split(x.group.size);
    let (reduction, exchange) = x.phases(&blocks);
    reduce_scatter::direct::reduce_scatter(b, reduction);
    allgather::direct::allgather(b, exchange);
}
