//! A site's accounts: one small record for each job, which only its owner can read.

use crate::{
    Cause, CellKey, Cells, Envelope, FileError, NATIVE, Platform, RunId, RunOrigin, Shape,
    contrast::Contrast,
    coverage::Reason,
    speedup::ERRORS,
    summary::{Mode, RunSummary, Source, Usage},
    verdict::MIN_CALLS,
};
use serde::{Deserialize, Serialize};
use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::Write,
    path::Path,
};

/// Ten times the longest record that is written.
const MOST_BYTES: u64 = 64 << 10;
/// A record names this many of the job's cells, the costliest first, and as many winners that were taken back.
const MOST_CELLS: usize = 16;

/// Times are in seconds summed over the ranks, which are core-seconds where each rank has one core.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JobRecord {
    pub run: RunId,
    pub origin: RunOrigin,
    pub platform: Platform,
    /// Of `MPI_COMM_WORLD`.
    pub shape: Shape,
    pub mode: Mode,
    pub total_seconds: f64,
    /// With the waiting for late ranks.
    pub collective_seconds: f64,
    pub saved: TimeSaved,
    /// The calls of presets other than `native`, and those of them whose gain this job did not measure.
    pub preset_calls: u64,
    pub unmeasured_calls: u64,
    pub cells: Vec<CellCost>,
    /// Loaded winners that `native` beat in this job.
    pub taken_back: Vec<(CellKey, String)>,
}

/// An estimate and the ends of its 95% interval. Ends are added as they are, since errors may all lean one way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TimeSaved {
    pub estimate: f64,
    pub low: f64,
    pub high: f64,
}

