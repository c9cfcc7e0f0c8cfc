//! The process's one profiler.

use super::accounts::{Identity, Posting};
use super::recorder::Recorder;
use crate::hosted::process::Process;
use colltune_host::profiling::{CallersLock, Clock};
use colltune_host::{Comm, InCall};
use colltune_tunefmt::summary::Mode;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static IS_ON: AtomicBool = AtomicBool::new(false);
static PROFILER: OnceLock<Profiler> = OnceLock::new();

pub struct Profiler {
    process: &'static Process,
    pub clock: Clock,
    pub recorder: CallersLock<Recorder>,
}

#[inline(always)]
pub fn is_on() -> bool {
    IS_ON.load(Relaxed)
}

/// Whether a collective can go straight to the host, because the job is only being profiled.
#[inline(always)]
pub fn is_all_there_is_to_do() -> bool {
    Process::started().is_some_and(|process| process.mode == Mode::Idle)
}

/// Collective.
pub fn start(process: &'static Process) {
    if process.job.settings.profile.is_some() {
        let clock = Clock::agree(process.host, process.private);
        process.host.barrier(process.private);
        let recorder = CallersLock::new(process.host, Recorder::new(process, clock.now_ns()));
        PROFILER.get_or_init(|| Profiler { process, clock, recorder });
        IS_ON.store(true, Relaxed);
    }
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
        let identity = Identity::of(self.process, comm);
        self.recorder.lock(in_call).accounts.open(comm, identity);
    }

    pub fn close_account(&self, in_call: InCall<'_>, comm: Comm) {
        if self.recorder.lock(in_call).accounts.place_of(comm).is_some() {
            let name = self.process.host.comm_name(comm);
            self.recorder.lock(in_call).accounts.close(comm, name);
        }
    }
}
