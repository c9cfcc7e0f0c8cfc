//! No rank falls back to the host alone; `programs/lenient.c` has the scenarios.

use crate::{each, jobs_on, passes_shuffled_and_tuning};
use colltune_tests::{Host, Launch};

/// The host must run the program by itself, or the library would owe it nothing.
#[track_caller]
fn runs_as_on_the_host(job: Launch) {
    job.clone().host_alone().run().passed();
    passes_shuffled_and_tuning(job);
}

fn scenario(host: Host, ranks: u32, names: &str) -> Launch {
    Launch::new(host, ranks, "lenient.c").args(names.split(' '))
}

#[test]
fn receivers_may_name_more_room_than_is_filled() {
    let names = "roomy_scatterv roomy_gatherv roomy_alltoalls roomy_neighbours roomy_scatter_root";
    each(jobs_on(Host::MAIN), |(host, ranks)| {
        // Open MPI's checks refuse a roomy neighbor_alltoall.
        runs_as_on_the_host(scenario(host, ranks, names).env("OMPI_MCA_mpi_param_check", "0"));
    });
    // Across nodes, a root cannot see that it alone has named the room.
    runs_as_on_the_host(scenario(Host::Mpich5, 2, names.trim_end_matches(" roomy_scatter_root")).two_nodes());
}

#[test]
fn all_counts_of_a_scatter_or_gather_may_be_roomy() {
    runs_as_on_the_host(scenario(Host::OpenMpi, 3, "roomy_scatter"));
    runs_as_on_the_host(scenario(Host::Mpich, 2, "roomy_scatter roomy_gather"));
    each([3, 6], |ranks| {
        let job = scenario(Host::OpenMpi, ranks, "roomy_scatter roomy_gather").yielding();
        job.shuffled(1).run().passed_silently().left_the_host();
    });
}

#[test]
fn a_rank_may_name_its_buffer_twice() {
    each([2, 3], |ranks| {
        let job = scenario(Host::OpenMpi, ranks, "aliased_gathers");
        runs_as_on_the_host(job.env("OMPI_MCA_mpi_param_check", "0"));
    });
    // Whether a host gets these right depends on its settings and its algorithm. A preset always serves them.
    each(jobs_on([Host::Mpich]), |(host, ranks)| {
        let job = scenario(host, ranks, "aliased_gathers aliased_allreduce aliased_reduce_at_root");
        job.shuffled(1).run().passed_silently().left_the_host();
    });
}

#[test]
fn one_rank_may_differ_in_how_it_names_types_and_buffers() {
    each(jobs_on(Host::MAIN), |(host, ranks)| {
        runs_as_on_the_host(scenario(
            host,
            ranks,
            "aliased_reduce_elsewhere in_place_on_one_rank other_names_for_a_type null_where_empty",
        ));
    });
}
