//! `colltune store`.

mod tuning;

use colltune_tunefmt::{
    Cell, CellKey, Collective, Date, Kind, NATIVE, Platform, RunId, RunOrigin, Shape, SizeClass, TuningFile, store,
};
use serde_json::Value;
use std::{
    fs,
    path::Path,
    process::{Command, Output},
};
use tuning::{Desk, cell, sample};

fn colltune_store(args: &[&str], dir: &Path) -> Output {
    Command::new(env!("CARGO_BIN_EXE_colltune")).arg("store").args(args).env("COLLTUNE_STORE", dir).output().unwrap()
}

fn store_of(jobs: u64) -> tempfile::TempDir {
    let dir = tempfile::tempdir().unwrap();
    let key = CellKey::new(Collective::blocking(Kind::Bcast), Shape::one_node(2), SizeClass::of(8));
    for run in 0..jobs {
        let mut job = TuningFile::new(Platform::new("Z80", "MPICH", "4"));
        job.runs.insert(RunId(run));
        job.cells.insert(key, Cell::from_evidence([(NATIVE.into(), [500, 600].into_iter().collect())]));
        store::Writer::new(dir.path(), RunId(run)).save(&job).unwrap();
    }
    dir
}

#[test]
fn compact_folds_the_entries_and_status_shows_the_same_evidence() {
    let dir = store_of(3);
    let counts = || {
        let report: Value =
            serde_json::from_slice(&colltune_store(&["status", "--format", "json"], dir.path()).stdout).unwrap();
        ["runs", "calls", "loose_entries"].map(|field| report["platforms"][0][field].as_u64().unwrap())
    };
    assert_eq!(counts(), [3, 6, 3]);
    assert_eq!(colltune_store(&["compact"], dir.path()).stdout, b"Entries folded: 3. Skipped: 0.\n");
    assert_eq!(counts(), [3, 6, 0]);
}

#[test]
fn status_names_a_damaged_entry_and_fails_until_it_is_set_aside() {
    let dir = store_of(2);
    let victim = fs::read_dir(&dir).unwrap().next().unwrap().unwrap().path();
    fs::write(&victim, "junk").unwrap();
    let before = colltune_store(&["status"], dir.path());
    assert_eq!(before.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&before.stderr).contains(&format!("skipped {}: ", victim.display())));
    assert!(String::from_utf8_lossy(&before.stdout).contains("MPICH 4 on Z80"));

    assert!(colltune_store(&["compact"], dir.path()).status.success());
    let after = colltune_store(&["status"], dir.path());
    assert!(after.status.success() && String::from_utf8_lossy(&after.stdout).contains("damaged and set aside"));
}

#[test]
fn a_missing_store_is_an_error() {
    let output = colltune_store(&["status"], &store_of(0).path().join("nowhere"));
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("nowhere: no such directory"));
}

fn file_of(runs: &[u64], path: &Path) -> String {
    let mut file = store::open(store_of(1)).unwrap().0.digest();
    file.runs = runs.iter().map(|&run| RunId(run)).collect();
    file.write(path).unwrap();
    path.display().to_string()
}

#[test]
fn a_file_added_twice_counts_once() {
    let dir = tempfile::tempdir().unwrap();
    let (store_dir, unused) = (dir.path().join("new/store"), dir.path().join("unused"));
    let [pooled, nameless] =
        [(&[7, 8][..], "a.dat"), (&[], "b.dat")].map(|(runs, name)| file_of(runs, &dir.path().join(name)));
    let first = colltune_store(&["add", store_dir.to_str().unwrap(), &pooled, &nameless], &unused);
    assert_eq!(String::from_utf8_lossy(&first.stdout).matches("added 1 cell for MPICH 4 on Z80").count(), 2);
    let again = colltune_store(&["add", &pooled, &nameless], &store_dir);
    assert_eq!(String::from_utf8_lossy(&again.stdout).matches("already in the store").count(), 2);

    let (stored, _) = store::open(&store_dir).unwrap();
    assert_eq!((stored.runs.len(), stored.cells.values().map(Cell::calls).sum::<u64>()), (3, 4));
    let overlapping = colltune_store(&["add", &file_of(&[8, 9], &dir.path().join("c.dat"))], &store_dir);
    assert!(String::from_utf8_lossy(&overlapping.stderr).contains("shares 1 run with the store"));
}

#[test]
fn a_file_without_times_leaves_the_store_as_it_was() {
    let (dir, store_dir) = (tempfile::tempdir().unwrap(), store_of(0));
    let empty = dir.path().join("empty.dat");
    TuningFile::default().write(&empty).unwrap();
    let output =
        colltune_store(&["add", &file_of(&[1], &dir.path().join("a.dat")), empty.to_str().unwrap()], store_dir.path());
    assert!(
        output.status.code() == Some(2) && String::from_utf8_lossy(&output.stderr).contains("empty.dat holds no times")
    );
    assert_eq!(fs::read_dir(&store_dir).unwrap().count(), 0);
}

