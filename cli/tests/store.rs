//! `colltune store`.

use colltune_tunefmt::{Cell, CellKey, Collective, Kind, NATIVE, Platform, RunId, Shape, SizeClass, TuningFile, store};
use serde_json::Value;
use std::{
    fs,
    path::Path,
    process::{Command, Output},
};

fn colltune_store(args: &[&str], dir: &Path) -> Output {
    Command::new(env!("CARGO_BIN_EXE_colltune")).arg("store").args(args).env("COLLTUNE_STORE", dir).output().unwrap()
}

fn store_of(jobs: u64) -> tempfile::TempDir {
    let dir = tempfile::tempdir().unwrap();
    let key = CellKey::new(Collective::blocking(Kind::Bcast), Shape::one_node(2), SizeClass::of(8));
    for run in 0..jobs {
        let mut job = TuningFile::new(Platform { cpu: "Z80".into(), host: "MPICH".into(), host_version: "4".into() });
        job.runs.insert(RunId(run));
        job.cells.insert(key, Cell::from_evidence([(NATIVE.into(), [500, 600].into_iter().collect())]));
        store::add(&dir, &job).unwrap();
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
    let (mut file, _) = store::open(store_of(1)).unwrap();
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
