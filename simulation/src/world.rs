//! All that the ranks of a simulated job share, apart from their nodes' memory.

use crate::job_spec::JobSpec;
use crate::network::HostMessages;
use crate::scheduler::{Occurrence, Scheduler};
use crate::trace::Trace;
use rustc_hash::FxHashMap;

/// The host's own collectives take this long for each doubling of the ranks, from the last rank's entry.
const NATIVE_NS_PER_LEVEL: u64 = 2_500;

/// One run of one of the host's collectives. Each waits for all of its ranks, as the standard allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NativeRun {
    pub comm: u64,
    pub number: u64,
    /// Counts the starts of a persistent call.
    pub start: u64,
}

#[derive(Default)]
struct Attendance {
    ranks: u32,
    ends_ns: Option<u64>,
}

pub struct SharedWorld {
    pub scheduler: Scheduler,
    pub network: HostMessages,
    pub trace: Trace,
    /// By world rank: what it is doing, for the report of a failure.
    pub activities: Vec<String>,
    /// What the engine has ended the job with.
    pub last_line: Option<String>,
    /// Of the rank that is running.
    pub is_resumed_by_alarm: bool,
    native_runs: FxHashMap<NativeRun, Attendance>,
}

impl SharedWorld {
    pub fn new(spec: &JobSpec) -> Self {
        Self {
            scheduler: Scheduler::new(&spec.places, spec.seed),
            network: HostMessages::new(spec.eager_limit),
            trace: Trace::default(),
            activities: vec![String::new(); spec.places.len()],
            last_line: None,
            is_resumed_by_alarm: false,
            native_runs: FxHashMap::default(),
        }
    }

    pub fn enter_native(&mut self, run: NativeRun, ranks: u32) {
        let attendance = self.native_runs.entry(run).or_default();
        attendance.ranks += 1;
        if attendance.ranks == ranks {
            let ns = NATIVE_NS_PER_LEVEL * u64::from(ranks.next_power_of_two().ilog2());
            attendance.ends_ns = Some(self.scheduler.now_ns + ns);
            self.scheduler.schedule(ns, Occurrence::NativeEnd);
        }
    }

    pub fn has_native_ended(&self, run: NativeRun) -> bool {
        self.native_runs[&run].ends_ns.is_some_and(|ns| ns <= self.scheduler.now_ns)
    }

    /// Moves the clock on to the next rank that is to run. `None` is a deadlock.
    pub fn next_rank(&mut self) -> Option<u32> {
        loop {
            let occurrence = self.scheduler.advance()?;
            self.is_resumed_by_alarm = matches!(occurrence, Occurrence::Alarm { .. });
            match occurrence {
                Occurrence::Poll { rank, .. } | Occurrence::Alarm { rank } => return Some(rank),
                Occurrence::Delivery { send, receive } => self.network.deliver(&mut self.scheduler, send, receive),
                Occurrence::NativeEnd => {}
            }
        }
    }
}
