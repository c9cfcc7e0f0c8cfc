//! The main job: tune, dump, load, and go on tuning.

use crate::{BIN, DUMP, FILE, cell_of_a_pair, each, file_that_picks, pair, workload};
use colltune_tests::{Host, Outcome};
use colltune_tunefmt::{Cell, NATIVE, TuningFile, store, summary::Mode};
use std::path::PathBuf;

const CALLS: &str = "allreduce:8:3000 bcast:4096:3000 iallreduce:64:3000";
const CELLS: [(&str, u64); 3] = [("allreduce", 8), ("bcast", 4096), ("iallreduce", 64)];

fn tuned(calls: &str) -> Outcome {
    pair(calls).tuning().env(DUMP, FILE).run().passed_silently()
}

/// A file of this platform whose 1 KiB allreduce has a winner that a race would hardly pick.
fn file_with_winner(preset: &str, change: impl FnOnce(&mut TuningFile)) -> (Outcome, PathBuf) {
    let outcome = tuned("barrier:0:1");
    let mut file = outcome.dump(FILE);
    let mut cell = Cell::default();
    for _ in 0..50 {
        cell.record(preset, 1);
        cell.record(NATIVE, 1000);
    }
    cell.decide();
    file.cells = [(cell_of_a_pair("allreduce", 1024), cell)].into();
    change(&mut file);
    let path = outcome.path(FILE);
    file.write(&path).unwrap();
    (outcome, path)
}

#[test]
fn a_second_run_uses_the_winners_that_the_first_one_dumped() {
    each(Host::ALL, |host| {
        let first = workload(host, 2, CALLS).tuning().env(DUMP, FILE).run().passed_silently();
        let file = first.dump(FILE);
        assert!(!file.platform.cpu.is_empty() && !file.platform.host_version.is_empty(), "{}", file.platform);

        let second = workload(host, 2, CALLS).env(BIN, first.path(FILE)).env("COLLTUNE_GUARD", "off");
        let mut second = second.run().passed_silently();
        assert_eq!(second.summary().mode, Mode::File);
        for (name, bytes) in CELLS {
            let cell = &file.cells[&cell_of_a_pair(name, bytes)];
            assert!(cell.evidence.len() > 1 && cell.evidence.contains_key(NATIVE), "{name}: {cell:?}");
            assert!(first.presets(name).len() > 1, "{name} had no trials");
            assert_eq!(first.calls(name), 3000, "a call of {name} was repeated or lost");
            second = second.ran_only(name, bytes, cell.preset());
        }
    });
}

#[test]
fn the_command_tunes_and_loads_under_each_launcher() {
    each(Host::MAIN, |host| {
        let first = workload(host, 2, CALLS).under_colltune(["run"]).run().passed();
        assert!(first.dump("tuning-results.dat").cells.contains_key(&cell_of_a_pair("allreduce", 8)));
        let job = workload(host, 2, CALLS).env(BIN, first.path("tuning-results.dat")).under_colltune(["run"]);
        let second = job.run().passed();
        assert!(
            second.stderr.contains("tuning-results.dat") && !second.path("tuning-results.dat").exists(),
            "{second}"
        );
    });
}

#[test]
fn a_settled_cell_spends_most_calls_on_one_preset() {
    let usage = tuned("allreduce:8:50000").summary().usage;
    assert!(usage.len() > 1 && usage.iter().any(|usage| usage.calls > 25_000), "{usage:?}");
}

#[test]
fn with_neither_a_mode_nor_a_file_every_call_is_the_hosts() {
    each(Host::ALL, |host| {
        let outcome = workload(host, 2, "walk:32 iwalk:32").run().passed_silently().stayed_native();
        assert_eq!(outcome.summary().mode, Mode::Idle);
    });
}

#[test]
fn evidence_accumulates_in_a_file_that_is_both_loaded_and_dumped() {
    let first = tuned("allreduce:8:20 bcast:8:20");
    let (path, before) = (first.path(FILE), first.dump(FILE));
    pair("allreduce:8:20 scan:8:20").tuning().env(BIN, &path).env(DUMP, &path).run().passed_silently();
    let after = first.dump(FILE);
    let calls = |file: &TuningFile, name| file.cells[&cell_of_a_pair(name, 8)].calls();
    assert_eq!(after.runs.len(), 2);
    assert!((calls(&before, "allreduce") + 1..=40).contains(&calls(&after, "allreduce")), "{after:?}");
    assert_eq!(calls(&after, "bcast"), calls(&before, "bcast"));
    assert!(calls(&after, "scan") > 0);
}

#[test]
fn evidence_outlives_a_communicator() {
    let file = tuned(&"comm:brief allreduce:8:10 ".repeat(60)).dump(FILE);
    let cell = &file.cells[&cell_of_a_pair("allreduce", 8)];
    assert!(cell.winner.is_some(), "{cell:?}");
}

