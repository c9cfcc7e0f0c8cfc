//! What the library makes of the process that it finds itself in.

use crate::{each, workload};
use colltune_tests::{Host, Launch, compile_library, compile_with, paths};
use std::{env, fs, process::Command};

fn output_under_the_preload(command: &mut Command) -> String {
    let output = command.env("LD_PRELOAD", paths::library()).env("I_MPI_TUNING_MODE", "auto").output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

#[test]
fn each_host_is_recognised() {
    let names = ["MPICH", "Open MPI", "Intel MPI", "MPICH", "Open MPI", "MPICH"];
    each(Host::ALL.into_iter().zip(names), |(host, name)| {
        let summary = workload(host, 2, "walk:64").tuning().run().passed_silently().left_the_host().summary();
        assert_eq!(summary.platform.host, name);
        assert_eq!(summary.abi.to_lowercase().contains("standard"), host == Host::Abi, "{}", summary.abi);
        assert!(summary.shared_memory && !summary.gpu, "{summary:?}");
    });
}

#[test]
fn mvapich_is_recognised_and_right_with_every_preset() {
    let job = workload(Host::Mvapich, 2, "walk:64 iwalk:64 walk:40000 iwalk:40000").shuffled(1);
    assert_eq!(job.run().passed_silently().left_the_host().summary().platform.host, "MVAPICH");
}

/// A ring's later messages are posted from the host's progress hook.
fn ring_job(host: Host, program: &str) -> Launch {
    Launch::new(host, 2, program).env("I_MPI_ADJUST_IALLREDUCE", "ring").time_limit(60)
}

#[test]
fn a_host_that_runs_no_progress_tasks_is_not_relied_on_to() {
    let job = ring_job(Host::Mpich5, "workload.c").args(["iallreduce:40000:3"]).two_nodes();
    job.run().passed().ran_only("iallreduce", 40000, "ring");
    let parastation = compile_with(None, "shims/one_symbol.c", &["-DSYMBOL=pscom_init", "-shared", "-fPIC"]);
    job.ranks_env("LD_PRELOAD", env::join_paths([paths::library(), parastation]).unwrap())
        .run()
        .passed()
        .stayed_native();
}

#[test]
fn a_collective_in_a_callback_of_finalize_advances_during_a_receive() {
    each([Host::Mpich5, Host::OpenMpi], |host| {
        let outcome = ring_job(host, "callers/clean_up.c").run().passed_silently();
        assert!(outcome.presets("iallreduce").contains("ring"), "{outcome}");
    });
}

#[track_caller]
fn tunes_only_barriers(job: Launch) {
    let outcome = job.run().passed().noticed_once(&["COLLTUNE_HOST_BUFFERS"]);
    let summary = outcome.summary();
    assert!(summary.gpu && outcome.calls("barrier") > 0, "{outcome}");
    assert!(summary.usage.iter().all(|usage| usage.cell.collective.kind.name() == "barrier"), "{:?}", summary.usage);
}

#[test]
fn open_mpi_with_its_component_for_intel_gpus_stays_native_beside_such_a_gpu() {
    let directory = tempfile::tempdir().unwrap();
    let driver = directory.path().join("libze_loader.so.1");
    let flags = ["-DSYMBOL=mca_accelerator_ze_component", "-shared", "-fPIC"];
    fs::copy(compile_with(None, "shims/one_symbol.c", &flags), &driver).unwrap();
    let job = workload(Host::OpenMpi, 2, "walk:64").tuning();
    let job = job.ranks_env("LD_PRELOAD", env::join_paths([paths::library(), driver]).unwrap());
    tunes_only_barriers(job);
}

#[test]
fn an_unknown_host_gets_every_call_untouched() {
    let host = compile_with(None, "shims/unknown_mpi.c", &["-DLIBRARY", "-shared", "-fPIC"]);
    let program = compile_with(None, "shims/unknown_mpi.c", &[host.to_str().unwrap()]);
    let output = output_under_the_preload(&mut Command::new(program));
    let (notices, rest): (Vec<_>, Vec<_>) = output.lines().partition(|line| line.starts_with("colltune: "));
    assert!(rest == ["finalized"] && notices.len() <= 1, "{output}");
}

#[test]
fn programs_without_mpi_run_silently_under_the_preload() {
    assert_eq!(output_under_the_preload(&mut Command::new("true")), "");
    assert_eq!(output_under_the_preload(Command::new("sh").args(["-c", "echo one | cat"])), "one\n");
    each(Host::ALL, |host| {
        let outcome = Launch::executable(host, 2, "true").tuning().run().succeeded();
        assert!(outcome.stdout.is_empty() && outcome.stderr.is_empty(), "{outcome}");
    });
}

#[test]
fn the_library_exports_only_mpi_names_its_own_prefix_and_dlsym_and_links_no_mpi() {
    let listing =
        |tool: &str, flags: &[&str]| output_under_the_preload(Command::new(tool).args(flags).arg(paths::library()));
    let symbols = listing("nm", &["--dynamic", "--defined-only", "--format=just-symbols"]);
    let is_allowed =
        |name: &&str| ["mpi_", "mpix_", "pmpi_", "colltune_"].iter().any(|ours| name.to_lowercase().starts_with(ours));
    let (allowed, strangers): (Vec<_>, Vec<_>) = symbols.lines().partition(is_allowed);
    assert!(strangers == ["dlsym"] && allowed.contains(&"PMPI_Allreduce"), "{strangers:?}");
    assert!(!listing("readelf", &["--dynamic"]).contains("libmpi"));
}

#[path = "../../../runtime/preload/src/windows/signatures.rs"]
mod signatures;

/// On Windows, a Fortran call reaches us only if it has a signature.
#[test]
fn every_export_has_a_fortran_signature_or_needs_none() {
    // The first four serve MPICH's progress hook, and the last two matter only on hosts that Windows lacks.
    let exempt = ["Attr_delete", "Attr_put", "Comm_delete_attr", "Comm_set_attr", "File_open", "File_close"];
    let mut nm = Command::new("nm");
    let symbols = output_under_the_preload(nm.args(["-D", "--defined-only", "-j"]).arg(paths::library()));
    let names = symbols.lines().filter_map(|symbol| symbol.strip_prefix("MPI_"));
    let mut exported: Vec<_> = names.filter(|name| !name.ends_with("_c") && !exempt.contains(name)).collect();
    let mut described: Vec<_> = signatures::SIGNATURES.iter().map(|&(name, _)| name).collect();
    exported.sort();
    described.sort();
    assert_eq!(exported, described);
}

/// A compiler that vectorises the AVX-512 kernels with these makes them ten times slower.
#[test]
fn the_library_has_no_scatter_instructions() {
    let code = output_under_the_preload(Command::new("objdump").arg("--disassemble").arg(paths::library()));
    let is_scatter = |word: &str| word.starts_with("vscatter") || word.starts_with("vpscatter");
    assert!(code.contains("<PMPI_Allreduce>:"));
    assert_eq!(code.split_whitespace().find(|word| is_scatter(word)), None);
}

#[test]
fn one_rank_with_a_driver_that_cannot_be_asked_keeps_a_gpu_aware_job_native_unless_its_buffers_are_promised_to_be_the_hosts()
 {
    let directory = tempfile::tempdir().unwrap();
    let driver = directory.path().join("libcuda.so.1");
    fs::copy(compile_library(None, "shims/one_symbol.c"), &driver).unwrap();
    let unaware = workload(Host::Intel, 2, "walk:64 iwalk:64").tuning();
    let unaware = unaware.rank_env(1, "LD_PRELOAD", env::join_paths([paths::library(), driver.clone()]).unwrap());
    unaware.run().passed_silently().left_the_host();

    // UCX's CUDA transport makes any host one that accepts GPU buffers.
    let transport = directory.path().join("libuct_cuda.so.0");
    fs::copy(&driver, &transport).unwrap();
    each([Host::Mpich, Host::OpenMpi], |host| {
        let preload = env::join_paths([&paths::library(), &driver, &transport]).unwrap();
        let job = workload(host, 2, "walk:64 iwalk:64").tuning().rank_env(1, "LD_PRELOAD", preload);
        tunes_only_barriers(job.clone().env("I_MPI_ADJUST_BCAST", "shm-direct-8k"));
        job.env("COLLTUNE_HOST_BUFFERS", "1").run().passed_silently().left_the_host();
    });
}