impl std::ops::AddAssign for TimeSaved {
    fn add_assign(&mut self, other: Self) {
        *self =
            Self { estimate: self.estimate + other.estimate, low: self.low + other.low, high: self.high + other.high };
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct CellCost {
    pub cell: CellKey,
    /// Its likely share of the job's time in collectives.
    pub seconds: f64,
    /// Whether the job was given a winner for this size or a near one, or found one.
    pub has_evidence: bool,
}

impl JobRecord {
    pub const ENVELOPE: Envelope = Envelope { magic: *b"COLLJOBS", version: 1, name: "job record" };

    /// `loaded` has the cells that the job was given.
    pub fn new(run: RunId, origin: RunOrigin, summary: &RunSummary, loaded: &Cells) -> Self {
        let mut record = Self {
            run,
            origin,
            platform: summary.platform.clone(),
            shape: summary.shape,
            mode: summary.mode,
            total_seconds: summary.wall_ns as f64 * f64::from(summary.shape.ranks) / 1e9,
            collective_seconds: summary.coverage.iter().map(|coverage| coverage.ns as f64 / 1e9).sum(),
            saved: TimeSaved::default(),
            preset_calls: 0,
            unmeasured_calls: 0,
            cells: cell_costs(summary, loaded),
            taken_back: Vec::new(),
        };
        // A sample of the calls gives the time in them, and can overshoot.
        record.collective_seconds = record.collective_seconds.min(record.total_seconds);
        let presets = summary.usage.iter().filter(|usage| usage.preset != NATIVE);
        let in_presets: f64 = presets.filter_map(|usage| record.add(summary, usage, loaded)).sum();
        let (rank_ns, TimeSaved { estimate, low, high }) = (1e9 / f64::from(summary.shape.ranks.max(1)), record.saved);
        let net = |seconds: f64| summary.net_saving_ns(seconds * rank_ns, in_presets * rank_ns) / rank_ns;
        record.saved = TimeSaved { estimate: net(estimate), low: net(low), high: net(high) };
        record
    }

    /// Only this job's own times count. The trials of slower presets count as losses, however few they were. Gives
    /// the seconds in these calls, if they count.
    fn add(&mut self, summary: &RunSummary, usage: &Usage, loaded: &Cells) -> Option<f64> {
        self.unmeasured_calls += usage.calls;
        self.preset_calls += usage.calls;
        let cell = summary.measured.get(&usage.cell);
        let (preset, native) = cell.and_then(|cell| cell.estimate(&usage.preset).zip(cell.estimate(NATIVE)))?;

        let winner = (usage.cell, usage.preset.clone());
        let was_given = matches!(usage.source, Source::Winner | Source::Nearest)
            || loaded.get(&usage.cell).is_some_and(|cell| cell.preset() == usage.preset);
        let has_room = self.taken_back.len() < MOST_CELLS && !self.taken_back.contains(&winner);
        if was_given && native.is_faster_than(&preset) && has_room {
            self.taken_back.push(winner);
        }

        let contrast = Contrast::within_a_run(&preset, &native);
        // A call that waits for a core takes as long as the scheduler makes it.
        if summary.oversubscribed || contrast.calls < MIN_CALLS && contrast.log_gain > 0.0 {
            return None;
        }
        self.unmeasured_calls -= usage.calls;
        let seconds = usage.calls as f64 * f64::from(usage.cell.shape.ranks) * preset.log_ns.exp() / 1e9;
        let saved = |log_gain: f64| seconds * log_gain.exp_m1();
        self.saved += TimeSaved {
            estimate: saved(contrast.log_gain),
            low: saved(contrast.log_gain - ERRORS * contrast.error_below),
            high: saved(contrast.log_gain + ERRORS * contrast.error_above),
        };
        Some(seconds)
    }

    pub fn has_evidence(&self) -> bool {
        self.cells.iter().any(|cost| cost.has_evidence)
    }

    pub fn read(path: &Path) -> Result<Self, FileError> {
        if path.metadata().is_ok_and(|found| found.len() > MOST_BYTES) {
            return Err(Cause::Damaged("it is too long for a job record".into()).at(path));
        }
        let record: Self = Self::ENVELOPE.read(path)?;
        let TimeSaved { estimate, low, high } = record.saved;
        let times = [record.total_seconds, record.collective_seconds, estimate, low, high].into_iter();
        // Any user may write to the directory, and one such number would spoil every sum.
        match times.chain(record.cells.iter().map(|cost| cost.seconds)).all(|seconds| seconds.abs() < 1e15) {
            true => Ok(record),
            false => Err(Cause::Damaged("it holds an impossible time".into()).at(path)),
        }
    }

    /// It does not wait for the disk, since a record that is cut short is only skipped.
    pub fn write_into(&self, dir: &Path) -> Result<(), FileError> {
        let path = dir.join(format!("{}.job", self.run));
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let created = fs::create_dir_all(dir).and_then(|()| options.write(true).create_new(true).open(&path));
        created
            .and_then(|mut file| file.write_all(&Self::ENVELOPE.to_bytes(self)))
            .map_err(|error| Cause::Io(error).at(dir))
    }
}

/// Most cells are never timed, so the time in tunable calls is shared out by their number, ranks and size.
fn cell_costs(summary: &RunSummary, loaded: &Cells) -> Vec<CellCost> {
    /// A message of this size takes about twice as long as an empty one.
    const HALF_BANDWIDTH_BYTES: f64 = 8192.0;
    let mut cells = BTreeMap::<CellKey, CellCost>::new();
    for &Usage { cell, calls, source, .. } in &summary.usage {
        let has_winner = |cells: &Cells| cells.get(&cell).is_some_and(|cell| cell.winner.is_some());
        let cost = cells.entry(cell).or_insert(CellCost { cell, seconds: 0.0, has_evidence: false });
        let (ranks, bytes) = (f64::from(cell.shape.ranks), cell.size.min_bytes() as f64);
        cost.seconds += calls as f64 * ranks * (ranks + 1.0).log2() * (1.0 + bytes / HALF_BANDWIDTH_BYTES);
        cost.has_evidence |= matches!(source, Source::Winner | Source::Nearest | Source::Rule | Source::Forced)
            || has_winner(loaded)
            || summary.mode == Mode::Tuning && has_winner(&summary.measured);
    }
    let tunable =
        summary.coverage.iter().filter(|coverage| matches!(coverage.reason, Reason::Tuned | Reason::NotInFile));
    let seconds: f64 = tunable.map(|coverage| coverage.ns as f64 / 1e9).sum();
    let total = cells.values().map(|cost| cost.seconds).sum::<f64>().max(1.0);
    let mut costs =
        Vec::from_iter(cells.into_values().map(|cost| CellCost { seconds: seconds * cost.seconds / total, ..cost }));
    costs.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
    costs.truncate(MOST_CELLS);
    costs
}
