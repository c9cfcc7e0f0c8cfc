//! All that is found in one profile.

use super::{advice, backlog, heat_map::HeatMap, lateness, sites, slowdown, totals, words::percent};
use crate::coverage::CoverageShares;
use colltune_tunefmt::{Platform, Shape, profile::Profile, summary::Mode};
use serde::Serialize;
use std::path::Path;

/// Raised when a field of the JSON changes its meaning or goes away.
pub(super) const JSON_VERSION: u32 = 1;

/// Unless a name says otherwise, times and counts are means over the ranks, and shares are of the recorded time.
#[derive(Serialize)]
pub struct ProfileReport {
    pub(super) version: u32,
    pub(super) file: String,
    pub(super) program: Vec<String>,
    pub(super) platform: Platform,
    pub(super) shape: Shape,
    pub(super) mode: Mode,
    pub(super) run: totals::RunTotals,
    /// Empty for a profile of version 1.
    pub(super) coverage: CoverageShares,
    pub(super) functions: Vec<totals::FunctionTotals>,
    pub(super) sites: Vec<sites::SiteTotals>,
    pub(super) messages: HeatMap,
    pub(super) late_ranks: Vec<lateness::LateRank>,
    pub(super) communicators: Vec<totals::CommunicatorTotals>,
    pub(super) slowdowns: Vec<slowdown::Slowdown>,
    pub(super) backlogs: Vec<backlog::Backlog>,
    pub(super) next_steps: Vec<advice::NextStep>,
    pub(super) timeline: totals::Timeline,
    pub(super) ranks: Vec<totals::RankTotals>,
}

impl ProfileReport {
    pub fn new(profile: &Profile, path: &Path) -> Self {
        let run = totals::RunTotals::of(profile);
        let lateness = lateness::Lateness::of(profile);
        let backlogs = backlog::find(profile);
        let (file, late_ranks) = (path.display().to_string(), lateness.late_ranks());
        let coverage = CoverageShares::new(&profile.coverage, profile.ranks.len() as f64);
        let communicators = totals::communicators(profile, &run);
        let slowdowns = slowdown::find(profile, &run, &lateness, &backlogs);
        let grounds = advice::Grounds {
            profile,
            file: &file,
            run: &run,
            coverage: &coverage,
            late_ranks: &late_ranks,
            communicators: &communicators,
            slowdowns: &slowdowns,
            backlogs: &backlogs,
        };
        Self {
            version: JSON_VERSION,
            next_steps: advice::steps(&grounds),
            file,
            program: profile.program.clone(),
            platform: profile.platform.clone(),
            shape: profile.shape,
            mode: profile.mode,
            coverage,
            functions: totals::functions(profile, &run),
            sites: sites::totals(profile, &run),
            messages: HeatMap::of(profile),
            late_ranks,
            communicators,
            slowdowns,
            backlogs,
            timeline: totals::Timeline::of(profile),
            ranks: totals::ranks(profile),
            run,
        }
    }

    pub fn headline(&self) -> String {
        let (mpi, ceiling) = (percent(self.run.mpi_share), percent(self.run.ceiling_share));
        format!("MPI took {mpi} of the recorded time, and tuning could save at most {ceiling}.")
    }
}
