//! What the library asks when it loads and dumps: what may steer a job, what a dump would lose, and the notices.

mod generate;

use colltune_tunefmt::{backup::*, *};
use generate::{ALLREDUCE, cell, key, platform};
use std::fs;

fn job(run: u64, cores: Cores, bytes: u64, winner: &str) -> TuningFile {
    let cells = [(key(bytes), cell(&[(NATIVE, 900), (winner, 600)]))].into();
    TuningFile::measured(platform("mpich"), RunId(run), cores, cells)
}

fn pooled(files: &[&TuningFile]) -> TuningFile {
    let mut all = TuningFile::new(platform("mpich"));
    for file in files {
        all.absorb(file);
    }
    all
}

#[test]
fn evidence_steers_only_jobs_with_as_many_cores_to_go_round() {
    let (enough, too_few) = (job(1, Cores::Enough, 8, "ring"), job(2, Cores::TooFew, 8, "tree"));
    assert!(enough.serving(Cores::TooFew).cells.is_empty() && too_few.serving(Cores::Enough).cells.is_empty());
    let merged = merge::merge([&too_few, &enough], false).unwrap().file;
    for mut both in [pooled(&[&enough, &too_few]), pooled(&[&too_few, &enough]), merged] {
        assert_eq!(both.digest().serving(Cores::Enough).cells, enough.cells);
        assert_eq!(both.digest().serving(Cores::TooFew).cells, too_few.cells);
        both.retain(|_, cell| !cell.cores.serves(Cores::Enough));
        assert_eq!((&both.digest().cells, both.oversubscribed_twins.len()), (&too_few.cells, 0));
    }
}

#[test]
fn a_dump_loses_what_it_does_not_carry_over() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("f.dat");
    let (old, same_cell) = (job(1, Cores::Enough, 8, "ring"), job(2, Cores::Enough, 8, "tree"));
    assert!(!would_lose(&path, &old));
    old.write(&path).unwrap();
    for new in [same_cell, job(3, Cores::Enough, 64, "ring"), job(4, Cores::TooFew, 8, "ring")] {
        assert!(would_lose(&path, &new));
        assert!(!would_lose(&path, &pooled(&[&old, &new])));
    }
    TuningFile { rules: vec![Rule::new(ALLREDUCE, "ring")], ..old.clone() }.write(&path).unwrap();
    assert!(would_lose(&path, &old));
    fs::write(&path, "another tuner's file").unwrap();
    assert!(would_lose(&path, &old));
    fs::write(&path, "").unwrap();
    assert!(!would_lose(&path, &old));
}

#[test]
fn copies_are_never_overwritten_and_only_the_first_the_latest_and_foreign_ones_stay() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("f.dat");
    for run in 1..=20 {
        job(run, Cores::Enough, 8, "ring").write(&path).unwrap();
        if run == 3 {
            fs::write(&path, "another tuner's file").unwrap();
        }
        let backup = keep(&path).unwrap();
        assert_eq!(fs::read(&backup.copy).unwrap(), fs::read(&path).unwrap());
        assert_eq!(backup.to_string().contains("--tune"), run != 3);
    }
    let run_in = |name: &str| TuningFile::read(folder.path().join(name)).ok().map(|file| file.runs.first().unwrap().0);
    assert_eq!(["f.dat.old", "f.dat.old.12", "f.dat.old.13"].map(run_in), [Some(1), None, Some(13)]);
    assert!(folder.path().join("f.dat.old.3").exists());
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 3 + LATEST_COPIES);
}

#[test]
fn the_notice_of_an_idle_file_gives_both_sides_shapes() {
    let notice = |file_cores, ranks| {
        let file = job(1, file_cores, 8, "ring");
        unserved::notice(&["f.dat".into()], &file, Cores::Enough, &[Shape::one_node(ranks)])
    };
    let expected = "It has cells for 4 ranks on 1 node; the job made its calls on 3 ranks on 1 node";
    assert!(notice(Cores::Enough, 3).contains(expected));
    assert!(notice(Cores::Enough, 4).contains("no winner for those calls in its cells for 4 ranks"));
    assert!(notice(Cores::TooFew, 4).contains("measured with more ranks than cores"));
}

#[test]
fn diff_compares_each_kind_of_evidence_with_its_own() {
    let (enough, too_few) = (job(1, Cores::Enough, 8, "ring"), job(2, Cores::TooFew, 8, "tree"));
    let changes = diff::diff(&enough, &pooled(&[&enough, &too_few])).changes;
    let changes = Vec::from_iter(changes.iter().map(|change| (change.kind, change.oversubscribed)));
    assert_eq!(changes, [(diff::ChangeKind::Added, true)]);
}

#[cfg(unix)]
#[test]
fn jobs_that_end_together_all_reach_one_dump_which_replaces_only_what_was_there_before() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("f.dat");
    job(99, Cores::Enough, 8, "ring").write(&path).unwrap();
    let dumps = Vec::from_iter((0..20).map(|_| dump::Dump::replacing(path.clone())));
    std::thread::scope(|scope| {
        for (run, dump) in (0..).zip(&dumps) {
            scope.spawn(move || dump.write(&job(run, Cores::Enough, 16 << run, "ring")).unwrap());
        }
    });
    assert_eq!(TuningFile::read(&path).unwrap().runs, (0..20).map(RunId).collect());
    assert_eq!(TuningFile::read(folder.path().join("f.dat.old")).unwrap().runs, [RunId(99)].into());
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
}
