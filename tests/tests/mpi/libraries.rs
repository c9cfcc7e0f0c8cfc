//! Debian's numerical libraries give the results that they give on the host alone, while tuning and with every preset.

use crate::{chosen, each, seed};
use colltune_tests::{Host, Launch, Outcome, compile_with, paths};
use std::{
    fs,
    path::{Path, PathBuf},
};

const BOTH: [Host; 2] = [Host::OpenMpi, Host::Mpich];

fn at_3_to_5_ranks(hosts: &[Host]) -> Vec<(Host, u32)> {
    let ranks = chosen("RANKS").unwrap_or(vec![3, 4, 5]);
    hosts.iter().flat_map(|&host| ranks.iter().map(move |&ranks| (host, ranks))).collect()
}

/// `results` picks the lines that must be the same, and checks that the job went well.
fn same_as_on_the_host(job: Launch, results: fn(Outcome) -> Vec<String>) {
    let job = job.yielding().env("OMP_NUM_THREADS", "1").env("OPENBLAS_NUM_THREADS", "1").time_limit(300);
    let expected = results(job.clone().host_alone().run());
    assert!(!expected.is_empty(), "the host gave no result");
    for job in [job.clone().shuffled(seed()), job.racing()] {
        let outcome = job.run().succeeded().left_the_host();
        assert!(outcome.notices().is_empty(), "{outcome}");
        assert_eq!(results(outcome), expected);
    }
}

fn lines_with(outcome: &Outcome, words: &[&str]) -> Vec<String> {
    outcome.stdout.lines().filter(|line| words.iter().any(|word| line.contains(word))).map(String::from).collect()
}

fn printed_results(outcome: Outcome) -> Vec<String> {
    assert!(!outcome.stdout.contains("FAILED"), "{outcome}");
    lines_with(&outcome.passed(), &["result of"])
}

fn check_driver(hosts: &[Host], name: &str, flags: impl Fn(Host) -> String, rounds: &str) {
    each(at_3_to_5_ranks(hosts), |(host, ranks)| {
        let flags = flags(host);
        let program = compile_with(Some(host), &format!("libraries/{name}.c"), &flags.split(' ').collect::<Vec<_>>());
        same_as_on_the_host(Launch::executable(host, ranks, program).args([rounds]), printed_results);
    });
}

/// Debian builds hypre, Zoltan and PETSc for Open MPI only.
#[test]
fn hypre_solves_alike() {
    check_driver(&[Host::OpenMpi], "hypre", |_| "-I/usr/include/hypre -lHYPRE".into(), "15");
}

#[test]
fn zoltan_partitions_alike() {
    check_driver(&[Host::OpenMpi], "zoltan", |_| "-I/usr/include/trilinos -ltrilinos_zoltan".into(), "6");
}

#[test]
fn hdf5_writes_and_reads_alike() {
    check_driver(&BOTH, "hdf5", |host| format!("-I/usr/include/hdf5/{host} -lhdf5_{host}"), "4");
}

/// The first entry of a directory that has something at `relative`.
fn below_some_entry(directory: impl AsRef<Path>, relative: &str) -> Option<PathBuf> {
    let entries = fs::read_dir(directory).ok()?.flatten();
    entries.map(|entry| entry.path().join(relative)).find(|path| path.exists())
}

#[test]
#[ignore = "needs PETSc, which scripts/test-libraries installs"]
fn petsc_solves_alike() {
    let release = below_some_entry("/usr/lib/petscdir", "").expect("Debian's PETSc");
    let modules = below_some_entry(release, "lib/python3/dist-packages").expect("Debian's petsc4py");
    each(at_3_to_5_ranks(&[Host::OpenMpi]), |(host, ranks)| {
        let job = Launch::executable(host, ranks, "/usr/bin/python3").env("PYTHONPATH", &modules);
        let job = job.args([paths::repository("tests/programs/libraries/petsc.py")]).args(["36"]);
        same_as_on_the_host(job, printed_results);
    });
}

/// A tester's input as Debian ships it, but with process grids that fit the ranks.
fn input_for(path: &Path, ranks: u32) -> String {
    let text = fs::read_to_string(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    let mut lines: Vec<_> = text.lines().map(String::from).collect();
    if let Some(at) = lines.iter().position(|line| line.contains(" grids")) {
        let grids = ["3".into(), format!("1 {ranks} 2"), format!("{ranks} 1 {}", ranks / 2)];
        lines.splice(at..at + grids.len(), grids);
    }
    // The last of BLACS's auxiliary tests aborts the job on purpose.
    lines.iter().map(|line| if line.contains("Run AUX?") { "'F'\n".into() } else { format!("{line}\n") }).collect()
}

fn check_tester(cases: Vec<(Host, u32)>, program: &str, inputs: &[&str], results: fn(Outcome) -> Vec<String>) {
    each(cases, |(host, ranks)| {
        let testers = below_some_entry("/usr/lib", &format!("scalapack/{host}-tests")).expect("scalapack-mpi-test");
        let job =
            inputs.iter().map(Path::new).fold(Launch::executable(host, ranks, testers.join(program)), |job, input| {
                job.file(input.file_name().unwrap(), input_for(&testers.join(input), ranks))
            });
        same_as_on_the_host(job, results);
    });
}

fn blacs_verdicts(outcome: Outcome) -> Vec<String> {
    assert!(outcome.stdout.contains("THERE WERE NO FAILURES"), "{outcome}");
    lines_with(&outcome.succeeded(), &["TESTS"])
}

fn scalapack_verdicts(outcome: Outcome) -> Vec<String> {
    assert!(outcome.stdout.contains(" 0 tests completed and failed"), "{outcome}");
    lines_with(&outcome.succeeded(), &["tests completed", "tests skipped"])
}

#[test]
#[ignore = "takes minutes"]
fn the_blacs_pass_their_own_tests() {
    let inputs = ["BLACS/bt.dat", "BLACS/sdrv.dat", "BLACS/bsbr.dat", "BLACS/comb.dat"];
    each(["xCbtest", "xFbtest"], |program| check_tester(at_3_to_5_ranks(&BOTH), program, &inputs, blacs_verdicts));
}

#[test]
fn scalapack_passes_its_own_test_of_lu() {
    check_tester(vec![(Host::OpenMpi, 5), (Host::Mpich, 4)], "xdlu", &["LU.dat"], scalapack_verdicts);
}

#[test]
#[ignore = "takes minutes"]
fn scalapack_passes_its_own_tests() {
    each(["dlu", "zlu", "dllt", "sqr", "dinv", "dls", "dhrd", "ctrd", "dbrd", "dnep"], |name| {
        let input = format!("{}.dat", name[1..].to_uppercase());
        check_tester(at_3_to_5_ranks(&BOTH), &format!("x{name}"), &[&input], scalapack_verdicts);
    });
}
