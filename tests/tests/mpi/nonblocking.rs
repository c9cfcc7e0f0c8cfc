//! Non-blocking calls and asynchronous progress; `programs/progress.c` has the scenarios.
//! The random test covers persistent calls and the Wait and Test forms.

use crate::{each, jobs_on, passes_shuffled_and_tuning};
use colltune_tests::{Host, Launch};

fn scenario(host: Host, ranks: u32, name: &str) -> Launch {
    Launch::new(host, ranks, "progress.c").args([name])
}

#[track_caller]
fn check(name: &str) {
    each(jobs_on(Host::ALL), |(host, ranks)| passes_shuffled_and_tuning(scenario(host, ranks, name)));
    each([Host::Mpich, Host::OpenMpi], |host| passes_shuffled_and_tuning(scenario(host, 2, name).asynchronous()));
    passes_shuffled_and_tuning(scenario(Host::Mpich5, 2, name).two_nodes());
}

#[test]
fn a_call_finishes_while_its_rank_sits_in_a_receive() {
    check("during_receive");
}

#[test]
fn a_call_finishes_while_its_rank_splits_a_communicator() {
    check("during_split");
}

#[test]
fn a_call_finishes_while_its_rank_sits_in_another_collective() {
    check("during_other_collective");
}

#[test]
fn starting_a_call_never_waits_for_another_rank() {
    check("start_never_waits");
}

#[test]
fn hundreds_of_calls_may_be_outstanding_and_finish_in_any_order() {
    check("hundreds_outstanding");
}

#[test]
fn the_first_messages_of_queued_calls_leave_at_once() {
    let job = Launch::new(Host::OpenMpi, 2, "sends_ahead.c").env("I_MPI_ADJUST_IALLREDUCE", "shm-direct-8k");
    job.time_limit(30).run().passed_silently().left_the_host();
}

#[test]
fn a_request_outlives_its_communicator_type_and_operation() {
    // Not while tuning, which tries `native`: Open MPI crashes on this by itself.
    each(jobs_on(Host::ALL), |(host, ranks)| {
        scenario(host, ranks, "requests_outlive_handles").shuffled(1).run().passed_silently().left_the_host();
    });
}

#[test]
fn with_asynchronous_progress_a_call_finishes_while_its_peer_computes() {
    each(jobs_on(Host::ALL), |(host, ranks)| {
        passes_shuffled_and_tuning(scenario(host, ranks, "during_computation").asynchronous());
    });
}

#[test]
fn with_asynchronous_progress_a_passive_target_need_not_call_mpi() {
    each(Host::ALL, |host| {
        let summary = scenario(host, 2, "passive_target").asynchronous().run().passed_silently().summary();
        assert!(summary.async_progress);
    });
}

#[test]
fn the_program_sees_the_thread_level_that_it_asked_for() {
    each(Host::ALL, |host| _ = scenario(host, 2, "sees_its_own_thread_level").asynchronous().run().passed_silently());
}

#[test]
fn progress_threads_may_be_several_and_pinned() {
    let job = scenario(Host::Mpich, 2, "during_computation").asynchronous().env("I_MPI_ASYNC_PROGRESS_THREADS", "2");
    job.env("I_MPI_ASYNC_PROGRESS_PIN", "0,0,0,0").shuffled(1).run().passed().left_the_host();
}
