//! What one run has learnt.

use colltune_tunefmt::{Cells, cell_list};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Findings {
    /// This run's evidence. Its winners are picked only by [`Findings::decide`].
    #[serde(with = "cell_list")]
    pub measured: Cells,
}

impl Findings {
    /// Adds another process's findings.
    pub fn absorb(&mut self, other: Self) {
        for (key, cell) in &other.measured {
            self.measured.entry(*key).or_default().absorb(cell);
        }
    }

    /// Picks the winners of `measured`.
    pub fn decide(&mut self) {
        for cell in self.measured.values_mut() {
            cell.decide();
        }
    }
}
