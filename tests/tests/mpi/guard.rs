//! Which of a file's winners are held against `native`, and what becomes of one that has gone stale.

use crate::{BIN, FILE, collective, each, workload};
use colltune_tests::{Host, Launch, Outcome, compile_library, paths};
use colltune_tunefmt::{Cell, CellKey, NATIVE, Shape, SizeClass, TuningFile};
use std::{collections::BTreeSet, env};

const WINNER: &str = "shm-direct-8k";
/// It loses under [`with_slow_copies`].
const STALE_WINNER: &str = "cma-direct";
/// The size of the sums that the scenario `repeated_sum` makes.
const SUM_BYTES: u64 = 65_536;

fn key(ranks: u32, name: &str, bytes: u64) -> CellKey {
    let collective = collective(name);
    let size = SizeClass::of(if collective.kind.has_size() { bytes } else { 0 });
    CellKey::new(collective, Shape::one_node(ranks), size)
}

/// Runs a job with a file in which `native` took `native_ns`, and the winner 1,000.
fn with_file(job: Launch, key: CellKey, winner: &str, native_ns: u64) -> Outcome {
    let mut cell = Cell { winner: Some(winner.into()), ..Cell::default() };
    for _ in 0..50 {
        cell.record(winner, 1000);
        cell.record(NATIVE, native_ns);
    }
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join(FILE);
    TuningFile { cells: [(key, cell)].into(), ..TuningFile::default() }.write(&path).unwrap();
    job.env(BIN, path).run().passed()
}

fn presets(ranks: u32, name: &str, bytes: u64, native_ns: u64, change: impl Fn(Launch) -> Launch) -> BTreeSet<String> {
    let job = change(workload(Host::OpenMpi, ranks, &format!("{name}:{bytes}:400")));
    with_file(job, key(ranks, name, bytes), WINNER, native_ns).presets(name)
}

fn with_slow_copies(job: Launch) -> Launch {
    let preload = env::join_paths([compile_library(None, "slow_copies.c"), paths::library()]).unwrap();
    job.ranks_env("LD_PRELOAD", preload).env("OMPI_MCA_btl_vader_single_copy_mechanism", "none")
}

#[test]
fn winners_of_any_size_and_kind_are_held_against_native() {
    let cases = [(2, "allreduce", 8), (2, "iallreduce", 8192), (3, "allreduce", 8192), (3, "alltoallv", 64)];
    each(cases, |(ranks, name, bytes)| {
        assert_eq!(presets(ranks, name, bytes, 2000, |job| job), [NATIVE.into(), WINNER.into()].into());
    });
}

#[test]
fn a_winner_that_was_set_by_hand_is_left_alone() {
    assert_eq!(presets(2, "allreduce", 8192, 500, |job| job), [WINNER.into()].into());
}

#[test]
fn variables_switch_the_guard_off() {
    each([("COLLTUNE_GUARD", "off"), ("I_MPI_CBWR", "1"), ("I_MPI_ADJUST_ALLREDUCE", WINNER)], |(name, value)| {
        assert_eq!(presets(2, "allreduce", 8192, 2000, |job| job.env(name, value)), [WINNER.into()].into());
    });
}

#[test]
fn the_host_takes_back_integer_sums_from_a_stale_winner() {
    let job = with_slow_copies(workload(Host::OpenMpi, 3, &format!("allreduce:{SUM_BYTES}:600")));
    let usage = with_file(job, key(3, "allreduce", SUM_BYTES), STALE_WINNER, 2000).summary().usage;
    assert!(usage.iter().any(|usage| usage.preset == NATIVE && usage.calls > 300), "{usage:?}");
}

#[test]
fn floating_point_sums_stay_with_a_stale_winner() {
    let job = Launch::new(Host::OpenMpi, 3, "data.c").args(["repeated_sum"]);
    let guarded = with_file(with_slow_copies(job.clone()), key(3, "allreduce", SUM_BYTES), STALE_WINNER, 2000);
    let forced = job.env("I_MPI_ADJUST_ALLREDUCE", STALE_WINNER).run().passed_silently();
    assert_eq!(guarded.ran_only("allreduce", SUM_BYTES, STALE_WINNER).stdout, forced.stdout);
}
