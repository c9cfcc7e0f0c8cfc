//! Which presets a communicator can run, and which a call allows.

use crate::{Job, comm::Lane, execute::Carriage, settings::Reproducibility};
use colltune_algorithms::{Capabilities, Preset, Transport, find};
use colltune_host::Operands;
use colltune_shm::Route;
use colltune_tunefmt::{Collective, Kind, NATIVE};

/// For a point-to-point preset that has to go through shared memory.
const STAND_IN_CHUNK: usize = 8 << 10;

#[derive(Clone, Copy)]
pub struct Choice {
    pub preset: &'static Preset,
    pub carriage: Carriage,
}

impl Choice {
    pub fn native(kind: Kind) -> Self {
        Self { preset: find(kind, NATIVE).expect("every collective has it"), carriage: Carriage::PointToPoint }
    }

    /// None if this communicator cannot run the preset in this form.
    pub fn of(job: &Job, lane: &Lane, collective: Collective, preset: &'static Preset) -> Option<Self> {
        let capabilities = capabilities(job, lane, collective);
        let may_use_host = !collective.nonblocking || can_message_unattended(job);
        // A sum that must repeat cannot depend on whether shared memory had room.
        let must_run = collective.kind.reduces() && job.settings.reproducibility != Reproducibility::Off;
        let carriage = match preset.transport {
            _ if !preset.fits(&lane.group.topology) => return None,
            Transport::PointToPoint if may_use_host => Carriage::PointToPoint,
            Transport::PointToPoint if capabilities.shared_memory => Carriage::Shared(Route::Ring(STAND_IN_CHUNK)),
            Transport::Shared { chunk } | Transport::SharedOrHost { chunk, .. } if capabilities.shared_memory => {
                Carriage::Shared(Route::Ring(chunk as usize))
            }
            Transport::SingleCopy { chunk } if preset.is_available(&capabilities) => {
                Carriage::Shared(Route::SingleCopy(chunk as usize))
            }
            Transport::Shared { .. } | Transport::SingleCopy { .. } if must_run && may_use_host => {
                Carriage::PointToPoint
            }
            _ if !preset.is_available(&capabilities) => return None,
            Transport::OneSided => Carriage::OneSided,
            _ => Carriage::PointToPoint,
        };
        Some(Self { preset, carriage })
    }

    #[inline(always)]
    pub fn allows(&self, operands: &Operands<'_>, is_nonblocking: bool) -> bool {
        let reduction = operands.reduction.as_ref();
        match self.preset.transport {
            Transport::Native => true,
            Transport::Composition(_) => {
                i32::try_from(operands.size).is_ok()
                    && reduction.is_none_or(|reduction| reduction.is_right_on_every_host())
            }
            // A user's operation may be freed under a pending call, and only the host can keep it alive.
            _ => reduction.is_none_or(|reduction| {
                reduction.is_builtin()
                    || !is_nonblocking && (reduction.is_commutative() || !self.preset.commutative_only)
            }),
        }
    }
}

/// Whether a call's host messages move on whichever MPI call the rank is in.
fn can_message_unattended(job: &Job) -> bool {
    job.has_async_progress || job.hook.is_some()
}

/// The transports worth racing.
pub fn capabilities(job: &Job, lane: &Lane, collective: Collective) -> Capabilities {
    let (is_blocking, spans_nodes) = (!collective.nonblocking, !lane.group.is_on_one_node());
    let crosses_nodes = is_blocking || spans_nodes && can_message_unattended(job);
    Capabilities {
        shared_memory: lane.is_connected && (is_blocking || job.has_helpers && (crosses_nodes || !spans_nodes)),
        single_copy: job.machine.has_single_copy,
        point_to_point: crosses_nodes,
        one_sided: is_blocking && job.window.is_some(),
        compositions: is_blocking,
    }
}
