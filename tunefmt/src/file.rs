//! The tuning file.

use crate::{
    Cause, Cell, CellKey, Cells, Cores, Envelope, FileError, Origins, Platform, Rule, RunId, RunOrigin, RunTimes,
    cell_list, run::keep_newest,
};
use serde::{Deserialize, Serialize};
use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

/// Measured cells and imported rules. Its serde form is also the lossless JSON form.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TuningFile {
    pub platform: Platform,
    /// The jobs whose times are in `cells`.
    pub runs: BTreeSet<RunId>,
    /// What is known of them.
    #[serde(skip_serializing_if = "Origins::is_empty")]
    pub origins: Origins,
    #[serde(with = "cell_list")]
    pub cells: Cells,
    /// Cells of [`Cores::TooFew`] whose place in `cells` is taken by a cell of another kind.
    #[serde(with = "cell_list", skip_serializing_if = "Cells::is_empty")]
    pub oversubscribed_twins: Cells,
    /// The first match wins.
    pub rules: Vec<Rule>,
}

impl TuningFile {
    pub const ENVELOPE: Envelope = Envelope { magic: *b"COLLTUNE", version: 3, name: "tuning file" };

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

    pub fn to_bytes(&self) -> Vec<u8> {
        Self::ENVELOPE.to_bytes(self)
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Cause> {
        Self::ENVELOPE.from_bytes(bytes)
    }

    /// Reads a file. [`crate::store::open`] also takes a store.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, FileError> {
        Self::ENVELOPE.read(path)
    }

