//! Random legal calls against serial code; `programs/random/` draws them. `RANDOM_SEED` picks other calls.

use crate::{BIN, DUMP, FILE, each, jobs_on, random, seed};
use colltune_tests::{Host, Launch};

#[track_caller]
fn check(job: Launch) {
    job.run().passed_silently().left_the_host();
}

#[test]
fn random_calls_are_right_with_every_preset() {
    each(jobs_on(Host::ALL), |(host, ranks)| check(random(host, ranks, 15_000).shuffled(seed())));
}

#[test]
fn random_calls_are_right_with_more_ranks_than_cores() {
    each([4, 5, 8], |ranks| check(random(Host::OpenMpi, ranks, 5000).shuffled(seed())));
}

#[test]
fn random_calls_are_right_while_tuning_and_with_the_file() {
    each(jobs_on(Host::ALL), |(host, ranks)| {
        let job = random(host, ranks, 15_000);
        let tuned = job.clone().racing().env(DUMP, FILE).run().passed_silently().left_the_host();
        check(job.env(BIN, tuned.path(FILE)));
    });
}

#[test]
fn random_calls_are_right_with_asynchronous_progress() {
    each(jobs_on(Host::ALL), |(host, ranks)| {
        check(random(host, ranks, 5000).asynchronous().shuffled(seed()));
        check(random(host, ranks, 5000).asynchronous().racing());
    });
}

#[test]
fn random_calls_are_right_on_two_nodes() {
    // With more ranks than cores, each call that this host serves takes milliseconds.
    each([(2, 5000), (3, 500)], |(ranks, calls)| {
        let job = random(Host::Mpich5, ranks, calls).two_nodes();
        for job in [job.clone(), job.asynchronous()] {
            check(job.clone().shuffled(seed()));
            check(job.racing());
        }
    });
}

#[test]
fn random_calls_are_right_on_a_described_topology() {
    let job = random(Host::OpenMpi, 6, 3000).env("COLLTUNE_TOPOLOGY", "1.2.3,0.0.0,1.2.3,0.1.2,0.0.1,1.2.4");
    check(job.shuffled(seed()));
}

#[test]
fn the_random_calls_are_ones_that_the_hosts_run_by_themselves() {
    each(Host::ALL, |host| _ = random(host, 2, 3000).host_alone().run().passed());
}

/// Few and short calls, since hundreds of ranks share the cores and each checks every other's data.
fn crowded(host: Host, ranks: u32, calls: u32) -> Launch {
    random(host, ranks, calls).args(["20000"]).time_limit(1800)
}

#[test]
#[ignore = "takes minutes"]
fn random_calls_are_right_on_a_node_of_64_and_of_128_ranks() {
    each([(64, 1000), (128, 500)], |(ranks, calls)| {
        check(crowded(Host::OpenMpi, ranks, calls).racing());
        check(crowded(Host::OpenMpi, ranks, calls).shuffled(seed()));
    });
}

#[test]
#[ignore = "takes minutes"]
fn random_calls_are_right_at_33_ranks_on_two_nodes() {
    check(crowded(Host::Mpich5, 33, 100).two_nodes().racing());
}

#[test]
#[ignore = "takes minutes"]
fn a_million_random_calls_are_right_on_the_standard_abi() {
    check(random(Host::Abi, 2, 1_000_000).shuffled(seed()));
}

#[test]
#[ignore = "takes minutes"]
fn a_million_random_calls_are_right_on_the_mpich_abi() {
    check(random(Host::Mpich, 2, 1_000_000).shuffled(seed()));
}

#[test]
#[ignore = "takes minutes"]
fn a_million_random_calls_are_right_on_the_open_mpi_abi() {
    check(random(Host::OpenMpi, 3, 1_000_000).shuffled(seed()));
}
