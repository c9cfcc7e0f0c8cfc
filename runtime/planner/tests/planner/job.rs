//! Follows plans as the engine does, with times that a test makes up.

use colltune_algorithms::Preset;
use colltune_planner::{
    Abilities, CellReport, CellTraffic, Decision, Knowledge, Latitude, Ledger, Plan, PlanningMode, Policy, Situation,
    Timing, opening, typical_topology,
};
use colltune_tunefmt::{Cell, CellKey, Cores, Evidence, Query, RunId, Shape, TuningFile, summary::Source};

/// What an exchange and the timing of a call cost here.
const EXCHANGE_NS: u64 = 4000;
const TIMING_NS: u64 = 150;
/// The calls between a plan's end and the next one's start.
const CALLS_UNDER_WAY: u64 = 2;

pub fn key(collective: &str, ranks: u32, bytes: u64) -> CellKey {
    Query::new(collective.parse().unwrap(), Shape::one_node(ranks), bytes).cell()
}

pub fn across_nodes(key: CellKey) -> CellKey {
    CellKey { shape: Shape { nodes: key.shape.ranks, ranks_per_node: 1, ..key.shape }, ..key }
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

/// One call's own time, what else it costs the program, and what it moves.
#[derive(Clone, Copy, Default)]
pub struct CallCost {
    pub ns: u64,
    pub afterwards_ns: u64,
    pub bytes: u64,
}

pub struct FakeJob {
    pub policy: Policy,
    pub knowledge: Knowledge,
    pub ledger: Ledger,
    pub exchange_ns: u64,
    pub run_ns: u64,
    pub random: fastrand::Rng,
}

fn in_situation<T>(policy: &Policy, knowledge: &Knowledge, key: CellKey, work: impl FnOnce(&Situation<'_>) -> T) -> T {
    let topology = &typical_topology(key.shape);
    work(&Situation { policy, knowledge, abilities: Abilities::ALL, topology, key, latitude: Latitude::Full })
}

impl FakeJob {
    pub fn new(policy: Policy, file: &TuningFile) -> Self {
        let knowledge = Knowledge::new(file, Shape { ranks: 64, nodes: 64, ranks_per_node: 64 });
        let random = fastrand::Rng::with_seed(policy.seed);
        Self { policy, knowledge, ledger: Ledger::default(), exchange_ns: EXCHANGE_NS, run_ns: 0, random }
    }

    /// The first choice's name and source, for a call that may round.
    pub fn first(&self, key: CellKey, rounds: bool) -> (&'static str, Source) {
        let named = |decision: Decision<'_>| (decision.preset.name, decision.source());
        in_situation(&self.policy, &self.knowledge, key, |situation| named(situation.first_choice(rounds)))
    }

    pub fn opening(&self, key: CellKey) -> Plan {
        in_situation(&self.policy, &self.knowledge, key, |it| opening(it, &it.first_choice(false)))
    }

    pub fn run(&mut self, key: CellKey, calls: usize, mut ns: impl FnMut(Moment) -> u64) -> CallHistory {
        self.run_with_costs(key, calls, |moment| CallCost { ns: ns(moment), ..CallCost::default() })
    }

    /// Makes a communicator, calls the cell with 5% of jitter, and frees it.
    pub fn run_with_costs(
        &mut self,
        key: CellKey,
        calls: usize,
        mut cost: impl FnMut(Moment) -> CallCost,
    ) -> CallHistory {
        let (mut plan, mut history) = (self.opening(key), CallHistory::default());
        let (mut times, mut traffic, mut streak) = (Vec::<Option<Timing>>::new(), CellTraffic::default(), 0);
        for call in 0..calls {
            let at = (traffic.calls / u64::from(plan.calls_per_trial)) as usize;
            let preset = plan.trials.get(at).copied().unwrap_or(plan.steady);
            streak = if history.presets.last() == Some(&preset.name) { streak + 1 } else { 0 };
            let CallCost { ns, afterwards_ns, bytes } = cost(Moment { call, preset, streak });
            let [ns, afterwards_ns] = [ns, afterwards_ns].map(|ns| ns * self.random.u64(95..=105) / 100);
            if at < plan.trials.len() {
                times.resize(at + 1, None);
                let trial = times[at].get_or_insert_default();
                trial.stretch_ns += ns + afterwards_ns;
                if bytes >= trial.bytes {
                    (trial.ns, trial.bytes) = (ns, bytes);
                }
            }
            history.presets.push(preset.name);
            history.total_ns += ns + afterwards_ns;
            traffic.calls += 1;
            traffic.weigh(bytes);
            if traffic.calls == plan.calls().saturating_add(CALLS_UNDER_WAY) {
                let overhead_ns = self.exchange_ns + TIMING_NS * times.len() as u64;
                history.total_ns += overhead_ns;
                let (times, traffic) = (&std::mem::take(&mut times), std::mem::take(&mut traffic));
                let report =
                    CellReport { plan: &plan, times, traffic, overhead_ns, run_ns: self.run_ns + history.total_ns };
                let (next, _) =
                    in_situation(&self.policy, &self.knowledge, key, |it| self.ledger.next_plan(it, &report));
                plan = Plan::decode(&next.encode());
                assert!(plan.calls() > 0);
                history.exchanges.push(call + 1);
            }
        }
        self.run_ns += history.total_ns;
        history
    }

    /// The file that this job would add to `earlier`.
    pub fn dump(&self, earlier: &TuningFile) -> TuningFile {
        let (run, measured) = (RunId(self.policy.seed + 1), self.ledger.findings.measured.clone());
        let mut dump = earlier.clone();
        dump.absorb(&TuningFile::measured(dump.platform.clone(), run, Cores::Enough, measured));
        dump
    }
}
