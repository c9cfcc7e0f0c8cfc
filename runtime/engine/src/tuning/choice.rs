//! Between the engine's view of a call and the planner's.

use crate::execute::Protocol;
use crate::peers::Peers;
use colltune_algorithms::{Preset, Transport};
use colltune_host::Reduction;
use colltune_planner::{Abilities, CallTraits, Latitude, Situation};
use colltune_platform::with_default_floats;
use colltune_shm::Route;
use colltune_tunefmt::{CellKey, Query};

/// A preset, and how its messages travel on one communicator.
#[derive(Clone, Copy)]
pub struct BoundPreset {
    pub preset: &'static Preset,
    /// `None` for the host's own collective.
    pub protocol: Option<Protocol>,
}

impl BoundPreset {
    /// `None` if the preset cannot run in the cell.
    pub fn of(situation: &Situation<'_>, preset: &'static Preset) -> Option<Self> {
        let shared = |route, host_from| Some(Protocol::Shared { route, host_from });
        let protocol = match situation.transport_of(preset).ok()? {
            Transport::Native => None,
            Transport::PointToPoint | Transport::Composition(_) => Some(Protocol::PointToPoint),
            Transport::OneSided => Some(Protocol::OneSided),
            Transport::Shared { chunk } => shared(Route::Ring(chunk as usize), usize::MAX),
            Transport::SharedOrHost { chunk, host_from } => shared(Route::Ring(chunk as usize), host_from as usize),
            Transport::SingleCopy { chunk } => shared(Route::SingleCopy(chunk as usize), usize::MAX),
        };
        Some(Self { preset, protocol })
    }

    /// For a preset that the planner has chosen.
    pub fn chosen(situation: &Situation<'_>, preset: &'static Preset) -> Self {
        Self::of(situation, preset).expect("the planner chooses only presets that can run")
    }
}

#[inline(always)]
pub fn situation(peers: &Peers, key: CellKey, latitude: Latitude) -> Situation<'_> {
    let (job, machine) = (peers.job, &peers.job.machine);
    let abilities = Abilities {
        shared_memory: machine.has_shared_memory,
        single_copy: machine.has_single_copy,
        helpers: machine.has_helpers,
        unattended_messages: machine.can_message_unattended,
        one_sided: job.extras.window.is_some(),
        compositions: job.extras.host.is_some(),
    };
    let (policy, knowledge, topology) = (&job.settings.policy, &job.knowledge, &peers.group.topology);
    Situation { policy, knowledge, abilities, topology, key, latitude }
}

/// The planner computes in floating point, and the application may trap that or read its flags. So every way to its
/// choices and plans is through here.
pub fn ask<'a, T>(situation: &Situation<'a>, question: impl FnOnce(&Situation<'a>) -> T) -> T {
    with_default_floats(|| question(situation))
}

/// `amount` is what the call is classed by.
#[inline(always)]
pub fn traits_of(key: CellKey, amount: u64, reduction: Option<&Reduction>) -> CallTraits {
    let query = Query::new(key.collective, key.shape, amount);
    let Some(reduction) = reduction else { return CallTraits::new(query) };
    let (count, builtin_op, commutative) =
        (amount.checked_div(reduction.unit()), reduction.is_builtin(), reduction.is_commutative());
    let plain = CallTraits::new(Query { count, builtin_op, commutative, ..query });
    CallTraits {
        rounds: reduction.rounds(),
        can_be_composed: plain.can_be_composed && reduction.is_right_on_every_host(),
        ..plain
    }
}
