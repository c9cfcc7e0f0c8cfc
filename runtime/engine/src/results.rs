//! What a process has found out, as rank 0 of any communicator. It outlives them.

use colltune_algorithms::Preset;
use colltune_planner::Ledger;
use colltune_tunefmt::{CellKey, summary::Source};
use std::collections::BTreeMap;

/// Calls by cell, preset id and what chose the preset.
pub type CallCounts = BTreeMap<(CellKey, u16, Source), u64>;

#[derive(Default)]
pub struct Results {
    pub ledger: Ledger,
    pub calls: CallCounts,
}

impl Results {
    pub fn count(&mut self, key: CellKey, preset: &Preset, source: Source, calls: u64) {
        if calls > 0 {
            *self.calls.entry((key, preset.id.0, source)).or_default() += calls;
        }
    }
}
