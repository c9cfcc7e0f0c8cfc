//! The time and memory that `inspect` and `merge` take on large inputs, and on a tenth of them.
//!
//!     cargo build --release && cargo bench -p colltune-benches --bench files [-- DIR]
//!
//! The inputs take 350 MB. A `DIR` keeps them for the next run.

use colltune_tunefmt::{Cell, CellKey, Collective, Kind, NATIVE, Platform, RunId, Shape, SizeClass, TuningFile};
use std::{
    env,
    error::Error,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::Instant,
};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const PRESETS: [&str; 8] = [NATIVE, "binomial", "bruck", "knomial", "pairwise", "rabenseifner", "ring", "shm"];
const CALLS_PER_PRESET: usize = 20;
/// Ten times the input may cost this many times as much, which allows for caches and noise.
const GROWTH_LIMIT: f64 = 13.0;
const MEMORY_LIMIT_MIB: i64 = 1024;

/// Which preset is fastest changes from cell to cell, so that `inspect` can fold little.
fn tuning_file(run: u64, cells: usize) -> TuningFile {
    let mut noise = fastrand::Rng::with_seed(run);
    let mut file = TuningFile::new(Platform::new("A CPU", "An MPI", "1"));
    file.runs.insert(RunId(run));
    for index in 0..cells {
        let collective = Collective::blocking([Kind::Allreduce, Kind::Alltoall, Kind::Bcast, Kind::Reduce][index % 4]);
        let (power, ranks) = (index / 4 % 25, 2 + index as u32 / 100);
        let mut machine = fastrand::Rng::with_seed(index as u64);
        let evidence = PRESETS.map(|preset| {
            let ns = (500 << (power / 2)) as f64 * (1.0 + 2.0 * machine.f64());
            let times = (0..CALLS_PER_PRESET).map(|_| (ns * (1.0 - 0.1 * (1.0 - noise.f64()).ln())) as u64);
            (preset.to_owned(), times.collect())
        });
        let key = CellKey::new(collective, Shape::one_node(ranks), SizeClass::of(1 << power));
        file.cells.insert(key, Cell::from_evidence(evidence));
    }
    file
}

fn input(directory: &Path, run: u64, cells: usize) -> Result<PathBuf> {
    let path = directory.join(format!("{cells}-{run}.dat"));
    if !path.exists() {
        std::fs::write(&path, tuning_file(run, cells).to_bytes())?;
    }
    Ok(path)
}

/// The median seconds of the whole command, from start to exit.
fn time(words: &[&str], inputs: &[PathBuf], directory: &Path, repeats: usize) -> Result<f64> {
    let colltune = env::current_exe()?.ancestors().nth(2).ok_or("no target directory")?.join("colltune");
    let mut command = Command::new(&colltune);
    command.args(words).args(inputs).current_dir(directory).stdout(Stdio::null());
    let mut seconds = Vec::new();
    for _ in 0..repeats {
        let start = Instant::now();
        let status = command.status().map_err(|error| format!("{}: {error}; build it first", colltune.display()))?;
        seconds.push(start.elapsed().as_secs_f64());
        if !status.success() {
            return Err(format!("colltune {}: {status}", words[0]).into());
        }
    }
    seconds.sort_by(f64::total_cmp);
    Ok(seconds[repeats / 2])
}

fn report(what: &str, [tenth, whole]: [f64; 2], limit: f64) -> bool {
    let growth = whole / tenth;
    println!("{what}: {whole:.3} s (limit {limit} s), {growth:.1} times the {tenth:.3} s of a tenth");
    whole <= limit && growth <= GROWTH_LIMIT
}

fn main() -> Result<()> {
    let temporary = tempfile::tempdir()?;
    let kept = env::args().skip(1).find(|argument| !argument.starts_with('-'));
    let directory = &kept.map_or(Ok(temporary.path().to_owned()), std::path::absolute)?;
    std::fs::create_dir_all(directory)?;
    let runs = (0..1000).map(|run| input(directory, run, 1000)).collect::<Result<Vec<_>>>()?;
    let large = [input(directory, 0, 10_000)?];

    let inspect = |inputs| time(&["inspect"], inputs, directory, 21);
    let merge = |inputs| time(&["merge", "-o", "merged.dat"], inputs, directory, 3);
    let inspect_holds = report("inspect, 10,000 cells", [inspect(&runs[..1])?, inspect(&large)?], 0.1);
    let merge_holds = report("merge, 1,000 files of 1,000 cells", [merge(&runs[..100])?, merge(&runs)?], 5.0);
    let peak_mib = nix::sys::resource::getrusage(nix::sys::resource::UsageWho::RUSAGE_CHILDREN)?.max_rss() / 1024;
    println!("peak memory of any of these: {peak_mib} MiB (limit {MEMORY_LIMIT_MIB} MiB)");
    if inspect_holds && merge_holds && peak_mib <= MEMORY_LIMIT_MIB { Ok(()) } else { Err("past a limit".into()) }
}
