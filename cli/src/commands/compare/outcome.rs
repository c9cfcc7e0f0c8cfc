//! What a comparison has shown. This is also its JSON.

use super::{
    contest::ContestEnd,
    journal::{Journal, Stage},
    statistics::{self, FEWEST_ROUNDS, TimeRatio, median},
    variant::JobVariant,
};
use serde::Serialize;
use std::{collections::BTreeMap, ffi::OsString};

/// Raised when a field of the JSON changes its meaning or goes away.
const JSON_VERSION: u32 = 1;
/// Runs that scatter more than this hide the gains that settings commonly bring.
const NOISY_SCATTER: f64 = 0.05;
/// Iglewicz and Hoaglin's bound on the modified z-score. A run must also be off by a share that matters.
const OUTLIER_DEVIATIONS: f64 = 3.5;
const OUTLIER_SHARE: f64 = 0.1;

#[derive(Serialize)]
pub struct ContestOutcome {
    version: u32,
    pub is_complete: bool,
    /// The host alone comes first in each list.
    pub variants: Vec<VariantOutcome>,
    pub together: Vec<VariantOutcome>,
    pub warnings: Vec<String>,
    /// The lines for a job script; none unless something is shown to be faster.
    pub script: Vec<String>,
}

#[derive(Serialize)]
pub struct VariantOutcome {
    pub name: String,
    variables: BTreeMap<String, String>,
    tuning_file: Option<String>,
    pub verdict: Showing,
    pub cause: Option<String>,
    pub against_host: Option<TimeRatio>,
    /// These three are medians over the runs.
    pub seconds: Option<f64>,
    pub page_faults: Option<f64>,
    pub peak_bytes: Option<f64>,
    pub run_seconds: Vec<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Showing {
    Baseline,
    Faster,
    Slower,
    NoDifferenceShown,
    TooFewRuns,
    Dropped,
}

impl VariantOutcome {
    fn of(stage: &Stage, variant: &JobVariant, variants: usize) -> Self {
        let (runs, name) = (stage.runs_of(variant), variant.name());
        let (cause, against_host) = (stage.dropped.get(&name).cloned(), stage.ratio_of(variant, variants));
        let against_host = against_host.filter(|_| !variant.is_host_alone());
        let memory = || runs.iter().filter_map(|run| run.memory);
        Self {
            verdict: match against_host {
                _ if variant.is_host_alone() => Showing::Baseline,
                _ if cause.is_some() => Showing::Dropped,
                None => Showing::TooFewRuns,
                Some(ratio) if ratio.high < 1.0 => Showing::Faster,
                Some(ratio) if ratio.low > 1.0 => Showing::Slower,
                Some(_) => Showing::NoDifferenceShown,
            },
            name,
            variables: variant.variables.clone(),
            tuning_file: variant.tuning_file.clone(),
            cause,
            against_host,
            seconds: median(runs.iter().map(|run| run.seconds)),
            page_faults: median(memory().map(|memory| memory.page_faults as f64)),
            peak_bytes: median(memory().map(|memory| memory.peak_bytes as f64)),
            run_seconds: runs.iter().map(|run| run.seconds).collect(),
        }
    }

    fn outliers(&self) -> usize {
        let Some((centre, scatter)) = self.seconds.zip(statistics::scatter(&self.run_seconds)) else { return 0 };
        let bound = centre * (OUTLIER_DEVIATIONS * scatter).max(OUTLIER_SHARE);
        self.run_seconds.iter().filter(|&seconds| (seconds - centre).abs() > bound).count()
    }
}

impl ContestOutcome {
    pub fn of(journal: &Journal, variants: &[JobVariant], ending: ContestEnd, launch: &[OsString]) -> Self {
        let outcomes = |stage: &Stage, variants: &[JobVariant]| {
            let host = JobVariant::default();
            Vec::from_iter(
                [&host].into_iter().chain(variants).map(|variant| VariantOutcome::of(stage, variant, variants.len())),
            )
        };
        let finalists = journal.singly.finalists(variants);
        let has_final = !journal.together.rounds.is_empty() && !finalists.is_empty();
        let unfailing = journal
            .singly
            .winners(variants)
            .into_iter()
            .filter(|winner| !journal.together.dropped.contains_key(&winner.name()));
        let best = journal.together.winners(&finalists).into_iter().chain(unfailing).next();
        let mut outcome = Self {
            version: JSON_VERSION,
            is_complete: ending == ContestEnd::Complete,
            variants: outcomes(&journal.singly, variants),
            together: if has_final { outcomes(&journal.together, &finalists) } else { Vec::new() },
            warnings: Vec::new(),
            script: best.map_or(Vec::new(), |best| best.script_lines(launch)),
        };
        outcome.warn_of_noise();
        outcome
    }

    fn warn_of_noise(&mut self) {
        let host = &self.variants[0].run_seconds;
        if host.len() < FEWEST_ROUNDS {
            return;
        }
        if let Some(scatter) = statistics::scatter(host).filter(|&scatter| scatter > NOISY_SCATTER) {
            self.warnings.push(format!(
                "The host's own runs scatter by {:.0}%, which hides small differences. Use more runs, a longer job or \
                 nodes of your own, and bind the ranks to cores.",
                100.0 * scatter
            ));
        }
        let all = || self.variants.iter().chain(&self.together);
        let (outliers, runs) =
            all().fold((0, 0), |sum, each| (sum.0 + each.outliers(), sum.1 + each.run_seconds.len()));
        if outliers > 0 {
            self.warnings.push(format!(
                "{outliers} of the {runs} runs lay far from their variant's others. Other work on the nodes or on the \
                 file system may have disturbed them."
            ));
        }
    }
}
