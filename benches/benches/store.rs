//! What a store adds to `MPI_Init` and `MPI_Finalize` after 10,000 jobs, when every cell is full of runs.
//!
//!     cargo bench -p colltune-benches --bench store [-- DIR]
//!
//! Filling the store takes most of the time. A `DIR` keeps it for the next run, and puts it on the file system of
//! your choice.

use colltune_planner::Knowledge;
use colltune_tunefmt::{
    Cell, CellKey, Collective, Cores, Date, Kind, Loaded, NATIVE, Platform, RunId, RunOrigin, Shape, SizeClass,
    TuningFile, store,
};
use std::{
    error::Error,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::{Duration, Instant},
};

const JOBS: usize = 10_000;
const CELLS: usize = 1000;
const CELLS_PER_JOB: usize = 40;
const PRESETS: [&str; 8] = ["shm-direct-8k", "binomial", "bruck", "direct", "pairwise", "rabenseifner", "ring", NATIVE];
const CALLS_PER_PRESET: usize = 20;
const PROGRAMS: usize = 5;
const TIMED_JOBS: usize = 24;
const LOAD_FROM: &str = "STORE_BENCH_LOAD_FROM";
const LOAD_LIMIT: Duration = Duration::from_millis(20);

fn platform() -> Platform {
    Platform::new("Benchmark CPU", "MPICH", "4")
}

/// Times have a heavy tail, which fills many buckets.
fn job(random: &mut fastrand::Rng) -> TuningFile {
    let (mut file, run) = (TuningFile::new(platform()), RunId::fresh());
    let program = format!("program-{}", random.usize(..PROGRAMS));
    file.runs.insert(run);
    file.origins.insert(run, RunOrigin { date: Some(Date::now()), program, ..RunOrigin::default() });
    for _ in 0..CELLS_PER_JOB {
        let index = random.usize(..CELLS);
        let (size, kind, ranks) = (index % 20, Kind::ALL[index / 20 % 10], 2 << (index / 200));
        let key = CellKey::new(Collective::blocking(kind), Shape::one_node(ranks), SizeClass::of(1 << size));
        let evidence = PRESETS.iter().zip(1..).map(|(&preset, slowness)| {
            let ns = f64::from(slowness * (300 << (size / 2)));
            let times = (0..CALLS_PER_PRESET).map(|_| (ns / (1.0 - random.f64()).powf(0.3)) as u64);
            (preset.to_owned(), times.collect())
        });
        file.cells.insert(key, Cell::from_evidence(evidence));
    }
    file
}

/// What a tuning job that has run for `wall` does in `MPI_Finalize`.
fn time_adding(dir: &Path, job: &TuningFile, wall: Duration) -> Result<Duration, Box<dyn Error>> {
    let (start, mut writer) = (Instant::now(), store::Writer::new(dir, RunId::fresh()));
    writer.save(job)?;
    writer.finish_job(wall.as_nanos() as u64);
    Ok(start.elapsed())
}

/// All that rank 0 does with the store in `MPI_Init`.
fn print_time_of_loading(dir: &Path) {
    let start = Instant::now();
    let loaded = Loaded::read(&[], Some(dir), &platform(), false);
    let knowledge = Knowledge::serving(&loaded.file, Cores::Enough, Shape::one_node(32));
    print!("{}", start.elapsed().as_nanos());
    assert!(loaded.file.cells.len() == CELLS && !knowledge.is_empty(), "{:?}", loaded.store_notices);
}

/// In a new process, as a job's is.
fn time_loading(dir: &Path) -> Result<Duration, Box<dyn Error>> {
    let output = Command::new(std::env::current_exe()?).env(LOAD_FROM, dir).stderr(Stdio::inherit()).output()?;
    let ns = String::from_utf8(output.stdout)?.parse()?;
    if output.status.success() { Ok(Duration::from_nanos(ns)) } else { Err("the store was not read whole".into()) }
}

/// Prints the median and the worst, and returns the worst.
fn summarise(what: &str, mut times: Vec<Duration>) -> Duration {
    times.sort();
    let (median, worst) = (times[times.len() / 2], times[times.len() - 1]);
    println!("{what}: median {median:.1?}, worst {worst:.1?}");
    worst
}

fn main() -> Result<(), Box<dyn Error>> {
    if let Some(dir) = std::env::var_os(LOAD_FROM) {
        print_time_of_loading(dir.as_ref());
        return Ok(());
    }
    let scratch = tempfile::tempdir()?;
    let dir = std::env::args().skip(1).find(|arg| !arg.starts_with('-')).map_or(scratch.path().into(), PathBuf::from);
    let mut random = fastrand::Rng::with_seed(1);
    if store::load(&dir, &platform()).0.runs.is_empty() {
        let mut import = store::StoreImport::new(&dir);
        for _ in 0..JOBS {
            import.add(job(&mut random));
        }
        import.finish()?;
    }

    let [mut loads, mut short_jobs, mut long_jobs] = [const { Vec::new() }; 3];
    for _ in 0..TIMED_JOBS {
        short_jobs.push(time_adding(&dir, &job(&mut random), Duration::from_secs(1))?);
        loads.push(time_loading(&dir)?);
        long_jobs.push(time_adding(&dir, &job(&mut random), Duration::from_secs(60))?);
    }
    for each in store::status(&dir)?.platforms {
        println!("{} runs kept, {} cells, {} calls, {} KiB", each.runs, each.cells, each.calls, each.bytes >> 10);
    }
    summarise("the end of a job of a second", short_jobs);
    summarise("the end of a job of a minute", long_jobs);
    let worst = summarise("load", loads);
    if worst > LOAD_LIMIT { Err(format!("a load took more than {LOAD_LIMIT:?}").into()) } else { Ok(()) }
}
