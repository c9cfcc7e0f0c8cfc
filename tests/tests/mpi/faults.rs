//! Faults of the system, injected by `programs/shims/faults.c`, and jobs that die.

use crate::{BIN, DUMP, FILE, cell_of_a_pair, each, file_that_picks, pair, workload};
use colltune_tests::{Host, Launch, Outcome, compile_library, paths};
use std::{collections::BTreeSet, env, ffi::OsString, fs, path::Path};

const CALLS: &str = "walk:480 iwalk:160";

fn with_fault(job: Launch, rank: u32, fault: &str) -> Launch {
    let preload = env::join_paths([compile_library(None, "shims/faults.c"), paths::library()]).unwrap();
    job.rank_env(rank, "LD_PRELOAD", preload).rank_env(rank, "FAULT", fault)
}

#[track_caller]
fn survived(job: Launch) -> Outcome {
    let outcome = job.run().passed().left_the_host();
    assert!(outcome.stderr.contains("injected") && outcome.notices().len() <= 1, "{outcome}");
    outcome
}

fn names_in(directory: impl AsRef<Path>) -> BTreeSet<OsString> {
    fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().file_name()).collect()
}

#[test]
fn ranks_do_without_shared_memory_together_when_one_cannot_have_it() {
    each([("fallocate", 0), ("fallocate", 2)], |(fault, rank)| {
        let job = with_fault(workload(Host::OpenMpi, 3, CALLS), rank, fault);
        for job in [job.clone().shuffled(1), job.tuning().env("I_MPI_ADJUST_BCAST", "binomial")] {
            let summary = survived(job).summary();
            assert!(!summary.shared_memory && !summary.usage.iter().any(|usage| usage.preset.starts_with("shm-")));
        }
    });
    survived(with_fault(pair(CALLS), 1, "fallocate").racing());
}

#[test]
fn a_rank_that_may_not_open_shared_memory_by_its_path_is_handed_it() {
    let outcome = survived(with_fault(workload(Host::OpenMpi, 3, "walk:34"), 1, "open").shuffled(1));
    assert!(outcome.summary().shared_memory, "{outcome}");
}

#[test]
fn a_fault_on_one_of_two_nodes_leaves_the_other_in_step() {
    each(["fallocate", "single_copy"], |fault| {
        survived(with_fault(workload(Host::Mpich5, 4, "walk:96"), 3, fault).two_nodes().shuffled(1));
    });
}

#[test]
fn ranks_do_without_single_copies_together_when_one_is_denied_them() {
    each([(Host::OpenMpi, 3, 2), (Host::Mpich, 2, 0)], |(host, ranks, rank)| {
        let summary = survived(with_fault(workload(host, ranks, CALLS), rank, "single_copy").shuffled(1)).summary();
        assert!(summary.shared_memory && !summary.single_copy, "{summary:?}");
        assert!(!summary.usage.iter().any(|usage| usage.preset.starts_with("cma-")));
    });
}

#[test]
fn single_copies_may_be_denied_in_mid_run() {
    let job = pair("allgather:600000:40 iallgather:600000:40").env("FAULT_AFTER", "20");
    let job = job.env("I_MPI_ADJUST_ALLGATHER", "cma-direct").env("I_MPI_ADJUST_IALLGATHER", "cma-direct");
    survived(with_fault(job, 1, "single_copy"));
}

#[test]
fn a_full_disk_at_the_dump_leaves_the_old_file_whole() {
    let directory = tempfile::Builder::new().prefix("full-disk").tempdir().unwrap();
    let path = file_that_picks(directory.path(), "allreduce", "ring");
    let (names, contents) = (names_in(&directory), fs::read(&path).unwrap());
    // The job loads the file too, or it would first set the old one aside.
    let outcome = survived(with_fault(pair(CALLS), 0, "disk").tuning().env(BIN, &path).env(DUMP, &path));
    assert_eq!(outcome.noticed_once(&[DUMP, "No space left"]).summary().dumped, None);
    assert_eq!((names_in(&directory), fs::read(&path).unwrap()), (names, contents));
}

#[test]
fn a_killed_rank_ends_the_job_and_leaves_nothing_behind() {
    each(Host::MAIN, |host| {
        let scratch = tempfile::tempdir().unwrap();
        let outcome = workload(host, 2, "walk:64 die:1").shuffled(1).ranks_env("TMPDIR", scratch.path()).run();
        assert!(!outcome.status.success() && !outcome.timed_out(), "{outcome}");
        assert!(names_in(outcome.path(".")).iter().eq(["stderr", "stdout"]), "{outcome}");
        let left = names_in("/dev/shm").into_iter().chain(names_in(&scratch));
        assert_eq!(left.filter(|name| name.to_string_lossy().contains("colltune")).count(), 0);
    });
}

#[test]
fn a_job_that_is_killed_has_saved_its_evidence() {
    let calls = format!("allreduce:8:3000 {} die:0", "sleep:500 allreduce:8:3000 ".repeat(5));
    let outcome = pair(&calls).tuning().env(DUMP, FILE).env("COLLTUNE_SAVE_SECONDS", "1").run();
    assert!(!outcome.status.success(), "{outcome}");
    assert!(outcome.dump(FILE).cells[&cell_of_a_pair("allreduce", 8)].winner.is_some());
}
