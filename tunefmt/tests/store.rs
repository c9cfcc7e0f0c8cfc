//! The store under concurrent writers, compactions, kills and damage.

mod generate;

use colltune_tunefmt::{store::*, *};
use generate::{around, file, key, platform};
use std::{
    fs,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst},
    thread,
};

/// A job's evidence after `calls` calls; more calls extend it. Jobs have cells of their own, so none displaces another.
fn job(run: u64, calls: u64) -> TuningFile {
    let cell = Cell::from_evidence([(NATIVE.into(), (0..calls).map(|call| 500 + 7 * call).collect())]);
    TuningFile { cells: [(CellKey { shape: Shape::one_node(run as u32), ..key(8) }, cell)].into(), ..file(run, []) }
}

/// Leaves a loose entry, as a job that is still running does.
fn save(dir: impl AsRef<Path>, run: u64, calls: u64) {
    Writer::new(dir.as_ref(), RunId(run)).save(&job(run, calls)).unwrap();
}

/// The runs and calls in a store, which must have nothing to skip.
fn contents(dir: &Path) -> (usize, u64) {
    let (file, skipped) = load(dir, &platform("mpich"));
    assert!(skipped.is_empty(), "{skipped:?}");
    (file.runs.len(), file.cells.values().map(Cell::calls).sum())
}

fn files(dir: &Path, extension: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(dir).unwrap().map(|found| found.unwrap().path());
    let mut paths: Vec<_> = paths.filter(|path| path.extension().is_some_and(|found| found == extension)).collect();
    paths.sort();
    paths
}

/// Jobs after the eighth are still running.
fn store_of(jobs: u64) -> tempfile::TempDir {
    let dir = tempfile::tempdir().unwrap();
    (0..jobs).for_each(|run| if run < 8 { add(&dir, &job(run, 1)).unwrap() } else { save(&dir, run, 1) });
    dir
}

#[test]
fn jobs_pool_their_evidence_into_a_winner_and_writers_keep_the_store_small() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("new/store");
    assert_eq!(contents(&path), (0, 0));
    for run in 0..50 {
        let times = [(NATIVE, 900), ("shm", 300)].map(|(preset, ns)| (preset.into(), around(ns, 1)));
        add(&path, &file(run, [(8, Cell::from_evidence(times))])).unwrap();
        assert_eq!(fs::read_dir(&path).unwrap().count(), 1);
    }
    assert_eq!(contents(&path), (RUNS_PER_PROGRAM, 2 * RUNS_PER_PROGRAM as u64));
    assert_eq!(digest(&path, &platform("mpich")).0, open(&path).unwrap().0.digest());
    assert_eq!(open(&path).unwrap().0.cells[&key(8)].preset(), "shm");
}

#[test]
fn a_long_jobs_saves_count_once_across_compactions() {
    let dir = store_of(0);
    let mut writer = Writer::new(dir.path(), RunId(1));
    for calls in [3, 3, 10, 25] {
        writer.save(&job(1, calls)).unwrap();
        writer.save(&job(1, calls)).unwrap();
        assert_eq!((contents(dir.path()), files(dir.path(), "entry").len()), ((1, calls), 1));
        assert_eq!(digest(&dir, &platform("mpich")).0.cells.values().map(Cell::calls).sum::<u64>(), calls);
        compact(&dir).unwrap();
        assert_eq!(contents(dir.path()), (1, calls));
    }
    add(&dir, &job(1, 10)).unwrap();
    assert_eq!(contents(dir.path()), (1, 25));
}

#[test]
fn a_failed_save_is_made_up_for_by_the_next() {
    let dir = store_of(0);
    let path = dir.path().join("store");
    fs::write(&path, "in the way").unwrap();
    assert!(add(&path, &job(1, 4)).is_err());
    fs::remove_file(&path).unwrap();
    add(&path, &job(1, 9)).unwrap();
    assert_eq!(contents(&path), (1, 9));
}

