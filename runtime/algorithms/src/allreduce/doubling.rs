//! Recursive doubling, and recursive multiplying by any radix k ("Generalisation of recursive doubling for allreduce",
//! Parallel Computing, 2017): in each of log_k P rounds, teams of k ranks reduce their whole vectors.
//!
//! Cost: log_k P (α + (k - 1) n (β + γ)), and two more messages where ranks are folded. Suits short vectors.
//! Scratch: n, or 2n above radix 2.
//!
//! Six ranks at radix 2: 1 folds into 0 and 3 into 2; then 0-2 and 4-5; then 0-4 and 2-5; then 0 tells 1 and 2 tells 3.

use crate::{algorithm::Algorithm, parts::whole_vectors};

pub const DOUBLING: Algorithm = Algorithm {
    build: |b, call, p| whole_vectors::doubling(b, call.world(), p.radix, call.input(), call.output()),
    cost: |m, p| whole_vectors::doubling_cost(m, p.radix),
    scratch: |x, _| x.vectors(3),
    keeps_order: true,
    summary: "Teams of {radix} ranks swap and reduce whole vectors, at growing distances",
};
