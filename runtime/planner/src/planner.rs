//! Rank 0's side of a cell: it turns times into evidence, and makes the plans after the first.
//!
//! Each plan does one thing. In order of urgency that is the next batch of the race, a probe for drift, the stretches of
//! a check against `native`, or untimed calls until one of those is due.

use crate::{
    budget::{CellTime, Overheads, TrialBudget},
    facts::{CellTraffic, Timing},
    findings::Findings,
    mix::Mix,
    opening::{MOST_UNCHECKED_CALLS, Opening, UNCHECKED_NS, comparison},
    plan::{MAX_TRIALS, Plan},
    policy::PlanningMode,
    racing::PresetRace,
    remark::Remark,
    situation::Situation,
    watch::{CellPace, Watch},
};
use colltune_algorithms::{Capabilities, Preset};
use colltune_tunefmt::{CellKey, Evidence, summary::Source};
use colltune_tuner::{Drift, Experience, NextBatch, Stakes};
use std::collections::BTreeMap;

/// A race starts once it can afford its candidates and this many calls' worth of trials.
const FIRST_BATCH_CALLS: f64 = 3.0;
/// A batch that a communicator does not finish may be lost, so batches start this small and grow with its calls.
const SMALLEST_BATCH: usize = 4;
/// A cell with mixed sizes looks at its traffic as often as this share of its time pays for, but not more often than
/// the fewest calls.
const POLL_SHARE: f64 = 0.007;
/// While one of our presets serves it, a change of traffic could make it slower than the host, so it looks more often.
const POLL_SHARE_OF_A_PRESET: f64 = 0.025;
const FEWEST_CALLS_PER_POLL: u64 = 16;
/// The time of a call of weight 1, until one has been timed.
const UNTIMED_CALL_NS: f64 = 400.0;
/// A trial that takes longer than this many calls, and this much more, was interrupted. That is not its cost.
const INTERRUPTED_CALLS: f64 = 100.0;
const INTERRUPTED_NS: f64 = 200_000.0;
const NEVER: u64 = u64::MAX;

/// What a process has learnt as rank 0 of any communicator. It outlives them.
#[derive(Default)]
pub struct Ledger {
    pub findings: Findings,
    /// The results of this run's races, as priors for the next.
    learnt: Experience,
    budget: TrialBudget,
    /// The planners of freed communicators, for the next of their shape to carry on.
    parked: BTreeMap<CellKey, Planner>,
    remarks: Vec<Remark>,
}

impl Ledger {
    /// What the planners have had to say since the last time.
    pub fn take_remarks(&mut self) -> Vec<Remark> {
        std::mem::take(&mut self.remarks)
    }
}

/// What a plan's timed calls are for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Errand {
    Race,
    Probe,
    Check,
    Comparison,
}

pub struct Planner {
    key: CellKey,
    capabilities: Capabilities,
    mode: PlanningMode,
    /// Whether a trial may run beside the real call, and so cost all of its time.
    repeats_sums: bool,
    overheads: Overheads,
    random: fastrand::Rng,
    /// The last plan, until its times are reported.
    unreported: Option<(Errand, Plan)>,
    pace: CellPace,
    /// The calls on the present communicator.
    calls_here: u64,
    time: CellTime,
    mix: Mix,

    race: Option<Box<PresetRace>>,
    /// The cell's calls at which the race is next asked for a batch.
    race_due_at: u64,
    /// Whether the next race goes on from the times that are known of the cell.
    trusts_earlier_times: bool,
    /// After a change of traffic: the weight that the new kind must reach before its times replace those of the old.
    weight_to_outdo: Option<f64>,

    watch: Watch,
    drift: Option<Drift>,
    is_probed: bool,
    reopenings: u32,
    /// Whether the presets that are compared in [`PlanningMode::Verify`] have had their first call, `native` first.
    is_warm: [bool; 2],
    announced: Option<&'static Preset>,
    /// The file's winner, until it has been called stale.
    stored: Option<&'static Preset>,
}

