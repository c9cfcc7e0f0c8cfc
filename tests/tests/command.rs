//! What `colltune run`, `verify` and `report` say of a real job, and what a dump keeps.

use colltune_tests::{Host, Launch, Outcome, paths};
use colltune_tunefmt::{Cell, Collective, Kind, Query, Shape, TuningFile};
use serde_json::Value;
use std::{path::Path, process::Command};

/// It calls each of its four collectives 100 times.
fn job(ranks: u32, words: &[&str]) -> Launch {
    Launch::new(Host::OpenMpi, ranks, "partly_covered.c").under_colltune(words)
}

#[track_caller]
fn says(outcome: Outcome, parts: &[&str]) {
    let said = Vec::from_iter(outcome.stderr.split_whitespace()).join(" ");
    assert!(parts.iter().all(|part| said.contains(part)), "{said}");
}

/// Writes a file with one winner, for alltoallw on two ranks.
fn file_in(folder: &Path) -> String {
    let key = Query::new(Collective::blocking(Kind::Alltoallw), Shape::one_node(2), 0).cell();
    let cells = [(key, Cell { winner: Some("direct".into()), ..Cell::default() })].into();
    let path = folder.join("tuning.dat");
    TuningFile { cells, ..TuningFile::default() }.write(&path).unwrap();
    path.to_str().unwrap().into()
}

#[test]
fn the_summary_names_a_forced_preset_and_each_reason_for_the_calls_left_out() {
    let outcome = job(2, &["run"]).env("I_MPI_ADJUST_ALLTOALLW", "direct").run().succeeded();
    let parts = [
        "alltoallw 100 calls: direct (forced by I_MPI_ADJUST_ALLTOALLW)",
        "covered 50% of the collective calls",
        "calls on an intercommunicator",
        "calls on a communicator of one rank",
    ];
    says(outcome, &parts);
}

#[test]
fn a_file_that_serves_no_call_draws_a_notice_and_a_dump_over_it_keeps_it() {
    let folder = tempfile::tempdir().unwrap();
    let file = file_in(folder.path());
    let outcome = job(3, &["run", "--tune", &file]).env("COLLTUNE_BORROW", "off").run().succeeded();
    says(outcome, &["served none", "cells for 2 ranks on 1 node", "calls on 3 ranks", "collective calls per rank"]);

    let before = TuningFile::read(&file).unwrap();
    says(job(3, &["run", "--dump", &file]).run().succeeded(), &["tuning.dat.old", "--tune"]);
    assert_eq!(TuningFile::read(format!("{file}.old")).unwrap(), before);
}

#[test]
fn verify_adds_up_the_runs_of_one_command_and_of_the_next() {
    let folder = tempfile::tempdir().unwrap();
    let (file, pool) = (file_in(folder.path()), folder.path().join("pool"));
    for (runs, pooled) in [("2", 2), ("1", 3)] {
        let words = ["verify", "--format", "json", "--runs", runs, "--pool", pool.to_str().unwrap(), &file];
        let report: Value = serde_json::from_str(&job(2, &words).run().succeeded().stdout).unwrap();
        let cell = report["cells"].as_array().unwrap().iter().find(|cell| cell["collective"] == "alltoallw").unwrap();
        assert_eq!([&report["runs"], &cell["calls"]], [pooled, 100 * pooled]);
        assert!(cell["preset"] == "direct" && cell["verdict"] != "too_few_calls", "{cell}");
        assert!(report["run"]["verdict"] != "too_few_calls", "{}", report["run"]);
    }
}

#[test]
fn the_ceiling_of_a_report_has_alltoallw_and_not_the_collectives_of_mpi_io() {
    let outcome = job(2, &["profile"]).args(["written"]).env("OMPI_MCA_io", "romio321").run().succeeded();
    let mut command = Command::new(paths::colltune());
    command.args(["report", "--format", "json"]).arg(outcome.path("colltune.profile"));
    let report: Value = serde_json::from_slice(&command.output().unwrap().stdout).unwrap();
    let find = |list: &str, wanted: &dyn Fn(&Value) -> bool| {
        report[list].as_array().unwrap().iter().find(|item| wanted(item)).unwrap().clone()
    };
    assert_eq!(find("communicators", &|comm| comm["untunable"] == "mpi_io")["ceiling_ns"], 0.0);
    assert!(find("communicators", &|comm| comm["name"] == "MPI_COMM_WORLD")["ceiling_ns"].as_f64() > Some(0.0));
    assert!(find("coverage", &|share| share["reason"] == "mpi_io")["calls"].as_f64() >= Some(100.0));
}
