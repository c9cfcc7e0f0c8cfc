//! A profile counts each call once, and its report finds what is planted in a program.

use colltune_tests::{Host, Launch, Outcome, compile_with, paths};
use colltune_tunefmt::{
    Shape,
    coverage::Reason,
    profile::{Calls, Flow, Profile},
};
use serde_json::{Value, json};
use std::process::Command;

const FILE: &str = "job.profile";

fn profile_of(launch: Launch) -> Profile {
    Profile::read(launch.env("COLLTUNE_PROFILE", FILE).run().passed_silently().path(FILE)).unwrap()
}

fn census(host: Host, part: &str) -> Launch {
    Launch::new(host, 2, "census.c").args([part])
}

fn all_calls(profile: &Profile) -> impl Iterator<Item = &Calls> {
    profile.communicators.iter().flat_map(|comm| &comm.calls).chain(&profile.unattached)
}

/// Asserts each function's calls and bytes over all ranks, and that no other was called but the polled `MPI_Test`.
#[track_caller]
fn assert_counts(profile: &Profile, expected: &[(&str, u64, u64)]) {
    let count = |function: &str| {
        let rows = || all_calls(profile).filter(|calls| calls.function == function).map(|calls| calls.tally);
        (function[4..].to_owned(), rows().map(|tally| tally.calls).sum(), rows().map(|tally| tally.bytes).sum())
    };
    let functions = profile.functions.iter().map(|history| history.function.as_str());
    let mut found: Vec<(String, u64, u64)> = functions.filter(|&name| name != "MPI_Test").map(count).collect();
    let mut expected: Vec<_> = expected.iter().map(|&(name, calls, bytes)| (name.to_owned(), calls, bytes)).collect();
    found.sort();
    expected.sort();
    assert_eq!(found, expected, "on {}", profile.platform);
}

/// Asserts how many messages each rank got, and that it left no message or request behind.
#[track_caller]
fn assert_settled(profile: &Profile, messages: [u64; 2]) {
    for (rank, messages) in profile.ranks.iter().zip(messages) {
        assert_eq!((rank.addressed, rank.traffic.receives), (messages, messages), "on {}", profile.platform);
        assert_eq!(rank.traffic.starts, rank.traffic.completions, "on {}", profile.platform);
    }
}

#[test]
fn every_kind_of_message_is_counted_once() {
    for host in Host::ALL {
        let profile = profile_of(census(host, "messages"));
        #[rustfmt::skip]
        assert_counts(&profile, &[
            ("Send", 3, 12), ("Ssend", 1, 400), ("Recv", 2, 412), ("Irecv", 2, 80), ("Isend", 4, 80), ("Issend", 2, 8),
            ("Sendrecv", 2, 32), ("Sendrecv_replace", 2, 24), ("Mprobe", 2, 0), ("Mrecv", 2, 8), ("Startall", 6, 384),
            ("Waitany", 2, 0), ("Waitall", 8, 0),
        ]);
        assert_settled(&profile, [6, 9]);
    }
}

#[test]
fn one_sided_calls_count_the_targets_bytes() {
    for host in Host::ALL {
        let profile = profile_of(census(host, "one-sided"));
        #[rustfmt::skip]
        assert_counts(&profile, &[
            ("Put", 2, 128), ("Rget", 2, 16), ("Get_accumulate", 2, 24), ("Fetch_and_op", 2, 8), ("Wait", 2, 0),
            ("Win_fence", 4, 0), ("Win_lock", 2, 0), ("Win_unlock", 2, 0),
        ]);
        assert_settled(&profile, [0, 0]);
    }
}

