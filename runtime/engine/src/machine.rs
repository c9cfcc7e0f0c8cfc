//! Where the job's ranks run, and what they can do there.

use colltune_algorithms::Place;
use colltune_shm::Node;

/// Whether a call's buffers may be in a GPU's memory.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum GpuMemory {
    #[default]
    Absent,
    /// Each rank can ask its driver about a buffer.
    Askable,
    Unknowable,
}

/// Unless a field says otherwise, it is the same on all ranks.
#[derive(Default)]
pub struct Machine {
    /// By world rank.
    pub places: Vec<Place>,
    /// This rank's view of its node's memory. `None` for a rank that is alone there, and for all if any node lacks it.
    pub node: Option<&'static Node>,
    pub has_shared_memory: bool,
    pub has_single_copy: bool,
    /// Whether this rank's node has more ranks than CPUs to run them.
    pub is_oversubscribed: bool,
    /// Whether every rank has a helper thread, which moves its calls through shared memory.
    pub has_helpers: bool,
    /// Whether those threads have cores to themselves, and so should hear of each call that starts.
    pub has_spare_cores: bool,
    /// Whether a call's messages through the host move on whichever MPI call the rank is in.
    pub can_message_unattended: bool,
    pub gpu_memory: GpuMemory,
}
