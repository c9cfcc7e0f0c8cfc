//! The places in the program whose calls take the time.

use super::{symbols::name_sites, totals::RunTotals, words::ratio};
use colltune_tunefmt::profile::{Profile, StackFrame};
use serde::Serialize;
use std::collections::BTreeMap;

#[derive(Serialize)]
pub struct SiteTotals {
    pub function: String,
    pub place: SourcePlace,
    /// The caller from which most of the time came.
    pub caller: Option<SourcePlace>,
    /// Estimated from a sample.
    pub ns: f64,
    pub share: f64,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct SourcePlace {
    pub routine: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub object: String,
    /// For `addr2line -e OBJECT`; only where the line is not known.
    pub address: Option<u64>,
}

impl SourcePlace {
    fn of(frame: &StackFrame) -> Self {
        let (file, line) = frame.source.clone().unzip();
        let address = line.is_none().then_some(frame.address.saturating_sub(1));
        Self { routine: frame.routine.clone(), file, line, object: frame.object.clone(), address }
    }

    /// Without the parameters of a C++ function.
    pub fn short_routine(&self) -> Option<String> {
        let name = self.routine.as_ref()?.replace("(anonymous namespace)::", "");
        Some(name.split('(').next().unwrap_or_default().into())
    }

    /// `solver.c:42`, or else `libsolver.so+0x1f40`.
    pub fn short_source(&self) -> String {
        let last = |path: &str| path.rsplit('/').next().unwrap_or_default().to_owned();
        match (&self.file, self.line) {
            (Some(file), Some(line)) => format!("{}:{line}", last(file)),
            _ => format!("{}+{:#x}", last(&self.object), self.address.unwrap_or(0)),
        }
    }
}

/// The costliest first. A line that the compiler has copied counts once.
pub fn totals(profile: &Profile, run: &RunTotals) -> Vec<SiteTotals> {
    let mut sites = profile.sites.clone();
    name_sites(&mut sites);
    let mut by_place = BTreeMap::<_, BTreeMap<_, f64>>::new();
    for site in &sites {
        let Some(place) = site.frames.first().map(SourcePlace::of) else { continue };
        // What calls `main` is of no interest.
        let caller =
            site.frames.get(1).filter(|frame| !frame.object.contains("/libc.so") && !frame.object.contains("/libc-"));
        let callers = by_place.entry((site.function.clone(), place)).or_default();
        *callers.entry(caller.map(SourcePlace::of)).or_default() += site.ns as f64 / profile.ranks.len() as f64;
    }
    let total = |((function, place), callers): (_, BTreeMap<_, f64>)| {
        let ns = callers.values().sum();
        let caller = callers.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).and_then(|(caller, _)| caller);
        SiteTotals { function, place, caller, ns, share: ratio(ns, run.recorded_ns) }
    };
    let mut totals = Vec::from_iter(by_place.into_iter().map(total));
    totals.sort_by(|a, b| b.ns.total_cmp(&a.ns));
    totals
}
