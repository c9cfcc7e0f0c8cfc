//! One rank's set-up in simulated jobs of 1,000 to 100,000 ranks, and what a file of 100,000 cells costs it.
//!
//!     cargo bench -p colltune-simulation --bench setup [-- ranks|cells]
//!
//! The rank is rank 0, which is the root and its node's leader. Memory is the peak on the heap. The benchmark fails if a
//! step grows much faster than the ranks, or if the file takes 10 MiB.

use colltune_algorithms::{Capabilities, Preset, Topology, candidates, presets, presets_for};
use colltune_planner::Knowledge;
use colltune_simulation::{CallSpec, JobSpec, LoneCall, LoneRank, mix};
use colltune_tunefmt::{CellKey, Collective, Kind, Shape, SizeClass, TuningFile, adjust};
use std::{hint::black_box, process::ExitCode, sync::Arc, time::Instant};

const RANK_COUNTS: [u32; 3] = [1_000, 10_000, 100_000];
const RANKS_PER_NODE: u32 = 128;
const CALL_BYTES: usize = 64;
/// For ten times the ranks, quadratic work grows a hundredfold. Linear work also outgrows caches and doubles its vectors.
const MOST_GROWTH: Expense = Expense { seconds: 40.0, bytes: 20.0 };
const CELLS: usize = 100_000;
const MOST_BYTES_FOR_CELLS: f64 = (10 << 20) as f64;

#[derive(Clone, Copy, Default)]
struct Expense {
    seconds: f64,
    bytes: f64,
}

fn measure<T>(work: impl FnOnce() -> T) -> (T, Expense) {
    let (mut result, start) = (None, Instant::now());
    let bytes = allocation_counter::measure(|| result = Some(work())).bytes_max as f64;
    (result.expect("the work has run"), Expense { seconds: start.elapsed().as_secs_f64(), bytes })
}

/// Full nodes, and a last one that is not.
fn job_of(ranks: u32) -> JobSpec {
    let nodes: Vec<u32> =
        (0..ranks).step_by(RANKS_PER_NODE as usize).map(|at| RANKS_PER_NODE.min(ranks - at)).collect();
    let mut job = JobSpec { has_single_copy: true, has_progress_hook: true, ..JobSpec::new(&nodes, 0) };
    job.places.sort();
    job
}

fn initialise(ranks: u32) -> Expense {
    measure(LoneRank::prepare(&job_of(ranks))).1
}

/// It has the world's ranks in another order, so it shares nothing with the world.
fn make_communicator(ranks: u32) -> Expense {
    let rank = LoneRank::prepare(&job_of(ranks).with("I_MPI_TUNING_MODE", "auto"))();
    let comm = rank.split([0].into_iter().chain((1..ranks).rev()).collect::<Arc<[u32]>>());
    let call = LoneCall::new(&comm, CallSpec::new(Kind::Allreduce, CALL_BYTES));
    measure(|| rank.set_up(&comm, &call)).1
}

/// The first call of each preset that such a job can run.
fn first_calls(ranks: u32) -> Vec<(&'static Preset, Expense)> {
    let (job, mut expenses) = (job_of(ranks), Vec::new());
    for nth in 1.. {
        let forced: Vec<_> = Kind::ALL.iter().filter_map(|&kind| presets_for(kind).get(nth)).collect();
        if forced.is_empty() {
            break;
        }
        let mut job = job.clone();
        let topology = Topology::new(job.places.clone());
        let forced = forced.into_iter().filter(|preset| JobSpec::can_run(preset) && preset.fits(&topology));
        let forced: Vec<_> = forced.collect();
        for preset in &forced {
            job = job.with(&format!("{}I{}", adjust::PREFIX, preset.kind.name().to_uppercase()), preset.name);
        }
        let rank = LoneRank::prepare(&job)();
        for preset in forced {
            let call = LoneCall::new(&rank.world(), CallSpec::new(preset.kind, CALL_BYTES));
            if let (Some(_), expense) = measure(|| rank.set_up(&rank.world(), &call)) {
                expenses.push((preset, expense));
            }
        }
    }
    expenses
}

/// Rank 0 does this once for each cell that it tunes. It gives the most that any collective takes.
fn pick_candidates(ranks: u32) -> Expense {
    let topology = Topology::new(job_of(ranks).places);
    let pick = |kind| measure(|| candidates(kind, &topology, CALL_BYTES as u64, &Capabilities::ALL)).1;
    greatest(Kind::ALL.map(pick))
}

fn greatest(expenses: impl IntoIterator<Item = Expense>) -> Expense {
    let greater = |a: Expense, b: Expense| Expense { seconds: a.seconds.max(b.seconds), bytes: a.bytes.max(b.bytes) };
    expenses.into_iter().fold(Expense::default(), greater)
}

