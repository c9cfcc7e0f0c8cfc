//! A file serves the shapes that it lacks.

use crate::job::{FakeJob, Moment, cell, file, key};
use colltune_planner::{Plan, Policy, least_sure_first};
use colltune_tunefmt::{Cell, NATIVE, Shape, TuningFile, summary::Source};

const FIRST: &str = "shm-direct-8k";
const SECOND: &str = "ring";

fn tuned_at(collective: &str, ranks: &[u32]) -> TuningFile {
    file(
        ranks
            .iter()
            .map(|&ranks| (key(collective, ranks, 4096), cell(&[(NATIVE, 9000), (FIRST, 3000), (SECOND, 3500)]))),
    )
}

#[test]
fn an_unmeasured_shape_starts_on_the_winner_of_the_nearest_and_names_it() {
    let job = FakeJob::new(Policy::default(), &tuned_at("allgather", &[4, 32]));
    let opening = job.opening(key("allgather", 6, 8192));
    assert_eq!((opening.plan.steady.name, opening.source), (FIRST, Source::Borrowed(Shape::one_node(4))));
    for unrelated in [key("allgather", 6, 1 << 20), key("alltoall", 6, 4096)] {
        assert_eq!(job.opening(unrelated).source, Source::None);
    }
}

#[test]
fn a_borrowed_preset_that_loses_here_gives_way_to_native_and_then_to_a_better_one() {
    let ns = |moment: Moment| match moment.preset.name {
        NATIVE => 10_000,
        SECOND => 5000,
        _ => 100_000,
    };
    let mut job = FakeJob::new(Policy::default(), &tuned_at("allgather", &[4, 8]));
    let history = job.run(key("allgather", 6, 4096), 20_000, ns);
    assert!(history.share(200.., FIRST) < 0.005 && history.share(10_000.., SECOND) > 0.98);
    assert!(job.ledger.findings.measured.is_empty());
}

#[test]
fn sums_and_cells_without_trials_borrow_only_what_both_sides_agree_on() {
    let six = key("allreduce", 6, 4096);
    for (ranks, stored) in [(&[4, 8][..], FIRST), (&[4], NATIVE)] {
        let job = || FakeJob::new(Policy::default(), &tuned_at("allreduce", ranks));
        assert_eq!((job().opening(six).stored.name, job().opening(six).plan.steady.name), (stored, FIRST));
        for job in [FakeJob { is_reproducible: true, ..job() }, FakeJob { can_exchange: false, ..job() }] {
            let opening = job.opening(six);
            assert!(opening.stored.name == stored && opening.plan == Plan::for_ever(opening.stored));
        }
    }
}

#[test]
fn an_undecided_cell_of_mixed_sizes_tries_shared_memory_unless_the_lookup_is_exact() {
    let key = key("alltoallv", 6, 0);
    let undecided = file([(key, Cell::default())]);
    let mut job = FakeJob::new(Policy::default(), &undecided);
    let opening = job.opening(key);
    assert_eq!(
        (opening.plan.steady.name, opening.stored.name, opening.source),
        ("cma-direct", NATIVE, Source::CostModel)
    );
    let exact = FakeJob::new(Policy { borrows: false, ..Policy::default() }, &undecided);
    assert_eq!(exact.opening(key).plan, Plan::for_ever(opening.stored));
    let history = job.run(key, 5000, |moment| if moment.preset.is_native() { 1000 } else { 2000 });
    assert!(history.share(1000.., NATIVE) > 0.95);
}

#[test]
fn one_variable_restores_the_exact_lookup() {
    let job = FakeJob::new(Policy { borrows: false, ..Policy::default() }, &tuned_at("allgather", &[4, 8]));
    let opening = job.opening(key("allgather", 6, 4096));
    assert!(opening.stored.is_native() && opening.plan == Plan::for_ever(opening.stored));
}

#[test]
fn the_cells_furthest_from_all_evidence_are_measured_first() {
    let at = |(ranks, bytes)| key("allgather", ranks, bytes);
    let wanted = [(4, 4096), (4, 8192), (64, 1 << 20), (64, 1 << 21), (64, 8)].map(at);
    let order = least_sure_first(&tuned_at("allgather", &[4]), &wanted);
    assert_eq!(order[0].0, wanted[3]);
    assert_eq!((order[1].0, order[4]), (wanted[4], (wanted[0], 0.0)));
}
