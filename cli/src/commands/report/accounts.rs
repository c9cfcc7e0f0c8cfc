//! What a site's job log adds up to. [`SiteAccounts`] is the JSON.

use super::job_log::{self, SkippedRecords};
use crate::shell::shell_words;
use anyhow::ensure;
use colltune_tunefmt::{
    CellKey, Date, Platform, Shape,
    job_log::{JobRecord, TimeSaved},
};
use serde::Serialize;
use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

const HOUR: f64 = 3600.0;
/// A suggested `bench` covers the cells that make up this much of its shape's time without evidence.
const COVERED_SHARE: f64 = 0.95;

#[derive(Serialize)]
pub struct SiteAccounts {
    pub directory: String,
    pub skipped: SkippedRecords,
    pub first_date: Date,
    pub last_date: Date,
    pub total: JobTotals,
    /// These two have the most time in collectives first.
    pub programs: Vec<NamedTotals>,
    pub mpis: Vec<NamedTotals>,
    /// By their Mondays, the earliest first.
    pub weeks: Vec<WeekTotals>,
    /// The most frequent first.
    pub taken_back: Vec<TakenBack>,
    /// The one that would gain the most first.
    pub next_benches: Vec<NextBench>,
}

#[derive(Clone, Default, Serialize)]
pub struct JobTotals {
    pub jobs: u64,
    /// Jobs that made tunable calls, and had a winner for none of their costliest cells.
    pub jobs_without_evidence: u64,
    pub core_hours: f64,
    pub collective_core_hours: f64,
    pub core_hours_without_evidence: f64,
    pub saved_core_hours: TimeSaved,
    pub preset_calls: u64,
    /// Those of them that count for nothing, as their job did not time them against `native`.
    pub unmeasured_calls: u64,
}

#[derive(Serialize)]
pub struct NamedTotals {
    pub name: String,
    #[serde(flatten)]
    pub totals: JobTotals,
}

#[derive(Serialize)]
pub struct WeekTotals {
    pub monday: Date,
    #[serde(flatten)]
    pub totals: JobTotals,
}

#[derive(Serialize)]
pub struct TakenBack {
    pub platform: Platform,
    pub cell: CellKey,
    pub preset: String,
    pub jobs: u64,
    pub last_date: Date,
}

#[derive(Serialize)]
pub struct NextBench {
    pub platform: Platform,
    pub shape: Shape,
    /// An estimate of the time in its cells that still have no evidence.
    pub core_hours: f64,
    pub command: String,
}

/// The jobs' use of one cell.
#[derive(Default)]
struct CellDemand {
    core_hours_without_evidence: f64,
    /// The date of the newest job that used it, and whether that had evidence.
    latest: (Date, bool),
}

#[derive(Default)]
struct PlatformBook {
    demand: BTreeMap<CellKey, CellDemand>,
    /// How many jobs, and the date of the newest.
    taken_back: BTreeMap<(CellKey, String), (u64, Date)>,
}

#[derive(Default)]
struct SiteBook {
    total: JobTotals,
    dates: Option<(Date, Date)>,
    programs: BTreeMap<String, JobTotals>,
    mpis: BTreeMap<String, JobTotals>,
    weeks: BTreeMap<Date, JobTotals>,
    platforms: BTreeMap<Platform, PlatformBook>,
}

impl JobTotals {
    fn add(&mut self, job: &JobRecord) {
        let TimeSaved { estimate, low, high } = job.saved;
        let without_evidence = job.cells.iter().filter(|cost| !cost.has_evidence).map(|cost| cost.seconds / HOUR);
        self.jobs += 1;
        self.jobs_without_evidence += u64::from(!job.cells.is_empty() && !job.has_evidence());
        self.core_hours += job.total_seconds / HOUR;
        self.collective_core_hours += job.collective_seconds / HOUR;
        self.core_hours_without_evidence += without_evidence.sum::<f64>();
        self.saved_core_hours += TimeSaved { estimate: estimate / HOUR, low: low / HOUR, high: high / HOUR };
        self.preset_calls = self.preset_calls.saturating_add(job.preset_calls);
        self.unmeasured_calls = self.unmeasured_calls.saturating_add(job.unmeasured_calls);
    }
}

impl SiteBook {
    fn add(&mut self, job: JobRecord) {
        let date = job.origin.date.unwrap_or_default();
        self.dates = Some(self.dates.map_or((date, date), |(first, last)| (first.min(date), last.max(date))));
        self.total.add(&job);
        self.programs.entry(job.origin.program.clone()).or_default().add(&job);
        self.mpis.entry(format!("{} {}", job.platform.host, job.platform.host_version)).or_default().add(&job);
        self.weeks.entry(date.monday()).or_default().add(&job);
        let book = self.platforms.entry(job.platform).or_default();
        for cost in job.cells {
            let demand = book.demand.entry(cost.cell).or_default();
            demand.core_hours_without_evidence += if cost.has_evidence { 0.0 } else { cost.seconds / HOUR };
            demand.latest = demand.latest.max((date, cost.has_evidence));
        }
        for winner in job.taken_back {
            let (jobs, last) = book.taken_back.entry(winner).or_default();
            (*jobs, *last) = (*jobs + 1, date.max(*last));
        }
    }
}

