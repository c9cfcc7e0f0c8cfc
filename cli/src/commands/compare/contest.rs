//! The order of the runs, and when to stop.

use super::{
    journal::{Journal, RoundOfRuns, Stage},
    runner::{RunResult, RunsJobs, TimedRun},
    variant::JobVariant,
};
use crate::output;
use anyhow::bail;
use std::time::{Duration, Instant};

/// A run is taken to hang after this many times the host's longest, and this much more.
const HANG_FACTOR: f64 = 5.0;
const HANG_MARGIN: Duration = Duration::from_secs(10);

pub struct ContestRules {
    pub runs: usize,
    pub deadline: Option<Instant>,
    pub limit: Option<Duration>,
    pub wants_answer: bool,
    pub tolerance: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ContestEnd {
    Complete,
    OutOfTime,
    Interrupted,
}

/// Where the contest stands, for whoever watches it.
pub struct RoundDone<'a> {
    pub journal: &'a Journal,
    pub stage: &'static str,
    pub round: usize,
    /// Of this stage.
    pub time_left: Duration,
}

pub struct Contest<'a> {
    pub rules: &'a ContestRules,
    pub jobs: &'a mut dyn RunsJobs,
    pub journal: &'a mut Journal,
    pub after_round: &'a mut dyn FnMut(RoundDone),
    /// The host's longest run by this process.
    pub longest_seconds: Option<f64>,
}

/// Each takes every place in turn. Every other cycle runs backwards, so that none always follows the same one.
fn order_of_round<T>(mut entrants: Vec<T>, round: usize) -> Vec<T> {
    let count = entrants.len();
    entrants.rotate_left(round % count);
    if round / count % 2 == 1 {
        entrants.reverse();
    }
    entrants
}

impl Contest<'_> {
    pub fn hold(&mut self, variants: &[JobVariant]) -> anyhow::Result<ContestEnd> {
        // The first run fills the caches, and is not counted.
        if self.run_checked(&JobVariant::default())?.is_none() {
            return Ok(ContestEnd::Interrupted);
        }
        match self.stage("the variants", variants, |journal| &mut journal.singly)? {
            ContestEnd::Complete => {
                let finalists = self.journal.singly.finalists(variants);
                self.stage("the winners together", &finalists, |journal| &mut journal.together)
            }
            ending => Ok(ending),
        }
    }

    fn stage(
        &mut self,
        name: &'static str,
        variants: &[JobVariant],
        of: fn(&mut Journal) -> &mut Stage,
    ) -> anyhow::Result<ContestEnd> {
        let (host, mut round_time) = (JobVariant::default(), None);
        loop {
            let stage = of(self.journal);
            let live = variants.iter().filter(|variant| !stage.dropped.contains_key(&variant.name()));
            let (entrants, done) = (Vec::from_iter([&host].into_iter().chain(live)), stage.rounds.len());
            if done >= self.rules.runs || entrants.len() == 1 {
                return Ok(ContestEnd::Complete);
            }
            let by_the_host = Duration::from_secs_f64(self.longest_seconds.unwrap_or(0.0) * entrants.len() as f64);
            if self.rules.deadline.is_some_and(|deadline| Instant::now() + round_time.unwrap_or(by_the_host) > deadline)
            {
                return Ok(ContestEnd::OutOfTime);
            }
            let mut round = RoundOfRuns::new();
            for variant in order_of_round(entrants, done) {
                match self.run_checked(variant)? {
                    None => return Ok(ContestEnd::Interrupted),
                    Some(Ok(run)) => drop(round.insert(variant.name(), run)),
                    Some(Err(cause)) => drop(of(self.journal).dropped.insert(variant.name(), cause)),
                }
            }
            let took = Duration::from_secs_f64(round.values().map(|run| run.seconds).sum());
            round_time = Some(took);
            of(self.journal).rounds.push(round);
            let time_left = took.mul_f64((self.rules.runs - done - 1) as f64);
            (self.after_round)(RoundDone { journal: self.journal, stage: name, round: done + 1, time_left });
        }
    }

    /// The run, or why its variant is dropped; `None` if the user has interrupted it. The host itself must not fail.
    fn run_checked(&mut self, variant: &JobVariant) -> anyhow::Result<Option<Result<TimedRun, String>>> {
        let hang = self.longest_seconds.map(|seconds| Duration::from_secs_f64(HANG_FACTOR * seconds) + HANG_MARGIN);
        let cause = match self.jobs.run(variant, self.rules.limit.or(hang).unwrap_or(Duration::MAX))? {
            RunResult::Interrupted => return Ok(None),
            RunResult::Failed { cause, last_lines } => {
                last_lines.iter().for_each(|line| output::notice(format_args!("| {line}")));
                cause
            }
            RunResult::Ended(run, answer) => {
                if variant.is_host_alone() && self.rules.wants_answer && answer.0.is_empty() {
                    bail!("no line of the job's output has the text that --answer gives");
                }
                match self
                    .journal
                    .answer
                    .get_or_insert_with(|| answer.clone())
                    .difference(&answer, self.rules.tolerance)
                {
                    Some(difference) if variant.is_host_alone() => {
                        bail!(
                            "two runs of the host alone disagree: {difference}. Narrow --answer, or raise --tolerance"
                        )
                    }
                    Some(difference) => difference,
                    None => {
                        if variant.is_host_alone() {
                            self.longest_seconds = Some(run.seconds.max(self.longest_seconds.unwrap_or(0.0)));
                        }
                        return Ok(Some(Ok(run)));
                    }
                }
            }
        };
        if variant.is_host_alone() {
            bail!("the job failed on the host alone: {cause}");
        }
        output::notice(format_args!("{} is dropped: {cause}", variant.name()));
        Ok(Some(Err(cause)))
    }
}
