//! Each rank hands its vector to all others and reduces them all itself, from the left, so all get the same bits.
//!
//! One latency, but P - 1 vectors to read: suits short vectors and few ranks. Scratch: n from the third rank on.

use crate::{algorithm::Algorithm, parts::whole_vectors};

pub const DIRECT: Algorithm = Algorithm {
    build: |b, call, _| whole_vectors::direct(b, call.world(), call.input(), call.output()),
    cost: |m, _| m.fan_in(1.0, m.peers()),
    scratch: |x, _| x.vectors(if x.ranks > 2 { 2 } else { 1 }),
    keeps_order: true,
    summary: "Each rank gives its vector to all others and reduces all vectors itself",
};
