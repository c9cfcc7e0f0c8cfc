//! The operations and algorithms that MPICH's generic layer knows, in releases 4.0 to 5.0.

use crate::vendors::{
    origin::base_name,
    release::{Release, parse_release},
};
use colltune_tunefmt::{Collective, Kind, SizeScale};

/// Every operation that a selection file must cover, without the `i` of its non-blocking form.
#[rustfmt::skip]
pub const OPERATIONS: [&str; 22] = [
    "allgather", "allgatherv", "allreduce", "alltoall", "alltoallv", "alltoallw", "barrier", "bcast", "exscan", "gather",
    "gatherv", "neighbor_allgather", "neighbor_allgatherv", "neighbor_alltoall", "neighbor_alltoallv",
    "neighbor_alltoallw", "reduce", "reduce_scatter", "reduce_scatter_block", "scan", "scatter", "scatterv",
];

pub fn all_operations() -> impl Iterator<Item = String> {
    ["", "i"].into_iter().flat_map(|form| OPERATIONS.map(|operation| format!("{form}{operation}")))
}

pub fn blocking_form(operation: &str) -> &str {
    operation.strip_prefix('i').unwrap_or(operation)
}

/// Algorithms for intracommunicators. `name@4.1` came with that release.
fn algorithms(operation: &str) -> &'static str {
    match operation {
        "allgather" => "brucks recursive_doubling ring k_brucks@4.1 recexch_doubling@4.2 recexch_halving@4.2",
        "allgatherv" => "brucks recursive_doubling ring",
        "allreduce" => {
            "smp recursive_doubling reduce_scatter_allgather tree@4.1 recexch@4.1 ring@4.1 \
             k_reduce_scatter_allgather@4.1 recursive_multiplying@4.3 ccl@5.0"
        }
        "alltoall" => "brucks pairwise pairwise_sendrecv_replace scattered k_brucks@4.1",
        "alltoallv" | "alltoallw" => "pairwise_sendrecv_replace scattered",
        "barrier" => "smp dissemination k_dissemination@4.1 recexch@4.1",
        "bcast" => {
            "binomial smp scatter_recursive_doubling_allgather scatter_ring_allgather tree@4.1 pipelined_tree@4.1"
        }
        "exscan" => "recursive_doubling",
        "gather" | "scatter" => "binomial",
        "gatherv" | "scatterv" => "linear",
        "reduce" => "binomial smp reduce_scatter_gather",
        "reduce_scatter" | "reduce_scatter_block" => "noncommutative pairwise recursive_doubling recursive_halving",
        "scan" => "smp recursive_doubling",
        "iallgather" | "iallgatherv" => {
            "sched_brucks sched_recursive_doubling sched_ring tsp_brucks tsp_recexch_doubling tsp_recexch_halving tsp_ring"
        }
        "iallreduce" => {
            "sched_naive sched_smp sched_recursive_doubling sched_reduce_scatter_allgather tsp_recexch_single_buffer \
             tsp_recexch_multiple_buffer tsp_recexch_reduce_scatter_recexch_allgatherv tsp_ring tsp_tree"
        }
        "ialltoall" => {
            "sched_brucks sched_inplace sched_pairwise sched_permuted_sendrecv tsp_brucks tsp_ring tsp_scattered"
        }
        "ialltoallv" => "sched_blocked sched_inplace tsp_blocked tsp_inplace tsp_scattered",
        "ialltoallw" => "sched_blocked sched_inplace tsp_blocked tsp_inplace",
        "ibarrier" => "sched_recursive_doubling tsp_recexch tsp_k_dissem@4.1",
        "ibcast" => {
            "sched_binomial sched_smp sched_scatter_recursive_doubling_allgather sched_scatter_ring_allgather tsp_ring \
             tsp_tree tsp_scatterv_recexch_allgatherv"
        }
        "iexscan" => "sched_recursive_doubling",
        "igather" | "iscatter" => "sched_binomial tsp_tree",
        "ireduce" => "sched_binomial sched_smp sched_reduce_scatter_gather tsp_ring tsp_tree",
        "ireduce_scatter" | "ireduce_scatter_block" => {
            "sched_noncommutative sched_pairwise sched_recursive_doubling sched_recursive_halving tsp_recexch"
        }
        "iscan" => "sched_smp sched_recursive_doubling tsp_recursive_doubling",
        _ if operation.starts_with('i') => "sched_linear tsp_linear",
        _ => "",
    }
}