impl Planner {
    /// For a cell that has followed `opening` so far. It carries on from a parked planner if there is one.
    pub fn new(situation: Situation<'_>, opening: &Opening, ledger: &mut Ledger) -> Self {
        let parked = ledger.parked.remove(&situation.facts.key).filter(|parked| parked.suits(situation));
        let mut planner = parked.unwrap_or_else(|| Self::fresh(situation, opening));
        if !opening.plan.trials.is_empty() {
            let errand = if planner.mode == PlanningMode::Verify { Errand::Comparison } else { Errand::Race };
            if errand == Errand::Race && planner.race.is_none() {
                planner.start_race(situation, &opening.plan.trials, ledger);
            }
            planner.unreported = Some((errand, opening.plan.clone()));
        }
        planner
    }

    fn fresh(situation: Situation<'_>, opening: &Opening) -> Self {
        let Situation { policy, facts, .. } = situation;
        let (key, steady) = (facts.key, opening.plan.steady);
        let races = policy.mode == PlanningMode::Tuning || matches!(opening.source, Source::Borrowed(_));
        let has_mixed_sizes = situation.has_mixed_sizes();
        // Sums stay on `stored`, so that is the preset to check, even if another is likelier.
        let winner = if situation.repeats_sums() && !opening.stored.is_native() { opening.stored } else { steady };
        Self {
            key,
            capabilities: facts.capabilities,
            mode: policy.mode,
            repeats_sums: situation.repeats_sums(),
            overheads: Overheads::of(key.shape),
            random: situation.random().fork(),
            unreported: None,
            pace: CellPace { calls: 0, call_ns: if has_mixed_sizes { 0.0 } else { situation.rough_call_ns() } },
            calls_here: 0,
            time: CellTime::default(),
            mix: Mix::new(has_mixed_sizes),
            race: None,
            race_due_at: if races { 0 } else { NEVER },
            trusts_earlier_times: true,
            weight_to_outdo: None,
            watch: Watch::new(winner, situation.native(), 0),
            drift: None,
            is_probed: false,
            reopenings: 0,
            is_warm: [false; 2],
            announced: None,
            stored: Some(opening.stored).filter(|_| policy.mode == PlanningMode::Stored),
        }
    }

    /// Whether another communicator can run all that this planner may ask for.
    fn suits(&self, situation: Situation<'_>) -> bool {
        let mut presets = self.race.iter().flat_map(|race| &race.presets).chain([&self.watch.winner]);
        self.capabilities == situation.facts.capabilities && presets.all(|preset| situation.is_eligible(preset))
    }

    /// For when the communicator is freed.
    pub fn park(self, ledger: &mut Ledger) {
        ledger.parked.insert(self.key, Self { unreported: None, calls_here: 0, ..self });
    }

    /// Takes one entry for each timed call of the last plan, or for the first few. `None` is a call that did not allow
    /// the preset. A second report of the same plan is ignored.
    pub fn report(&mut self, ledger: &mut Ledger, times: &[Option<Timing>]) {
        let Some((errand, plan)) = self.unreported.take() else { return };
        self.mix.note(times);
        // The first calls of a stretch find the caches and the queues as the other preset left them.
        let is_stream = errand == Errand::Check && self.mix.calls_per_sample() == 1;
        let skipped = if is_stream { (plan.calls_per_trial as usize / 4).max(1) } else { 0 };
        let mut steady_samples = Evidence::default();
        for (&preset, calls) in plan.trials.iter().zip(times.chunks(plan.calls_per_trial as usize)) {
            let sample_ns = self.mix.sample(preset, calls.get(skipped..).unwrap_or_default());
            if sample_ns.is_some() || calls.iter().all(Option::is_none) {
                self.record(errand, preset, sample_ns, &mut ledger.findings);
            }
            if let Some(ns) = sample_ns.filter(|_| preset == plan.steady) {
                steady_samples.record(ns.round() as u64);
            }
        }
        if let Some(ns) = steady_samples.quantile_ns(0.25) {
            self.pace.call_ns = ns.max(1.0);
        }
        let cost_ns = self.cost_ns(errand, &plan, times);
        match errand {
            Errand::Race => ledger.budget.charge(&mut self.time, cost_ns),
            Errand::Probe | Errand::Check => self.watch.cost_ns += cost_ns,
            Errand::Comparison => {}
        }
        if errand == Errand::Probe && self.drift.as_mut().is_some_and(|drift| drift.has_slowed(&steady_samples)) {
            ledger.findings.measured.remove(&self.key);
            ledger.findings.outdated.insert(self.key);
            ledger.remarks.push(Remark::Reopened { key: self.key });
            self.reopenings += 1;
            self.forget_the_race();
        }
        if errand == Errand::Check && self.watch.conclude() {
            self.end_check(ledger);
        }
    }

