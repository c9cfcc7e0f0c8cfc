//! A recursive-doubling allreduce, of which each rank keeps its block.
//!
//! log P rounds of whole vectors, in rank order: suits short vectors. Scratch: 2n.

use super::direct;
use crate::{algorithm::Algorithm, parts::whole_vectors};

pub const DOUBLING: Algorithm = Algorithm {
    build: |b, call, p| {
        super::on_world(b, call, |b, x| {
            if x.group.size <= 2 {
                return direct::reduce_scatter(b, x);
            }
            let sum = b.scratch(x.input.len);
            whole_vectors::doubling(b, x.group, p.radix, x.input, sum);
            b.copy(x.blocks.one(sum, x.group.me), x.output);
        });
    },
    cost: |m, p| if m.ranks <= 2.0 { direct::cost(m, 1.0) } else { whole_vectors::doubling_cost(m, p.radix) },
    scratch: |x, _| x.vectors(3),
    keeps_order: true,
    summary: "All ranks reduce the whole vector by recursive doubling, and each keeps its block",
};