#[test]
fn collectives_are_counted_by_cell_and_communicator_whoever_runs_them() {
    let on_the_host = Host::ALL.map(|host| census(host, "collectives"));
    let on_presets = Host::MAIN.map(|host| census(host, "collectives").shuffled(1));
    for profile in on_the_host.into_iter().chain(on_presets).map(profile_of) {
        #[rustfmt::skip]
        assert_counts(&profile, &[
            ("Allreduce", 12, 2128), ("Ibcast", 2, 256), ("Alltoallv", 2, 48), ("Alltoallw", 2, 48), ("Isend", 1, 4),
            ("Irecv", 1, 4), ("Wait", 4, 0),
        ]);
        assert_settled(&profile, [0, 1]);
        let cells = profile.cells().into_iter();
        let cells: Vec<_> =
            cells.map(|(cell, calls)| format!("{calls} {} {}", cell.collective, cell.size.min_bytes())).collect();
        assert_eq!(cells, ["5 allreduce 8", "1 allreduce 1024", "1 alltoallv 0", "1 alltoallw 0", "1 ibcast 128"]);

        let reversed = profile.communicators.iter().find(|comm| comm.name == "reversed").expect("its last name");
        let functions: Vec<_> = reversed.calls.iter().map(|calls| calls.function.as_str()).collect();
        assert_eq!(functions, ["MPI_Ibcast", "MPI_Irecv", "MPI_Isend", "MPI_Wait"]);
        assert!(reversed.id.is_some() && reversed.shape == Some(Shape::one_node(2)), "{reversed:?}");
    }
}

#[test]
fn waiting_is_told_from_transfer_across_nodes() {
    let profile = profile_of(census(Host::Mpich5, "collectives").two_nodes());
    assert_eq!(profile.shape.nodes, 2);
    let is_split = |name: &str| all_calls(&profile).any(|calls| calls.function == name && calls.waiting_ns.is_some());
    assert_eq!(["MPI_Allreduce", "MPI_Alltoallv"].map(is_split), [true, false]);
}

#[test]
fn pcontrol_stops_the_recording_but_not_the_count_of_messages() {
    for host in Host::MAIN {
        let profile = profile_of(census(host, "pauses"));
        assert_counts(&profile, &[("Barrier", 4, 0), ("Recv", 1, 4)]);
        assert_settled(&profile, [0, 1]);
        assert!(profile.ranks.iter().all(|rank| rank.wall_ns - rank.recorded_ns > 190_000_000), "{:?}", profile.ranks);
    }
}

#[test]
fn calls_on_an_intercommunicator_are_recorded_but_not_tunable() {
    for host in Host::MAIN {
        let profile = profile_of(census(host, "between-groups"));
        assert_counts(&profile, &[("Allreduce", 2, 8), ("Sendrecv", 2, 8)]);
        assert_eq!(profile.cells(), []);
    }
}

#[test]
fn many_communicators_share_a_bounded_number_of_accounts_and_lose_no_call() {
    let profile = profile_of(census(Host::OpenMpi, "many-communicators"));
    assert_counts(&profile, &[("Barrier", 600, 0)]);
    assert!(profile.communicators.len() <= 129, "{}", profile.communicators.len());
    assert_eq!(profile.cells()[0].1, 300);
}

#[test]
fn a_profile_foresees_which_calls_a_job_that_tunes_leaves_to_the_host() {
    let calls = |launch| Vec::from_iter(profile_of(launch).coverage.iter().map(|part| (part.reason, part.calls)));
    let launch = census(Host::OpenMpi, "many-communicators");
    let foreseen = calls(launch.clone());
    assert!(foreseen.iter().any(|(reason, _)| *reason == Reason::ShortLived), "{foreseen:?}");
    assert_eq!(foreseen, calls(launch.env("I_MPI_TUNING_MODE", "auto")));
}

#[test]
fn threads_lose_no_call() {
    for host in Host::MAIN {
        let profile = profile_of(census(host, "threads"));
        assert_counts(&profile, &[("Sendrecv", 6000, 24_000)]);
        assert_settled(&profile, [3000, 3000]);
    }
}

#[test]
fn calls_from_each_fortran_binding_are_counted_once() {
    for host in Host::ALL {
        for binding in ["-DBINDING=1", "-DBINDING=2", "-DBINDING=3"].into_iter().take(host.fortran_bindings()) {
            let profile = profile_of(Launch::executable(host, 2, compile_with(Some(host), "census.F90", &[binding])));
            assert_counts(&profile, &[("Irecv", 2, 40), ("Isend", 2, 40), ("Waitall", 2, 0), ("Allreduce", 2, 40)]);
            assert_settled(&profile, [1, 1]);
        }
    }
}

#[test]
fn a_profile_that_cannot_be_written_costs_the_job_nothing() {
    let launch = census(Host::OpenMpi, "messages").env("COLLTUNE_PROFILE", "missing/job.profile");
    launch.run().passed().noticed_once(&["missing/job.profile"]);
}

/// The JSON report on `planted.c`, and the job for failure messages.
fn report_on(host: Host, fault: &str) -> (Value, Outcome) {
    report_of(Launch::new(host, 2, "planted.c").args([fault]))
}

