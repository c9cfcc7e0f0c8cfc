//! Jobs whose ranks disagree about a call, or about having the library. None may hang or get wrong data.

use crate::{each, workload};
use colltune_tests::{Host, Launch, Outcome};

const DISAGREE: &str = "ranks disagree about";

/// The last rank makes the call `odd`, and the others `usual`.
fn job(host: Host, ranks: u32, usual: &str, odd: &str) -> Launch {
    Launch::new(host, ranks, "disagree.c").args([usual, odd]).time_limit(60)
}

fn forced(job: Launch, call: &str, preset: &str) -> Launch {
    let (collective, _) = call.split_once(':').unwrap();
    job.env(&format!("I_MPI_ADJUST_{}", collective.to_uppercase()), preset)
}

/// Asserts that the job ended by itself, and that the library named the cause with all these words.
#[track_caller]
fn ended_saying(outcome: &Outcome, cause: &str, words: &[&str]) {
    assert!(!outcome.status.success() && !outcome.timed_out() && !outcome.stderr.contains("FAILED"), "{outcome}");
    let notices = outcome.notices();
    let has_word = |line: &str, word| line.split(|c: char| !c.is_alphanumeric() && c != '_').any(|found| found == word);
    let names_it = |line: &&str| line.contains(cause) && words.iter().all(|&word| has_word(line, word));
    assert!(!notices.is_empty() && notices.iter().all(names_it), "expected {cause:?} and {words:?}\n{outcome}");
}

#[track_caller]
fn ran_or_named_both(job: Launch, usual: &str, odd: &str) {
    let outcome = job.run();
    if outcome.status.success() {
        outcome.passed();
        return;
    }
    ended_saying(&outcome, DISAGREE, &Vec::from_iter(usual.split(':').chain(odd.split(':'))));
}

#[test]
fn unequal_sizes_that_the_host_runs_run_or_are_named() {
    let cases = [("bcast:40", "bcast:400"), ("bcast:40", "bcast:60"), ("ibcast:40", "ibcast:400000")];
    each(cases.into_iter().chain([("gather:400", "gather:40")]), |(usual, odd)| {
        let job = job(Host::OpenMpi, 2, usual, odd);
        job.clone().host_alone().run().passed();
        ran_or_named_both(job.clone().tuning(), usual, odd);
        ran_or_named_both(job.shuffled(1), usual, odd);
    });
}

#[test]
fn a_preset_names_the_collective_and_the_sizes_that_differ() {
    let cases = [
        ("allreduce:40", "allreduce:48", "shm-direct-8k"),
        // Short, since Open MPI 4 copies all of a long message even into a receive that is too short for it.
        ("allreduce:4000", "allreduce:4400", "ring"),
        ("iallreduce:400", "iallreduce:40", "shm-direct-8k"),
        ("bcast:400000", "bcast:300000", "cma-direct"),
        ("allgather:48", "allgather:40", "bruck"),
        ("alltoall:9000", "alltoall:10000", "shm-direct-2k"),
    ];
    each(cases, |(usual, odd, preset)| {
        let outcome = forced(job(Host::OpenMpi, 3, usual, odd), usual, preset).run();
        ended_saying(&outcome, DISAGREE, &Vec::from_iter(usual.split(':').chain(odd.split(':'))));
    });
}

#[test]
fn sizes_in_cells_with_different_presets_are_named() {
    let cases = [(Host::OpenMpi, "0:0-100;shm-direct-8k"), (Host::Mpich, "shm-direct-8k:0-100;ring")];
    each(cases, |(host, presets)| {
        let outcome = forced(job(host, 2, "allreduce:40", "allreduce:400"), "allreduce:", presets).run();
        ended_saying(&outcome, DISAGREE, &["allreduce", "40", "400", "0", "1"]);
    });
}

#[test]
fn different_collectives_are_named() {
    let job = forced(job(Host::OpenMpi, 2, "allreduce:40", "allgather:80"), "allreduce:", "shm-direct-8k");
    ended_saying(&forced(job, "allgather:", "ring").run(), DISAGREE, &["allreduce", "allgather"]);
}

#[test]
fn a_library_in_only_some_ranks_ends_the_job_and_is_named() {
    each(
        [(Host::OpenMpi, 3, 0), (Host::OpenMpi, 3, 2), (Host::Mpich, 2, 1), (Host::Intel, 2, 0)],
        |(host, ranks, bare)| {
            let job = workload(host, ranks, "allreduce:8:50 comm:copy bcast:8:50").tuning();
            let outcome = job.rank_env(bare, "LD_PRELOAD", "").env("COLLTUNE_START_SECONDS", "2").time_limit(60).run();
            ended_saying(&outcome, "not loaded in every rank", &[]);
        },
    );
}
