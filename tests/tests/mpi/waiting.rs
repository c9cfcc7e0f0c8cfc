//! Tuning makes no rank wait for another, and keeps to what programs lean on. `habits.c` explains the scenarios.

use crate::{BIN, DUMP, FILE, cell_of_a_pair, each, file_that_picks, passes_shuffled_and_tuning, workload};
use colltune_tests::{Host, Launch};
use colltune_tunefmt::{NATIVE, coverage::Reason};

fn habits(host: Host, ranks: u32, scenarios: &str) -> Launch {
    Launch::new(host, ranks, "habits.c").args(scenarios.split_whitespace())
}

#[test]
fn a_sender_leaves_before_its_receivers_come_while_tuning_and_under_the_guard() {
    each(
        [(Host::Mpich, 2, false), (Host::OpenMpi, 4, false), (Host::Mpich5, 2, true)],
        |(host, ranks, spans_nodes)| {
            let job = habits(host, ranks, "root_leaves_first root_comes_last lanes_apart");
            let job = if spans_nodes { job.two_nodes() } else { job };
            let tuned = job.clone().tuning().env(DUMP, FILE).run().passed_silently().left_the_host();
            assert!(tuned.dump(FILE).cells.values().all(|cell| cell.evidence.contains_key(NATIVE)), "{tuned}");
            job.env(BIN, tuned.path(FILE)).run().passed_silently();
        },
    );
}

#[test]
fn a_users_operation_gets_its_vector_whole() {
    each([3, 4], |ranks| passes_shuffled_and_tuning(habits(Host::OpenMpi, ranks, "records")));
    habits(Host::OpenMpi, 3, "long_records").shuffled(1).run().passed_silently().left_the_host();
}

#[test]
fn a_file_gives_one_sum_the_same_bits_on_every_communicator() {
    let directory = tempfile::tempdir().unwrap();
    let job =
        habits(Host::OpenMpi, 4, "sum_repeats").env(BIN, file_that_picks(directory.path(), "allreduce", "linear"));
    job.run().passed_silently().ran_only("allreduce", 512, "linear");
}

#[test]
fn a_gather_waits_for_workers_however_late_they_are() {
    habits(Host::OpenMpi, 3, "late_workers").tuning().run().passed_silently().left_the_host();
}

#[test]
fn a_collective_that_the_hosts_own_variables_pin_is_left_to_the_host() {
    let job = |host| workload(host, 2, "allreduce:64:50 bcast:64:50").tuning();
    let open_mpi = job(Host::OpenMpi).env("OMPI_MCA_coll_tuned_use_dynamic_rules", "1");
    let open_mpi = open_mpi.env("OMPI_MCA_coll_tuned_allreduce_algorithm", "1");
    for job in [open_mpi, job(Host::Mpich).env("MPIR_CVAR_ALLREDUCE_INTRA_ALGORITHM", "recursive_doubling")] {
        let outcome = job.run().passed_silently().ran_only("allreduce", 64, NATIVE).left_the_host();
        assert_eq!(outcome.calls_for(Reason::LeftToHost), 2 * 50);
    }
}

#[test]
fn persistent_collectives_have_trials_that_reach_the_file_on_open_mpi() {
    each([Host::Mpich, Host::Mpich5, Host::OpenMpi5, Host::Intel], |host| {
        let tuned = habits(host, 2, "persistent_sums").tuning().env(DUMP, FILE).run().passed_silently().left_the_host();
        let file = tuned.dump(FILE);
        let cell = file.cells.get(&cell_of_a_pair("iallreduce", 4));
        let was_raced = cell.is_some_and(|cell| cell.evidence.len() > 1 && cell.evidence.contains_key(NATIVE));
        assert_eq!(was_raced, host == Host::OpenMpi5, "{cell:?}");
        assert_eq!(tuned.calls("iallreduce"), 400);
    });
}
