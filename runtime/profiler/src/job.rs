//! What the profiler asks of the engine.

use colltune_host::Comm;
use colltune_tunefmt::{Kind, Shape, coverage::Reason};
use std::sync::Arc;

/// A communicator's world ranks, in order.
pub type Members = Arc<dyn AsRef<[u32]> + Send + Sync>;

pub struct CommIdentity {
    /// What `I_MPI_TUNING_AUTO_COMM_LIST` takes.
    pub id: Option<u32>,
    /// `None` unless all its ranks are of this job.
    pub members: Option<(Members, Shape)>,
    pub untunable: Option<Reason>,
}

pub trait ProfiledJob: Sync {
    fn identify(&self, comm: Comm) -> CommIdentity;

    /// Counts a collective that went straight to the host, and says whether a job that tunes would have left it there
    /// too, because its communicator is used too little.
    fn is_short_lived(&self, comm: Comm, kind: Kind, bytes: u64) -> bool;
}
