//! The threads that work for a rank while it does something else.
//!
//! Every rank has a helper, which sleeps until a stuck peer rings and never calls MPI. Once a second it looks for ranks that
//! have disagreed, and for memory to give back. With asynchronous progress it wakes far more often, and drives the host.

use super::survey::Survey;
use crate::agenda::HostAccess;
use crate::hosted::process::Process;
use crate::locks::lock;
use crate::settings::{Settings, Steering};
use colltune_host::give_back_idle_memory;
use colltune_planner::Findings;
use colltune_platform::{CpuSet, allow_biased_locks, now_ns, spawn_without_signals};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Mutex, PoisonError, mpsc};
use std::thread::JoinHandle;
use std::time::Duration;

const WATCH_INTERVAL: Duration = Duration::from_secs(1);
/// A look at the host that takes longer than this has moved some of its traffic. The first after a sleep finds cold caches.
const BUSY_LOOK_NS: u64 = 1_500;
const BUSY_FIRST_LOOK_NS: u64 = 20_000;
/// A helper stops now and then even if there is work, or a flood of messages could keep `MPI_Finalize` waiting.
const LONGEST_WORK_NS: u64 = 20_000_000;

static THREADS: Mutex<Vec<JoinHandle<()>>> = Mutex::new(Vec::new());
static MUST_END: AtomicBool = AtomicBool::new(false);

fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> Option<()> {
    lock(&THREADS).push(spawn_without_signals(name, work).ok()?);
    Some(())
}

/// A process whose main thread has called `pthread_exit` lives as long as any other thread does.
pub fn end_threads() {
    MUST_END.store(true, SeqCst);
    if let Some(process) = Process::started() {
        process.job.doorbell.ring();
    }
    for thread in std::mem::take(&mut *lock(&THREADS)) {
        thread.thread().unpark();
        drop(thread.join());
    }
}

#[derive(Clone, Copy)]
struct Pace {
    /// How long it sleeps before it looks at the host's traffic unasked.
    tick: Duration,
    /// How long it polls on after the last sign of life.
    linger_ns: u64,
}

const ON_A_SPARE_CORE: Pace = Pace { tick: Duration::from_micros(100), linger_ns: 200_000 };
const ON_A_BUSY_CORE: Pace = Pace { tick: Duration::from_millis(1), linger_ns: 60_000 };

/// Threads that wait to be given their process, and end if they are not.
pub struct Helpers {
    starters: Vec<mpsc::Sender<&'static Process>>,
    pub have_spare_cores: bool,
    /// Whether the list of CPUs is too short, or names one that the job may not use.
    pub are_misplaced: bool,
}

impl Helpers {
    pub fn spawn(settings: &Settings, survey: &Survey) -> Option<Self> {
        let count = if settings.async_progress { settings.async_threads } else { 1 };
        // Only the user can say that a CPU outside the ranks' own is the job's. Without a cpuset, it may be another job's.
        let is_pinned = settings.async_progress && !settings.async_cpus.is_empty();
        let listed = settings.async_cpus.get(survey.node_rank * count..(survey.node_rank + 1) * count);
        let cpus = listed.filter(|cpus| is_pinned && CpuSet::permits(cpus));
        let are_misplaced = is_pinned && cpus.is_none();
        let have_spare_cores = match cpus {
            Some(cpus) => cpus.iter().all(|&cpu| !survey.busy_cpus.contains(cpu)),
            // Ranks that have several CPUs each leave room among them.
            None => settings.async_progress && survey.busy_cpus.count() >= survey.node_ranks * (1 + count),
        };
        let pace = if have_spare_cores { ON_A_SPARE_CORE } else { ON_A_BUSY_CORE };
        let mut starters = Vec::new();
        for index in 0..count {
            let ((starter, start), cpu) = (mpsc::channel(), cpus.map(|cpus| cpus[index]));
            let work = move || {
                if let Some(cpu) = cpu {
                    CpuSet::from_iter([cpu]).bind_this_thread();
                }
                // Here, so that the application does not wait for it.
                allow_biased_locks();
                if let Ok(process) = start.recv() {
                    serve(process, pace, index == 0);
                }
            };
            spawn("colltune-helper", work)?;
            starters.push(starter);
        }
        Some(Self { starters, have_spare_cores, are_misplaced })
    }

    pub fn release(self, process: &'static Process) {
        for starter in self.starters {
            _ = starter.send(process);
        }
    }
}

/// Returns once no helper is inside the host, and none will be.
pub fn stop_calling_the_host(process: &Process) {
    if process.has_async_progress {
        *process.helpers_may_call_host.write().unwrap_or_else(PoisonError::into_inner) = false;
    }
}

fn serve(process: &Process, pace: Pace, watches: bool) {
    let (job, watch_interval_ns) = (process.job, WATCH_INTERVAL.as_nanos() as u64);
    let mut next_watch_ns = now_ns() + watch_interval_ns;
    loop {
        let rings = job.doorbell.rings();
        if MUST_END.load(SeqCst) {
            return;
        }
        let may_call_host = process.helpers_may_call_host.read().unwrap_or_else(PoisonError::into_inner);
        let has_ticks = *may_call_host && process.has_async_progress;
        work_while_it_helps(process, pace, has_ticks && process.is_host_safe_for_helpers());
        drop(may_call_host);
        if watches && now_ns() >= next_watch_ns {
            job.agenda.visit_everyone(|communicator| communicator.watch());
            give_back_idle_memory();
            next_watch_ns = now_ns() + watch_interval_ns;
        }
        job.doorbell.sleep(rings, Some(if has_ticks { pace.tick } else { WATCH_INTERVAL }));
    }
}

/// Works while that achieves something and the application does not do it itself.
fn work_while_it_helps(process: &Process, pace: Pace, drives_host: bool) {
    let (job, began_ns) = (process.job, now_ns());
    let access = if drives_host { HostAccess::Everything } else { HostAccess::SharedMemory };
    let (mut now, mut until, mut looks) = (began_ns, 0, 0);
    if job.doorbell.has_unfinished() {
        until = now + pace.linger_ns;
    }
    while !job.doorbell.is_attended() && now < began_ns + LONGEST_WORK_NS {
        job.relieve_shortage();
        let mut has_moved = job.advance_all(access, Some(now));
        if drives_host {
            let before = now_ns();
            job.outside.drive_progress();
            has_moved |= now_ns() - before > if looks == 0 { BUSY_FIRST_LOOK_NS } else { BUSY_LOOK_NS };
            looks += 1;
        } else if !job.doorbell.has_unfinished() {
            return;
        }
        now = now_ns();
        if has_moved {
            until = now + pace.linger_ns;
        } else if now >= until && looks != 1 {
            return;
        }
    }
}

/// Lets a job that is killed at its time limit keep what rank 0 has learnt.
pub fn save_from_time_to_time(process: &'static Process) {
    let job = process.job;
    if job.settings.steering != Steering::Tuning || !lock(&process.outputs).has_files() {
        return;
    }
    let saver = move || {
        let mut saved = Findings::default();
        loop {
            std::thread::park_timeout(job.settings.save_every);
            let findings = lock(&job.results).ledger.findings.clone();
            let mut outputs = lock(&process.outputs);
            if MUST_END.load(SeqCst) || !outputs.has_files() {
                return;
            }
            if findings.measured != saved.measured {
                outputs.save(&findings);
                saved = findings;
            }
        }
    };
    // Without the thread, the evidence is still saved at the end.
    spawn("colltune-save", saver);
}
