//! Programs that lean on what their host does, where the standard promises less.

mod gpu;

use crate::{each, passes_shuffled_and_tuning};
use colltune_tests::{Host, Launch, compile_with};
use std::path::{Path, PathBuf};

fn habit(host: Host, ranks: u32, names: &str) -> Launch {
    Launch::new(host, ranks, "oracle/habits.c").args(names.split(' '))
}

fn library(host: Option<Host>, source: &str, flags: &[&str]) -> PathBuf {
    compile_with(host, source, &[&["-shared", "-fPIC", "-Wl,--no-as-needed"], flags].concat())
}

/// Runs `oracle/plugins.c`, each step being a manner of opening, a library and a function.
fn with_plugins(host: Host, steps: &[(&str, &Path, &str)]) -> Launch {
    let steps = steps.iter().map(|(manner, library, function)| format!("{manner}:{}:{function}", library.display()));
    Launch::executable(host, 2, compile_with(None, "oracle/plugins.c", &[])).args(steps)
}

#[test]
fn blocks_from_a_repeated_neighbour_land_where_the_host_puts_them() {
    let jobs = Host::ALL.map(|host| (host, 2)).into_iter().chain([(Host::OpenMpi, 3), (Host::OpenMpi5, 4)]);
    each(jobs, |(host, ranks)| {
        habit(host, ranks, "repeated_neighbours").shuffled(1).run().passed_silently().left_the_host();
    });
}

#[test]
fn a_flaw_that_the_host_excuses_on_one_rank_is_excused() {
    each([(Host::OpenMpi, 3), (Host::OpenMpi5, 2)], |(host, ranks)| {
        let job = habit(host, ranks, "uncommitted_at_root null_buffer_with_room");
        job.clone().host_alone().run().passed();
        passes_shuffled_and_tuning(job);
    });
}

#[test]
fn an_error_handler_may_jump_out_of_opening_a_file() {
    habit(Host::OpenMpi, 2, "file_handler_that_jumps").shuffled(1).run().passed_silently().left_the_host();
}

#[test]
fn a_helper_rounds_as_the_caller_does() {
    habit(Host::Mpich, 2, "rounding_downwards").shuffled(1).run().passed_silently().left_the_host();
}

#[test]
fn calls_by_the_handle_of_libmpi_meet_those_by_name() {
    each(Host::ALL, |host| {
        let outcome = habit(host, 2, "calls_by_handle").shuffled(1).run().passed_silently().left_the_host();
        assert_eq!(outcome.calls("iallreduce"), 40);
    });
}

#[test]
fn a_deeply_bound_plug_in_is_served() {
    each([(Host::Mpich, "d"), (Host::OpenMpi, "dl")], |(host, manner)| {
        let plain = library(Some(host), "oracle/plugins.c", &["-DPARALLEL"]);
        let deep = library(Some(host), "oracle/plugins.c", &["-DPARALLEL", "-Wl,-z,relro"]);
        let steps =
            [(manner, &*deep, "begin"), ("", &plain, "sum_first"), (manner, &deep, "sum_rest"), ("", &plain, "end")];
        let outcome = with_plugins(host, &steps).shuffled(1).run().passed_silently().left_the_host();
        assert_eq!(outcome.calls("allreduce"), 10);
    });
}

#[test]
fn a_serial_plug_in_keeps_its_stand_in_for_mpi() {
    let stand_in = library(None, "oracle/plugins.c", &["-DSTAND_IN"]);
    let serial = library(None, "oracle/plugins.c", &["-DSERIAL", stand_in.to_str().unwrap()]);
    // Open MPI makes itself visible to all that are loaded after its start.
    each([(Host::OpenMpi, "", ""), (Host::OpenMpi, "", "solve"), (Host::Mpich, "l", "")], |(host, manner, first)| {
        let parallel = library(Some(host), "oracle/plugins.c", &["-DPARALLEL"]);
        let start =
            [("", &*parallel, ""), (manner, &serial, first), ("", &parallel, "begin"), (manner, &serial, "solve")];
        let rest = ["sum_first", "sum_rest", "end"].map(|function| ("", &*parallel, function));
        with_plugins(host, &[&start[..], &rest].concat()).shuffled(1).run().passed_silently().left_the_host();
    });
}

#[test]
fn a_layer_with_handles_of_its_own_is_left_alone() {
    let layer = library(Some(Host::Mpich), "oracle/wide_layer.c", &["-DLAYER"]);
    let program =
        compile_with(Some(Host::Mpich), "oracle/wide_layer.c", &["-Wl,--no-as-needed", layer.to_str().unwrap()]);
    let outcome = Launch::executable(Host::Mpich, 2, program).shuffled(1).run().passed_silently();
    assert!(!outcome.path("summary").exists(), "{outcome}");
}

#[test]
fn the_standard_abi_of_intel_mpi_is_served() {
    let flags = ["-include", "mpi_abi.h", "-DMPI_INCLUDED", "-D_GNU_SOURCE", "-Wl,--as-needed", "-lmpi_abi"];
    let job = Launch::executable(Host::Intel, 2, compile_with(Some(Host::Intel), "invalid_arguments.c", &flags));
    let outcome = job.shuffled(1).run().passed_silently().left_the_host();
    assert_eq!(outcome.summary().abi, "MPI 5 standard");
}

#[test]
fn clean_up_callbacks_from_c_and_fortran_keep_their_order() {
    Launch::new(Host::Mpich5, 2, "oracle/attributes.F90").tuning().run().passed_silently();
}

#[test]
fn threads_stay_on_the_cpus_of_their_rank_and_end_with_mpi() {
    habit(Host::Mpich, 1, "threads_leave_no_trace").racing().asynchronous().run().passed_silently();
}

#[test]
fn one_array_as_both_buffers_is_copied_only_where_its_parts_meet() {
    let job = habit(Host::OpenMpi, 3, "one_array").env("I_MPI_ADJUST_ALLTOALLV", "linear");
    job.env("I_MPI_ADJUST_SCATTER", "linear").run().passed_silently().left_the_host();
}

#[test]
fn deeply_nested_and_often_doubled_types_take_little_memory() {
    each([Host::OpenMpi, Host::Mpich], |host| {
        habit(host, 2, "deep_and_doubled_types").shuffled(1).run().passed_silently().left_the_host();
    });
}

#[test]
fn the_heap_of_the_program_is_left_alone() {
    Launch::new(Host::Mpich, 2, "oracle/heap.c").racing().run().passed_silently().left_the_host();
}