impl SiteAccounts {
    pub fn read(dir: &Path) -> anyhow::Result<Self> {
        let mut book = SiteBook::default();
        let skipped = job_log::read(dir, |record| book.add(record))?;
        let directory = dir.display().to_string();
        let SkippedRecords { damaged, unreadable, newer } = skipped;
        ensure!(
            book.total.jobs > 0,
            "{directory} holds no record that can be read ({damaged} damaged or of another kind, {unreadable} closed to \
             this user, {newer} of a newer colltune); jobs leave them where COLLTUNE_JOB_LOG says"
        );
        let costliest_first = |groups: BTreeMap<String, JobTotals>| {
            let mut groups = Vec::from_iter(groups.into_iter().map(|(name, totals)| NamedTotals { name, totals }));
            groups.sort_by(|a, b| b.totals.collective_core_hours.total_cmp(&a.totals.collective_core_hours));
            groups
        };
        let (mut taken_back, mut next_benches) = (Vec::new(), Vec::new());
        for (platform, book) in book.platforms {
            next_benches.extend(benches_for(&platform, &book.demand));
            taken_back.extend(book.taken_back.into_iter().map(|((cell, preset), (jobs, last_date))| TakenBack {
                platform: platform.clone(),
                cell,
                preset,
                jobs,
                last_date,
            }));
        }
        taken_back.sort_by_key(|each| std::cmp::Reverse(each.jobs));
        next_benches.sort_by(|a, b| b.core_hours.total_cmp(&a.core_hours));
        let (first_date, last_date) = book.dates.unwrap_or_default();
        Ok(Self {
            directory,
            skipped,
            first_date,
            last_date,
            total: book.total,
            programs: costliest_first(book.programs),
            mpis: costliest_first(book.mpis),
            weeks: book.weeks.into_iter().map(|(monday, totals)| WeekTotals { monday, totals }).collect(),
            taken_back,
            next_benches,
        })
    }
}

/// One for each shape with cells that `bench` can measure, and whose newest job still had no evidence.
fn benches_for(platform: &Platform, demand: &BTreeMap<CellKey, CellDemand>) -> Vec<NextBench> {
    let mut shapes = BTreeMap::<Shape, Vec<(CellKey, f64)>>::new();
    for (cell, demand) in demand {
        if cell.variant.is_plain()
            && cell.shape.ranks > 1
            && !demand.latest.1
            && demand.core_hours_without_evidence > 0.0
        {
            shapes.entry(cell.shape).or_default().push((*cell, demand.core_hours_without_evidence));
        }
    }
    let bench = |(shape, mut cells): (Shape, Vec<(CellKey, f64)>)| {
        cells.sort_by(|a, b| b.1.total_cmp(&a.1));
        let (all, mut core_hours, mut wanted) = (cells.iter().map(|cell| cell.1).sum::<f64>(), 0.0, Vec::new());
        for (cell, hours) in cells {
            if core_hours < COVERED_SHARE * all {
                core_hours += hours;
                wanted.push(cell);
            }
        }
        NextBench { platform: platform.clone(), shape, core_hours, command: bench_command(platform, shape, &wanted) }
    };
    shapes.into_iter().map(bench).collect()
}

fn bench_command(platform: &Platform, shape: Shape, cells: &[CellKey]) -> String {
    fn listed<T: Ord + ToString>(items: impl Iterator<Item = T>) -> String {
        Vec::from_iter(BTreeSet::from_iter(items).iter().map(T::to_string)).join(",")
    }
    let collectives = listed(cells.iter().map(|cell| cell.collective));
    let sized = cells.iter().filter(|cell| cell.collective.kind.has_size());
    let sizes = match listed(sized.map(|cell| cell.size.min_bytes())) {
        none if none.is_empty() => none,
        sizes => format!(" -s {sizes}"),
    };
    let label = match platform.label.as_str() {
        "" => String::new(),
        label => format!("{}={} ", Platform::LABEL_VARIABLE, shell_words([label])),
    };
    let Shape { ranks, ranks_per_node, .. } = shape;
    format!(
        "{label}colltune bench --store \"$COLLTUNE_STORE\" --ranks {ranks} --ranks-per-node {ranks_per_node} \
         -c {collectives}{sizes} -- mpiexec"
    )
}