fn report_of(job: Launch) -> (Value, Outcome) {
    let job = job.under_colltune(["profile", "-o", FILE]).run().passed();
    let report = Command::new(paths::colltune()).args(["report", "--format", "json"]).arg(job.path(FILE)).output();
    (serde_json::from_slice(&report.unwrap().stdout).expect("a report"), job)
}

fn each(list: &Value, key: &str) -> Value {
    list.as_array().expect("a list").iter().map(|item| item[key].clone()).collect()
}

fn has_cause(report: &Value, kind: &str) -> bool {
    let slowdowns = report["slowdowns"].as_array().expect("a list");
    slowdowns
        .iter()
        .flat_map(|slowdown| slowdown["causes"].as_array().expect("a list"))
        .any(|cause| cause["kind"] == kind)
}

#[test]
fn a_healthy_program_draws_no_finding() {
    for host in Host::MAIN {
        let (report, job) = report_on(host, "none");
        for findings in ["late_ranks", "slowdowns", "backlogs"] {
            assert_eq!(report[findings], json!([]), "{findings}: {job}");
        }
    }
}

#[test]
fn a_planted_late_rank_is_named() {
    for host in Host::MAIN {
        let (report, job) = report_on(host, "late-rank");
        assert_eq!([each(&report["late_ranks"], "rank"), report["backlogs"].clone()], [json!([1]), json!([])], "{job}");
    }
}

#[test]
fn a_planted_leak_of_messages_is_counted_and_placed() {
    for host in Host::MAIN {
        let (report, job) = report_on(host, "unreceived-messages");
        let found = ["kind", "piles_up", "left", "ranks"].map(|key| each(&report["backlogs"], key));
        assert_eq!(json!(found), json!([["unreceived_messages"], [true], [16_000.0], [[1]]]), "{job}");
        assert_eq!(report["late_ranks"], json!([]), "{job}");
    }
}

#[test]
fn requests_that_pile_up_are_found_although_they_end_in_time() {
    let (report, job) = report_on(Host::OpenMpi, "unfinished-requests");
    let found = ["kind", "piles_up", "left"].map(|key| each(&report["backlogs"], key));
    assert_eq!(json!(found), json!([["unfinished_requests"], [true], [0.0]]), "{job}");
}

#[test]
fn a_slowdown_is_put_down_to_what_grows() {
    for (fault, cause, other) in [
        ("growing-imbalance", "growing_imbalance", "growing_messages"),
        ("growing-messages", "growing_messages", "growing_imbalance"),
    ] {
        let (report, job) = report_on(Host::OpenMpi, fault);
        assert!(has_cause(&report, cause) && !has_cause(&report, other), "{}\n{job}", report["slowdowns"]);
    }
}

fn entry<'a>(list: &'a Value, function: &str) -> &'a Value {
    list.as_array().expect("a list").iter().find(|item| item["function"] == function).expect(function)
}

#[test]
fn the_wait_for_a_late_sender_is_placed_on_its_line() {
    for (host, ranks) in [(Host::OpenMpi, 2), (Host::Mpich, 3)] {
        let (report, job) =
            report_of(Launch::executable(host, ranks, compile_with(Some(host), "late_sender.c", &["-g", "-O0"])));
        for (function, routine, line) in [("MPI_Recv", "take_blocking", 4), ("MPI_Wait", "take_by_request", 9)] {
            let site = entry(&report["sites"], function);
            let found = json!([site["place"]["routine"], site["place"]["line"], site["caller"]["routine"]]);
            assert_eq!(found, json!([routine, line, "main"]), "{job}");
            assert!(entry(&report["functions"], function)["waiting_ns"].is_f64());
        }
        assert_eq!(Profile::read(job.path(FILE)).unwrap().flows, [Flow { from: 1, to: 0, messages: 100, bytes: 400 }]);
    }
}

#[test]
fn a_fortran_call_is_placed_in_the_program_and_not_in_the_binding() {
    for host in Host::MAIN {
        let (report, job) =
            report_of(Launch::executable(host, 2, compile_with(Some(host), "census.F90", &["-DBINDING=2", "-g"])));
        assert_eq!(entry(&report["sites"], "MPI_Allreduce")["place"]["line"], 25, "{job}");
    }
}
