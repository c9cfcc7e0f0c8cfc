//! Each rank reduces one block of the vector, straight from its peers, and sends the result to the root.
//!
//! All ranks share the arithmetic that a tree leaves to a few: suits long vectors in shared memory. Run slice by slice,
//! a result is still in cache when it is sent. Scratch: two blocks.

use crate::{
    algorithm::{Algorithm, Parameters},
    blocks::{Blocks, slice_bytes},
    builder::Builder,
    call::Call,
    gather,
    reduce_scatter::{self, GroupReduction},
};

pub const SPLIT: Algorithm = Algorithm {
    build: reduce,
    cost: |m, p| {
        m.sliced(slice_bytes(p.segment, m.ranks as u32) as f64, |m| {
            reduce_scatter::direct::cost(m, 1.0) + gather::direct::cost(m, m.ranks) + m.reread(m.block())
        })
    },
    scratch: |x, p| x.slice(slice_bytes(p.segment, x.ranks as u32)).share(x.ranks).blocks(2),
    keeps_order: true,
    summary: "Each rank reduces one block of the vector and sends the result to the root",
};

fn reduce(b: &mut Builder, call: &Call, p: &Parameters) {
    let (group, is_root) = (call.world(), call.rank == call.root);
    let slices = Blocks::slices(call.bytes, call.unit, slice_bytes(p.segment, group.size), group.size);
    for slice in 0..slices.count() {
        let input = slices.one(call.input(), slice);
        let blocks = Blocks::split(input.len, call.unit, group.size);
        let result = |block| blocks.one(slices.one(call.output(), slice), block);
        b.phase(|b| {
            let output = if is_root { result(group.me) } else { b.scratch(blocks.len_of(group.me)) };
            reduce_scatter::direct::reduce_scatter(b, GroupReduction { group, blocks: &blocks, input, output });
            if is_root {
                let sources = group.distances_on_to(blocks.filled()).map(|distance| group.after(distance));
                sources.for_each(|from| b.receive(from, result(from)));
            } else {
                b.send(call.root, output);
            }
        });
    }
}
