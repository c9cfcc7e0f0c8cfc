//! Which communicators are served, and the reasons that the summary gives for the calls that are not.

use crate::{DUMP, FILE, cell_of_a_pair, each, workload};
use colltune_tests::{Host, Launch, Outcome};
use colltune_tunefmt::{NATIVE, coverage::Reason};
use std::fs;

#[test]
fn a_communicator_that_only_makes_nonblocking_calls_is_tuned() {
    let births = ["comm:copy", "idup", "unused:199 comm:late", "unused:199 idup"];
    each(births.into_iter().flat_map(|birth| [(Host::OpenMpi, birth), (Host::Mpich, birth)]), |(host, birth)| {
        let job = workload(host, 2, &format!("{birth} iallreduce:8:3000")).tuning().env(DUMP, FILE);
        let file = job.run().passed_silently().left_the_host().dump(FILE);
        let cell = &file.cells[&cell_of_a_pair("iallreduce", 8)];
        assert!(cell.evidence.len() > 1 && cell.evidence.contains_key(NATIVE), "{cell:?}");
    });
}

/// How many messages Open MPI says that it sent, in a job with a shared-memory preset forced on 32 communicators.
fn host_messages(ranks: u32, rounds: u32, preset: &str) -> u64 {
    let job = workload(Host::OpenMpi, ranks, &format!("crowd:32:{rounds}")).env("I_MPI_ADJUST_ALLREDUCE", preset);
    let counting = [("pml", "ob1,monitoring"), ("pml_monitoring_enable", "1"), ("pml_monitoring_enable_output", "3")];
    let mut job = job.env("OMPI_MCA_pml_monitoring_filename", "sent").time_limit(600);
    for (name, value) in counting {
        job = job.ranks_env(&format!("OMPI_MCA_{name}"), value);
    }
    let outcome = job.run().passed_silently().ran_only("allreduce", 8, preset);
    let mut messages = 0;
    for rank in 0..ranks {
        // A row is: E or I, sender, receiver, "N bytes", "N msgs sent".
        let table = fs::read_to_string(outcome.path(&format!("sent.{rank}.prof"))).unwrap();
        for row in table.lines().filter(|row| row.starts_with("E\t") || row.starts_with("I\t")) {
            messages += row.split_whitespace().nth(5).unwrap().parse::<u64>().unwrap();
        }
    }
    messages
}

#[test]
fn many_communicators_of_many_ranks_all_get_shared_memory() {
    assert!(host_messages(2, 2, "ring") > host_messages(2, 1, "ring"), "the count misses our messages");
    assert_eq!(host_messages(24, 6, "shm-knomial-4"), host_messages(24, 3, "shm-knomial-4"));
}

#[track_caller]
fn assert_calls(outcome: &Outcome, expected: &[(Reason, u64)]) {
    let coverage = outcome.summary().coverage;
    let found = Vec::from_iter(coverage.iter().filter(|row| row.calls > 0).map(|row| (row.reason, row.calls)));
    assert_eq!(found, expected, "{outcome}");
}

#[test]
fn every_call_is_counted_once_under_its_reason() {
    let calls = "allreduce:8:100 ialltoallw:8:50 neighbor_alltoall:8:30 bcast:0:7 unused:40 comm:brief scan:8:3";
    let outcome = workload(Host::OpenMpi, 2, calls).tuning().run().passed_silently();
    assert_calls(&outcome, &[(Reason::Tuned, 360), (Reason::NoData, 14), (Reason::ShortLived, 6)]);
    let alone = workload(Host::OpenMpi, 1, "allreduce:8:9").tuning().run().passed_silently();
    assert_calls(&alone, &[(Reason::OneRank, 9)]);
}

#[test]
fn intercommunicators_files_and_sessions_are_named_as_reasons() {
    let cases = [
        (Host::OpenMpi, "control_flow.c", "intercommunicator", Reason::Intercommunicator),
        (Host::Mpich, "control_flow.c", "file_access", Reason::MpiIo),
        (Host::Mpich5, "sessions.c", "beside_world", Reason::UnknownCommunicator),
    ];
    each(cases, |(host, program, scenario, reason)| {
        let outcome = Launch::new(host, 2, program).args([scenario]).tuning().run().passed_silently();
        assert!(
            outcome.calls_for(reason) > 0 && outcome.calls_for(Reason::Tuned) > 0,
            "{:?}",
            outcome.summary().coverage
        );
    });
}

#[test]
fn the_info_key_for_reproducible_sums_keeps_a_communicators_reductions_with_the_host() {
    each([(Host::Intel, "cbwr"), (Host::Intel, "cbwr-at-birth"), (Host::OpenMpi, "cbwr")], |(host, birth)| {
        let calls = format!("allreduce:8:9 {birth} allreduce:64:9 ireduce:64:9 scan:64:9 bcast:64:9");
        let outcome = workload(host, 2, &calls).shuffled(1).run().passed_silently();
        assert_eq!(outcome.calls_for(Reason::LeftToHost), 2 * 27, "{:?}", outcome.summary().coverage);
        for (name, bytes, served) in [("allreduce", 8, true), ("allreduce", 64, false), ("bcast", 64, true)] {
            assert_eq!(outcome.presets_at(name, bytes).iter().any(|preset| preset != NATIVE), served, "{name} {bytes}");
        }
    });
}

#[test]
fn a_number_without_a_preset_reaches_intel_mpi_and_keeps_its_collective_there() {
    each([("GATHERV", "3"), ("ALLTOALLW", "1")], |(name, number)| {
        let (variable, collective) = (format!("I_MPI_ADJUST_{name}"), name.to_lowercase());
        let job = workload(Host::Intel, 2, &format!("{collective}:64:300 bcast:64:300")).tuning();
        // At this level Intel MPI lists the variables that it has read.
        let outcome = job.env(&variable, number).env("I_MPI_DEBUG", "5").run().passed().left_the_host();
        assert!(outcome.stdout.contains(&format!("{variable}={number}")), "{outcome}");
        assert!(outcome.presets(&collective).iter().all(|preset| preset == NATIVE), "{outcome}");
    });
}