fn median(expenses: impl IntoIterator<Item = Expense>) -> Expense {
    let (mut seconds, mut bytes): (Vec<_>, Vec<_>) = expenses.into_iter().map(|it| (it.seconds, it.bytes)).unzip();
    let [seconds, bytes] = [&mut seconds, &mut bytes].map(|values| {
        values.sort_by(f64::total_cmp);
        values[values.len() / 2]
    });
    Expense { seconds, bytes }
}

/// Prints a step's row, and says whether the step is linear.
fn report(step: &str, expenses: [Expense; 3]) -> bool {
    let [.., smaller, larger] = expenses;
    let is_linear =
        larger.seconds <= smaller.seconds * MOST_GROWTH.seconds && larger.bytes <= smaller.bytes * MOST_GROWTH.bytes;
    let columns = expenses.map(|it| format!("{:>9.3} ms {:>8.0} KiB", it.seconds * 1e3, it.bytes / 1024.0)).join("");
    println!("{step:<28}{columns}{}", if is_linear { "" } else { "  NOT LINEAR" });
    is_linear
}

/// Each cell has a winner, and times for up to 12 presets.
fn large_file() -> TuningFile {
    let mut file = TuningFile::default();
    let shapes = (1..).map(|nodes| Shape { ranks: nodes * RANKS_PER_NODE, nodes, ranks_per_node: RANKS_PER_NODE });
    let sizes = |shape, collective| (0..24).map(move |log| CellKey::new(collective, shape, SizeClass::of(1 << log)));
    let keys = shapes.flat_map(|shape| Collective::all().flat_map(move |collective| sizes(shape, collective)));
    for (number, key) in (0..).zip(keys.take(CELLS)) {
        let cell = file.cells.entry(key).or_default();
        for preset in presets_for(key.collective.kind).iter().take(12) {
            let ns = 1_000 + mix(&[number, preset.id.0.into()]) % 9_000;
            for call in 0..8 {
                cell.record(preset.name, ns + ns * call / 50);
            }
        }
        cell.decide();
    }
    file
}

/// What a rank other than the first receives in `MPI_Init`, and holds afterwards.
fn report_large_file() -> bool {
    let shape = Topology::new(job_of(RANK_COUNTS[2]).places).shape();
    let message = rmp_serde::to_vec(&Knowledge::new(&large_file(), shape)).expect("it is plain data");
    let (knowledge, expense) = measure(|| rmp_serde::from_slice::<Knowledge>(&message).expect("it was just written"));
    assert!(!black_box(knowledge).is_empty());
    let (peak, mib) = (expense.bytes + message.len() as f64, |bytes: f64| bytes / f64::from(1 << 20));
    println!(
        "a file of {CELLS} cells: {:.1} MiB at the peak, of which {:.1} MiB is the message; {:.0} ms to decode it",
        mib(peak),
        mib(message.len() as f64),
        expense.seconds * 1e3
    );
    peak < MOST_BYTES_FOR_CELLS
}

fn report_large_jobs() -> bool {
    println!("{:<28}{}", "simulated ranks", RANK_COUNTS.map(|ranks| format!("{ranks:>25}")).join(""));
    let of_five = |step: fn(u32) -> Expense| RANK_COUNTS.map(|ranks| median((0..5).map(|_| step(ranks))));
    let mut passes = report("the job and its world", of_five(initialise));
    passes &= report("a new communicator", of_five(make_communicator));

    let first_calls = RANK_COUNTS.map(first_calls);
    let expenses = || first_calls.each_ref().map(|calls| calls.iter().map(|call| call.1));
    passes &= report("a first call, median preset", expenses().map(median));
    passes &= report("a first call, worst preset", expenses().map(greatest));
    passes &= report("candidates, worst collective", RANK_COUNTS.map(pick_candidates));

    let largest = &first_calls[2];
    for (what, amount) in [("slowest", (|it| it.seconds) as fn(Expense) -> f64), ("largest", |it| it.bytes)] {
        let (preset, _) = largest.iter().max_by(|a, b| amount(a.1).total_cmp(&amount(b.1))).expect("some presets run");
        println!("the {what} of {} first calls is that of {} with {}", largest.len(), preset.kind.name(), preset.name);
    }
    passes
}

fn main() -> ExitCode {
    black_box(presets());
    let is_asked_for = |part| std::env::args().any(|argument| argument == part);
    let mut passes = true;
    if is_asked_for("ranks") || !is_asked_for("cells") {
        passes &= report_large_jobs();
    }
    if is_asked_for("cells") || !is_asked_for("ranks") {
        passes &= report_large_file();
    }
    if passes { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
