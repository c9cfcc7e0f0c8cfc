//! Every language and way of linking is tuned, and each call counts once.

use crate::{each, workload};
use colltune_tests::{Host, Launch, Outcome, compile_library, compile_with, paths};
use colltune_tunefmt::NATIVE;
use std::env;

/// Asserts that each of these collectives ran ten times, and never on the host.
#[track_caller]
fn ran_ten_of(job: Launch, collectives: &[&str]) -> Outcome {
    let outcome = job.shuffled(1).run().passed_silently();
    for name in collectives {
        assert!(outcome.calls(name) == 10 && !outcome.presets(name).contains(NATIVE), "{:?}", outcome.summary().usage);
    }
    outcome
}

#[test]
fn all_three_fortran_bindings_are_served_and_complete_requests_in_every_form() {
    let all = ["-DMPIF_H", "-DUSE_MPI", "-DMPI_F08"];
    let usable = |host: Host| all[..host.fortran_bindings()].iter().map(move |&binding| (host, binding));
    each(Host::ALL.into_iter().flat_map(usable), |(host, binding)| {
        let job = Launch::executable(host, 2, compile_with(Some(host), "callers/bindings.F90", &[binding]));
        ran_ten_of(job, &["allreduce", "bcast", "allgather", "iallreduce"]);
    });
}

#[test]
fn cpp_is_served_before_main_and_while_an_exception_unwinds() {
    each(Host::ALL, |host| _ = ran_ten_of(Launch::new(host, 2, "callers/scoped.cpp"), &["allreduce"]));
}

#[test]
fn an_mpi_that_is_loaded_late_and_privately_is_served() {
    each(Host::ALL, |host| {
        let loader = compile_with(None, "callers/late_loader.c", &[]);
        let job = Launch::executable(host, 2, loader).args([compile_library(Some(host), "workload.c")]);
        ran_ten_of(job.args(["allreduce:8:10", "ibcast:8:10"]), &["allreduce", "ibcast"]);
    });
}

#[test]
fn large_count_forms_match_plain_ones_on_other_ranks() {
    each([Host::Mpich, Host::Intel, Host::Mpich5, Host::Abi], |host| {
        ran_ten_of(Launch::new(host, 2, "data.c").args(["large_count_forms"]), &["allreduce", "bcast"]);
    });
}

#[test]
fn another_profiling_tool_sees_every_call_whether_it_comes_first_or_last() {
    each(Host::MAIN.into_iter().flat_map(|host| [(host, true), (host, false)]), |(host, tool_first)| {
        let mut libraries = [paths::library(), compile_library(Some(host), "shims/counting_tool.c")];
        libraries.rotate_left(tool_first.into());
        let job = workload(host, 2, "allreduce:8:10").ranks_env("LD_PRELOAD", env::join_paths(libraries).unwrap());
        let outcome = ran_ten_of(job, &["allreduce"]);
        assert_eq!(outcome.stdout.matches("the tool saw 1 start and 10 allreduces").count(), 2, "{outcome}");
    });
}

#[test]
fn a_profiling_tool_that_the_program_links_sees_every_call() {
    each(Host::MAIN, |host| {
        let tool = compile_library(Some(host), "shims/counting_tool.c");
        let program = compile_with(Some(host), "workload.c", &["-Wl,--no-as-needed", tool.to_str().unwrap()]);
        let outcome = ran_ten_of(Launch::executable(host, 2, program).args(["allreduce:8:10"]), &["allreduce"]);
        assert_eq!(outcome.stdout.matches("the tool saw 1 start and 10 allreduces").count(), 2, "{outcome}");
    });
}

#[test]
fn a_tool_that_finds_the_host_by_itself_works_before_or_after_us() {
    let manners = [&["-DSCOPE=RTLD_NEXT"][..], &["-DSCOPE=RTLD_NEXT", "-DBOTH_NAMES"], &["-DSCOPE=RTLD_DEFAULT"]];
    each(manners.into_iter().flat_map(|flags| [(flags, true), (flags, false)]), |(flags, tool_first)| {
        let tool =
            compile_with(Some(Host::OpenMpi), "shims/searching_tool.c", &[flags, &["-shared", "-fPIC"]].concat());
        let mut libraries = [paths::library(), tool];
        libraries.rotate_left(tool_first.into());
        let job = workload(Host::OpenMpi, 2, "allreduce:8:10 iallreduce:8:10").time_limit(60);
        let job = job.ranks_env("LD_PRELOAD", env::join_paths(libraries).unwrap());
        let served = ran_ten_of(job.clone(), &["allreduce", "iallreduce"]);
        assert_eq!(served.stdout.matches("the tool saw 1 start and").count(), 2, "{served}");
        let passed_on = job.run().passed_silently();
        assert_eq!(passed_on.stdout.matches("the tool saw 1 start and 10 allreduces").count(), 2, "{passed_on}");
    });
}
