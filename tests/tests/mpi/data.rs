//! Data that the random test does not draw; `programs/data.c` has the scenarios.

use crate::{each, jobs_on, passes_shuffled_and_tuning};
use colltune_tests::{Host, Launch};

fn scenario(host: Host, ranks: u32, name: &str) -> Launch {
    Launch::new(host, ranks, "data.c").args([name])
}

#[test]
fn input_may_be_read_only_and_end_at_an_unreadable_page() {
    each(jobs_on([Host::OpenMpi]), |(host, ranks)| {
        passes_shuffled_and_tuning(scenario(host, ranks, "read_only_input"));
    });
    // These hosts crash on this program by themselves, so `native` must not be tried.
    each([Host::Mpich, Host::Intel], |host| {
        scenario(host, 2, "read_only_input").shuffled(1).run().passed_silently().left_the_host();
    });
}

#[test]
fn every_allreduce_preset_gives_the_same_bits_on_all_ranks() {
    each(jobs_on(Host::MAIN).chain([(Host::OpenMpi, 5)]), |(host, ranks)| {
        scenario(host, ranks, "same_bits_on_all_ranks").shuffled(1).run().passed_silently().left_the_host();
    });
}

#[test]
fn thousands_of_datatypes_may_be_alive() {
    each(Host::ALL, |host| {
        scenario(host, 2, "many_live_types").shuffled(1).run().passed_silently().left_the_host();
    });
}

#[test]
fn structs_may_have_holes_at_one_end_of_a_point_to_point_message_only() {
    each(Host::ALL, |host| {
        let job = scenario(host, 2, "records_packed_at_the_root").env("I_MPI_ADJUST_BCAST", "linear");
        job.run().passed_silently().ran_only("bcast", 270_000, "linear");
    });
}

#[test]
fn a_long_message_gets_past_a_later_one_that_its_reader_is_not_ready_for() {
    each([(3, "shm-direct-2k"), (3, "shm-direct-8k"), (5, "shm-direct-32k"), (5, "cma-direct")], |(ranks, preset)| {
        let job = scenario(Host::OpenMpi, ranks, "long_blocks_in_rank_order");
        let outcome = job.env("I_MPI_ADJUST_REDUCE_SCATTER_BLOCK", preset).run().passed_silently();
        outcome.ran_only("reduce_scatter_block", 4 << 20, preset);
    });
}

#[test]
fn a_persistent_call_leaks_no_datatype() {
    each([Host::Mpich, Host::Mpich5, Host::Intel, Host::OpenMpi5], |host| {
        scenario(host, 2, "persistent_call_lets_go_of_its_type").shuffled(1).run().passed_silently().left_the_host();
    });
}

#[test]
fn messages_and_offsets_may_exceed_2_gib() {
    let cases = [
        (Host::OpenMpi, ["shm-sliced-32k", "cma-direct", "shm-direct-32k"]),
        (Host::Mpich, ["cma-sliced", "shm-direct-32k", "ring"]),
        (Host::Mpich, ["recursive-doubling", "binomial", "cma-direct"]),
    ];
    each(cases, |(host, presets)| {
        let forced = ["ALLREDUCE", "BCAST", "ALLGATHERV"].into_iter().zip(presets);
        let job = scenario(host, 2, "above_2_gib").env("COLLTUNE_SCRATCH_SIZE", "16G").time_limit(600);
        let job = forced.clone().fold(job, |job, (name, preset)| job.env(&format!("I_MPI_ADJUST_{name}"), preset));
        let outcome = job.run().passed_silently();
        forced.for_each(|(name, preset)| assert!(outcome.presets(name).iter().eq([preset]), "{name}\n{outcome}"));
    });
}
