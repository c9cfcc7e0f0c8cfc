//! Compositions of the host's own collectives, which keep any offload that the host has. Hosts break the rule that a
//! collective should be no slower than its parts: Hunold, Carpen-Amarie, Lübbe and Träff, "PGMPI: Verifying
//! Self-Consistent MPI Performance Guidelines" (2016). The engine runs them; here are only their costs.

use crate::{algorithm::Algorithm, allreduce, bcast, peers::Butterfly};

/// What two calls into the host cost beyond the same rounds in one schedule.
const EXTRA_CALL_NS: f64 = 300.0;

pub const REDUCE_SCATTER_ALLGATHER: Algorithm = Algorithm {
    build: |_, _, _| {},
    cost: |m, _| EXTRA_CALL_NS + allreduce::rabenseifner::cost(m, Butterfly::Doubling).min(allreduce::ring::cost(m)),
    scratch: |_, _| 0,
    // Some hosts get non-commutative reduce-scatters wrong.
    keeps_order: false,
    summary: "The host's reduce-scatter, then its allgather",
};

pub const SCATTER_ALLGATHER: Algorithm = Algorithm {
    build: |_, _, _| {},
    cost: |m, _| EXTRA_CALL_NS + bcast::scatter_allgather::doubling_cost(m).min(bcast::scatter_allgather::ring_cost(m)),
    scratch: |_, _| 0,
    keeps_order: true,
    summary: "The host's scatter, then its allgather",
};
