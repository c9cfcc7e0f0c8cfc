//! Files written by each format version stay readable.

mod generate;

use colltune_tunefmt::{
    coverage::{Coverage, Reason},
    profile::{Calls, Communicator, Family, History, Profile, Rank, Tally, Traffic},
    summary::*,
    *,
};
use generate::{ALLREDUCE, around, cell, file, key, platform};
use std::path::{Path, PathBuf};

fn sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../datasets/formats").join(name)
}

fn tuning_file() -> TuningFile {
    let undecided = Cell::from_evidence([(NATIVE.into(), around(70_000, 2))]);
    let small = cell(&[(NATIVE, 900), ("recursive_doubling", 600), ("ring", 2100)]);
    let rules = vec![
        Rule { min_bytes: 4096, max_ranks: 64, commutative: Some(true), ..Rule::new(ALLREDUCE, "ring") },
        Rule { scale: SizeScale::TimesRanks, origin: Some("id 27".into()), ..Rule::new(ALLREDUCE, NATIVE) },
    ];
    TuningFile { rules, ..file(0xfedc_ba98_7654_3210, [(8, small), (1 << 20, undecided)]) }
}

/// Every field is set somewhere, so that none can be dropped unnoticed.
fn profile() -> Profile {
    let tally = |calls: u64| Tally { calls, bytes: 8 * calls, ns: 700 * calls };
    let traffic = |sends: u64| Traffic { sends, receives: sends - 1, starts: 5, completions: 4, cancels: 1 };
    let functions = ["MPI_Allreduce", "MPI_Send", "MPI_Wait", "MPI_Put"];
    let history = |(function, family): (&str, Family)| History {
        function: function.into(),
        family,
        phases: vec![tally(6), tally(14)],
        typical_ns: vec![650, 690],
    };
    let calls = |function: &str, waiting_ns| Calls {
        function: function.into(),
        size: SizeClass::of(8),
        tally: tally(20),
        waiting_ns,
    };
    let world = Communicator {
        id: Some("0".into()),
        name: "MPI_COMM_WORLD".into(),
        first_rank: Some(0),
        ranks: 2,
        shape: Some(Shape::one_node(2)),
        untunable: None,
        calls: vec![calls("MPI_Allreduce", Some(3000))],
    };
    let between_groups = Communicator {
        id: None,
        name: String::new(),
        first_rank: None,
        ranks: 1,
        shape: None,
        untunable: None,
        calls: vec![calls("MPI_Send", None)],
    };
    let rank = |wall_ns: u64| Rank {
        wall_ns,
        recorded_ns: 1_528_000,
        mpi_ns: 28_000,
        off_core_ns: 1200,
        outside_ns: vec![1_000_000, 500_000],
        families: [tally(10); 4],
        traffic: traffic(10),
        addressed: 10,
    };
    Profile {
        platform: platform("mpich"),
        shape: Shape::one_node(2),
        mode: Mode::File,
        program: ["./app", "input"].map(String::from).into(),
        launch: ["mpiexec", "-n", "2", "./app", "input"].map(String::from).into(),
        phase_ns: 1 << 20,
        functions: functions.into_iter().zip(Family::ALL).map(history).collect(),
        communicators: vec![world, between_groups],
        unattached: vec![calls("MPI_Wait", None), calls("MPI_Put", None)],
        traffic: vec![traffic(6), traffic(14)],
        ranks: vec![rank(2_000_000), rank(2_000_100)],
        coverage: Vec::new(),
        sites: Vec::new(),
        flows: Vec::new(),
    }
}

#[test]
fn the_profile_of_version_1_reads_as_it_was_written() {
    assert_eq!(Profile::read(sample("profile-v1.dat")).unwrap(), profile());
}

#[test]
fn the_tuning_file_of_version_1_reads_as_it_was_written() {
    assert_eq!(TuningFile::read(sample("tuning-v1.dat")).unwrap(), tuning_file());
}

#[test]
fn the_store_of_version_1_gives_its_pack_and_its_entry() {
    let (stored, skipped) = store::load(sample("store-v1"), &platform("mpich"));
    assert!(skipped.is_empty(), "{skipped:?}");
    assert_eq!((stored.runs.len(), stored.cells[&key(8)].calls()), (2, 120));
    assert_eq!(stored.cells[&key(8)].preset(), "recursive_doubling");
}

#[test]
fn the_run_summary_of_version_1_reads_as_it_was_written() {
    let summary = RunSummary::read(sample("summary-v1.dat")).unwrap();
    assert_eq!((summary.mode, summary.wall_ns, summary.result), (Mode::Tuning, 1500, tuning_file().cells));
    assert_eq!(summary.usage, [Usage { cell: key(8), preset: "ring".into(), calls: 21, source: Source::None }]);
}

fn job(run: u64, cores: Cores, winner: &str) -> TuningFile {
    let cells = [(key(8), cell(&[(NATIVE, 900), (winner, 600)]))].into();
    TuningFile::measured(platform("mpich"), RunId(run), cores, cells)
}