    fn record(&mut self, errand: Errand, preset: &'static Preset, ns: Option<f64>, findings: &mut Findings) {
        let whole_ns = ns.map(|ns| ns.round() as u64);
        let is_evidence = match (errand, ns) {
            (Errand::Race, _) => {
                let counts = self.race.as_mut().is_some_and(|race| race.record(preset, whole_ns));
                counts && self.mode == PlanningMode::Tuning && self.weight_to_outdo.is_none()
            }
            (Errand::Comparison, Some(_)) => {
                std::mem::replace(&mut self.is_warm[usize::from(!preset.is_native())], true)
            }
            (Errand::Check, Some(ns)) => {
                self.watch.record(preset, ns);
                false
            }
            _ => false,
        };
        if let Some(ns) = whole_ns.filter(|_| is_evidence) {
            findings.measured.entry(self.key).or_default().record(preset.name, ns);
        }
    }

    /// What the plan's timed calls have lost against untimed calls of the best preset known.
    fn cost_ns(&self, errand: Errand, plan: &Plan, times: &[Option<Timing>]) -> f64 {
        // A race's leader serves the cell only from the race's next pause, but trials lose against it all along.
        let leader = self.race.as_ref().filter(|_| errand == Errand::Race).and_then(|race| race.leader_ns());
        let (best, call_ns) = leader.unwrap_or((plan.steady, self.call_ns()));
        let mut excess_ns = 0.0;
        for (call, timing) in times.iter().enumerate() {
            if let Some(timing) = timing.filter(|_| self.repeats_sums || plan.trial_at(call) != Some(best)) {
                let steady_ns = call_ns * self.mix.relative_weight(timing);
                let ns = (timing.ns as f64).min(INTERRUPTED_CALLS * steady_ns + INTERRUPTED_NS);
                excess_ns += if self.repeats_sums { ns } else { ns - steady_ns };
            }
        }
        excess_ns.max(0.0) + self.overheads.exchange_ns + times.len() as f64 * self.overheads.timing_ns
    }

    fn call_ns(&self) -> f64 {
        if self.pace.call_ns.is_normal() { self.pace.call_ns } else { UNTIMED_CALL_NS * self.mix.mean_weight() }
    }

    fn pace(&self) -> CellPace {
        CellPace { call_ns: self.call_ns(), ..self.pace }
    }

    /// `run_ns` is the time since the process entered `MPI_Init`. The plan has at most `most_calls` timed calls, which
    /// must be 24 or more.
    pub fn next_plan(
        &mut self,
        situation: Situation<'_>,
        ledger: &mut Ledger,
        traffic: CellTraffic,
        run_ns: u64,
        most_calls: usize,
    ) -> Plan {
        self.unreported = None;
        self.follow(traffic, ledger);
        let calls_per_sample = self.mix.calls_per_sample().min(most_calls / 2);
        let most_trials =
            (self.calls_here as usize / 2).clamp(SMALLEST_BATCH, MAX_TRIALS).min(most_calls / calls_per_sample);
        let (errand, plan) = if self.mode == PlanningMode::Verify {
            let plan = comparison(self.watch.winner, situation.native(), most_trials / 2, &mut self.random);
            (Errand::Comparison, Plan { calls_per_trial: calls_per_sample as u32, ..plan })
        } else if let Some(trials) = self.next_batch(situation, ledger, run_ns, most_trials) {
            (Errand::Race, Plan::trials(self.watch.leader(), trials, calls_per_sample))
        } else if let Some(next) = self.next_look(situation, calls_per_sample, most_calls) {
            next
        } else {
            return Plan::untimed(self.watch.leader(), self.calls_until_due(situation));
        };
        self.unreported = Some((errand, plan.clone()));
        plan
    }

