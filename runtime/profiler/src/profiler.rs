//! The process's one profiler.

use crate::accounts::Posting;
use crate::job::ProfiledJob;
use crate::recorder::Recorder;
use colltune_host::profiling::{CallersLock, Clock};
use colltune_host::{Comm, Host, InCall};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static IS_ON: AtomicBool = AtomicBool::new(false);
static PROFILER: OnceLock<Profiler> = OnceLock::new();

pub struct Profiler {
    pub host: &'static Host,
    pub private: Comm,
    job: &'static dyn ProfiledJob,
    pub clock: Clock,
    pub recorder: CallersLock<Recorder>,
}

#[inline(always)]
pub fn is_on() -> bool {
    IS_ON.load(Relaxed)
}

/// Collective over `private`, a duplicate of the world that the application never sees.
pub fn start(host: &'static Host, private: Comm, job: &'static dyn ProfiledJob) {
    let clock = Clock::agree(host, private);
    host.barrier(private);
    let recorder = CallersLock::new(host, Recorder::new(host, job, clock.now_ns()));
    PROFILER.get_or_init(|| Profiler { host, private, job, clock, recorder });
    IS_ON.store(true, Relaxed);
}

impl Profiler {
    #[inline(always)]
    pub fn running() -> Option<&'static Self> {
        if is_on() { PROFILER.get() } else { None }
    }

    pub fn stop() {
        IS_ON.store(false, Relaxed);
    }

    /// Runs `work` with where the communicator's calls go.
    #[inline(always)]
    pub fn with_posting(&self, in_call: InCall<'_>, comm: Option<Comm>, work: impl FnOnce(&mut Recorder, &Posting)) {
        let mut recorder = self.recorder.lock(in_call);
        let posting = loop {
            let Some(comm) = comm else { break Posting::UNATTACHED };
            if let Some(posting) = recorder.accounts.place_of(comm) {
                break posting;
            }
            drop(recorder);
            self.open_account(in_call, comm);
            recorder = self.recorder.lock(in_call);
        };
        work(&mut recorder, &posting);
    }

    /// The host is asked about the communicator with the recorder unlocked.
    #[cold]
    fn open_account(&self, in_call: InCall<'_>, comm: Comm) {
        let (ranks, identity) = (self.host.size(comm), self.job.identify(comm));
        self.recorder.lock(in_call).accounts.open(comm, ranks, identity);
    }

    pub fn close_account(&self, in_call: InCall<'_>, comm: Comm) {
        if self.recorder.lock(in_call).accounts.place_of(comm).is_some() {
            let name = self.host.comm_name(comm);
            self.recorder.lock(in_call).accounts.close(comm, name);
        }
    }
}
