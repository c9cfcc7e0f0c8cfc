//! `Host::describe` on real hosts, against a plain list of each byte's displacement.
#![allow(unsafe_code)]

mod cases;
mod check;
mod mpi;
mod random;

use colltune_host::{abi::Abi, constructor_numbers};
use colltune_tests::{Host, compile_with, paths};
use mpi::{LONG_DOUBLE_INT, LoadedMpi};
use std::{env, process::Command};

const LIBMPI: &str = "TYPEMAP_TEST_LIBMPI";

fn libmpi(host: Host) -> String {
    let output = Command::new(paths::repository("scripts/mpi")).args(["libdir", host.name()]).output().unwrap();
    let file = match host {
        Host::Mpich => "libmpich.so.12",
        Host::OpenMpi | Host::OpenMpi5 => "libmpi.so.40",
        Host::Intel | Host::Mpich5 => "libmpi.so.12",
        Host::Abi => "libmpi_abi.so.1",
        Host::Mvapich => "libmpi.so.0",
    };
    format!("{}/{file}", String::from_utf8_lossy(&output.stdout).trim())
}

/// A process can load only one MPI, so the test of this name is started again, as a job of one rank on each host.
/// Errors are left fatal there: the job ends if the application's error handler is ever called.
fn on_every_host(test: &str, is_threaded: bool, body: fn(&LoadedMpi)) {
    if let Some(libmpi) = env::var_os(LIBMPI) {
        let mpi = LoadedMpi::start(&libmpi, is_threaded);
        body(&mpi);
        return mpi.call("Finalize", &[]);
    }
    let mut failures = Vec::new();
    // Sites often switch off the host's argument checks.
    for (host, checks) in Host::ALL.map(|host| (host, "1")).into_iter().chain([(Host::Mpich5, "0")]) {
        let mut job = Command::new("timeout");
        job.env("MPIR_CVAR_ERROR_CHECKING", checks);
        job.arg("120").arg(paths::repository("scripts/mpi")).args(["run", host.name(), "1"]);
        job.arg(env::current_exe().unwrap()).args(["--exact", test, "--nocapture"]);
        let output = job.env(LIBMPI, libmpi(host)).env("MPI_BINDING", "none").output().unwrap();
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        println!("{host}: {text}");
        if !output.status.success() || !text.contains("1 passed") {
            failures.push((host, checks));
        }
    }
    assert!(failures.is_empty(), "it failed on {failures:?}");
}

#[test]
fn types_are_described_as_their_constructors_define_them() {
    on_every_host("types_are_described_as_their_constructors_define_them", false, |mpi| {
        cases::refused_types_have_no_description(mpi);
        cases::predefined_types_are_described(mpi);
        cases::a_contiguous_type_and_a_cached_one_allocate_nothing(mpi);
        cases::a_reused_handle_gets_its_own_description(mpi);
        cases::no_callback_fires_and_nothing_is_left(mpi);
        cases::absolute_addresses_are_described(mpi);
        cases::a_bound_marker_holds_no_bytes(mpi);
        cases::huge_types_are_described_at_once(mpi);
        cases::deep_types_go_through_the_host(mpi);
        let count = env::var("RANDOM_TYPES").map_or(2000, |count| count.parse().unwrap());
        random::check_types(mpi, 0..count);
    });
}

#[test]
fn threads_describe_types_at_once() {
    on_every_host("threads_describe_types_at_once", true, |mpi| {
        cases::a_reused_handle_gets_its_own_description(mpi);
        cases::threads_share_types(mpi);
        cases::no_callback_fires_and_nothing_is_left(mpi);
    });
}

#[test]
fn the_constructors_constants_are_those_of_the_hosts_header() {
    for host in Host::ALL {
        let abi = match host {
            Host::OpenMpi | Host::OpenMpi5 => Abi::OpenMpi,
            Host::Abi => Abi::Standard,
            _ => Abi::Mpich,
        };
        // MPICH 4.0 came before this one.
        let numbers =
            constructor_numbers(abi).filter(|&(name, _)| host != Host::Mpich || !name.ends_with("VALUE_INDEX"));
        let mut ours: Vec<_> = numbers.map(|(name, value)| (format!("NUMBER({name})"), value)).collect();
        let pair = LONG_DOUBLE_INT;
        ours.push((format!("HANDLE({}, {:?})", pair.0, pair.2), [pair.1, 0, pair.3][abi as usize] as i64));

        let questions: Vec<_> = ours.iter().map(|(question, _)| question.clone()).collect();
        let program = compile_with(Some(host), "abi.c", &[&format!("-DQUESTIONS={}", questions.join(" "))]);
        let output = String::from_utf8(Command::new(program).output().unwrap().stdout).unwrap();
        let theirs: Vec<_> = questions.into_iter().zip(output.lines().map(|line| line.parse().unwrap())).collect();
        assert_eq!(ours, theirs, "{host}");
    }
}