    /// Counts the calls, and looks again if their lengths have changed.
    fn follow(&mut self, traffic: CellTraffic, ledger: &mut Ledger) {
        self.pace.calls = self.pace.calls.saturating_add(traffic.calls);
        self.calls_here = self.calls_here.saturating_add(traffic.calls);
        let old_weight = self.mix.total_weight();
        if self.mix.observe(traffic) {
            self.pace.call_ns = 0.0;
            self.watch.restart();
            self.weight_to_outdo.get_or_insert(old_weight);
            self.forget_the_race();
        }
        // The cell cannot have taken longer than the wall clock shows.
        self.time.used_ns += (traffic.calls as f64 * self.call_ns()).min(traffic.elapsed_ns as f64);
        // A file has room for one kind of traffic in a cell, so it gets the kind that takes the most time.
        if self.weight_to_outdo.is_some_and(|weight| self.mix.total_weight() >= weight)
            && self.mode != PlanningMode::Stored
        {
            self.weight_to_outdo = None;
            match &self.race {
                Some(race) => ledger.findings.measured.insert(self.key, race.to_cell()),
                None => ledger.findings.measured.remove(&self.key),
            };
        }
    }

    fn forget_the_race(&mut self) {
        (self.race, self.drift, self.trusts_earlier_times) = (None, None, false);
        if self.race_due_at != NEVER {
            self.race_due_at = 0;
        }
    }

    fn start_race(&mut self, situation: Situation<'_>, required: &[&Preset], ledger: &mut Ledger) {
        let earlier = Some(&ledger.findings).filter(|_| self.trusts_earlier_times);
        let required = [required, &[self.watch.winner]].concat();
        self.race = Some(Box::new(PresetRace::new(situation, &required, &ledger.learnt, earlier)));
        ledger.budget.charge(&mut self.time, self.overheads.shortlist_ns);
    }

