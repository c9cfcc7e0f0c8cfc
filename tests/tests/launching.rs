//! `colltune run`, `bench` and `doctor` under real launchers. `scripts/test-slurm` has those that need Slurm.

use colltune_tests::{Host, Launch, compile, compile_with, paths};
use std::{ffi::OsStr, fs, os::unix::fs::PermissionsExt, path::PathBuf};
use tempfile::TempDir;

const CALLS: &str = "allreduce:8:50";

/// The options stand between the launcher's `-n` and the program.
fn run(host: Host, ranks: u32, words: &[&dyn AsRef<OsStr>]) -> Launch {
    Launch::executable(host, ranks, words[0]).args(&words[1..]).under_colltune(["run"])
}

fn script(directory: &TempDir, name: &str, text: &str) -> PathBuf {
    let path = directory.path().join(name);
    fs::write(&path, format!("#!/bin/sh\n{text}\n")).unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    path
}

#[test]
fn a_program_built_with_address_sanitizer_is_tuned() {
    let program = compile_with(Some(Host::OpenMpi), "workload.c", &["-fsanitize=address"]);
    // The host leaks.
    let outcome = run(Host::OpenMpi, 2, &[&program, &CALLS]).env("ASAN_OPTIONS", "detect_leaks=0").run();
    assert!(outcome.passed().path("tuning-results.dat").exists());
}

#[test]
fn intels_option_that_replaces_the_preload_list_gets_both_libraries() {
    let shown = run(Host::Intel, 1, &[&"-ilp64", &"printenv", &"LD_PRELOAD"]).run().stdout;
    assert_eq!(shown.trim(), format!("libmpi_ilp64.so:{}", paths::library().display()));
    let outcome = run(Host::Intel, 2, &[&"-ilp64", &compile(Host::Intel, "workload.c"), &CALLS]).run();
    assert!(outcome.passed().path("tuning-results.dat").exists());
}

