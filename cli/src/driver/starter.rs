//! The command's side: starts the ranks and reads their answers.

use super::{
    libmpi::{Linkage, linkage},
    messages::{MARK, RankEvent, RankProcess, RankTask},
    nodes::NodeSizes,
};
use crate::launch::{LaunchJob, Outcome, ScratchFolder};
use anyhow::{Context, bail, ensure};
use std::{
    env,
    ffi::OsString,
    fs,
    path::{self, PathBuf},
    time::Duration,
};

/// These would send the ranks' answers elsewhere, and overwrite the output of the user's real job.
#[rustfmt::skip]
const REDIRECTING_OPTIONS: [&str; 11] = [
    "errfile", "errfile-pattern", "error", "outfile", "outfile-pattern", "output", "output-directory",
    "output-filename", "pty", "xml", "xml-file",
];
const REDIRECTING_VARIABLES: [&str; 4] = ["SLURM_STDERRMODE", "SLURM_STDOUTMODE", "SRUN_ERROR", "SRUN_OUTPUT"];

/// A launch line whose programs give way to colltune's ranks.
#[derive(Clone)]
pub struct Driver {
    pub job: LaunchJob,
    /// The words that tell the ranks where their libmpi is.
    hint: Vec<OsString>,
}

/// A job of ranks that has ended.
pub struct EndedRanks {
    pub outcome: Outcome,
    /// Why some rank gave up.
    pub failure: Option<String>,
    pub answered: bool,
}

impl Driver {
    pub fn new(mut job: LaunchJob, libmpi: Option<PathBuf>) -> anyhow::Result<Self> {
        ensure!(
            !job.line.has_option(&["app", "configfile", "multi-prog"]),
            "the programs of this line are named in a file; give the line without that option"
        );
        job.line.recognise_programs(|path| matches!(linkage(path), Linkage::Libmpi(_)));
        job.line.remove_options(&REDIRECTING_OPTIONS);
        for name in REDIRECTING_VARIABLES {
            job.unset(name);
        }
        let hint = match (libmpi, job.line.programs().into_iter().next()) {
            // A bare name is for the loader to find.
            (Some(name), _) if !name.exists() && name.components().count() == 1 => vec!["--libmpi".into(), name.into()],
            (Some(library), _) => vec!["--libmpi".into(), path::absolute(library)?.into()],
            (None, Some(program)) if program.is_contained => vec!["--program".into(), program.path.into()],
            (None, Some(program)) => vec!["--program".into(), path::absolute(program.path)?.into()],
            (None, None) => Vec::new(),
        };
        Ok(Self { job, hint })
    }

    pub fn run(
        &self,
        task: &RankTask,
        limit: Duration,
        mut on_event: impl FnMut(RankEvent),
    ) -> anyhow::Result<EndedRanks> {
        let (mut job, scratch) = (self.job.clone(), ScratchFolder::create()?);
        let mut command = vec![env::current_exe().context("cannot find colltune's own path")?.into(), "rank".into()];
        command.extend(self.hint.iter().cloned());
        command.extend(job.library().map(|_| "--preloaded".into()));
        match task {
            RankTask::Identify => command.push("identify".into()),
            RankTask::Probe => command.push("probe".into()),
            RankTask::Transfers => command.push("transfers".into()),
            RankTask::Cells(batch) => {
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
                serde_json::Deserializer::from_str(json).into_iter::<RankEvent>().next().and_then(Result::ok)
            });
            answered |= event.is_some();
            match event {
                Some(RankEvent::Failed(cause)) => drop(failure.get_or_insert(cause)),
                Some(event) => on_event(event),
                // Standard output is kept for the command's own report.
                None => eprintln!("{line}"),
            }
        })?;
        Ok(EndedRanks { outcome, failure, answered })
    }

    /// Runs [`RankTask::Probe`], and checks that the ranks made one job.
    pub fn probe(&self, limit: Duration) -> anyhow::Result<(NodeSizes, Vec<RankProcess>, Outcome)> {
        let (mut worlds, mut processes) = (Vec::new(), Vec::new());
        let finished = self.run(&RankTask::Probe, limit, |event| match event {
            RankEvent::World(world) => worlds.push(world),
            RankEvent::Process(process) => processes.push(process),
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

impl EndedRanks {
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
