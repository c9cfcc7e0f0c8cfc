//! What the user's variables ask of tuning.

use colltune_algorithms::Preset;
use colltune_tunefmt::{Collective, Kind, Rule};
use colltune_tuner::RaceOptions;
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PlanningMode {
    /// The loaded file steers, if there is one.
    #[default]
    Stored,
    Tuning,
    /// The file's choice and `native` run in turn, and both are timed.
    Verify,
}

/// `I_MPI_CBWR`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reproducibility {
    Off,
    /// Reductions get no trials and ignore the store.
    SameSettings,
    /// Reductions are the host's own, whatever else is set.
    Strict,
}

/// Equal on all ranks. The default is that of a run with no variable set.
#[derive(Clone, Debug)]
pub struct Policy {
    pub mode: PlanningMode,
    pub race: RaceOptions,
    /// `COLLTUNE_GUARD`: whether winners are held against `native` now and then.
    pub guards: bool,
    /// `COLLTUNE_BORROW`: whether a shape that the file lacks is served from the shapes that it has.
    pub borrows: bool,
    /// Whether the run's evidence goes to a file or a store, so that trials also serve later runs.
    pub writes_evidence: bool,
    /// `I_MPI_ADJUST_<op>`.
    pub forced: Vec<Rule>,
    /// `I_MPI_ADJUST_<op>_LIST`: the only presets that may race `native`.
    pub listed: BTreeMap<Collective, Vec<&'static Preset>>,
    /// The collectives for which the user has named one of the host's own algorithms, each with the variable that does so.
    /// A site may need that very algorithm to avoid a fault.
    pub pinned: BTreeMap<Collective, String>,
    pub reproducibility: Reproducibility,
    /// The most scratch space that a preset may need on a rank.
    pub scratch_bytes: u64,
    /// Orders the trials. It should differ from run to run.
    pub seed: u64,
    /// `COLLTUNE_TRIAL_SHARE`, as a fraction from 0 to 1. `None` is the default.
    pub trial_share: Option<f64>,
}

impl Policy {
    /// Whether a collective's results may not change from call to call or run to run.
    pub fn must_repeat(&self, kind: Kind) -> bool {
        kind.reduces() && self.reproducibility != Reproducibility::Off
    }

    /// Whether any cell may have timed calls.
    pub fn has_trials(&self) -> bool {
        self.guards || self.mode != PlanningMode::Stored
    }

    /// Whether times are of use after the run.
    pub fn keeps_times(&self) -> bool {
        self.mode == PlanningMode::Verify || self.mode == PlanningMode::Tuning && self.writes_evidence
    }

    /// Whether a race starts with a cell's first call, rather than once the cell can repay it.
    pub(crate) fn races_at_once(&self) -> bool {
        self.writes_evidence && self.trial_share != Some(0.0) || self.race.iterations > 1
    }
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            mode: PlanningMode::Stored,
            race: RaceOptions::default(),
            guards: true,
            borrows: true,
            writes_evidence: false,
            forced: Vec::new(),
            listed: BTreeMap::new(),
            pinned: BTreeMap::new(),
            reproducibility: Reproducibility::Off,
            scratch_bytes: 256 << 20,
            seed: 0,
            trial_share: None,
        }
    }
}
