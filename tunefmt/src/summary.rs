//! What one job did, as rank 0 writes it in `MPI_Finalize` for the command that launched it.

use crate::{
    Cause, CellKey, Cells, Envelope, FileError, Platform, Shape, cell_list,
    coverage::{Coverage, Reason},
};
use serde::{Deserialize, Serialize};
use std::path::Path;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// Neither tuning nor a file.
    #[default]
    Idle,
    File,
    Tuning,
    Verify,
    Shuffle,
}

/// What chose a preset for a call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// `I_MPI_ADJUST_<op>`.
    Forced,
    Tuning,
    /// The file's winner for this very cell.
    Winner,
    /// The file's winner for the nearest size.
    Nearest,
    /// One of the file's rules.
    Rule,
    /// The file's winner on this other shape.
    Borrowed(Shape),
    CostModel,
    Shuffled,
    /// Nothing did, so `native` ran. Also all that a summary of version 1 says.
    #[default]
    None,
}

/// How often a preset ran in a cell. A collective call counts once, not once per rank.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    pub cell: CellKey,
    pub preset: String,
    pub calls: u64,
    #[serde(default)]
    pub source: Source,
}

/// Under `colltune verify`: by how much each of the host's blocks of calls took longer than the file's block beside it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct BlockSavings {
    /// Each is the sum over one pair of blocks, or in a long run over several.
    pub ns: Vec<i64>,
    /// An entry holds two to this power of pairs.
    level: u32,
    pairs: u64,
}

impl BlockSavings {
    const MOST_ENTRIES: usize = 4096;

    pub fn add(&mut self, ns: i64) {
        if self.pairs == (Self::MOST_ENTRIES as u64) << self.level {
            (self.ns, self.level) = (self.ns.chunks(2).map(|two| two.iter().sum()).collect(), self.level + 1);
        }
        match self.ns.get_mut((self.pairs >> self.level) as usize) {
            Some(entry) => *entry += ns,
            None => self.ns.push(ns),
        }
        self.pairs += 1;
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct RunSummary {
    pub platform: Platform,
    pub abi: String,
    /// Of `MPI_COMM_WORLD`.
    pub shape: Shape,
    pub mode: Mode,
    /// From `MPI_Init` to `MPI_Finalize` on rank 0.
    pub wall_ns: u64,
    /// What colltune's start, and its timing, planning and exchanging, have taken of rank 0's time.
    pub overhead_ns: u64,
    pub blocks: BlockSavings,
    pub usage: Vec<Usage>,
    /// Every collective call, tuned or not.
    pub coverage: Vec<Coverage>,
    /// Of the communicators that made collective calls.
    pub shapes: Vec<Shape>,
    /// This run's evidence alone.
    #[serde(with = "cell_list")]
    pub measured: Cells,
    /// The cells as dumped.
    #[serde(with = "cell_list")]
    pub result: Cells,
    /// The tuning files that were read.
    pub loaded: Vec<String>,
    pub dumped: Option<String>,
    pub notices: Vec<String>,
    pub shared_memory: bool,
    pub single_copy: bool,
    pub gpu: bool,
    pub ranks_bound: u32,
    pub oversubscribed: bool,
    pub async_progress: bool,
    pub spare_core: bool,
    pub ranks_with_other_settings: u32,
}

impl Default for RunSummary {
    fn default() -> Self {
        Self {
            platform: Platform::default(),
            abi: String::new(),
            shape: Shape::one_node(1),
            mode: Mode::Idle,
            wall_ns: 0,
            overhead_ns: 0,
            blocks: BlockSavings::default(),
            usage: Vec::new(),
            coverage: Vec::new(),
            shapes: Vec::new(),
            measured: Cells::new(),
            result: Cells::new(),
            loaded: Vec::new(),
            dumped: None,
            notices: Vec::new(),
            shared_memory: false,
            single_copy: false,
            gpu: false,
            ranks_bound: 0,
            oversubscribed: false,
            async_progress: false,
            spare_core: false,
            ranks_with_other_settings: 0,
        }
    }
}

impl RunSummary {
    pub const ENVELOPE: Envelope = Envelope { magic: *b"COLLSUMM", version: 3, name: "run summary" };

    /// What is left of a rank's saving, which timed calls put at `gross_ns` with `in_presets_ns` spent in the presets. Timed
    /// calls run colder than others, so it shrinks if all the covered calls together took less than that.
    pub fn net_saving_ns(&self, gross_ns: f64, in_presets_ns: f64) -> f64 {
        let covered = self.coverage.iter().filter(|coverage| coverage.reason == Reason::Tuned);
        let covered_ns =
            covered.map(|coverage| coverage.ns as f64 / f64::from(self.shape.ranks.max(1))).reduce(|a, b| a + b);
        let ceiling_ns = covered_ns.unwrap_or(f64::INFINITY).min(self.wall_ns as f64);
        let share = if gross_ns > 0.0 && in_presets_ns > ceiling_ns { ceiling_ns / in_presets_ns } else { 1.0 };
        gross_ns * share - self.overhead_ns as f64
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        Self::ENVELOPE.to_bytes(self)
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Cause> {
        Self::ENVELOPE.from_bytes(bytes)
    }

    pub fn read(path: impl AsRef<Path>) -> Result<Self, FileError> {
        Self::ENVELOPE.read(path)
    }

    pub fn write(&self, path: impl AsRef<Path>) -> Result<(), FileError> {
        Self::ENVELOPE.write(path, self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_blocks_of_a_long_run_keep_their_sum_in_bounded_memory() {
        let mut blocks = BlockSavings::default();
        (0..100_000).for_each(|_| blocks.add(3));
        assert_eq!((blocks.ns.len(), blocks.ns[0], blocks.ns.iter().sum()), (3125, 96, 300_000i64));
    }
}