    /// The race's next trials, if they are due and affordable.
    fn next_batch(
        &mut self,
        situation: Situation<'_>,
        ledger: &mut Ledger,
        run_ns: u64,
        most_trials: usize,
    ) -> Option<Vec<&'static Preset>> {
        let (calls, policy) = (self.pace.calls, situation.policy);
        if calls < self.race_due_at || self.watch.is_checking() {
            return None;
        }
        let calls_per_sample = self.mix.calls_per_sample() as f64;
        if self.race.is_none() {
            let first_cost_ns = self.overheads.shortlist_ns + FIRST_BATCH_CALLS * calls_per_sample * self.call_ns();
            let is_demanded = self.mode == PlanningMode::Tuning && policy.race.iterations > 1;
            if ledger.budget.affordable_ns(policy, self.time, run_ns) < first_cost_ns && !is_demanded {
                self.race_due_at = calls + calls.max(MOST_UNCHECKED_CALLS / 2);
                return None;
            }
            self.start_race(situation, &[], ledger);
        }
        let stakes = Stakes {
            // A cell is expected to be called as often again as it has been.
            calls_to_come: calls as f64 / calls_per_sample,
            overhead_ns: self.overheads.trial_ns() + if situation.repeats_sums() { self.call_ns() } else { 0.0 },
            affordable_ns: ledger.budget.affordable_ns(policy, self.time, run_ns) / calls_per_sample,
            most_trials,
        };
        let race = self.race.as_mut()?;
        // Trials come in bursts that lie ever further apart, so that most of a program's steps have none.
        let pause = match race.next_batch(stakes) {
            NextBatch::Trials(candidates) => return Some(candidates.into_iter().map(|at| race.presets[at]).collect()),
            NextBatch::TooDear => calls / 2,
            NextBatch::Settled => calls.saturating_mul(3),
        };
        self.race_due_at = calls.saturating_add(pause.max(MOST_UNCHECKED_CALLS / 4));
        ledger.learnt.insert(self.key, race.scores());
        let leader = race.leader()?;
        if leader != self.watch.winner || self.drift.is_none() {
            self.drift = race.evidence(leader).and_then(Drift::new).filter(|_| self.mode == PlanningMode::Tuning);
            self.is_probed = true;
        }
        if leader != self.watch.winner {
            self.watch = Watch::new(leader, situation.native(), calls);
        }
        self.announce(ledger);
        None
    }

    /// The next probe or stretches, if they are due.
    fn next_look(
        &mut self,
        situation: Situation<'_>,
        calls_per_sample: usize,
        most_calls: usize,
    ) -> Option<(Errand, Plan)> {
        let (pace, winner) = (self.pace(), self.watch.winner);
        // A cell with mixed sizes has asked early only because its calls might have been long.
        let is_early =
            pace.calls < MOST_UNCHECKED_CALLS && situation.has_mixed_sizes() && self.time.used_ns < UNCHECKED_NS;
        if is_early {
            self.watch.due_at = self.watch.due_at.max(MOST_UNCHECKED_CALLS.min(4 * pace.calls));
        }
        if pace.calls < self.watch.due_at {
            return None;
        }
        if self.drift.is_some() && !std::mem::replace(&mut self.is_probed, true) {
            let trials = vec![winner; Drift::PROBE_CALLS.min(most_calls / calls_per_sample)];
            return Some((Errand::Probe, Plan::trials(winner, trials, calls_per_sample)));
        }
        if situation.policy.guards && !winner.is_native() {
            return Some((Errand::Check, self.watch.plan(pace, calls_per_sample, most_calls)));
        }
        self.rest();
        if self.drift.is_none() {
            // There is nothing to look at until the race has moved on.
            self.watch.due_at = self.race_due_at;
        }
        None
    }

    fn end_check(&mut self, ledger: &mut Ledger) {
        self.rest();
        self.announce(ledger);
        if self.watch.is_stale()
            && let Some(stored) = self.stored.take_if(|stored| *stored == self.watch.winner)
        {
            ledger.remarks.push(Remark::Stale { key: self.key, stored });
        }
    }

    fn rest(&mut self) {
        // The untimed calls end with an exchange too. A cell that was raced again waits longer, so that a restless
        // machine does not race for ever.
        self.watch.cost_ns =
            (self.watch.cost_ns + self.overheads.exchange_ns) * f64::from(1u32 << self.reopenings.min(4));
        self.watch.rest(self.pace());
        self.is_probed = false;
    }

    fn announce(&mut self, ledger: &mut Ledger) {
        let preset = self.watch.leader();
        if self.announced.replace(preset) != Some(preset) {
            let among = self.race.as_ref().map_or(2, |race| race.presets.len());
            ledger.remarks.push(Remark::Winner { key: self.key, preset, among });
        }
    }

    fn calls_until_due(&self, situation: Situation<'_>) -> u64 {
        let due_at = self.race_due_at.min(self.watch.due_at);
        if due_at == NEVER {
            return NEVER;
        }
        let calls = due_at.saturating_sub(self.pace.calls);
        if !situation.has_mixed_sizes() {
            return calls;
        }
        let share = if self.watch.leader().is_native() { POLL_SHARE } else { POLL_SHARE_OF_A_PRESET };
        let affordable = (self.overheads.exchange_ns / (share * self.call_ns())) as u64;
        calls.min(affordable.min(4 * self.pace.calls).max(FEWEST_CALLS_PER_POLL))
    }
}
