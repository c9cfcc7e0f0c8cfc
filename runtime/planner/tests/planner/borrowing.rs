//! A file serves the shapes that it lacks.

use crate::job::{FakeJob, Moment, across_nodes, cell, file, key};
use colltune_planner::{Policy, Reproducibility, least_sure_first};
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
    assert_eq!(job.first(key("allgather", 6, 8192), false), (FIRST, Source::Borrowed(Shape::one_node(4))));
    for unrelated in [key("allgather", 6, 1 << 20), key("alltoall", 6, 4096)] {
        assert_eq!(job.first(unrelated, false), (NATIVE, Source::None));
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
}

#[test]
fn sums_and_cells_without_trials_borrow_only_what_both_sides_agree_on() {
    let six = key("allreduce", 6, 4096);
    for (ranks, stored) in [(&[4, 8][..], FIRST), (&[4], NATIVE)] {
        let job = |policy| FakeJob::new(policy, &tuned_at("allreduce", ranks));
        assert_eq!([true, false].map(|rounds| job(Policy::default()).first(six, rounds).0), [stored, FIRST]);
        let reproducible = Policy { reproducibility: Reproducibility::SameSettings, ..Policy::default() };
        for policy in [reproducible, Policy { guards: false, ..Policy::default() }] {
            let opening = job(policy).opening(six);
            assert!(opening.steady.name == stored && opening.is_for_ever());
        }
    }
}

#[test]
fn a_cell_that_a_run_left_undecided_starts_as_that_run_did() {
    for key in [key("alltoallv", 6, 0), key("reduce", 4, 24 << 20), across_nodes(key("allreduce", 12, 8))] {
        let undecided = file([(key, Cell::default())]);
        let (live, _) = FakeJob::new(crate::job::tuning(false), &file([])).first(key, true);
        let mut job = FakeJob::new(Policy::default(), &undecided);
        assert!(live != NATIVE && job.first(key, true) == (live, Source::CostModel));
        let history = job.run(key, 5000, |moment| if moment.preset.is_native() { 1000 } else { 2000 });
        assert!(history.share(1000.., NATIVE) > 0.95);
    }
}

#[test]
fn one_variable_restores_the_exact_lookup() {
    let job = FakeJob::new(Policy { borrows: false, ..Policy::default() }, &tuned_at("allgather", &[4, 8]));
    let opening = job.opening(key("allgather", 6, 4096));
    assert!(opening.steady.is_native() && opening.is_for_ever());
}

#[test]
fn the_cells_furthest_from_all_evidence_are_measured_first() {
    let at = |(ranks, bytes)| key("allgather", ranks, bytes);
    let wanted = [(4, 4096), (4, 8192), (64, 1 << 20), (64, 1 << 21), (64, 8)].map(at);
    let order = least_sure_first(&tuned_at("allgather", &[4]), &wanted);
    assert_eq!(order[0].0, wanted[3]);
    assert_eq!((order[1].0, order[4]), (wanted[4], (wanted[0], 0.0)));
}
