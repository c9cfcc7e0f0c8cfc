//! Every time that was simulated, in a CSV file from which a study can go on, and which the other commands read.

use crate::{
    cases::{Case, Layout},
    counts::Counts,
    platform::Platform,
};
use anyhow::{Context, Result};
use colltune_algorithms::{Preset, find};
use colltune_tunefmt::{Collective, write_atomically};
use std::{collections::BTreeMap, fmt::Write, fs, path::Path};

pub const SELECTORS: [&str; 4] = ["ompi", "mpich", "mvapich2", "impi"];
const HEADER: &str = "platform,collective,nodes,ranks,bytes,contender,seconds,schedules";

#[derive(Clone, Copy)]
pub enum Outcome {
    Seconds(f64),
    /// A preset was stopped or never started, since it had lost by then.
    SlowerThan(f64),
    /// A selector's call failed.
    Failed,
}

impl Outcome {
    fn seconds(self) -> Option<f64> {
        if let Self::Seconds(seconds) = self { Some(seconds) } else { None }
    }
}

#[derive(Clone, Copy)]
pub struct Time {
    pub outcome: Outcome,
    /// A hash of a preset's schedules, which tells whether the time still holds; 0 for a selector.
    pub schedules: u32,
}

/// By case, then by the name of a selector or a preset.
#[derive(Default)]
pub struct Times(pub BTreeMap<Case, BTreeMap<String, Time>>);

impl Times {
    pub fn read(path: &Path) -> Result<Self> {
        let text = fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
        let mut times = Self::default();
        for (line, number) in text.lines().zip(1..).skip(1).filter(|(line, _)| !line.trim().is_empty()) {
            let row = parse(line).with_context(|| format!("{}:{number} does not hold {HEADER}", path.display()))?;
            times.0.entry(row.0).or_default().insert(row.1.into(), row.2);
        }
        Ok(times)
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        let mut text = format!("{HEADER}\n");
        for (case, times) in &self.0 {
            for (contender, Time { outcome, schedules }) in times {
                let seconds = match outcome {
                    Outcome::Seconds(seconds) => format!("{seconds:e}"),
                    Outcome::SlowerThan(seconds) => format!(">{seconds:.4e}"),
                    Outcome::Failed => String::new(),
                };
                writeln!(text, "{},{contender},{seconds},{schedules:x}", columns(case))?;
            }
        }
        write_atomically(path, text.as_bytes()).with_context(|| format!("cannot write {}", path.display()))
    }

    pub fn seconds(&self, case: &Case, contender: &str) -> Option<f64> {
        self.0.get(case)?.get(contender)?.outcome.seconds()
    }

    /// A preset's time, or what it is known to exceed.
    pub fn at_least(&self, case: &Case, preset: &Preset) -> Option<f64> {
        match self.0.get(case)?.get(preset.name)?.outcome {
            Outcome::Seconds(seconds) | Outcome::SlowerThan(seconds) => Some(seconds),
            Outcome::Failed => None,
        }
    }

    pub fn presets(&self, case: &Case) -> impl Iterator<Item = (&'static Preset, f64)> {
        let times = self.0.get(case).into_iter().flatten();
        times.filter_map(|(name, time)| Some((find(case.kind, name)?, time.outcome.seconds()?)))
    }
}

/// The columns that name a case.
pub fn columns(case @ Case { layout, platform, bytes, .. }: &Case) -> String {
    format!("{},{},{},{},{bytes}", platform.name(), case.name(), layout.nodes, layout.ranks)
}

fn parse(line: &str) -> Option<(Case, &str, Time)> {
    let columns: Vec<&str> = line.split(',').map(str::trim).collect();
    let [platform, collective, nodes, ranks, bytes, contender, seconds, schedules] = columns[..] else { return None };
    let layout = Layout { nodes: nodes.parse().ok()?, ranks: ranks.parse().ok()? };
    let (collective, suffix) = collective.split_at(collective.find(' ').unwrap_or(collective.len()));
    let case = Case {
        layout: Some(layout).filter(|layout| (1..=layout.ranks).contains(&layout.nodes))?,
        platform: Platform::ALL.into_iter().find(|known| known.name() == platform)?,
        kind: collective.parse::<Collective>().ok()?.kind,
        counts: Counts::ALL.into_iter().find(|known| known.suffix() == suffix)?,
        bytes: bytes.parse().ok()?,
    };
    let outcome = match seconds.strip_prefix('>') {
        Some(limit) => Outcome::SlowerThan(limit.parse().ok()?),
        None if seconds.is_empty() => Outcome::Failed,
        None => Outcome::Seconds(seconds.parse().ok()?),
    };
    Some((case, contender, Time { outcome, schedules: u32::from_str_radix(schedules, 16).ok()? }))
}