#[test]
fn short_jobs_leave_a_large_pack_alone_until_a_long_one_ends_or_many_wait() {
    let dir = store_of(0);
    let cells = (1000..4000).flat_map(|ranks| job(ranks, 200).cells).collect();
    add(&dir, &TuningFile { cells, ..file(1000, []) }).unwrap();
    let loose_after = |run: u64, seconds: u64| {
        let mut writer = Writer::new(dir.path(), RunId(run));
        writer.save(&job(run, 1)).unwrap();
        writer.finish_job(seconds * 1_000_000_000);
        files(dir.path(), "entry").len()
    };
    assert_eq!([loose_after(1, 1), loose_after(2, 1), loose_after(3, 60)], [1, 2, 0]);
    assert_eq!((4..36).map(|run| loose_after(run, 1)).collect::<Vec<_>>()[30..], [31, 0]);
    assert_eq!(contents(dir.path()), (36, 3000 * 200 + 35));
}

#[test]
fn readers_see_every_finished_save_exactly_once_while_others_write_and_compact() {
    const WRITERS: u64 = 8;
    const JOBS: u64 = 12;
    const SAVES: u64 = 3;
    let dir = store_of(0);
    let (dir, begun, finished, done) = (dir.path(), &AtomicU64::new(0), &AtomicU64::new(0), &AtomicBool::new(false));
    let write = |first_run: u64| {
        for run in first_run..first_run + JOBS {
            let mut writer = Writer::new(dir, RunId(run));
            for calls in 1..=SAVES {
                begun.fetch_add(1, SeqCst);
                writer.save(&job(run, calls)).unwrap();
                finished.fetch_add(1, SeqCst);
            }
            writer.finish();
        }
    };
    let read_and_compact = || {
        while !done.load(SeqCst) {
            let least = finished.load(SeqCst);
            let (_, calls) = contents(dir);
            assert!((least..=begun.load(SeqCst)).contains(&calls), "{calls} calls, of at least {least}");
            compact(dir).unwrap();
        }
    };
    thread::scope(|scope| {
        (0..3).for_each(|_| drop(scope.spawn(read_and_compact)));
        let writers: Vec<_> = (0..WRITERS).map(|writer| scope.spawn(move || write(writer * JOBS))).collect();
        let outcomes: Vec<_> = writers.into_iter().map(|writer| writer.join()).collect();
        done.store(true, SeqCst);
        assert!(outcomes.iter().all(Result::is_ok));
    });
    assert_eq!(contents(dir), ((WRITERS * JOBS) as usize, WRITERS * JOBS * SAVES));
}

/// The test starts copies of itself, which write without end and print each run that they have stored.
#[test]
fn killed_writers_lose_nothing_that_they_had_stored() {
    const STORE: &str = "COLLTUNE_TEST_STORE";
    if let Some(dir) = std::env::var_os(STORE) {
        loop {
            let run = RunId::fresh();
            add(&dir, &job(run.0, 5)).unwrap();
            println!("\nstored {}", run.0);
        }
    }
    let dir = store_of(0);
    let kill_after = |saves: usize| {
        let mut child = Command::new(std::env::current_exe().unwrap())
            .args(["--exact", "killed_writers_lose_nothing_that_they_had_stored", "--nocapture"])
            .env(STORE, dir.path())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
        let mut stored = lines.filter_map(|line| line.strip_prefix("stored ")?.parse().ok()).map(RunId);
        let runs: Vec<_> = stored.by_ref().take(saves).collect();
        thread::sleep(std::time::Duration::from_micros(137 * saves as u64));
        child.kill().unwrap();
        child.wait().unwrap();
        assert_eq!(runs.len(), saves);
        runs
    };
    let promised: Vec<RunId> = thread::scope(|scope| {
        let killers = [(); 4].map(|()| scope.spawn(|| (1..9).flat_map(kill_after).collect::<Vec<_>>()));
        killers.into_iter().flat_map(|killer| killer.join().unwrap()).collect()
    });
    let (runs, calls) = contents(dir.path());
    assert_eq!(calls, 5 * runs as u64);
    let stored = open(&dir).unwrap().0.runs;
    assert!(promised.iter().all(|run| stored.contains(run)));
}

