//! Which presets a communicator can run, and which a call allows.

use crate::execute::Protocol;
use crate::job::Job;
use colltune_algorithms::{Capabilities, Preset, Topology, Transport, presets_for};
use colltune_host::Reduction;
use colltune_shm::Route;
use colltune_tunefmt::{CellKey, Collective, Kind};

/// For a point-to-point preset that has to go through shared memory.
const STAND_IN_CHUNK: u32 = 8 << 10;

/// A preset, and how its messages travel on one communicator.
#[derive(Clone, Copy)]
pub struct BoundPreset {
    pub preset: &'static Preset,
    /// `None` for the host's own collective.
    pub protocol: Option<Protocol>,
}

fn through_ring(chunk: u32) -> Protocol {
    Protocol::Shared { route: Route::Ring(chunk as usize), host_from: usize::MAX }
}

impl BoundPreset {
    pub fn native(kind: Kind) -> Self {
        Self { preset: &presets_for(kind)[0], protocol: None }
    }

    /// `None` if the communicator cannot run the preset in this cell.
    pub fn of(job: &Job, topology: &Topology, key: CellKey, preset: &'static Preset) -> Option<Self> {
        let collective = key.collective;
        if preset.is_native() {
            return Some(Self::native(collective.kind));
        }
        let bytes = if collective.kind.has_size() { key.size.max_bytes() } else { 0 };
        if !preset.fits(topology) || preset.scratch_bytes(key.shape, bytes) > job.settings.scratch_bytes {
            return None;
        }
        let capabilities = capabilities(job, topology, collective);
        let may_use_host = !collective.nonblocking || job.machine.can_message_unattended;
        let protocol = match preset.transport {
            Transport::PointToPoint if may_use_host => Protocol::PointToPoint,
            Transport::PointToPoint if capabilities.shared_memory => through_ring(STAND_IN_CHUNK),
            Transport::SharedOrHost { chunk, host_from } if capabilities.shared_memory && may_use_host => {
                Protocol::Shared { route: Route::Ring(chunk as usize), host_from: host_from as usize }
            }
            Transport::Shared { chunk } | Transport::SharedOrHost { chunk, .. } if capabilities.shared_memory => {
                through_ring(chunk)
            }
            Transport::SingleCopy { chunk } if preset.is_available(&capabilities) => {
                Protocol::Shared { route: Route::SingleCopy(chunk as usize), host_from: usize::MAX }
            }
            // A sum that must repeat cannot depend on whether the job has shared memory.
            Transport::Shared { .. } | Transport::SingleCopy { .. }
                if job.settings.must_repeat(collective.kind) && may_use_host =>
            {
                Protocol::PointToPoint
            }
            _ if !preset.is_available(&capabilities) => return None,
            Transport::OneSided => Protocol::OneSided,
            _ => Protocol::PointToPoint,
        };
        Some(Self { preset, protocol: Some(protocol) })
    }

    #[inline(always)]
    pub fn allows(&self, reduction: Option<&Reduction>, size: u64, is_nonblocking: bool) -> bool {
        if let Transport::Composition(_) = self.preset.transport {
            return i32::try_from(size).is_ok() && reduction.is_none_or(|reduction| reduction.is_right_on_every_host());
        }
        match reduction {
            // A user's operation may be freed under a pending call, and only the host can keep it alive.
            Some(reduction) if !reduction.is_builtin() && self.protocol.is_some() => {
                !is_nonblocking && (reduction.is_commutative() || !self.preset.commutative_only)
            }
            _ => true,
        }
    }
}

/// The transports that are worth a trial.
pub fn capabilities(job: &Job, topology: &Topology, collective: Collective) -> Capabilities {
    let (machine, is_blocking, spans_nodes) = (&job.machine, !collective.nonblocking, topology.shape().nodes > 1);
    let crosses_nodes = is_blocking || spans_nodes && machine.can_message_unattended;
    Capabilities {
        shared_memory: machine.has_shared_memory
            && (is_blocking || machine.has_helpers && (crosses_nodes || !spans_nodes)),
        single_copy: machine.has_single_copy,
        point_to_point: crosses_nodes,
        one_sided: is_blocking && job.extras.window.is_some(),
        compositions: is_blocking && job.extras.host.is_some(),
    }
}