/// A run of the day `run` of 2027, in which `ring` and `shm-split` take these times of `native`'s 1000 ns, times `scale`.
fn dated(run: u64, program: &str, calls: u64, scale: u64, [ring, split]: [u64; 2]) -> TuningFile {
    let date = Date::from_days("2026-12-31".parse::<Date>().unwrap().days() + run);
    let origin =
        RunOrigin { date: Some(date), program: program.into(), job: format!("9{run}"), ..RunOrigin::default() };
    let cells =
        [(8, [1000, ring, split]), (4096, [1000, split, ring]), (1 << 20, [300, ring, split])].map(|(bytes, times)| {
            let times = Vec::from_iter(["native", "ring", "shm-split"].into_iter().zip(times.map(|ns| ns * scale)));
            (tuning::key("allreduce", 4, bytes), cell(calls, &times))
        });
    TuningFile { origins: [(RunId(run), origin)].into(), cells: cells.into(), ..sample(run) }
}

#[test]
fn one_bad_run_of_twenty_changes_no_winner_and_its_removal_restores_the_dump() {
    let desk = Desk::new();
    for run in (1..40).step_by(2).take(19) {
        desk.save(&format!("{run}.dat"), &dated(run, "solver", 20, 1 + run % 10, [780 + 3 * run, 520 - 2 * run]));
        desk.run(&format!("store add site {run}.dat")).exits(0);
    }
    let winners = || {
        Vec::from_iter(store::open(desk.path("site")).unwrap().0.cells.into_values().map(|cell| cell.winner.unwrap()))
    };
    let before = desk.run("dump site").exits(0).stdout;
    assert_eq!(winners(), ["shm-split", "ring", "native"]);
    // Disturbed, with its presets' names swapped, ten times as slow, and swapped in a run ten times as long.
    for (calls, scale, times) in
        [(20, 1, [90, 90_000]), (20, 1, [500, 800]), (20, 100, [800, 500]), (200, 1, [20, 5000])]
    {
        for run in [20, 40] {
            desk.save("bad.dat", &dated(run, "solver", calls, scale, times));
            desk.run("store add site bad.dat").exits(0).prints("added 3 cells");
            assert_eq!(winners(), ["shm-split", "ring", "native"]);
            desk.run(&format!("store remove site --run {}", RunId(run))).exits(0).prints("Removed 1 run.");
            assert_eq!(desk.run("dump site").stdout, before);
        }
    }
}

#[test]
fn runs_are_listed_and_removed_by_program_date_job_and_platform() {
    let desk = Desk::new();
    for (run, program) in (1..).zip(["solver", "=viewer\x1b", "solver", "solver", "mesher"]) {
        desk.save(&format!("{run}.dat"), &dated(run, program, 20, 1, [800, 500]));
    }
    desk.run("store add site 1.dat 2.dat 3.dat 4.dat").exits(0);
    desk.run("store add --label fat site 5.dat").exits(0).prints("on Test CPU [fat]");
    desk.run("store runs site").exits(0).prints("0000000000000002 2027-01-02T00:00:00Z =viewer\\u{1b} 92 3 180");
    let left = || {
        let runs = desk.run("store runs site --format json").json();
        Vec::from_iter(runs.as_array().unwrap().iter().map(|run| run["job"].as_str().unwrap().to_owned()))
    };
    desk.run("store remove site").refuses("say which runs");
    desk.run("store remove site --program solve").refuses("no run matches");
    desk.run("store remove site --before 3.1.2027").refuses("such as 2027-01-31");
    desk.run("store remove site --program solver --before 2027-01-04").exits(0);
    assert_eq!(left(), ["92", "94", "95"]);
    desk.run("store remove site --platform FAT").exits(0);
    desk.run("store remove site --job 92").exits(0);
    assert_eq!(left(), ["94"]);
    desk.run(&format!("store remove site/{}", store::platform_id(&sample(1).platform))).exits(0);
    desk.run("store status site").exits(0).prints("no evidence");
}

#[test]
fn every_command_takes_a_store_of_several_platforms() {
    let (desk, mut other) = (Desk::new(), dated(2, "solver", 20, 1, [800, 500]));
    other.platform.host = "Open MPI".into();
    desk.save("b.dat", &other);
    desk.run("store add site a.dat b.dat").exits(0);
    desk.run("store add copy site").exits(0).prints("for MPICH").prints("for Open MPI");
    desk.run("inspect copy").exits(0).prints("Platform: MPICH").prints("Platform: Open MPI");
    desk.run("diff site a.dat").exits(0);
    desk.run("merge site a.dat -o one.dat").exits(0).prints("from 1 run");
    desk.run("merge site --mix-platforms -o both.dat").exits(0).prints("from 2 runs");
    for line in ["dump", "export --to intel", "explain -c allreduce -n 4 -s 8", "plot -o map.svg", "validate"] {
        desk.run(&format!("{line} site")).exits(0).notices("(Open MPI 4.0 on Test CPU); the store also has site");
    }
}
