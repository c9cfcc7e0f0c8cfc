//! Starts `colltune` itself as the ranks of a job, so that `bench` and `doctor` need no MPI compiler.
//!
//! The ranks answer with lines of JSON on standard output, which every launcher brings home.

#[cfg_attr(windows, path = "libmpi_windows.rs")]
pub mod libmpi;
mod nodes;
pub mod ranks;

pub use nodes::Nodes;

use crate::launch::{Job, Outcome, Scratch};
use anyhow::{Context, bail};
use colltune_tunefmt::CellKey;
use serde::{Deserialize, Serialize};
use std::{env, ffi::OsString, fs, path::PathBuf, time::Duration};

/// Starts each answer. A launcher may put a label before it.
const MARK: &str = "colltune-rank ";

/// What the ranks are to do.
pub enum Task {
    /// Describe each process, with no MPI call.
    Identify,
    /// Start MPI, and describe each process and the world.
    Probe,
    Transfers,
    Cells(Batch),
}

#[derive(Default, Serialize, Deserialize)]
pub struct Batch {
    pub work: Vec<Work>,
    /// The most calls for each cell.
    pub calls: u32,
    pub budget: Duration,
    /// What a cell may take even if others then get nothing.
    pub least_share: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Work {
    pub cell: CellKey,
    /// A size in the cell's class or, for a kind that has no size, one block.
    pub bytes: u64,
}

#[derive(Serialize, Deserialize)]
pub enum Event {
    Process(Process),
    World(World),
    /// The median is that of the slowest rank's time, without the first calls.
    Cell {
        cell: CellKey,
        median_ns: Option<u64>,
    },
    Link(Link),
    Failed(String),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Process {
    pub node: String,
    pub is_preloaded: bool,
    /// The CPUs that it may run on, as a bit mask with the lowest word first.
    pub cpus: Vec<u32>,
    pub libmpi: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct World {
    pub nodes: Nodes,
}

/// Transfers between rank 0 and one other rank.
#[derive(Serialize, Deserialize)]
pub struct Link {
    pub between_nodes: bool,
    pub latency_ns: f64,
    pub passive: Vec<Passive>,
}

/// One lock, transfer of [`ranks::IMAGE_BYTES`] and unlock.
#[derive(Serialize, Deserialize)]
pub struct Passive {
    pub operation: String,
    pub target_in_mpi_ns: u64,
    /// While the target computes for [`ranks::COMPUTING`].
    pub target_computing_ns: u64,
}

/// A launch line whose programs give way to colltune's ranks.
#[derive(Clone)]
pub struct Driver {
    pub job: Job,
    /// The words that tell the ranks where their libmpi is.
    hint: Vec<OsString>,
}

/// A job of ranks that has ended.
pub struct Finished {
    pub outcome: Outcome,
    /// Why some rank gave up.
    pub failure: Option<String>,
    pub answered: bool,
}

impl Driver {
    pub fn new(job: Job, libmpi: Option<PathBuf>) -> anyhow::Result<Self> {
        let hint = match (libmpi, job.line.programs().into_iter().next()) {
            // A bare name is for the loader to find.
            (Some(name), _) if !name.exists() && name.components().count() == 1 => vec!["--libmpi".into(), name.into()],
            (Some(path), _) => vec!["--libmpi".into(), std::path::absolute(path)?.into()],
            (None, Some(program)) => vec!["--program".into(), std::path::absolute(program.path)?.into()],
            (None, None) => Vec::new(),
        };
        Ok(Self { job, hint })
    }

    pub fn run(&self, task: &Task, limit: Duration, mut on_event: impl FnMut(Event)) -> anyhow::Result<Finished> {
        let (mut job, scratch) = (self.job.clone(), Scratch::create()?);
        let mut command = vec![env::current_exe().context("cannot find colltune's own path")?.into(), "rank".into()];
        command.extend(self.hint.iter().cloned());
        command.extend(job.library().map(|_| "--preloaded".into()));
        match task {
            Task::Identify => command.push("identify".into()),
            Task::Probe => command.push("probe".into()),
            Task::Transfers => command.push("transfers".into()),
            Task::Cells(batch) => {
                let file = scratch.path("cells");
                fs::write(&file, serde_json::to_vec(batch)?)
                    .with_context(|| format!("cannot write {}", file.display()))?;
                command.extend(["cells".into(), file.into()]);
            }
        }
        job.line.replace_programs(&command);

        let (mut failure, mut answered) = (None, false);
        let outcome = job.run_reading(limit, |line| {
            let event = line.split_once(MARK).and_then(|(_, json)| {
                serde_json::Deserializer::from_str(json).into_iter::<Event>().next().and_then(Result::ok)
            });
            answered |= event.is_some();
            match event {
                Some(Event::Failed(cause)) => drop(failure.get_or_insert(cause)),
                Some(event) => on_event(event),
                // Standard output is kept for the command's own report.
                None => eprintln!("{line}"),
            }
        })?;
        Ok(Finished { outcome, failure, answered })
    }

    /// Runs [`Task::Probe`], and checks that the ranks made one job.
    pub fn probe(&self, limit: Duration) -> anyhow::Result<(World, Vec<Process>, Outcome)> {
        let (mut worlds, mut processes) = (Vec::new(), Vec::new());
        let finished = self.run(&Task::Probe, limit, |event| match event {
            Event::World(world) => worlds.push(world),
            Event::Process(process) => processes.push(process),
            _ => {}
        })?;
        if worlds.len() > 1 {
            let libmpi = processes.iter().find_map(|process| process.libmpi.as_deref()).unwrap_or("the libmpi");
            bail!(
                "the ranks started as {} separate jobs, because {libmpi} does not belong to this launcher. Use that \
                 MPI's own mpiexec, give srun its --mpi option, or name the right library with --libmpi",
                worlds.len()
            );
        }
        let outcome = finished.checked()?;
        Ok((worlds.pop().context("rank 0's output did not arrive")?, processes, outcome))
    }
}

impl Finished {
    pub fn checked(self) -> anyhow::Result<Outcome> {
        let ended = self.outcome.ended;
        match self.failure {
            _ if ended.interrupted => bail!("interrupted"),
            Some(cause) => bail!(cause),
            None if ended.timed_out => bail!("the job did not end in time"),
            None if !ended.success() => bail!("the job ended with status {}", ended.code()),
            None if !self.answered => bail!(
                "the launch line did not start colltune's ranks. Give the launcher itself, or a script that runs its \
                 last arguments as the program"
            ),
            None => Ok(self.outcome),
        }
    }
}
