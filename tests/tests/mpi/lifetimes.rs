//! Collectives at the edges of MPI's life, and on what only one host has. The programs explain the scenarios.

use crate::{each, jobs_on, passes_shuffled_and_tuning};
use colltune_tests::{Host, Launch};
use colltune_tunefmt::coverage::Reason;

fn scenario(host: Host, ranks: u32, name: &str) -> Launch {
    Launch::new(host, ranks, "lifetimes.c").args([name])
}

fn extension(host: Host, name: &str) -> Launch {
    Launch::new(host, 2, "extensions.c").args(["plain_calls", name]).env("MPI_BINDING", "none")
}

#[test]
fn a_callback_inside_finalize_may_start_and_finish_collectives() {
    each(["progress_in_finalize", "new_communicator_in_finalize", "pending_into_finalize"], |name| {
        each([Host::Mpich, Host::OpenMpi, Host::Mpich5], |host| passes_shuffled_and_tuning(scenario(host, 2, name)));
    });
}

#[test]
fn a_session_may_outlive_finalize() {
    each([Host::Mpich5, Host::OpenMpi5], |host| {
        passes_shuffled_and_tuning(scenario(host, 2, "session_outlives_world"))
    });
}

#[test]
fn communicators_may_be_under_construction_beside_collectives() {
    each(jobs_on([Host::Mpich, Host::OpenMpi, Host::OpenMpi5]), |(host, ranks)| {
        let job = scenario(host, ranks, "idups_beside_other_calls").args(["idups_beside_calls_on_the_parent"]);
        passes_shuffled_and_tuning(job.clone());
        passes_shuffled_and_tuning(job.asynchronous());
    });
}

#[test]
fn communicators_of_threads_and_streams_work() {
    each(["thread_communicator", "stream_communicator"], |name| {
        passes_shuffled_and_tuning(extension(Host::Mpich5, name));
    });
}

#[test]
fn with_fault_tolerance_a_revoked_communicator_gives_the_hosts_error() {
    let job = extension(Host::OpenMpi5, "revoked_communicator").env("OMPI_MCA_mpi_ft_enable", "1");
    let outcome = job.shuffled(1).run().passed().stayed_native();
    assert!(outcome.calls_for(Reason::FaultTolerance) > 0 && outcome.calls_for(Reason::Tuned) == 0, "{outcome}");
}
