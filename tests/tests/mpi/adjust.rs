//! `I_MPI_ADJUST_<op>` and its `_LIST` form at run time.

use crate::{collective, each, pair, workload};
use colltune_algorithms::vendor::{Lookup, from_intel};
use colltune_tests::{Host, Launch};
use colltune_tunefmt::NATIVE;

const ALLREDUCE: &str = "I_MPI_ADJUST_ALLREDUCE";

fn numbered(name: &str, number: u32) -> &'static str {
    from_intel(collective(name), number).preset().expect("a number with a preset").name
}

#[test]
fn each_of_intels_numbers_is_honoured_or_named_once() {
    each((0..=32).chain([99]), |number| {
        let outcome = pair("allreduce:8:5 allreduce:70000:5").env(ALLREDUCE, number.to_string()).run().passed();
        match from_intel(collective("allreduce"), number) {
            Lookup::Same(preset) => _ = outcome.passed_silently().ran_only("allreduce", 70_000, preset.name),
            Lookup::Nearest(preset) => {
                assert!(outcome.notices().len() <= 1, "{outcome}");
                outcome.ran_only("allreduce", 70_000, preset.name);
            }
            _ => _ = outcome.noticed_once(&[ALLREDUCE, &number.to_string()]).stayed_native(),
        }
    });
}

#[test]
fn a_value_outside_the_grammar_is_named_once_and_not_applied() {
    each(Host::MAIN, |host| {
        for (value, cause) in [("0-3", "_LIST"), ("1:900-5", "reversed"), ("99", "99")] {
            let outcome = workload(host, 2, "allreduce:64:5").env(ALLREDUCE, value).run().passed();
            outcome.noticed_once(&[ALLREDUCE, cause]).stayed_native();
        }
    });
}

#[test]
fn a_range_holds_to_the_byte_and_wins_over_a_bare_number() {
    each([(596, "knomial"), (600, "knomial"), (604, "ring")], |(bytes, preset)| {
        let job = pair(&format!("allreduce:{bytes}:3")).env(ALLREDUCE, "9: 0-600;8");
        job.run().passed_silently().ran_only("allreduce", bytes, preset);
    });
    let job = pair("allreduce:600:3 allreduce:604:5 allreduce:600:4").env(ALLREDUCE, "9:0-600;8");
    let usage = job.run().passed_silently().summary().usage;
    let calls = |preset| usage.iter().find(|usage| usage.preset == preset).map(|usage| usage.calls);
    assert_eq!((calls("knomial"), calls("ring")), (Some(7), Some(5)), "{usage:?}");
}

#[test]
fn conditions_select_by_size_and_by_rank_count() {
    let run = |ranks| {
        let job = workload(Host::OpenMpi, ranks, "allreduce:12:2 allreduce:300:2 allreduce:5000:2 allreduce:64:2");
        job.env(ALLREDUCE, "1:12,200-800@3-5;Ring:801-9000@3-5;2:64@2;").run().passed_silently()
    };
    let doubling = numbered("allreduce", 1);
    let two = run(2).ran_only("allreduce", 12, doubling).ran_only("allreduce", 300, NATIVE);
    two.ran_only("allreduce", 5000, NATIVE).ran_only("allreduce", 64, "rabenseifner");
    let three = run(3).ran_only("allreduce", 12, doubling).ran_only("allreduce", 300, doubling);
    three.ran_only("allreduce", 5000, "ring").ran_only("allreduce", 64, NATIVE);
}

#[test]
fn blocking_and_nonblocking_forms_are_adjusted_apart() {
    let job = workload(Host::OpenMpi, 2, "bcast:64:3 ibcast:64:3").env("I_MPI_ADJUST_IBCAST", "1");
    job.run().passed_silently().ran_only("bcast", 64, NATIVE).ran_only("ibcast", 64, numbered("ibcast", 1));
}

#[test]
fn sizes_that_no_range_covers_are_still_tuned() {
    let outcome = pair("allreduce:8:200 allreduce:512:200").racing().env(ALLREDUCE, "0:0-100").run().passed_silently();
    assert!(outcome.ran_only("allreduce", 8, NATIVE).presets_at("allreduce", 512).len() > 1);
}

#[test]
fn a_list_limits_the_search() {
    let job = workload(Host::OpenMpi, 3, "allreduce:4096:300").racing();
    let mut ran = job.env("I_MPI_ADJUST_ALLREDUCE_LIST", "1-2,linear").run().passed_silently().presets("allreduce");
    ran.remove(NATIVE);
    assert!(ran.iter().eq(["linear", "rabenseifner", "recursive-doubling"]), "{ran:?}");
}

#[test]
fn a_list_alone_forces_nothing() {
    pair("alltoall:64:20").env("I_MPI_ADJUST_ALLTOALL_LIST", "1,3").run().passed().stayed_native();
}

#[test]
fn a_forced_preset_gives_way_to_an_operation_that_does_not_commute() {
    each([(Host::OpenMpi, 5), (Host::Mpich, 3)], |(host, ranks)| {
        let outcome = Launch::new(host, ranks, "data.c").args(["noncommutative"]).env(ALLREDUCE, "ring").run().passed();
        assert!(!outcome.presets("allreduce").contains("ring") && outcome.notices().len() <= 1, "{outcome}");
    });
}

#[test]
fn an_operation_is_not_taken_to_commute_because_its_handles_last_one_did() {
    each([(Host::OpenMpi, 4), (Host::Mpich, 3)], |(host, ranks)| {
        let job = Launch::new(host, ranks, "data.c").args(["operations_in_turn"]).env(ALLREDUCE, "shm-ring");
        let outcome = job.run().passed();
        assert!(outcome.presets("allreduce").contains("shm-ring"), "{outcome}");
    });
}

#[test]
fn a_forced_preset_for_one_node_gives_way_on_two() {
    let job = workload(Host::Mpich5, 3, "allreduce:64:5").two_nodes().env(ALLREDUCE, "shm-numa-tree");
    let outcome = job.run().passed().stayed_native();
    assert!(outcome.notices().len() <= 1, "{outcome}");
}
