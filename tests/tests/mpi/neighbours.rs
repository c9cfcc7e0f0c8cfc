//! Alltoallw and the neighbourhood collectives, beyond what the sweeps and the random test cover.

use crate::{BIN, DUMP, FILE, collective, each, passes_shuffled_and_tuning, workload};
use colltune_tests::{Host, Launch, compile_with};
use colltune_tunefmt::{Kind, NATIVE};

fn fortran(host: Host, flags: &[&str]) -> Launch {
    Launch::executable(host, 3, compile_with(Some(host), "neighbours.F90", flags))
}

#[test]
fn all_three_fortran_bindings_are_served() {
    let all = ["-DMPIF_H", "-DUSE_MPI", "-DMPI_F08"];
    let usable = |host: Host| all[..host.fortran_bindings()].iter().map(move |&binding| (host, binding));
    each(Host::ALL.into_iter().flat_map(usable), |(host, binding)| {
        let outcome = fortran(host, &[binding]).shuffled(1).run().passed_silently();
        for kind in Kind::ALL.into_iter().filter(|&kind| kind == Kind::Alltoallw || kind.is_neighborhood()) {
            for name in [kind.name().to_owned(), format!("i{}", kind.name())] {
                let served = outcome.calls(&name) == 10 && !outcome.presets(&name).contains(NATIVE);
                assert!(served, "{name}: {:?}", outcome.summary().usage);
            }
        }
    });
}

#[test]
fn a_fortran_program_that_traps_floating_point_exceptions_is_tuned() {
    // Not on Open MPI, whose own MPI_Ialltoallw crashes in Fortran on derived types.
    let job = fortran(Host::Mpich, &["-DMPI_F08", "-ffpe-trap=invalid,zero,overflow,underflow"]);
    job.racing().run().passed_silently().left_the_host();
}

#[test]
fn they_are_tuned_and_their_winners_loaded() {
    each([Host::Mpich, Host::OpenMpi], |host| {
        let names = ["alltoallw", "neighbor_allgather", "neighbor_alltoallv", "ineighbor_alltoallw"];
        let job = workload(host, 2, &names.map(|name| format!("{name}:64:3000")).join(" "));
        let first = job.clone().tuning().env(DUMP, FILE).run().passed_silently();
        let second = job.env(BIN, first.path(FILE)).env("COLLTUNE_GUARD", "off").run().passed_silently();
        let file = first.dump(FILE);
        for name in names {
            let (_, cell) = file.cells.iter().find(|(key, _)| key.collective == collective(name)).expect(name);
            assert!(cell.evidence.len() > 1 && cell.evidence.contains_key(NATIVE), "{name}: {cell:?}");
            assert!(second.presets(name).iter().eq([cell.preset()]), "{name}: {cell:?}\n{second}");
        }
    });
}

#[test]
fn on_one_rank_only_a_blocking_alltoallw_is_tuned() {
    each([(Host::Mpich, 1), (Host::Mpich, 2), (Host::OpenMpi, 3)], |(host, ranks)| {
        let job = workload(host, ranks, "alone alltoallw:4096:500 ialltoallw:64:50 allreduce:8:50 alltoallw:64:500");
        job.clone().shuffled(1).run().passed_silently().left_the_host();
        let first = job.clone().tuning().env(DUMP, FILE).run().passed_silently();
        let cells = Vec::from_iter(first.dump(FILE).cells);
        let [(key, cell)] = &cells[..] else { panic!("{cells:?}") };
        assert_eq!((key.collective, key.shape.ranks), (collective("alltoallw"), 1));
        assert!(cell.evidence.keys().eq(["direct", NATIVE]), "{cell:?}");
        job.env(BIN, first.path(FILE)).run().passed_silently();
    });
}

#[test]
fn a_rank_waits_only_for_its_neighbours() {
    let job = Launch::new(Host::OpenMpi, 4, "control_flow.c").args(["strangers_do_not_wait"]);
    passes_shuffled_and_tuning(job);
}
