//! What one run has learnt.

use crate::source::Source;
use colltune_algorithms::Preset;
use colltune_tunefmt::{CellKey, Cells, cell_list};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Findings {
    /// This run's evidence. Its winners are picked only by [`Findings::decide`].
    #[serde(with = "cell_list")]
    pub measured: Cells,
    /// Cells whose stored evidence no longer holds, since their winner has slowed.
    pub outdated: BTreeSet<CellKey>,
    /// Calls by cell and preset id.
    pub usage: BTreeMap<(CellKey, u16), u64>,
    /// Where each cell's first choice came from.
    pub sources: BTreeMap<CellKey, Source>,
}

impl Findings {
    pub fn count(&mut self, key: CellKey, preset: &Preset, calls: u64) {
        if calls > 0 {
            *self.usage.entry((key, preset.id.0)).or_default() += calls;
        }
    }

    /// Adds another process's findings.
    pub fn absorb(&mut self, other: Self) {
        for (key, cell) in &other.measured {
            self.measured.entry(*key).or_default().absorb(cell);
        }
        for (key, calls) in other.usage {
            *self.usage.entry(key).or_default() += calls;
        }
        self.outdated.extend(other.outdated);
        self.sources.extend(other.sources);
    }

    /// Picks the winners of `measured`.
    pub fn decide(&mut self) {
        for cell in self.measured.values_mut() {
            cell.decide();
        }
    }
}
