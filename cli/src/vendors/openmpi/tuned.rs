//! What both formats share: the operations, their measures of size, and the faults of some algorithms.

use crate::vendors::{
    diagnostics::Diagnostic,
    origin::OpenMpiChoice,
    reading::{ASSUMED_ELEMENT_BYTES, RuleCollector, saturating_ranks},
};
use colltune_algorithms::vendor::{from_open_mpi, open_mpi_names, to_open_mpi};
use colltune_tunefmt::{Collective, Kind, Rule, SizeScale};

/// Operations by their id.
#[rustfmt::skip]
pub const OPERATIONS: [&str; 22] = [
    "allgather", "allgatherv", "allreduce", "alltoall", "alltoallv", "alltoallw", "barrier", "bcast", "exscan", "gather",
    "gatherv", "reduce", "reduce_scatter", "reduce_scatter_block", "scan", "scatter", "scatterv", "neighbor_allgather",
    "neighbor_allgatherv", "neighbor_alltoall", "neighbor_alltoallv", "neighbor_alltoallw",
];

/// The collective of an operation's name. Rules for the others load, and do nothing.
pub fn tuned_collective(operation: &str, line: usize, reading: &mut RuleCollector) -> Option<Collective> {
    let collective = operation.parse().ok().filter(|found: &Collective| !open_mpi_names(found.kind).is_empty());
    if collective.is_none() {
        reading.warn(line, format!("Open MPI loads rules for {operation} and never uses them"));
    }
    collective
}

pub fn scale(kind: Kind) -> SizeScale {
    use Kind::*;
    match kind {
        Allgather | Alltoall | Gather | ReduceScatterBlock | Scatter => SizeScale::TimesRanks,
        Allgatherv => SizeScale::OverRanks,
        _ => SizeScale::AsIs,
    }
}

/// Whether the size comes from send arguments, which MPI ignores in place and on a scatter's other ranks.
pub fn ranks_may_disagree_on_size(kind: Kind) -> bool {
    matches!(kind, Kind::Allgather | Kind::Allgatherv | Kind::Gather | Kind::Scatter)
}

/// Whether the size is one element times the rank count.
pub fn ignores_count(kind: Kind) -> bool {
    matches!(kind, Kind::Scan | Kind::Exscan)
}

/// Whether the algorithm reorders operands without testing that the operation commutes.
pub fn needs_commutative(kind: Kind, id: u32) -> bool {
    matches!((kind, id), (Kind::Allreduce, 4 | 5) | (Kind::Reduce, 2..=5 | 8) | (Kind::ReduceScatter, 2 | 3))
}

/// Whether the algorithm reads the send count of an in-place call, on which Open MPI 5.0 crashes.
pub fn fails_in_place(kind: Kind, id: u32) -> bool {
    (kind, id) == (Kind::Allgather, 7)
}

/// The first major version that has the algorithm.
pub fn first_release(kind: Kind, OpenMpiChoice { id, fan_out, .. }: OpenMpiChoice) -> u32 {
    let same = from_open_mpi(kind, id, fan_out, 0).preset().and_then(to_open_mpi).filter(|found| found.id == id);
    // Those that no preset matches are old, but for the last of allgather and allreduce.
    same.map_or(if matches!((kind, id), (Kind::Allgather, 8) | (Kind::Allreduce, 7)) { 6 } else { 4 }, |found| {
        found.since
    })
}

/// One rule of either format.
#[derive(Clone, Copy)]
pub struct TunedRow {
    pub line: usize,
    pub choice: OpenMpiChoice,
}

impl TunedRow {
    /// Adds the row for the calls of `scope`, whose sizes are in Open MPI's measure.
    pub fn add(&self, mut scope: Rule, reading: &mut RuleCollector) -> Result<(), Diagnostic> {
        let (Self { line, choice }, kind) = (*self, scope.collective.kind);
        let (operation, id, name) = (kind.name(), choice.id, choice.name(kind));
        if name == "two_proc" && scope.max_ranks > 2 {
            reading.error(
                line,
                format!("{operation} two_proc fails the call on more than 2 ranks; fence it with a block for 3"),
            );
        }
        if fails_in_place(kind, id) {
            reading.warn(line, format!("in Open MPI 5.0, {operation} {name} fails with MPI_IN_PLACE"));
        }
        if needs_commutative(kind, id) {
            reading.note(line, format!("in Open MPI, {operation} {name} is right only if the operation commutes"));
        }
        if scope.min_bytes > 0 && !kind.has_size() {
            reading.warn(line, format!("the size of {operation} counts as 0, so this row is never reached"));
            return Ok(());
        }
        if scope.min_bytes > 0 && ranks_may_disagree_on_size(kind) {
            let risk = "from send arguments that MPI may ignore, so its ranks can choose different algorithms";
            reading.warn(line, format!("Open MPI takes the size of {operation} {risk}"));
        }
        if ignores_count(kind) && (scope.min_bytes > 0 || scope.max_bytes < u64::MAX) {
            let assumed = format!("{ASSUMED_ELEMENT_BYTES}-byte elements are assumed");
            reading.warn(line, format!("Open MPI sizes {operation} as one element times the ranks; {assumed}"));
            scope.min_ranks = scope.min_ranks.max(saturating_ranks(scope.min_bytes.div_ceil(ASSUMED_ELEMENT_BYTES)));
            scope.max_ranks = scope.max_ranks.min(saturating_ranks(scope.max_bytes / ASSUMED_ELEMENT_BYTES));
            (scope.min_bytes, scope.max_bytes) = (0, u64::MAX);
        }
        if !kind.has_size() {
            scope.max_bytes = u64::MAX;
        }
        let described = choice.describe(kind);
        let preset = reading.preset(line, &described, choice.lookup(kind));
        reading.push(Rule { preset: preset.into(), scale: scale(kind), origin: (id > 0).then_some(described), ..scope })
    }
}