    pub fn write(&self, path: impl AsRef<Path>) -> Result<(), FileError> {
        Self::ENVELOPE.write(path, self)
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

    /// The cell that would steer a job of that kind.
    pub fn cell_serving(&self, key: &CellKey, job: Cores) -> Option<&Cell> {
        self.oversubscribed_twins.get(key).into_iter().chain(self.cells.get(key)).find(|cell| cell.cores.serves(job))
    }

    /// As [`TuningFile::cell`], made empty if there is none.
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

    /// The cells that may steer a job of that kind.
    pub fn cells_serving(&self, job: Cores) -> BTreeMap<&CellKey, &Cell> {
        // A twin comes later, and so replaces a cell of no recorded kind.
        self.all_cells().filter(|(_, cell)| cell.cores.serves(job)).collect()
    }

    /// A copy with only those. It has no twins.
    pub fn serving(&self, job: Cores) -> Self {
        let cells = self.cells_serving(job).into_iter().map(|(key, cell)| (*key, cell.clone()));
        let (runs, origins, rules) = (self.runs.clone(), self.origins.clone(), self.rules.clone());
        Self { runs, origins, cells: cells.collect(), rules, ..Self::new(self.platform.clone()) }
    }

    /// All that a job needs: the winners, the pooled times and the rules, without the runs behind them.
    pub fn digest(&self) -> Self {
        let digest = |cells: &Cells| {
            let digest = |cell: &Cell| Cell {
                winner: cell.winner.clone(),
                evidence: cell.evidence.clone(),
                runs: Vec::new(),
                ..*cell
            };
            cells.iter().map(|(key, cell)| (*key, digest(cell))).collect()
        };
        let (cells, oversubscribed_twins) = (digest(&self.cells), digest(&self.oversubscribed_twins));
        Self { cells, oversubscribed_twins, rules: self.rules.clone(), ..Self::new(self.platform.clone()) }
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

    /// Pools `other` into this file with none of the checks of [`crate::merge`], and puts its new rules last.
    /// Only a cell that both have, with different runs, gets its winner picked anew.
    pub fn absorb(&mut self, other: &Self) {
        let rules = Vec::from_iter(other.rules.iter().filter(|rule| !self.rules.contains(rule)).cloned());
        self.rules.extend(rules);
        let known = BTreeSet::from_iter(self.all_cells().map(|(key, cell)| place(key, cell)));
        let grown = self.pool(other.clone());
        self.settle(&grown.intersection(&known).copied().collect());
    }

    /// Picks every cell's winner anew.
    pub fn decide(&mut self) {
        for (_, cell) in self.all_cells_mut() {
            cell.decide();
        }
        self.forget_unused_runs();
    }

    /// Takes the times of these runs out of a file whose runs are named, as if they had never been added.
    pub(crate) fn remove(&mut self, runs: &BTreeSet<RunId>) {
        for (_, cell) in self.all_cells_mut() {
            let before = cell.runs.len();
            cell.runs.retain(|times| !runs.contains(&times.run));
            if cell.runs.len() < before {
                cell.decide();
            }
        }
        self.retain(|_, cell| !cell.runs.is_empty());
        self.forget_unused_runs();
    }

    /// Adds runs, and gives the cells that changed. Their winners are left to [`TuningFile::settle`].
    pub(crate) fn pool(&mut self, mut other: Self) -> BTreeSet<CellPlace> {
        self.name_runs();
        other.name_runs();
        for (run, origin) in other.origins {
            let known = self.origins.entry(run).or_default();
            *known = origin.max(std::mem::take(known));
        }
        let (origins, mut grown) = (std::mem::take(&mut self.origins), BTreeSet::new());
        for (key, theirs) in other.cells.into_iter().chain(other.oversubscribed_twins) {
            let (place, is_new) = (place(&key, &theirs), self.cell(&key, theirs.cores).is_none());
            let ours = self.cell_mut(key, theirs.cores);
            if is_new {
                *ours = theirs;
                grown.insert(place);
            } else if ours.runs.is_empty() && theirs.runs.is_empty() {
                // Winners without times: taking the greater keeps order from mattering.
                (ours.winner, ours.cores) = (theirs.winner.max(ours.winner.take()), theirs.cores.max(ours.cores));
            } else if keep_newest(&mut ours.runs, theirs.runs, &origins) {
                grown.insert(place);
            }
        }
        self.origins = origins;
        grown
    }

    pub(crate) fn settle(&mut self, grown: &BTreeSet<CellPlace>) {
        for (_, cell) in self.all_cells_mut().filter(|(key, cell)| grown.contains(&place(key, cell))) {
            cell.decide();
        }
        self.forget_unused_runs();
    }

    /// Gives every cell that has times its `runs`. Where the file has not kept several runs apart, they go on as one.
    pub(crate) fn name_runs(&mut self) {
        let is_nameless = |cell: &Cell| cell.runs.is_empty() && cell.evidence.values().any(|times| !times.is_empty());
        let mut named = None;
        if self.all_cells().any(|(_, cell)| is_nameless(cell)) {
            let run = match self.runs.first() {
                Some(&only) if self.runs.len() == 1 => only,
                Some(_) => RunId::of(&self.runs),
                None => {
                    let timed = self.all_cells().filter(|(_, cell)| is_nameless(cell));
                    RunId::of(&Vec::from_iter(timed.map(|(key, cell)| (key, &cell.evidence))))
                }
            };
            if self.runs.len() > 1 {
                self.origins.insert(run, RunOrigin { parts: self.runs.clone(), ..RunOrigin::default() });
            }
            named = Some(run);
        }
        for (_, cell) in self.all_cells_mut().filter(|(_, cell)| cell.runs.is_empty()) {
            cell.evidence.retain(|_, times| !times.is_empty());
            if let Some(run) = named.filter(|_| !cell.evidence.is_empty()) {
                cell.runs.push(RunTimes { run, cores: cell.cores, evidence: cell.evidence.clone() });
            }
        }
    }

    /// Undoes [`TuningFile::name_runs`] in a file of one run, which need not hold its times twice.
    pub(crate) fn simplified(mut self) -> Self {
        if self.runs.len() == 1 {
            self.all_cells_mut().for_each(|(_, cell)| cell.runs.clear());
        }
        self
    }

    /// The runs that some cell has times of. Those that were not kept apart appear as one.
    fn named_runs(&self) -> BTreeSet<RunId> {
        self.all_cells().flat_map(|(_, cell)| &cell.runs).map(|times| times.run).collect()
    }

    fn forget_unused_runs(&mut self) {
        let named = self.named_runs();
        if named.is_empty() && self.all_cells().any(|(_, cell)| cell.calls() > 0) {
            return;
        }
        self.origins.retain(|run, _| named.contains(run));
        let lumps = self.origins.iter().filter(|(_, origin)| !origin.parts.is_empty());
        self.runs = named;
        for (run, origin) in lumps {
            self.runs.remove(run);
            self.runs.extend(&origin.parts);
        }
    }

    /// How many of `other`'s runs this file has too, but mixed with different ones, so that they would count twice.
    pub fn inseparable_overlap(&self, other: &Self) -> usize {
        let lumps = |file: &Self| match file.all_cells().any(|(_, cell)| !cell.runs.is_empty()) {
            true => Vec::from_iter(file.origins.values().map(|origin| origin.parts.clone())),
            false => vec![file.runs.clone()],
        };
        let (ours, mut shared) = (lumps(self), BTreeSet::<RunId>::new());
        for theirs in lumps(other).iter().filter(|parts| parts.len() > 1) {
            for ours in ours.iter().filter(|ours| !ours.is_subset(theirs) && !ours.is_superset(theirs)) {
                shared.extend(ours.intersection(theirs));
            }
        }
        shared.len()
    }
}

/// A cell's key, and whether it was measured with more ranks than cores.
pub(crate) type CellPlace = (CellKey, bool);

fn place(key: &CellKey, cell: &Cell) -> CellPlace {
    (*key, cell.cores == Cores::TooFew)
}
