//! How far a cell has got through its plan, and what it takes to get the next.

use super::batch::Batch;
use super::choice::ask;
use crate::job::Job;
use crate::locks::lock;
use colltune_planner::{CellReport, CellTraffic, Plan, Situation, Timing};
use colltune_tunefmt::CellKey;

/// A cell as debug lines name it.
pub fn describe(key: CellKey) -> String {
    let (size, shape) = (key.size.min_bytes(), key.shape);
    format!("{} from {size} bytes, {} ranks on {} nodes", key.name(), shape.ranks, shape.nodes)
}

/// Unless a field says otherwise, it is the same on all ranks.
pub struct Course {
    pub plan: Plan,
    /// Counts the plans.
    pub serial: u32,
    /// The calls since the plan began. They go on past its end until the next one does.
    pub calls: u64,
    /// This rank's.
    pub batch: Batch,
    /// The next plan, and the lane's number of calls from which it holds.
    pub next: Option<(Plan, u64)>,
    /// These are rank 0's, since its last report.
    pub traffic: CellTraffic,
    pub overhead_ns: u64,
    pub is_reported: bool,
}

impl Course {
    pub fn new(plan: Plan) -> Self {
        let (serial, calls, batch, next, traffic, overhead_ns, is_reported) = Default::default();
        Self { plan, serial, calls, batch, next, traffic, overhead_ns, is_reported }
    }

    pub fn count(&mut self, calls: u64) {
        self.calls += calls;
        self.traffic.calls += calls;
    }

    pub fn needs_a_plan(&self) -> bool {
        self.calls >= self.plan.calls() && self.next.is_none()
    }

    /// Says whether the next plan has begun with the call that follows `calls_so_far` of the lane.
    pub fn move_on(&mut self, calls_so_far: u64) -> bool {
        let Some((plan, _)) = self.next.take_if(|(_, from)| calls_so_far >= *from) else { return false };
        (self.plan, self.serial, self.calls) = (plan, self.serial + 1, 0);
        (self.batch, self.is_reported) = (Batch::default(), false);
        true
    }

    /// For rank 0: hands the plan's times to the planner.
    pub fn report(&mut self, job: &Job, situation: &Situation<'_>, times: &[Option<Timing>]) -> Plan {
        let (traffic, overhead_ns) = (std::mem::take(&mut self.traffic), std::mem::take(&mut self.overhead_ns));
        let run_ns = job.outside.now_ns() - job.entered_ns;
        let report = CellReport { plan: &self.plan, times, traffic, overhead_ns, run_ns };
        let mut results = lock(&job.results);
        results.overhead_ns += overhead_ns;
        let (plan, among) = ask(situation, |situation| results.ledger.next_plan(situation, &report));
        drop(results);
        if plan.steady != self.plan.steady || self.serial == 0 {
            job.debug(5, || format!("{}: {} wins among {among} presets", describe(situation.key), plan.steady.name));
        }
        self.is_reported = true;
        plan
    }
}
