//! What its record costs a job, and how long `report` takes on many records and on a tenth of them.
//!
//!     cargo build --release && cargo bench -p colltune-benches --bench job_log [-- RECORDS]
//!
//! The default of 100,000 records takes 400 MB in the temporary directory.

use colltune_tunefmt::{
    Cell, CellKey, Cells, Collective, Date, Kind, NATIVE, Platform, RunId, RunOrigin, Shape, SizeClass,
    coverage::{Coverage, Reason},
    job_log::JobRecord,
    summary::{Mode, RunSummary, Source, Usage},
};
use std::{
    env,
    error::Error,
    path::Path,
    process::{Command, Stdio},
    time::{Duration, Instant},
};

const CELLS_PER_JOB: usize = 40;
/// Jobs differ in their program and date, and otherwise are of this many kinds.
const KINDS_OF_JOB: usize = 60;
const RECORD_LIMIT: Duration = Duration::from_millis(2);
const LIMIT_PER_RECORD: Duration = Duration::from_micros(50);
/// Ten times the records may take this many times as long, which allows for caches and noise.
const GROWTH_LIMIT: f64 = 13.0;

fn summary(random: &mut fastrand::Rng) -> RunSummary {
    let nodes = 1 << random.u32(..6);
    let shape = Shape { ranks: 64 * nodes, nodes, ranks_per_node: 64 };
    let [host, version] = [["MPICH", "4.3"], ["Open MPI", "5.0"], ["Intel MPI", "2021.18"]][random.usize(..3)];
    let wall_ns = random.u64(60..3600) * 1_000_000_000;
    let in_collectives = Coverage { reason: Reason::Tuned, calls: 1, ns: wall_ns / 8 * u64::from(shape.ranks) };
    let platform = Platform::new("Benchmark CPU", host, version);
    let mut summary = RunSummary {
        platform,
        shape,
        mode: Mode::File,
        wall_ns,
        coverage: vec![in_collectives],
        ..RunSummary::default()
    };
    let has_evidence = random.u8(..5) > 0;
    for _ in 0..CELLS_PER_JOB {
        let cell = CellKey::new(
            Collective::blocking(Kind::ALL[random.usize(..4)]),
            shape,
            SizeClass::of(8 << random.u8(..16)),
        );
        let (preset, source) = if has_evidence { ("ring", Source::Winner) } else { (NATIVE, Source::None) };
        summary.usage.push(Usage { cell, preset: preset.into(), calls: wall_ns / 10_000_000, source });
        let times = [(NATIVE, 40_000), ("ring", random.u64(10_000..42_000))]
            .map(|(preset, ns)| (preset.to_owned(), (0..30).map(|_| ns + random.u64(..ns / 4)).collect()));
        summary.measured.insert(cell, Cell::from_evidence(times));
    }
    summary
}

/// Gives the time that each record took, in order of length.
fn write_records(dir: &Path, count: usize, random: &mut fastrand::Rng) -> Result<Vec<Duration>, Box<dyn Error>> {
    let (summaries, mut times) = (Vec::from_iter((0..KINDS_OF_JOB).map(|_| summary(random))), Vec::new());
    for _ in 0..count {
        let (kind, date) = (random.usize(..KINDS_OF_JOB), Date::from_days(20_000 + random.u64(..364)));
        let origin = RunOrigin { date: Some(date), program: format!("program-{}", kind / 2), ..RunOrigin::default() };
        let start = Instant::now();
        JobRecord::new(RunId::fresh(), origin, &summaries[kind], &Cells::new()).write_into(dir)?;
        times.push(start.elapsed());
    }
    times.sort();
    Ok(times)
}

/// The median of three runs of the whole command.
fn time_report(dir: &Path) -> Result<Duration, Box<dyn Error>> {
    let colltune = env::current_exe()?.ancestors().nth(2).ok_or("no target directory")?.join("colltune");
    let mut times = [Duration::ZERO; 3];
    for time in &mut times {
        let start = Instant::now();
        let status = Command::new(&colltune).args(["report", "--format=html"]).arg(dir).stdout(Stdio::null()).status();
        if !status.map_err(|error| format!("{}: {error}; build it first", colltune.display()))?.success() {
            return Err("the report failed".into());
        }
        *time = start.elapsed();
    }
    times.sort();
    Ok(times[1])
}

fn main() -> Result<(), Box<dyn Error>> {
    let records = env::args().skip(1).find(|arg| !arg.starts_with('-')).map_or(Ok(100_000), |count| count.parse())?;
    let (dir, mut random) = (tempfile::tempdir()?, fastrand::Rng::with_seed(1));
    write_records(dir.path(), records / 10, &mut random)?;
    let tenth = time_report(dir.path())?;
    let costs = write_records(dir.path(), records - records / 10, &mut random)?;
    let whole = time_report(dir.path())?;

    let (median, slow, growth) = (costs[costs.len() / 2], costs[costs.len() * 99 / 100], whole.div_duration_f64(tenth));
    println!("a job's record: median {median:.1?}, 99th percentile {slow:.1?}");
    println!("report on {records} records: {whole:.2?}, {growth:.1} times the {tenth:.2?} of a tenth");
    let holds = slow <= RECORD_LIMIT && whole <= LIMIT_PER_RECORD * records as u32 && growth <= GROWTH_LIMIT;
    if holds { Ok(()) } else { Err("past a limit".into()) }
}
