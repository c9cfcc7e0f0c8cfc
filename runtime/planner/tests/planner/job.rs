//! Follows plans as the engine does, with times that a test makes up.

use colltune_algorithms::{Capabilities, Preset, Topology};
use colltune_planner::{
    CellFacts, CellTraffic, Knowledge, Ledger, Opening, Plan, Planner, PlanningMode, Policy, Situation, Timing, opening,
};
use colltune_tunefmt::{Cell, CellKey, Evidence, Query, Shape, TuningFile};

/// What an exchange and the timing of a call cost here.
const EXCHANGE_NS: u64 = 4000;
const TIMING_NS: u64 = 150;

pub fn key(collective: &str, ranks: u32, bytes: u64) -> CellKey {
    Query::new(collective.parse().unwrap(), Shape::one_node(ranks), bytes).cell()
}

/// A cell in which each preset took its time in 20 calls.
pub fn cell(times: &[(&str, u64)]) -> Cell {
    Cell::from_evidence(times.iter().map(|&(preset, ns)| (preset.to_owned(), Evidence::from_iter([ns; 20]))))
}

pub fn file(cells: impl IntoIterator<Item = (CellKey, Cell)>) -> TuningFile {
    TuningFile { cells: cells.into_iter().collect(), ..TuningFile::default() }
}

pub fn tuning(writes_evidence: bool) -> Policy {
    Policy { mode: PlanningMode::Tuning, writes_evidence, ..Policy::default() }
}

/// One call, as a test's clock sees it.
#[derive(Clone, Copy)]
pub struct Moment {
    pub call: usize,
    pub preset: &'static Preset,
    /// How many calls just before it ran the same preset.
    pub streak: usize,
}

/// What one communicator's calls of a cell came to.
#[derive(Default)]
pub struct CallHistory {
    pub presets: Vec<&'static str>,
    pub total_ns: u64,
    /// The calls after which the ranks exchanged times.
    pub exchanges: Vec<usize>,
}

impl CallHistory {
    pub fn share(
        &self,
        calls: impl std::slice::SliceIndex<[&'static str], Output = [&'static str]>,
        preset: &str,
    ) -> f64 {
        let presets = &self.presets[calls];
        presets.iter().filter(|&&name| name == preset).count() as f64 / presets.len() as f64
    }
}

pub struct FakeJob {
    pub policy: Policy,
    pub knowledge: Knowledge,
    pub ledger: Ledger,
    pub is_reproducible: bool,
    pub can_exchange: bool,
    pub most_calls: usize,
    pub run_ns: u64,
    pub random: fastrand::Rng,
}

impl FakeJob {
    pub fn new(policy: Policy, file: &TuningFile) -> Self {
        let (knowledge, random) = (Knowledge::new(file, Shape::one_node(64)), fastrand::Rng::with_seed(policy.seed));
        let ledger = Ledger::default();
        Self {
            policy,
            knowledge,
            ledger,
            is_reproducible: false,
            can_exchange: true,
            most_calls: 1024,
            run_ns: 0,
            random,
        }
    }

    fn facts<'a>(&self, key: CellKey, topology: &'a Topology) -> CellFacts<'a> {
        CellFacts {
            key,
            bytes: key.size.min_bytes(),
            topology,
            capabilities: Capabilities::ALL,
            is_eligible: &|_| true,
            is_reproducible: self.is_reproducible,
            can_exchange: self.can_exchange,
        }
    }

    pub fn opening(&self, key: CellKey) -> Opening {
        opening(&self.policy, &self.knowledge, &self.facts(key, &Topology::one_node(key.shape.ranks)))
    }

    pub fn run(&mut self, key: CellKey, calls: usize, mut ns: impl FnMut(Moment) -> u64) -> CallHistory {
        self.run_with_sizes(key, calls, |moment| Timing { ns: ns(moment), bytes: 0 })
    }

    /// Makes a communicator, calls the cell with 5% of jitter, and frees it.
    pub fn run_with_sizes(
        &mut self,
        key: CellKey,
        calls: usize,
        mut time: impl FnMut(Moment) -> Timing,
    ) -> CallHistory {
        let topology = Topology::one_node(key.shape.ranks);
        let facts = self.facts(key, &topology);
        let situation = Situation { policy: &self.policy, knowledge: &self.knowledge, facts: &facts };
        let opening = opening(&self.policy, &self.knowledge, &facts);
        let (mut plan, mut planner, mut history) = (opening.plan.clone(), None, CallHistory::default());
        let (mut times, mut traffic, mut streak) = (Vec::new(), CellTraffic::default(), 0);
        for call in 0..calls {
            let trial = plan.trial_at(traffic.calls as usize);
            let preset = trial.unwrap_or(plan.steady);
            streak = if history.presets.last() == Some(&preset.name) { streak + 1 } else { 0 };
            let Timing { ns, bytes } = time(Moment { call, preset, streak });
            let mut ns = ns * self.random.u64(95..=105) / 100;
            if trial.is_some() {
                times.push(Some(Timing { ns, bytes }));
                ns += TIMING_NS;
            }
            history.presets.push(preset.name);
            (history.total_ns, self.run_ns) = (history.total_ns + ns, self.run_ns + ns);
            traffic = CellTraffic {
                calls: traffic.calls + 1,
                bytes: traffic.bytes + bytes,
                largest_call_bytes: traffic.largest_call_bytes.max(bytes),
                elapsed_ns: traffic.elapsed_ns + ns,
            };
            let has_run_out = traffic.calls == plan.steady_calls.saturating_add(plan.timed_calls() as u64);
            if has_run_out && self.can_exchange || call + 1 == calls && !times.is_empty() {
                let planner = planner.get_or_insert_with(|| Planner::new(situation, &opening, &mut self.ledger));
                planner.report(&mut self.ledger, &std::mem::take(&mut times));
                let next = planner.next_plan(
                    situation,
                    &mut self.ledger,
                    std::mem::take(&mut traffic),
                    self.run_ns,
                    self.most_calls,
                );
                plan = Plan::decode(&next.encode());
                assert!(plan.timed_calls() <= self.most_calls && (plan.timed_calls() > 0 || plan.steady_calls > 0));
                history.exchanges.push(call + 1);
                history.total_ns += EXCHANGE_NS;
            }
        }
        if let Some(planner) = planner {
            planner.park(&mut self.ledger);
        }
        history
    }

    /// The file that this job would add to `earlier`.
    pub fn dump(&self, earlier: &TuningFile) -> TuningFile {
        let mut dump = earlier.clone();
        dump.absorb(&file(self.ledger.findings.measured.clone()));
        dump.decide();
        dump
    }
}