fn tuning_file_2() -> TuningFile {
    let mut file = tuning_file();
    file.cells.get_mut(&key(8)).unwrap().absorb(&job(1, Cores::Enough, "recursive_doubling").cells[&key(8)]);
    file.oversubscribed_twins = job(2, Cores::TooFew, "ring").cells;
    file.runs.extend([RunId(1), RunId(2)]);
    file
}

fn every_reason() -> Vec<Coverage> {
    (1..).zip(&Reason::ALL[..14]).map(|(calls, &reason)| Coverage { reason, calls, ns: 700 * calls }).collect()
}

fn profile_2() -> Profile {
    let mut profile = Profile { coverage: every_reason(), ..profile() };
    profile.communicators[1].untunable = Some(Reason::Intercommunicator);
    profile
}

fn summary_2() -> RunSummary {
    use Source::*;
    let sources = [Forced, Tuning, Winner, Nearest, Rule, Borrowed(Shape::one_node(8)), CostModel, Shuffled, None];
    RunSummary {
        usage: sources.map(|source| Usage { cell: key(8), preset: "ring".into(), calls: 21, source }).into(),
        coverage: every_reason(),
        shapes: vec![Shape::one_node(4)],
        result: tuning_file_2().cells,
        ..RunSummary::default()
    }
}

#[test]
fn the_files_of_version_2_read_as_they_were_written() {
    assert_eq!(TuningFile::read(sample("tuning-v2.dat")).unwrap(), tuning_file_2());
    assert_eq!(Profile::read(sample("profile-v2.dat")).unwrap(), profile_2());
    assert_eq!(RunSummary::read(sample("summary-v2.dat")).unwrap(), summary_2());
}

#[test]
fn the_store_of_version_2_serves_each_kind_of_job_from_its_pack_and_its_entry() {
    let (stored, skipped) = store::load(sample("store-v2"), &platform("mpich"));
    assert!(skipped.is_empty(), "{skipped:?}");
    for (cores, winner, calls) in [(Cores::Enough, "recursive_doubling", 40), (Cores::TooFew, "ring", 80)] {
        let cell = &stored.serving(cores).cells[&key(8)];
        assert_eq!((cell.preset(), cell.calls()), (winner, calls));
    }
}

#[test]
fn a_file_of_version_1_serves_every_job() {
    let file = TuningFile::read(sample("tuning-v1.dat")).unwrap();
    assert_eq!([file.serving(Cores::Enough), file.serving(Cores::TooFew)], [file.clone(), file.clone()]);
}

fn origin(day: u64) -> RunOrigin {
    let (program, job, user) = ("solver".into(), "4711".into(), "nobody".into());
    RunOrigin { date: Some(Date::from_days(day)), program, job, user, ..RunOrigin::default() }
}

fn job_3(run: u64) -> TuningFile {
    let mut file = job(run, Cores::Enough, "ring");
    let variant = Variant { user_operation: true, gpu_memory: true };
    file.cells.insert(CellKey { variant, ..key(8) }, file.cells[&key(8)].clone());
    file.platform.label = "fat".into();
    TuningFile { origins: [(RunId(run), origin(20_000 + run))].into(), ..file }
}

/// The pooled times depend on the rule of the day, so they are left out of the comparison.
fn runs_of(file: &TuningFile) -> impl PartialEq + std::fmt::Debug {
    let cells = Vec::from_iter(file.all_cells().map(|(key, cell)| (*key, cell.winner.clone(), cell.runs.clone())));
    (cells, file.platform.clone(), file.runs.clone(), file.origins.clone())
}

#[test]
fn the_files_of_version_3_read_as_they_were_written() {
    let mut file = job_3(3);
    file.absorb(&tuning_file_2());
    let mut stored = job_3(3);
    stored.absorb(&job_3(4));
    let usage =
        job_3(3).cells.into_keys().map(|cell| Usage { cell, preset: "ring".into(), calls: 21, source: Source::Winner });
    let summary = RunSummary { usage: usage.collect(), measured: job_3(3).cells, wall_ns: 90_000, ..summary_2() };
    assert_eq!(runs_of(&TuningFile::read(sample("tuning-v3.dat")).unwrap()), runs_of(&file));
    assert_eq!(runs_of(&store::open(sample("store-v3")).unwrap().0), runs_of(&stored));
    assert_eq!(RunSummary::read(sample("summary-v3.dat")).unwrap(), summary);
    let record = job_log::JobRecord::read(&sample("job-log-v1/0000000000000003.job")).unwrap();
    assert_eq!((record.origin, record.preset_calls, record.cells.len()), (origin(20_003), 42, 2));
}

#[test]
fn a_store_of_version_2_takes_new_runs_and_gives_them_back() {
    let dir = tempfile::tempdir().unwrap();
    for found in std::fs::read_dir(sample("store-v2")).unwrap().map(Result::unwrap) {
        std::fs::copy(found.path(), dir.path().join(found.file_name())).unwrap();
    }
    let before = store::open(&dir).unwrap().0;
    store::add(&dir, &job(77, Cores::Enough, "ring")).unwrap();
    assert_eq!(store::open(&dir).unwrap().0.runs.len(), before.runs.len() + 1);
    store::remove(dir.path(), |each| each.run == RunId(77)).unwrap();
    assert_eq!(store::open(&dir).unwrap().0, before);
}
