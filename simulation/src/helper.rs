//! Stands for a rank's helper thread, which works only when a peer rings, and never calls the host.

use colltune_engine::{HostAccess, Job};

const LINGER_NS: u64 = 60_000;
const WATCH_INTERVAL_NS: u64 = 1_000_000_000;

#[derive(Clone, Copy, Default)]
pub struct SimulatedHelper {
    rings: u32,
    works_until_ns: u64,
    watched_ns: u64,
}

impl SimulatedHelper {
    /// Gives it a turn, and says whether anything moved.
    pub fn take_turn(&mut self, job: &Job) -> bool {
        let (now_ns, rings) = (job.outside.now_ns(), job.doorbell.rings());
        if std::mem::replace(&mut self.rings, rings) != rings {
            self.works_until_ns = now_ns + LINGER_NS;
        }
        let mut has_moved = false;
        if now_ns < self.works_until_ns {
            job.relieve_shortage();
            has_moved = job.advance_all(HostAccess::SharedMemory, Some(now_ns));
        }
        if has_moved {
            self.works_until_ns = now_ns + LINGER_NS;
        }
        if now_ns >= self.watched_ns + WATCH_INTERVAL_NS {
            self.watched_ns = now_ns;
            job.agenda.visit_everyone(|tended| tended.watch());
        }
        has_moved
    }
}