#[test]
fn jobs_pool_their_evidence_in_a_store() {
    let directory = tempfile::tempdir().unwrap();
    for calls in ["allreduce:8:200", "bcast:8:200"] {
        pair(calls).tuning().env("COLLTUNE_STORE", directory.path()).run().passed_silently();
    }
    let (file, skipped) = store::open(directory.path()).unwrap();
    assert!(skipped.is_empty(), "{skipped:?}");
    assert_eq!((file.runs.len(), file.cells.len()), (2, 2), "{file:?}");
}

#[test]
fn a_cell_with_too_few_calls_stays_undecided() {
    let file = tuned("allreduce:8:3").dump(FILE);
    assert!(file.cells.len() == 1 && file.cells.values().all(|cell| cell.winner.is_none()), "{file:?}");
}

#[test]
fn an_unmeasured_size_takes_the_nearest_class_within_a_factor_of_four() {
    let (_kept, path) = file_with_winner("ring", |_| {});
    let outcome = pair("allreduce:4096:3 allreduce:256:3 allreduce:8192:3 allreduce:8:3").env(BIN, &path).run();
    let outcome = outcome.passed_silently().ran_only("allreduce", 4096, "ring").ran_only("allreduce", 256, "ring");
    outcome.ran_only("allreduce", 8192, NATIVE).ran_only("allreduce", 8, NATIVE);
}

#[test]
fn an_unmeasured_shape_borrows_a_winner_unless_told_not_to() {
    let (_kept, path) = file_with_winner("ring", |_| {});
    let job = workload(Host::Mpich, 3, "allreduce:1024:3").env(BIN, path);
    job.clone().run().passed_silently().ran_only("allreduce", 1024, "ring");
    job.env("COLLTUNE_BORROW", "off").run().passed().noticed_once(&[FILE, "3 ranks"]).stayed_native();
}

#[test]
fn a_winner_that_this_build_does_not_know_means_native() {
    let (_kept, path) = file_with_winner("from-a-later-release", |_| {});
    pair("allreduce:1024:5").env(BIN, path).run().passed().stayed_native();
}

#[test]
fn times_from_another_platform_draw_one_notice_and_are_not_mixed_in() {
    let (_kept, path) = file_with_winner("ring", |file| file.platform.cpu = "Abacus 9000".into());
    let outcome = pair("allreduce:1024:500").tuning().env(BIN, path).env(DUMP, FILE).run().passed();
    let file = outcome.noticed_once(&[BIN, "Abacus 9000"]).dump(FILE);
    let cell = &file.cells[&cell_of_a_pair("allreduce", 1024)];
    assert!(cell.evidence.values().flat_map(|evidence| evidence.times()).all(|(ns, _)| ns > 1), "{cell:?}");
}

#[test]
fn a_list_of_files_is_read_as_one() {
    let directory = tempfile::tempdir().unwrap();
    let files = [("allreduce", "ring"), ("bcast", "shm-direct-2k")];
    let paths = files.map(|(name, preset)| file_that_picks(directory.path(), name, preset).display().to_string());
    let outcome = pair("allreduce:64:3 bcast:64:3").env(BIN, paths.join(",")).run().passed_silently();
    outcome.ran_only("allreduce", 64, "ring").ran_only("bcast", 64, "shm-direct-2k");
}

#[test]
fn a_forced_preset_outranks_tuning_which_outranks_the_file() {
    let directory = tempfile::tempdir().unwrap();
    let job = pair("allreduce:64:200").env(BIN, file_that_picks(directory.path(), "allreduce", "ring")).racing();
    assert!(job.run().passed_silently().presets("allreduce").len() > 1);
    job.env("I_MPI_ADJUST_ALLREDUCE", "swing").run().passed_silently().ran_only("allreduce", 64, "swing");
}

#[test]
fn two_nodes_are_tuned_as_a_shape_of_their_own() {
    let job = workload(Host::Mpich5, 2, "allreduce:8:400 ibcast:8:400").two_nodes();
    let first = job.clone().tuning().env(DUMP, FILE).run().passed_silently();
    let file = first.dump(FILE);
    assert!(file.cells.len() == 2 && file.cells.keys().all(|key| key.shape.nodes == 2), "{file:?}");
    assert!(file.cells.values().all(|cell| cell.evidence.len() > 1), "{file:?}");
    let allreduce = file.cells.values().next().unwrap();
    let loaded = job.env(BIN, first.path(FILE)).env("COLLTUNE_GUARD", "off");
    let second = loaded.run().passed().ran_only("allreduce", 8, allreduce.preset());
    if file.cells.values().any(|cell| cell.winner.is_some()) {
        second.passed_silently();
    } else {
        second.noticed_once(&["no winner for those calls"]);
    }
}
