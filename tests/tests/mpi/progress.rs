//! What a collective owes the rest of the program; `programs/neighbourly.c` has the scenarios.

use crate::{each, jobs_on};
use colltune_tests::{Host, Launch};

/// Each collective of the scenarios runs `preset`, or the barrier its nearest like.
fn forcing(mut job: Launch, preset: &str) -> Launch {
    for name in ["BCAST", "GATHERV"] {
        job = job.env(&format!("I_MPI_ADJUST_{name}"), preset);
    }
    for name in ["ALLREDUCE", "IALLREDUCE", "BARRIER", "IBARRIER"] {
        let is_shared = preset != "linear";
        let preset = match (name.ends_with("BARRIER"), is_shared) {
            (false, true) => "shm-direct-8k",
            (true, true) => "shm-dissemination",
            (_, false) => "recursive-doubling",
        };
        job = job.env(&format!("I_MPI_ADJUST_{name}"), preset);
    }
    job
}

fn scenario(host: Host, ranks: u32, name: &str, preset: &str) -> Launch {
    forcing(Launch::new(host, ranks, "neighbourly.c").args([name]).time_limit(60), preset)
}

fn on_a_node(host: Host, ranks: u32, name: &str) -> Launch {
    scenario(host, ranks, name, "shm-direct-8k")
}

fn on_two_nodes(name: &str) -> Launch {
    scenario(Host::Mpich5, 2, name, "linear").two_nodes()
}

#[track_caller]
fn passes(job: Launch) {
    job.run().passed_silently().left_the_host();
}

#[test]
fn a_rank_that_never_waits_still_moves_its_messages() {
    each([Host::OpenMpi, Host::Mpich5], |host| passes(on_a_node(host, 2, "late_sender")));
}

#[test]
fn every_form_of_test_moves_the_hosts_messages() {
    each([Host::OpenMpi, Host::Mpich5], |host| passes(on_a_node(host, 2, "polled_barrier")));
}

#[test]
fn what_was_sent_before_a_barrier_is_found_after_it() {
    each([Host::OpenMpi, Host::Mpich, Host::Intel], |host| passes(on_a_node(host, 2, "look_after_barrier")));
}

#[test]
fn a_root_leaves_thousands_of_short_broadcasts_before_the_others_come() {
    each(jobs_on([Host::Mpich]), |(host, ranks)| passes(on_a_node(host, ranks, "root_runs_ahead")));
    passes(on_two_nodes("root_comes_first"));
}

#[test]
fn no_rank_waits_for_one_that_has_nothing_to_send() {
    each(["shm-direct-8k", "linear"], |preset| passes(scenario(Host::OpenMpi, 3, "empty_pairs", preset)));
}

#[test]
fn thousands_of_persistent_calls_may_start_in_opposite_orders() {
    each([(Host::Mpich5, 2), (Host::OpenMpi5, 3)], |(host, ranks)| {
        passes(on_a_node(host, ranks, "thousands_of_requests"))
    });
}

#[test]
fn a_rank_that_has_waited_for_minutes_says_so_once_and_waits_on() {
    let words = ["rank 1 has waited 2 minutes for rank 0 in bcast with 4 bytes, preset shm-direct-8k"];
    on_a_node(Host::Mpich, 2, "very_late_root").run().passed().noticed_once(&words);
}

#[test]
fn a_waiting_rank_sleeps_where_the_host_is_told_to() {
    passes(
        on_a_node(Host::Intel, 2, "sleeping_waiter").env("I_MPI_THREAD_YIELD", "3").env("I_MPI_THREAD_SLEEP", "200"),
    );
}

#[test]
fn a_task_that_the_host_runs_during_a_wait_may_start_a_call_on_the_same_communicator() {
    passes(on_a_node(Host::Mpich5, 2, "task_starts_a_call"));
    passes(on_two_nodes("task_starts_a_call"));
}

#[test]
fn a_settled_call_allocates_nothing() {
    const ROUNDS: [u64; 2] = [200, 1200];
    each([(Host::OpenMpi, "shm-direct-8k"), (Host::Mpich5, "linear")], |(host, preset)| {
        let [few, many] = ROUNDS.map(|rounds| {
            let job = forcing(Launch::new(host, 2, "settled.c").args([rounds.to_string()]), preset);
            let outcome = job.env("I_MPI_DEBUG", "5").run().passed().left_the_host();
            let count = |line: &str| line.strip_suffix(" allocations")?.rsplit(' ').next()?.parse::<u64>().ok();
            let counts: Vec<_> = outcome.stderr.lines().filter_map(count).collect();
            assert_eq!(counts.len(), 2, "{outcome}");
            counts.iter().sum::<u64>()
        });
        // The helper's look at the logs, once a second, allocates a little.
        assert!(many < few + (ROUNDS[1] - ROUNDS[0]) / 4, "{few} allocations grew to {many}");
    });
}