#[test]
fn open_mpis_list_of_variables_is_extended_wherever_it_is_set() {
    let directory = tempfile::tempdir().unwrap();
    // In place of ssh, it starts the daemon of the node 127.0.0.2 on this machine, with a fresh environment.
    let agent = script(&directory, "agent", r#"shift; exec env -i PATH="$PATH" HOME="$HOME" sh -c "$*""#);
    let show = script(&directory, "show", r#"echo "$OWN $I_MPI_TUNING_MODE $LD_PRELOAD""#);
    let file = directory.path().join("parameters.conf");
    // Version 5 takes no other delimiter.
    for (host, delimiter) in [(Host::OpenMpi, '+'), (Host::OpenMpi5, ';')] {
        let list = format!("mca_base_env_list = OTHER=a:b{delimiter}OWN=kept\n");
        fs::write(&file, format!("{list}mca_base_env_list_delimiter = {delimiter}\n")).unwrap();
        let remote = run(host, 1, &[&"--mca", &"plm_rsh_agent", &agent, &"--host", &"127.0.0.2"]);
        for launch in [
            remote.clone().args(["-x", "OWN=kept"]),
            remote.clone().args(["--mca", "mca_base_env_list", "OWN=kept"]),
            remote.clone().env("OMPI_MCA_mca_base_param_files", &file),
            remote.env("OMPI_MCA_mca_base_env_list", "OWN=kept").env("OMPI_MCA_mca_base_env_list_delimiter", ","),
        ] {
            let outcome = launch.args([&show]).run();
            let expected = format!("kept auto {}", paths::library().display());
            assert_eq!(outcome.stdout.trim(), expected, "on {host}: {}", outcome.stderr);
        }
    }
}

#[test]
fn whatever_reaches_the_ranks_without_run_reaches_them_with_it() {
    let directory = tempfile::tempdir().unwrap();
    let show = script(&directory, "show", r#"echo "$OWN,$I_MPI_DEBUG,$LD_PRELOAD""#);
    let file = directory.path().join("parameters.conf");
    let list = "LD_PRELOAD=libm.so.6;OWN=kept;I_MPI_DEBUG=0";
    fs::write(&file, format!("mca_base_env_list = {list}\n")).unwrap();
    let each = |option: &str| Vec::from_iter(list.split(';').flat_map(|item| [option.to_owned(), item.to_owned()]));
    let mut ways = Vec::new();
    for host in [Host::OpenMpi, Host::OpenMpi5] {
        ways.push((host, each("-x"), None));
        ways.push((host, ["--mca", "mca_base_env_list", list].map(String::from).into(), None));
        ways.push((host, Vec::new(), Some(("OMPI_MCA_mca_base_env_list", list))));
        ways.push((host, Vec::new(), Some(("OMPI_MCA_mca_base_param_files", file.to_str().unwrap()))));
    }
    for host in [Host::Mpich, Host::Intel] {
        ways.push((host, [vec!["-genvnone".into()], each("-genv")].concat(), None));
        ways.push((host, ["env"].into_iter().chain(list.split(';')).map(String::from).collect(), None));
    }
    for (host, mut words, variable) in ways {
        words.push(show.display().to_string());
        let (name, value) = variable.unwrap_or(("UNUSED", ""));
        let alone = Launch::executable(host, 1, &words[0]).args(&words[1..]).env(name, value);
        let outcome = alone.under_colltune(["run"]).run();
        let expected = format!("kept,0,libm.so.6:{}", paths::library().display());
        assert_eq!(outcome.stdout.trim(), expected, "on {host} with {words:?} {name}: {}", outcome.stderr);
    }
}

#[test]
fn doctor_runs_its_probe_behind_a_wrapper() {
    let directory = tempfile::tempdir().unwrap();
    for (preload, verdict) in [("libm.so.6:$LD_PRELOAD", "reaches every rank"), ("libm.so.6", "missing in 2 of 2")] {
        let wrapper = script(&directory, "wrapper", &format!(r#"LD_PRELOAD={preload} exec "$@""#));
        let launch = Launch::executable(Host::Mpich, 2, wrapper).args([compile(Host::Mpich, "workload.c")]);
        let outcome = launch.under_colltune(["doctor"]).run();
        assert!(outcome.stdout.contains(verdict), "{outcome}");
    }
}

#[test]
fn a_list_of_communicators_that_matches_none_is_named() {
    let launch = run(Host::OpenMpi, 2, &[&compile(Host::OpenMpi, "workload.c"), &"allreduce:8:2000"]);
    for (list, is_named) in [("solver", true), ("0", false)] {
        let outcome = launch.clone().env("I_MPI_TUNING_AUTO_COMM_LIST", list).run().passed();
        assert_eq!(outcome.stderr.contains("COMM_LIST"), is_named, "{outcome}");
    }
}

#[test]
fn compare_runs_a_tuning_file_and_a_setting_under_each_launcher() {
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join("tuning.dat");
    for host in [Host::OpenMpi, Host::Mpich] {
        let job = Launch::new(host, 2, "workload.c").args([CALLS]);
        job.clone().under_colltune(["run", "--dump", file.to_str().unwrap()]).run().passed();
        let options = ["compare", "--runs=3", "--format=json", "--answer=passed", "--try=A=1", "--tune"];
        let outcome = job.under_colltune(options.into_iter().chain(file.to_str())).run().succeeded();
        let report: serde_json::Value = serde_json::from_str(&outcome.stdout).unwrap();
        for variant in report["variants"].as_array().unwrap() {
            assert!(variant["run_seconds"][2].is_f64() && variant["peak_bytes"].as_f64() > Some(1e6), "{outcome}");
        }
    }
}

#[test]
fn bench_tunes_alltoallw_and_the_neighbourhood_collectives() {
    let collectives = "alltoallw,ialltoallw,neighbor_allgatherv,neighbor_alltoall,neighbor_alltoallw";
    let options = ["bench", "--no-transfers", "-o", "bench.dat", "-c", collectives];
    // Arrays of datatypes differ between these ABIs.
    for host in [Host::OpenMpi, Host::Mpich5] {
        let outcome = Launch::new(host, 2, "workload.c").under_colltune(options).run().succeeded();
        let raced = outcome.dump("bench.dat").cells.into_values().filter(|cell| cell.evidence.len() > 1);
        assert_eq!(raced.count(), 2 + 3 * 3, "on {host}");
    }
}

#[test]
fn doctor_finds_mvapichs_library_with_no_program_on_the_line() {
    let outcome = Launch::executable(Host::Mvapich, 2, "-l").under_colltune(["doctor"]).run().succeeded();
    assert!(outcome.stdout.contains("MVAPICH") && outcome.stdout.contains("libmpi.so.0"), "{}", outcome.stdout);
}