#[test]
fn files_left_by_a_killed_or_stalled_compaction_are_not_counted_twice() {
    let dir = store_of(9);
    save(&dir, 9, 3);
    let old = [files(dir.path(), "pack"), files(dir.path(), "entry")].concat();
    let contents_of_old: Vec<_> = old.iter().map(|path| fs::read(path).unwrap()).collect();
    assert_eq!(compact(&dir).unwrap().folded, 2);
    old.iter().zip(contents_of_old).for_each(|(path, bytes)| fs::write(path, bytes).unwrap());

    assert_eq!(contents(dir.path()), (10, 12));
    assert_eq!(compact(&dir).unwrap().folded, 0);
    assert_eq!((contents(dir.path()), fs::read_dir(&dir).unwrap().count()), ((10, 12), 1));
}

#[test]
fn a_damaged_entry_or_pack_is_skipped_named_and_then_set_aside() {
    for (extension, runs_left) in [("entry", 10), ("pack", 3)] {
        let dir = store_of(11);
        let victim = files(dir.path(), extension).remove(0);
        fs::write(&victim, &fs::read(&victim).unwrap()[..40]).unwrap();
        let (file, skipped) = load(&dir, &platform("mpich"));
        assert_eq!((file.runs.len(), skipped.len(), &skipped[0].path), (runs_left, 1, &victim));

        assert_eq!(compact(&dir).unwrap().skipped.len(), 1);
        assert_eq!(contents(dir.path()).0, runs_left);
        assert_eq!(status(&dir).unwrap().set_aside, files(dir.path(), "damaged"));
        assert_eq!(files(dir.path(), "damaged").len(), 1);
    }
}

#[test]
fn a_newer_colltunes_pack_is_never_replaced() {
    let dir = store_of(8);
    let pack = files(dir.path(), "pack").remove(0);
    let mut bytes = fs::read(&pack).unwrap();
    bytes[8] += 1;
    fs::write(&pack, &bytes).unwrap();
    (8..20).for_each(|run| add(&dir, &job(run, 1)).unwrap());
    assert!(matches!(compact(&dir).unwrap_err().cause, Cause::Newer { .. }));
    assert_eq!((fs::read(&pack).unwrap(), files(dir.path(), "entry").len()), (bytes, 12));
}

#[test]
fn platforms_stay_apart_and_are_opened_by_id() {
    let dir = store_of(0);
    assert!(open(&dir).unwrap_err().to_string().contains("not a store"));
    add(&dir, &job(1, 3)).unwrap();
    add(&dir, &TuningFile { platform: platform("openmpi"), ..job(2, 5) }).unwrap();
    assert_eq!(contents(dir.path()), (1, 3));

    let message = open(&dir).unwrap_err().to_string();
    for each in status(&dir).unwrap().platforms {
        assert!(message.contains(&each.id), "{message}");
        assert_eq!(open(dir.path().join(each.id)).unwrap().0.platform, each.platform);
    }
}

#[cfg(unix)]
#[test]
fn entries_are_as_readable_as_their_directory() {
    use std::os::unix::fs::PermissionsExt;
    for (directory, entry) in [(0o700, 0o600), (0o770, 0o640), (0o777, 0o644)] {
        let dir = store_of(0);
        fs::set_permissions(&dir, fs::Permissions::from_mode(directory)).unwrap();
        add(&dir, &job(1, 1)).unwrap();
        assert_eq!(files(dir.path(), "pack")[0].metadata().unwrap().permissions().mode() & 0o777, entry);
    }
}

#[test]
fn a_removal_holds_while_others_write_and_loses_none_of_their_runs() {
    let dir = store_of(8);
    thread::scope(|scope| {
        for first in [100, 200, 300] {
            let dir = dir.path();
            scope.spawn(move || (first..first + 16).for_each(|run| add(dir, &job(run, 1)).unwrap()));
        }
        (0..8).for_each(|run| drop(remove(dir.path(), |each| each.run == RunId(run)).unwrap()));
    });
    let runs = open(&dir).unwrap().0.runs;
    assert_eq!((runs.len(), runs.first()), (48, Some(&RunId(100))));
}
