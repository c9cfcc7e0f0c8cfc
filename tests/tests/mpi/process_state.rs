//! The library leaves the state of the process as it found it; `programs/process_state.c` has the scenarios.

use crate::{BIN, DUMP, FILE, each, jobs_on, passes_shuffled_and_tuning};
use colltune_tests::{Host, Launch, Outcome};

fn scenario(host: Host, ranks: u32, names: &str) -> Launch {
    Launch::new(host, ranks, "process_state.c").args(names.split(' '))
}

#[test]
fn no_floating_point_exception_is_raised_and_no_flag_changed() {
    each(jobs_on(Host::MAIN), |(host, ranks)| {
        let job = scenario(host, ranks, "flags traps");
        let tuned = job.clone().tuning().env(DUMP, FILE).run().passed_silently().left_the_host();
        let loaded = job.env(BIN, tuned.path(FILE));
        loaded.run().passed();
        loaded.tuning().run().passed().left_the_host();
    });
}

#[test]
fn the_profiler_the_store_and_debug_lines_raise_no_floating_point_exception() {
    let store = tempfile::tempdir().unwrap();
    let job = scenario(Host::OpenMpi, 2, "flags traps").tuning().env("I_MPI_DEBUG", "5");
    let job = job.env("COLLTUNE_PROFILE", "profile").env("COLLTUNE_STORE", store.path());
    job.env("COLLTUNE_SAVE_SECONDS", "1").env(DUMP, FILE).asynchronous().run().passed().left_the_host();
}

#[test]
fn sums_and_user_operations_have_the_programs_rounding_and_traps() {
    passes_shuffled_and_tuning(scenario(Host::OpenMpi, 3, "rounding user_operation"));
}

#[test]
fn signals_are_handled_and_blocked_as_without_the_library() {
    let fates = |outcome: Outcome| {
        Vec::from_iter(outcome.passed().stdout.lines().filter(|line| line.starts_with("signal")).map(String::from))
    };
    let job = scenario(Host::Mpich, 2, "signals");
    let expected = fates(job.clone().host_alone().run());
    assert_eq!(expected.len(), 31);
    assert_eq!(fates(job.tuning().asynchronous().run()), expected);
}

#[test]
#[ignore = "needs valgrind"]
fn valgrind_finds_no_fault_in_the_library() {
    let program = colltune_tests::compile(Host::OpenMpi, "workload.c");
    let job = Launch::executable(Host::OpenMpi, 2, "valgrind").args(["--num-callers=3", "--leak-check=no"]);
    let job = job.args([program]).args(["graph", "walk:220", "iwalk:220"]).time_limit(600);
    for job in [job.clone().shuffled(1), job.tuning().env(DUMP, FILE)] {
        let outcome = job.run().passed().left_the_host();
        // The host has faults of its own. Ours show the library, or with debug information a Rust file, near the top.
        let mut frames = outcome.stderr.lines().filter(|line| line.contains(" at 0x") || line.contains(" by 0x"));
        assert!(outcome.stderr.contains("ERROR SUMMARY"), "{outcome}");
        assert!(!frames.any(|frame| frame.contains("colltune") || frame.contains(".rs:")), "{outcome}");
    }
}
