//! What every rank knows of the loaded file.

use colltune_algorithms::{Preset, Transport, find, presets_for};
use colltune_tunefmt::{CellKey, Query, Shape, TuningFile};
use serde::{Deserialize, Serialize};

/// World rank 0 makes it and sends it to the others. The default is that of a run with no file.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Knowledge {
    pub(crate) file: TuningFile,
}

impl Knowledge {
    /// Keeps what a job of this shape may use.
    pub fn new(file: &TuningFile, job: Shape) -> Self {
        let mut file = file.clone();
        file.cells.retain(|key, _| key.shape.ranks <= job.ranks);
        Self { file }
    }

    /// Whether it is that of a run with no file.
    pub fn is_empty(&self) -> bool {
        self.file.cells.is_empty() && self.file.rules.is_empty()
    }

    /// Whether [`Knowledge::rule`] may decide some call of the cell.
    pub fn has_rules(&self, key: CellKey) -> bool {
        self.file.rules.iter().any(|rule| rule.collective == key.collective)
            && self.file.cells.get(&key).is_none_or(|cell| cell.winner.is_none())
    }

    /// The preset of the first rule that matches, unless the cell has a measured winner. In [`crate::Mode::Stored`] and
    /// in a reproducible cell it comes before the cell's plan, and the call does not count as one of the plan's.
    pub fn rule(&self, query: &Query) -> Option<&'static Preset> {
        let kind = query.collective.kind;
        let rule = self.file.rules.iter().find(|rule| rule.matches(query))?;
        if !self.has_rules(query.cell()) {
            return None;
        }
        Some(find(kind, &rule.preset).unwrap_or(&presets_for(kind)[0]))
    }

    pub fn rules(&self) -> &[colltune_tunefmt::Rule] {
        &self.file.rules
    }

    /// Whether the file can lead to a one-sided preset, which needs a window.
    pub fn may_run_one_sided(&self) -> bool {
        let winners = self.file.cells.iter().map(|(key, cell)| (key.collective.kind, cell.preset()));
        let ruled = self.file.rules.iter().map(|rule| (rule.collective.kind, rule.preset.as_str()));
        let mut presets = winners.chain(ruled).filter_map(|(kind, name)| find(kind, name));
        presets.any(|preset| preset.transport == Transport::OneSided)
    }
}
