//! What one run has learnt.

use colltune_tunefmt::{CellKey, Cells, cell_list};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Findings {
    /// This run's evidence. Its winners are picked only by [`Findings::decide`].
    #[serde(with = "cell_list")]
    pub measured: Cells,
    /// Cells whose stored evidence no longer holds, since their winner has slowed.
    pub outdated: BTreeSet<CellKey>,
}

impl Findings {
    /// Adds another process's findings.
    pub fn absorb(&mut self, other: Self) {
        for (key, cell) in &other.measured {
            self.measured.entry(*key).or_default().absorb(cell);
        }
        self.outdated.extend(other.outdated);
    }

    /// Picks the winners of `measured`.
    pub fn decide(&mut self) {
        for cell in self.measured.values_mut() {
            cell.decide();
        }
    }
}