pub const OLDEST: Release = (4, 0);

/// The first release with this algorithm, if any has it.
pub fn introduced(operation: &str, algorithm: &str) -> Option<Release> {
    if algorithm == "nb" && !operation.starts_with('i') {
        return Some(OLDEST);
    }
    algorithms(operation).split_whitespace().find_map(|entry| match entry.split_once('@') {
        Some((name, release)) => parse_release(release).ok().filter(|_| name == algorithm),
        None => (entry == algorithm).then_some(OLDEST),
    })
}

/// The tests that a call must pass before this algorithm may run it. MPICH does not check them for a leaf.
pub fn guards(operation: &str, algorithm: &str) -> &'static [&'static str] {
    const PARENT: &str = "comm_hierarchy=parent";
    const COMMUTATIVE: &str = "is_commutative=yes";
    const POWER_OF_TWO: &str = "comm_size=pow2";
    match (blocking_form(operation), base_name(algorithm)) {
        ("allgather" | "allgatherv", "recursive_doubling") => &[POWER_OF_TWO],
        ("allreduce", "reduce_scatter_allgather") | ("reduce", "reduce_scatter_gather") => {
            &["is_op_built_in=yes", "count=any"]
        }
        ("allreduce" | "reduce", "smp") => &[PARENT, COMMUTATIVE],
        ("allreduce", "recursive_doubling" | "nb" | "naive") | ("reduce", "binomial" | "nb") => &[],
        ("allreduce" | "reduce", _) => &[COMMUTATIVE],
        (_, "pairwise_sendrecv_replace" | "inplace") => &["is_sendbuf_inplace=yes"],
        ("alltoall" | "alltoallv" | "alltoallw", base) if base != "nb" => &["is_sendbuf_inplace=no"],
        ("bcast", "scatter_recursive_doubling_allgather") => &[POWER_OF_TWO],
        // The non-blocking one looks at the order of the ranks itself.
        ("scan", "smp") if operation == "scan" => &[PARENT, "is_node_consecutive=yes"],
        (_, "smp") => &[PARENT],
        ("reduce_scatter", "noncommutative") => &[POWER_OF_TWO, "is_block_regular=yes"],
        ("reduce_scatter_block", "noncommutative") => &[POWER_OF_TWO],
        ("reduce_scatter" | "reduce_scatter_block", "pairwise" | "recursive_halving" | "recexch") => &[COMMUTATIVE],
        _ => &[],
    }
}

/// Whether MPICH can evaluate a test of `subject` for this operation. Where it cannot, it aborts.
pub fn can_test(operation: &str, subject: &str) -> bool {
    let operations = match subject {
        "avg_msg_size" => "allreduce bcast reduce alltoall",
        "total_msg_size" => {
            "allreduce bcast reduce alltoall alltoallv alltoallw allgather allgatherv reduce_scatter \
             reduce_scatter_block gather scatter"
        }
        "count" if operation == "ibcast" => "",
        "count" => "bcast allreduce reduce allgather allgatherv reduce_scatter reduce_scatter_block",
        "is_commutative" => "allreduce reduce reduce_scatter reduce_scatter_block",
        "is_op_built_in" => "allreduce reduce",
        "is_sendbuf_inplace" => "alltoall alltoallv alltoallw",
        "is_block_regular" => "reduce_scatter",
        _ => return true,
    };
    operations.split_whitespace().any(|known| known == blocking_form(operation))
}

/// `MPIR_Reduce_scatter_` for `reduce_scatter`.
pub fn function_prefix(operation: &str) -> String {
    let (first, rest) = operation.split_at(1);
    format!("MPIR_{}{rest}_", first.to_ascii_uppercase())
}

/// The test that measures a collective in bytes on which all ranks agree, and its measure.
pub fn size_test(collective: Collective) -> Option<(&'static str, SizeScale)> {
    use Kind::*;
    match collective.kind {
        Allreduce | Alltoall | Bcast | Reduce => Some(("avg_msg_size", SizeScale::AsIs)),
        Allgatherv | ReduceScatter => Some(("total_msg_size", SizeScale::AsIs)),
        ReduceScatterBlock if collective.nonblocking => None,
        Allgather | ReduceScatterBlock => Some(("total_msg_size", SizeScale::TimesRanks)),
        _ => None,
    }
}
