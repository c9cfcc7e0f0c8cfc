//! The one job of a real process, from `MPI_Init` to `MPI_Finalize`.

use super::coverage::CoverageTally;
use super::outputs::Outputs;
use crate::job::Job;
use crate::registry::Registry;
use colltune_host::{Comm, Hook, Host, Link};
use colltune_tunefmt::{coverage::Reason, summary::Mode};
use serde::{Serialize, de::DeserializeOwned};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock, PoisonError, RwLock};

static PROCESS: OnceLock<Process> = OnceLock::new();
static IS_ACTIVE: AtomicBool = AtomicBool::new(false);

/// Unless a field says otherwise, it is the same on all ranks.
pub struct Process {
    pub host: &'static Host,
    pub(super) job: &'static Job,
    pub(super) registry: Registry,
    /// Why every call stays with the host, if it does.
    pub(super) refusal: Option<Reason>,
    /// Only if somebody will read it.
    pub(super) coverage: Option<CoverageTally>,
    /// A duplicate of the world that carries all of colltune's messages.
    pub(super) private: Comm,
    pub(super) link: &'static Link,
    pub(super) mode: Mode,
    pub(super) hook: Option<Hook>,
    /// Whether the helper threads may call MPI.
    pub(super) has_async_progress: bool,
    /// They hold this while they do. It is false once the host starts to finalise.
    pub(super) helpers_may_call_host: RwLock<bool>,
    /// This rank's `MPI_Comm_idup` calls that it has not seen end.
    pub(super) unfinished_duplicates: AtomicU32,
    /// This rank's, counted only on a host whose file access is not safe beside a helper.
    pub(super) open_files: AtomicU32,
    /// Rank 0's alone has anything to write.
    pub(super) outputs: Mutex<Outputs>,
    pub(super) started_ns: u64,
}

impl Process {
    pub(super) fn install(self) -> &'static Self {
        PROCESS.get_or_init(|| self)
    }

    pub(super) fn set_active(is_active: bool) {
        IS_ACTIVE.store(is_active, Relaxed);
    }

    /// Whether colltune has anything to do in this job. All ranks agree on that.
    #[inline(always)]
    pub fn is_active() -> bool {
        IS_ACTIVE.load(Relaxed)
    }

    #[inline(always)]
    pub fn active() -> Option<&'static Self> {
        if Self::is_active() { PROCESS.get() } else { None }
    }

    /// For callbacks, threads and requests that may outlast `MPI_Finalize`.
    #[inline(always)]
    pub(super) fn started() -> Option<&'static Self> {
        PROCESS.get()
    }

    pub(super) fn is_host_safe_for_helpers(&self) -> bool {
        self.unfinished_duplicates.load(Relaxed) == 0 && self.open_files.load(Relaxed) == 0
    }

    /// Follows the raising of a count that makes the host unsafe for them.
    pub(super) fn wait_for_helpers_to_leave_the_host(&self) {
        if self.has_async_progress {
            drop(self.helpers_may_call_host.write().unwrap_or_else(PoisonError::into_inner));
        }
    }

    /// Why the calls on a communicator that is not in the registry stay with the host.
    pub(super) fn why_unknown(&self, comm: Comm) -> Reason {
        match self.host {
            host if !host.is_comm(comm) => Reason::Unsupported,
            host if host.is_inter(comm) => Reason::Intercommunicator,
            host if host.size(comm) == 1 => Reason::OneRank,
            _ => Reason::UnknownCommunicator,
        }
    }

    /// Merges the ranks' values up a binomial tree, lower ranks on the left. Collective; rank 0 gets the result.
    pub(super) fn merge_on_first_rank<T: Serialize + DeserializeOwned>(
        &self,
        mut value: T,
        mut merge: impl FnMut(&mut T, T),
    ) -> Option<T> {
        let (rank, ranks, mut distance) = (self.job.rank, self.job.ranks(), 1);
        while distance < ranks {
            if rank & distance != 0 {
                self.host.send_bytes(self.private, rank - distance, &encode(&value));
                return None;
            }
            if rank + distance < ranks {
                merge(&mut value, decode(&self.host.receive_bytes(self.private, rank + distance)));
            }
            distance *= 2;
        }
        Some(value)
    }
}

pub fn encode(message: &impl Serialize) -> Vec<u8> {
    rmp_serde::to_vec_named(message).expect("messages are plain data")
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> T {
    rmp_serde::from_slice(bytes).expect("all ranks run the same build")
}
