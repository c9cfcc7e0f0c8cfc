//! Runs the job once.

use super::{
    answer::{self, JobAnswer},
    variant::JobVariant,
};
use crate::launch::{self, meter::MemoryUse};
use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use std::{collections::VecDeque, ffi::OsString, fs::File, path::Path, process::Stdio, time::Duration};

/// How much of a failed job's output is shown.
const LAST_LINES: usize = 8;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct TimedRun {
    pub seconds: f64,
    pub memory: Option<MemoryUse>,
}

pub enum RunResult {
    Ended(TimedRun, JobAnswer),
    Failed { cause: String, last_lines: Vec<String> },
    Interrupted,
}

pub trait RunsJobs {
    fn run(&mut self, variant: &JobVariant, limit: Duration) -> anyhow::Result<RunResult>;
}

pub struct RealJobs<'a> {
    pub launch: &'a [OsString],
    pub input: Option<&'a Path>,
    /// The text that marks a line of the answer.
    pub answer_mark: Option<&'a str>,
}

impl RunsJobs for RealJobs<'_> {
    fn run(&mut self, variant: &JobVariant, limit: Duration) -> anyhow::Result<RunResult> {
        let open =
            |path: &Path| File::open(path).map(Stdio::from).with_context(|| format!("cannot read {}", path.display()));
        let input = self.input.map_or(Ok(Stdio::null()), open)?;
        let (mut answer, mut memory, mut last_lines) = (JobAnswer::default(), None::<MemoryUse>, VecDeque::new());
        let outcome = variant.job(self.launch)?.run_metered(input, limit, |line| {
            if let Some(more) = MemoryUse::said_in(line) {
                return memory = Some(memory.unwrap_or_default().and(more));
            }
            if self.answer_mark.is_some_and(|mark| line.contains(mark)) && answer.0.len() <= answer::MOST_LINES {
                answer.0.push(line.into());
            }
            if line.contains(char::is_alphanumeric) {
                last_lines.push_back(line.to_owned());
                last_lines.drain(..last_lines.len().saturating_sub(LAST_LINES));
            }
        });
        if launch::was_interrupted() {
            return Ok(RunResult::Interrupted);
        }
        let launch::Outcome { ended, summary } = outcome?;
        ensure!(answer.0.len() <= answer::MOST_LINES, "--answer marks more than {} lines", answer::MOST_LINES);
        let cause = match summary {
            _ if ended.timed_out => format!("it did not end within {:.0} s", limit.as_secs_f64()),
            _ if !ended.success() => format!("it ended with status {}", ended.code()),
            None if variant.needs_library() => "colltune saw no MPI call; `colltune doctor` tests a launch line".into(),
            Some(summary) if variant.tuning_file.is_some() && summary.loaded.is_empty() => {
                "the job did not use the file".into()
            }
            _ => return Ok(RunResult::Ended(TimedRun { seconds: ended.elapsed.as_secs_f64(), memory }, answer)),
        };
        Ok(RunResult::Failed { cause, last_lines: last_lines.into() })
    }
}
