//! What a comparison has measured so far. It is kept in a file until the comparison is complete.

use super::{answer::JobAnswer, runner::TimedRun, statistics::TimeRatio, variant::JobVariant};
use colltune_tunefmt::write_atomically;
use serde::{Deserialize, Serialize};
use std::{
    collections::BTreeMap,
    fs,
    hash::{DefaultHasher, Hash, Hasher},
    io,
    path::{Path, PathBuf},
};

/// One run of each variant, by name.
pub type RoundOfRuns = BTreeMap<String, TimedRun>;

#[derive(Default, Serialize, Deserialize)]
pub struct Journal {
    /// That of the host's first run.
    pub answer: Option<JobAnswer>,
    pub singly: Stage,
    /// The best variant and the winners together. Its rounds are new, since the first ones picked those out.
    pub together: Stage,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Stage {
    pub rounds: Vec<RoundOfRuns>,
    /// By name, why a variant was given up.
    pub dropped: BTreeMap<String, String>,
}

impl Stage {
    pub fn runs_of(&self, variant: &JobVariant) -> Vec<TimedRun> {
        let name = variant.name();
        self.rounds.iter().filter_map(|round| round.get(&name).copied()).collect()
    }

    /// `variants` is how many are being judged.
    pub fn ratio_of(&self, variant: &JobVariant, variants: usize) -> Option<TimeRatio> {
        let (name, host) = (variant.name(), JobVariant::default().name());
        let ratios = self.rounds.iter().filter_map(|round| Some(round.get(&name)?.seconds / round.get(&host)?.seconds));
        TimeRatio::of(ratios, variants).filter(|_| !self.dropped.contains_key(&name))
    }

    /// The variants that are shown to be faster than the host, the fastest first.
    pub fn winners(&self, variants: &[JobVariant]) -> Vec<JobVariant> {
        let with_ratios =
            variants.iter().filter_map(|variant| Some((variant, self.ratio_of(variant, variants.len())?)));
        let mut winners: Vec<_> = with_ratios.filter(|(_, ratio)| ratio.high < 1.0).collect();
        winners.sort_by(|a, b| a.1.ratio.total_cmp(&b.1.ratio));
        winners.into_iter().map(|(variant, _)| variant.clone()).collect()
    }

    /// The best variant, and all winners that fit together; or nothing, if those are the same.
    pub fn finalists(&self, variants: &[JobVariant]) -> Vec<JobVariant> {
        let winners = self.winners(variants);
        let together = winners.iter().fold(JobVariant::default(), |all, next| all.with(next).unwrap_or(all));
        winners.first().filter(|&best| *best != together).map_or(Vec::new(), |best| vec![best.clone(), together])
    }
}

impl Journal {
    /// The file of the comparison that `subject` describes, so that no other comparison takes its runs.
    pub fn path(subject: &impl Hash) -> PathBuf {
        let mut hasher = DefaultHasher::new();
        (env!("CARGO_PKG_VERSION"), subject).hash(&mut hasher);
        format!("colltune-compare-{:016x}.json", hasher.finish()).into()
    }

    pub fn read(path: &Path) -> io::Result<Self> {
        match fs::read(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Self::default()),
            bytes => Ok(serde_json::from_slice(&bytes?)?),
        }
    }

    pub fn write(&self, path: &Path) -> io::Result<()> {
        write_atomically(path, &serde_json::to_vec(self)?)
    }

    pub fn rounds(&self) -> usize {
        self.singly.rounds.len() + self.together.rounds.len()
    }
}
