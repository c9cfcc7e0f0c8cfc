use super::chosen::{Settings, Steering};
use super::variables::Variables;
use colltune_planner::Reproducibility;
use proptest::prelude::*;

fn parse(assignments: &[(&str, &str)]) -> Settings {
    Settings::parse(&assignments.iter().copied().collect::<Variables>(), false)
}

fn names() -> Vec<String> {
    let more = ["I_MPI_CBWR", "I_MPI_DEBUG", "I_MPI_ADJUST_ALLREDUCE", "I_MPI_ADJUST_IBCAST_LIST", "I_MPI_TUNING"];
    parse(&[]).served.into_iter().chain(more.map(String::from)).collect()
}

#[test]
fn values_as_people_type_them_are_understood() {
    let settings = parse(&[
        ("I_MPI_TUNING_MODE", " Auto:Application\r"),
        ("I_MPI_TUNING_BIN", ""),
        ("I_MPI_TUNING_BIN_DUMP", "out.dat\r"),
        ("I_MPI_TUNING_AUTO_SYNC", "ON"),
        ("I_MPI_TUNING_AUTO_ITER_NUM", "7\t"),
        ("I_MPI_TUNING_AUTO_ITER_POLICY_THRESHOLD", "4 MB"),
        ("I_MPI_TUNING_AUTO_COMM_LIST", "0, solver,"),
        ("I_MPI_ASYNC_PROGRESS_PIN", "1, 4-6"),
        ("I_MPI_DEBUG", "+5,host"),
        ("I_MPI_CBWR", "2"),
    ]);
    assert_eq!(settings.notices, [""; 0]);
    assert_eq!((settings.steering, settings.files, settings.dump), (Steering::Tuning, None, Some("out.dat".into())));
    assert_eq!(
        (settings.lines_up, settings.policy.race.iterations, settings.policy.race.halve_above),
        (true, 7, Some(4 << 20))
    );
    assert_eq!(settings.communicators, ["0", "solver"]);
    assert_eq!(settings.async_cpus, [1, 4, 5, 6]);
    assert_eq!((settings.debug, settings.policy.reproducibility), (5, Reproducibility::Strict));
}

#[test]
fn a_bad_value_gives_one_line_with_the_cause_and_what_is_used_instead() {
    for (name, value, cause, instead) in [
        ("I_MPI_TUNING_MODE", "fast", "not none, auto", "nothing is tuned"),
        ("I_MPI_TUNING_AUTO_ITER_NUM", "0", "from 1 to", "1 is used"),
        ("I_MPI_TUNING_AUTO_STORAGE_SIZE", "99999999999G", "not a size", "no limit"),
        ("I_MPI_ASYNC_PROGRESS_PIN", "3-1", "neither a CPU", "picks the CPUs"),
        ("I_MPI_ADJUST_ALLREDUCE", "1:900-5", "reversed", "ignored"),
        ("I_MPI_ADJUST_ALLREDUCE", "98:0-8;99", "no algorithm 98", "native runs"),
        ("I_MPI_ADJUST_BCAST_LIST", "1,fastest", "no fastest", "left out"),
        ("I_MPI_ADJUST_BCAST_SEGMENT", "4096", "does not serve", "left to the host"),
    ] {
        let notices = parse(&[(name, value)]).notices;
        let is_complete = |line: &String| [name, cause, instead].iter().all(|part| line.contains(part));
        assert!(matches!(&notices[..], [line] if is_complete(line)), "{name}={value}: {notices:?}");
    }
}

#[test]
fn the_host_keeps_the_variables_that_it_must_act_on_itself() {
    let names = ["I_MPI_CBWR", "I_MPI_DEBUG", "I_MPI_ADJUST_BCAST_SEGMENT", "I_MPI_ADJUST_BCAST", "I_MPI_TUNING_MODE"];
    let served = parse(&names.map(|name| (name, "1"))).served;
    assert_eq!(names.map(|name| served.contains(&name.into())), [false, false, false, true, true]);
}

#[test]
fn intel_mpi_keeps_a_variable_with_a_number_that_has_no_preset() {
    let name = "I_MPI_ADJUST_GATHERV";
    for (value, is_host_intel, is_kept) in [
        ("3", true, true),
        ("1:0-8;3", true, true),
        ("1", true, false),
        ("3", false, false),
        ("3:0-8;linear", true, false),
    ] {
        let settings = Settings::parse(&[(name, value)].into_iter().collect(), is_host_intel);
        let outcome =
            (!settings.served.contains(&name.into()), settings.policy.pinned.contains_key(&"gatherv".parse().unwrap()));
        assert_eq!(outcome, (is_kept, is_kept), "{value}");
    }
}

#[test]
fn a_misspelt_variable_is_named_with_the_one_that_may_be_meant() {
    for (typed, meant) in [
        ("COLLTUNE_STROE", Some("COLLTUNE_STORE")),
        ("COLLTUNE_store", Some("COLLTUNE_STORE")),
        ("COLLTUNE_STORE_DIR", Some("COLLTUNE_STORE")),
        ("COLLTUNE_JOBLOG", Some("COLLTUNE_JOB_LOG")),
        ("COLLTUNE_MODE", Some("I_MPI_TUNING_MODE")),
        ("COLLTUNE_DUMP", Some("I_MPI_TUNING_BIN_DUMP")),
        ("COLLTUNE_ROOT", None),
        ("COLLTUNE_LABEL", None),
    ] {
        let expected =
            meant.map(|meant| format!("{typed} is set, but colltune has no such variable; {meant} may be meant"));
        assert_eq!(parse(&[(typed, "1")]).notices, Vec::from_iter(expected));
    }
}

#[test]
fn a_disabled_or_listed_program_has_no_other_setting() {
    for (name, value, is_disabled) in [
        ("COLLTUNE_DISABLE", "Yes\r", true),
        ("COLLTUNE_DISABLE", "0", false),
        ("COLLTUNE_SKIP_PROGRAMS", "gmx,\t/opt/bin/vasp_std\r\nwrf", true),
        ("COLLTUNE_SKIP_PROGRAMS", "vasp*", true),
        ("COLLTUNE_SKIP_PROGRAMS", "vasp,,std", false),
    ] {
        let variables = Variables::from_iter([(name, value), ("I_MPI_TUNING_MODE", "auto")]);
        let settings = Settings::parse(&variables.unless_disabled(|| vec!["vasp_std".into()]), false);
        assert_eq!(
            (settings.is_disabled, settings.steering == Steering::Stored),
            (is_disabled, is_disabled),
            "{value}"
        );
    }
}

proptest! {
    #[test]
    fn any_value_gives_at_most_one_notice_and_it_names_the_variable(
        name in prop::sample::select(names()),
        value in prop_oneof![".*", "[0-9,;:@ .kKmM-]{0,24}"],
    ) {
        let notices = parse(&[(&name, &value)]).notices;
        prop_assert!(notices.len() <= 1 && notices.iter().all(|line| line.starts_with(&name)), "{notices:?}");
    }

    #[test]
    fn blanks_and_line_ends_around_a_value_change_nothing(
        name in prop::sample::select(names()),
        value in "[0-9a-z,;:-]{0,12}",
        (before, after) in ("[ \t]{0,2}", "[ \t\r\n]{0,3}"),
    ) {
        let padded = parse(&[(&name, &format!("{before}{value}{after}"))]);
        prop_assert_eq!(format!("{padded:?}"), format!("{:?}", parse(&[(&name, &value)])));
    }
}
