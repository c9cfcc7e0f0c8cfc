//! Legal things that a program does around its collectives; the programs say what each one is.

use crate::{each, jobs_on, passes_shuffled_and_tuning, workload};
use colltune_tests::{Host, Launch, compile};

#[track_caller]
fn check(scenario: &str) {
    each(jobs_on(Host::ALL), |(host, ranks)| {
        passes_shuffled_and_tuning(Launch::new(host, ranks, "control_flow.c").args([scenario]));
    });
}

#[test]
fn a_wildcard_receive_never_takes_a_collectives_message() {
    check("wildcard_receive");
}

#[test]
fn a_rank_inside_a_collective_answers_its_peers_messages() {
    check("peer_needs_progress");
}

#[test]
fn senders_may_run_far_ahead() {
    check("senders_run_ahead");
}

#[test]
fn no_rank_leaves_a_barrier_before_all_have_entered() {
    check("barrier_holds_everyone");
}

#[test]
fn intercommunicators_work_and_their_merge_is_served() {
    check("intercommunicator");
}

#[test]
fn a_rank_may_fork_and_run_a_shell() {
    check("child_processes");
}

#[test]
fn collectives_work_inside_attribute_callbacks_and_finalize() {
    check("attribute_callbacks");
}

#[test]
fn the_hosts_own_collectives_for_file_access_do_not_disturb_the_programs() {
    check("file_access");
}

#[test]
fn threads_run_collectives_at_the_same_time() {
    each(jobs_on(Host::ALL), |(host, ranks)| {
        // Unbound, so that a rank's threads really run side by side.
        passes_shuffled_and_tuning(Launch::new(host, ranks, "threads.c").env("MPI_BINDING", "none"));
    });
}

#[test]
fn as_many_communicators_fit_as_without_the_library_and_freed_ones_leave_nothing() {
    // MPICH has 2,048 ids in all, and Intel MPI's own allreduce aborts before 500.
    each([(Host::OpenMpi, "6000"), (Host::Mpich, "2000"), (Host::Intel, "300")], |(host, live)| {
        passes_shuffled_and_tuning(Launch::new(host, 2, "communicators.c").args([live, "4000"]));
    });
}

#[test]
fn tuning_one_collective_spends_none_of_the_hosts_resources_for_another() {
    let job = Launch::new(Host::Intel, 2, "control_flow.c").args(["many_communicators_gather"]);
    job.tuning().env("I_MPI_TUNING_AUTO_SYNC", "1").run().passed_silently().left_the_host();
}

#[test]
fn a_job_may_spawn_another_and_merge_with_it() {
    each([Host::OpenMpi, Host::OpenMpi5, Host::Mpich5], |host| {
        // Open MPI shares memory only within a job, so it needs loopback TCP between the two.
        let job = Launch::new(host, 2, "spawn.c").env("MPI_BINDING", "none").env("OMPI_MCA_btl", "self,vader,tcp");
        job.shuffled(1).run().passed_silently().left_the_host();
    });
}

#[test]
fn sessions_work_alone_and_beside_the_world() {
    each([Host::Mpich, Host::Mpich5, Host::OpenMpi5, Host::Abi], |host| {
        let job = Launch::new(host, 2, "sessions.c").shuffled(1);
        job.clone().args(["alone"]).run().passed_silently();
        job.args(["beside_world"]).run().passed_silently().left_the_host();
    });
}

#[test]
fn the_programs_of_a_multi_program_launch_are_one_job() {
    each(Host::MAIN, |host| {
        let job =
            workload(host, 1, "walk:160 : -n 1").args([compile(host, "workload.c")]).args(["sleep:5", "walk:160"]);
        assert_eq!(job.tuning().run().passed_silently().left_the_host().summary().shape.ranks, 2);
    });
}

#[test]
fn a_job_of_one_rank_stays_native_but_for_alltoallw() {
    each(Host::ALL, |host| {
        let usage = workload(host, 1, "walk:32 iwalk:32").tuning().run().passed_silently().summary().usage;
        let served = Vec::from_iter(usage.iter().map(|usage| usage.cell.collective.to_string()));
        assert!(!served.is_empty() && served.iter().all(|name| name == "alltoallw"), "{usage:?}");
    });
}

#[test]
fn invalid_arguments_reach_the_error_handler_as_they_do_without_the_library() {
    // MPICH 5 may come without its argument checks.
    each([Host::Mpich, Host::OpenMpi, Host::Intel, Host::OpenMpi5], |host| {
        let job = Launch::new(host, 2, "invalid_arguments.c");
        let expected = job.clone().host_alone().run().passed().stdout;
        for job in [job.clone().shuffled(1), job.tuning()] {
            let found = job.run().passed_silently().stdout;
            let differences: Vec<_> = found.lines().zip(expected.lines()).filter(|(a, b)| a != b).collect();
            assert!(differences.is_empty(), "with the library, then without: {differences:#?}");
        }
    });
}
