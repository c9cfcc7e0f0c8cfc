//! A cell in its job, and which presets can run there.

use crate::{
    knowledge::{Knowledge, native},
    policy::{PlanningMode, Policy},
};
use colltune_algorithms::{Capabilities, Preset, Topology, Transport};
use colltune_tunefmt::{CellKey, Kind};
use colltune_tuner::constants::{EAGER_BYTES, LEAST_CHUNK_BYTES, SHORT_BLOCK_BYTES};

/// What all ranks of a job can do.
#[derive(Clone, Copy, Debug)]
pub struct Abilities {
    pub shared_memory: bool,
    pub single_copy: bool,
    /// Threads that move non-blocking calls through shared memory.
    pub helpers: bool,
    /// Whether a call's messages through the host move on whichever MPI call the rank is in.
    pub unattended_messages: bool,
    pub one_sided: bool,
    pub compositions: bool,
}

impl Abilities {
    pub const ALL: Self = Self {
        shared_memory: true,
        single_copy: true,
        helpers: true,
        unattended_messages: true,
        one_sided: true,
        compositions: true,
    };
}

/// What a communicator allows beyond what the policy says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Latitude {
    Full,
    /// What the file says runs with no trials.
    NoTrials,
    HostOnly,
}

/// All that a choice rests on, besides the times. It is equal on all ranks of the communicator.
#[derive(Clone, Copy)]
pub struct Situation<'a> {
    pub policy: &'a Policy,
    pub knowledge: &'a Knowledge,
    pub abilities: Abilities,
    pub topology: &'a Topology,
    pub key: CellKey,
    pub latitude: Latitude,
}

impl Situation<'_> {
    pub fn native(&self) -> &'static Preset {
        native(self.key.collective)
    }

    /// The policy's, unless this cell may have no trials.
    pub fn mode(&self) -> PlanningMode {
        if self.has_trials() { self.policy.mode } else { PlanningMode::Stored }
    }

    pub(crate) fn has_trials(&self) -> bool {
        self.latitude == Latitude::Full && self.policy.has_trials() && !self.policy.must_repeat(self.kind())
    }

    /// Whether its plans are sure to reach the ranks. Otherwise that takes other calls, which may never come.
    pub(crate) fn can_exchange(&self) -> bool {
        let is_on_a_board = self.key.shape.nodes == 1 && self.abilities.shared_memory;
        is_on_a_board || self.key.shape.ranks == 1 || self.key.collective.synchronises()
    }

    /// Whether reductions that round stay on one preset, so that a file gives the same sums in every run. Only two
    /// numbers add up alike in any order.
    pub fn keeps_sums(&self) -> bool {
        self.mode() == PlanningMode::Stored && self.kind().reduces() && self.key.shape.ranks > 2
    }

    pub fn has_mixed_sizes(&self) -> bool {
        self.kind().has_mixed_sizes()
    }

    pub(crate) fn kind(&self) -> Kind {
        self.key.collective.kind
    }

    /// The size that the cost model is asked about.
    pub(crate) fn bytes(&self) -> u64 {
        if self.has_mixed_sizes() { SHORT_BLOCK_BYTES } else { self.key.size.min_bytes() }
    }

    /// The transports that are worth a trial.
    pub fn capabilities(&self) -> Capabilities {
        let (able, is_blocking, spans_nodes) =
            (self.abilities, !self.key.collective.nonblocking, self.key.shape.nodes > 1);
        // A user's operation may be freed under a pending call, and only the host can keep it alive.
        if self.key.variant.user_operation && !is_blocking {
            return Capabilities::default();
        }
        let crosses_nodes = is_blocking || spans_nodes && able.unattended_messages;
        Capabilities {
            shared_memory: able.shared_memory && (is_blocking || able.helpers && (crosses_nodes || !spans_nodes)),
            single_copy: able.single_copy,
            point_to_point: crosses_nodes,
            one_sided: is_blocking && able.one_sided,
            compositions: is_blocking && able.compositions,
        }
    }

    /// How a preset's messages travel in this cell, which may not be its own way. An error is the words for why it cannot run here.
    pub fn transport_of(&self, preset: &Preset) -> Result<Transport, &'static str> {
        if preset.is_native() {
            return Ok(Transport::Native);
        }
        let CellKey { collective, variant, shape, size } = self.key;
        let bytes = if self.kind().has_size() { size.max_bytes() } else { 0 };
        // A user's operation gets the vector whole, so each piece that the preset would cut may be that long.
        let uncut = if variant.user_operation { bytes.saturating_mul(shape.ranks.into()) } else { 0 };
        if preset.one_node_only && shape.nodes > 1 {
            return Err("works only within one node");
        } else if preset.scratch_bytes(shape, bytes).max(uncut) > self.policy.scratch_bytes {
            return Err("may need more memory than COLLTUNE_SCRATCH_SIZE allows");
        } else if preset.holds_up_senders() && size.min_bytes() <= EAGER_BYTES {
            return Err("would make the sender of a short message wait for its receiver");
        } else if variant.user_operation && collective.nonblocking {
            return Err("cannot keep a user's operation alive under a non-blocking call");
        }
        let (capabilities, may_use_host) =
            (self.capabilities(), !collective.nonblocking || self.abilities.unattended_messages);
        match preset.transport {
            Transport::PointToPoint if may_use_host => Ok(preset.transport),
            Transport::PointToPoint if capabilities.shared_memory => Ok(Transport::Shared { chunk: LEAST_CHUNK_BYTES }),
            Transport::SharedOrHost { chunk, .. } if capabilities.shared_memory => {
                Ok(if may_use_host { preset.transport } else { Transport::Shared { chunk } })
            }
            _ if preset.is_available(&capabilities) => Ok(preset.transport),
            // A sum that must repeat cannot depend on whether the job has shared memory.
            Transport::Shared { .. } | Transport::SingleCopy { .. }
                if self.policy.must_repeat(self.kind()) && may_use_host =>
            {
                Ok(Transport::PointToPoint)
            }
            _ => Err("needs a transport that this call cannot use"),
        }
    }

    pub(crate) fn listed(&self) -> Option<&Vec<&'static Preset>> {
        self.policy.listed.get(&self.key.collective).filter(|_| self.mode() == PlanningMode::Tuning)
    }

    /// Whether it can run here, and the user has not left it out of the race.
    pub(crate) fn admits(&self, preset: &Preset) -> bool {
        let is_listed = preset.is_native() || self.listed().is_none_or(|listed| listed.contains(&preset));
        is_listed && self.transport_of(preset).is_ok()
    }

    /// The same on all ranks, and another in each cell and run.
    pub(crate) fn random(&self) -> fastrand::Rng {
        fastrand::Rng::with_seed(self.policy.seed ^ (self.key.collective.index() << 8 | self.key.size.index()) as u64)
    }
}
