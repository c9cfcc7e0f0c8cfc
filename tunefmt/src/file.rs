//! The tuning file.

use crate::{Cause, Cell, CellKey, Cells, Collective, Cores, Envelope, FileError, Kind, Rule, RunId, cell_list};
use serde::{Deserialize, Serialize};
use std::{collections::BTreeSet, fmt, path::Path};

/// Where times were measured. The default, with every field empty, is that of a file of imported rules.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Platform {
    pub cpu: String,
    /// The host MPI's name.
    pub host: String,
    pub host_version: String,
}

impl Platform {
    pub fn is_unknown(&self) -> bool {
        *self == Self::default()
    }

    /// Whether the two are the same, or one is unknown.
    pub fn goes_with(&self, other: &Self) -> bool {
        self == other || self.is_unknown() || other.is_unknown()
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_unknown() {
            return f.pad("any platform");
        }
        f.pad(&format!("{} {} on {}", self.host, self.host_version, self.cpu).replace(char::is_control, " "))
    }
}

/// Measured cells and imported rules. Its serde form is also the lossless JSON form.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TuningFile {
    pub platform: Platform,
    /// The jobs whose times are in `cells`.
    pub runs: BTreeSet<RunId>,
    #[serde(with = "cell_list")]
    pub cells: Cells,
    /// Cells of [`Cores::TooFew`] whose place in `cells` is taken by a cell of another kind.
    #[serde(with = "cell_list", skip_serializing_if = "Cells::is_empty")]
    pub oversubscribed_twins: Cells,
    /// The first match wins.
    pub rules: Vec<Rule>,
}

impl TuningFile {
    pub const ENVELOPE: Envelope = Envelope { magic: *b"COLLTUNE", version: 2, name: "tuning file" };

    pub fn new(platform: Platform) -> Self {
        Self { platform, ..Self::default() }
    }

    /// What one job measured, with the winners picked.
    pub fn measured(platform: Platform, run: RunId, cores: Cores, mut cells: Cells) -> Self {
        for cell in cells.values_mut() {
            cell.cores = cores;
            cell.decide();
        }
        let runs = if cells.is_empty() { BTreeSet::new() } else { [run].into() };
        Self { runs, cells, ..Self::new(platform) }
    }

    /// The oldest format version that can hold this file. It is written in that, for older releases to read.
    pub fn version(&self) -> u32 {
        let is_old = |(key, cell): (&CellKey, &Cell)| is_in_version_1(key.collective) && cell.cores.is_unrecorded();
        if self.all_cells().all(is_old) && self.rules.iter().all(|rule| is_in_version_1(rule.collective)) {
            1
        } else {
            2
        }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        Envelope { version: self.version(), ..Self::ENVELOPE }.to_bytes(self)
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Cause> {
        Self::ENVELOPE.from_bytes(bytes)
    }

    /// Reads a file. [`crate::store::open`] also takes a store.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, FileError> {
        Self::ENVELOPE.read(path)
    }

    pub fn write(&self, path: impl AsRef<Path>) -> Result<(), FileError> {
        Envelope { version: self.version(), ..Self::ENVELOPE }.write(path, self)
    }

    /// The cells and their twins.
    pub fn all_cells(&self) -> impl Iterator<Item = (&CellKey, &Cell)> {
        self.cells.iter().chain(&self.oversubscribed_twins)
    }

    pub(crate) fn all_cells_mut(&mut self) -> impl Iterator<Item = (&CellKey, &mut Cell)> {
        self.cells.iter_mut().chain(&mut self.oversubscribed_twins)
    }

    /// The cell with which evidence of that kind would be pooled.
    pub fn cell(&self, key: &CellKey, cores: Cores) -> Option<&Cell> {
        let mut both = self.cells.get(key).into_iter().chain(self.oversubscribed_twins.get(key));
        both.find(|cell| (cell.cores == Cores::TooFew) == (cores == Cores::TooFew))
    }

    /// The same, made empty if there is none.
    pub fn cell_mut(&mut self, key: CellKey, cores: Cores) -> &mut Cell {
        let empty = || Cell { cores, ..Cell::default() };
        let first = self.cells.entry(key).or_insert_with(empty);
        match (first.cores == Cores::TooFew, cores == Cores::TooFew) {
            (false, true) => return self.oversubscribed_twins.entry(key).or_insert_with(empty),
            (true, false) => drop(self.oversubscribed_twins.insert(key, std::mem::replace(first, empty()))),
            _ => {}
        }
        first
    }

    /// The part that may steer a job of that kind. It has no twins.
    pub fn serving(&self, job: Cores) -> Self {
        let mut cells = Cells::new();
        for (key, cell) in self.all_cells().filter(|(_, cell)| cell.cores.serves(job)) {
            if let Some(unrecorded) = cells.get_mut(key) {
                unrecorded.absorb(cell);
                unrecorded.decide();
            } else {
                cells.insert(*key, cell.clone());
            }
        }
        Self { runs: self.runs.clone(), cells, rules: self.rules.clone(), ..Self::new(self.platform.clone()) }
    }

    /// Keeps the cells and twins that `keep` accepts.
    pub fn retain(&mut self, mut keep: impl FnMut(&CellKey, &Cell) -> bool) {
        self.cells.retain(|key, cell| keep(key, cell));
        for (key, twin) in std::mem::take(&mut self.oversubscribed_twins) {
            if keep(&key, &twin) {
                *self.cell_mut(key, Cores::TooFew) = twin;
            }
        }
    }

    /// Pools `other` into this file with none of the checks of [`crate::merge`], and puts its rules last.
    /// Only a cell that both have gets its winner picked anew.
    pub fn absorb(&mut self, other: &Self) {
        for (key, theirs) in other.all_cells() {
            let is_shared = self.cell(key, theirs.cores).is_some();
            let ours = self.cell_mut(*key, theirs.cores);
            ours.absorb(theirs);
            if is_shared {
                ours.decide();
            }
        }
        self.runs.extend(&other.runs);
        if self.rules != other.rules {
            self.rules.extend_from_slice(&other.rules);
        }
    }

    /// Picks every cell's winner anew.
    pub fn decide(&mut self) {
        for (_, cell) in self.all_cells_mut() {
            cell.decide();
        }
    }

    /// Adds runs and evidence, and leaves the winners to [`TuningFile::decide`].
    pub(crate) fn pool(&mut self, other: &Self) {
        self.runs.extend(&other.runs);
        for (key, cell) in other.all_cells() {
            self.cell_mut(*key, cell.cores).absorb(cell);
        }
    }
}

fn is_in_version_1(collective: Collective) -> bool {
    use Kind::*;
    #[rustfmt::skip]
    const KINDS: [Kind; 16] = [
        Allgather, Allgatherv, Allreduce, Alltoall, Alltoallv, Barrier, Bcast, Exscan, Gather, Gatherv, Reduce,
        ReduceScatter, ReduceScatterBlock, Scan, Scatter, Scatterv,
    ];
    KINDS.contains(&collective.kind)
}
