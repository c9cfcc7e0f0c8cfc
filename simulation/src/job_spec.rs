//! What a simulated job runs on, and with which settings.

use colltune_algorithms::{Place, Preset, Transport};
use colltune_engine::{Machine, Settings};
use colltune_shm::Node;
use colltune_tunefmt::TuningFile;
use std::rc::Rc;

const RANKS_PER_CACHE: u32 = 4;
const RANKS_PER_NUMA_DOMAIN: u32 = 16;
const RANKS_PER_SOCKET: u32 = 64;

#[derive(Clone)]
pub struct JobSpec {
    pub seed: u64,
    /// By world rank. Nodes are numbered from 0.
    pub places: Vec<Place>,
    /// The environment, such as `I_MPI_TUNING_MODE`.
    pub variables: Vec<(String, String)>,
    /// What the job has loaded.
    pub file: TuningFile,
    /// The nanoseconds that a rank spends in a call of a preset before it sends anything.
    pub planted_cost: Rc<dyn Fn(&Preset) -> u64>,
    pub has_shared_memory: bool,
    pub has_single_copy: bool,
    pub is_oversubscribed: bool,
    /// Whether the host advances the engine's calls from inside its own, as Open MPI and MPICH 5 can.
    pub has_progress_hook: bool,
    /// A send of fewer bytes ends at once. Any other waits for its receive.
    pub eager_limit: usize,
}

impl JobSpec {
    /// A job with so many ranks on each node. The seed picks the order of the ranks and the habits of the host.
    pub fn new(ranks_on_nodes: &[u32], seed: u64) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut places = Vec::new();
        for (node, &ranks) in (0..).zip(ranks_on_nodes) {
            places.extend((0..ranks).map(|core| Place {
                node,
                socket: core / RANKS_PER_SOCKET,
                numa: core / RANKS_PER_NUMA_DOMAIN,
                cache: core / RANKS_PER_CACHE,
            }));
        }
        if rng.u32(..3) == 0 {
            rng.shuffle(&mut places);
        }
        Self {
            seed,
            variables: Vec::new(),
            file: TuningFile::default(),
            planted_cost: Rc::new(|_| 0),
            has_shared_memory: true,
            has_single_copy: rng.u32(..4) > 0,
            // A rank with a core to itself polls long before it lets another run, which only small jobs can afford.
            is_oversubscribed: rng.u32(..4) > 0 || places.len() > 8,
            has_progress_hook: rng.bool(),
            eager_limit: [0, 256, 16 << 10][rng.usize(..3)],
            places,
        }
    }

    /// The one-sided presets, and those made of the host's collectives, need a real host.
    pub fn can_run(preset: &Preset) -> bool {
        preset.transport.has_schedule() && preset.transport != Transport::OneSided
    }

    pub fn with(mut self, variable: &str, value: &str) -> Self {
        self.variables.push((variable.into(), value.into()));
        self
    }

    /// Tunes for the sake of a file, so that trials begin at once. A simulated job writes no file.
    pub fn tuning(self) -> Self {
        self.with("I_MPI_TUNING_MODE", "auto").with("I_MPI_TUNING_BIN_DUMP", "unwritten.dat")
    }

    pub(crate) fn settings(&self) -> Settings {
        let mut settings = Settings::parse(&self.variables.iter().cloned().collect(), false);
        assert!(settings.notices.is_empty(), "{:?}", settings.notices);
        settings.policy.seed = self.seed;
        settings
    }

    /// For the rank that has this view of its node's memory.
    pub(crate) fn machine(&self, node: Option<&'static Node>) -> Machine {
        Machine {
            places: self.places.clone(),
            node,
            has_shared_memory: self.has_shared_memory,
            has_single_copy: self.has_shared_memory && self.has_single_copy,
            is_oversubscribed: self.is_oversubscribed,
            has_helpers: true,
            can_message_unattended: self.has_progress_hook,
            ..Machine::default()
        }
    }
}
