//! Rank 0's side of a cell: it turns times into evidence, and makes the plans after the first.
//!
//! Each plan does one thing. In order of urgency that is the guard's check, the next batch of the race, or untimed calls
//! until one of those is due.

use crate::{
    findings::Findings,
    mix::Mix,
    opening::unchecked_calls,
    plan::{Errand, Plan},
    policy::PlanningMode,
    racing::PresetRace,
    report::CellReport,
    situation::Situation,
};
use colltune_algorithms::Preset;
use colltune_tunefmt::{Evidence, Kind, summary::Source};
use colltune_tuner::{Experience, Guard, NextBatch, Stakes, constants::*};

const NEVER: u64 = u64::MAX;

/// What a process's planners share.
#[derive(Default)]
pub(crate) struct Commons {
    /// The results of this run's races, from which the next know what to expect.
    learnt: Experience,
    /// What all races have lost.
    spent_ns: f64,
}

pub(crate) struct Planner {
    random: fastrand::Rng,
    mix: Mix,
    /// A call of what serves the cell, and one of `native`; 0 until one has been timed.
    call_ns: f64,
    native_ns: f64,
    /// The least that an exchange has cost.
    exchange_ns: f64,

    winner: &'static Preset,
    race: Option<Box<PresetRace>>,
    /// In the cell's calls, as is `check_due_at`.
    race_due_at: u64,
    /// What the race has lost.
    spent_ns: f64,

    guard: Guard,
    check_due_at: u64,
    /// What the check that is under way has lost.
    check_ns: f64,
    /// The presets that have had their first call in a comparison.
    warm: Vec<&'static Preset>,
}

impl Planner {
    pub fn new(situation: &Situation<'_>) -> Self {
        let first = situation.first_choice(false);
        let races = situation.mode() == PlanningMode::Tuning || matches!(first.source(), Source::Borrowed(_));
        Self {
            random: situation.random().fork(),
            mix: Mix::default(),
            call_ns: 0.0,
            native_ns: 0.0,
            exchange_ns: f64::INFINITY,
            winner: first.preset,
            race: None,
            race_due_at: if races { 0 } else { NEVER },
            spent_ns: 0.0,
            guard: Guard::default(),
            check_due_at: unchecked_calls(situation),
            check_ns: 0.0,
            warm: Vec::new(),
        }
    }

    /// What serves the cell.
    pub fn leader(&self, situation: &Situation<'_>) -> &'static Preset {
        if self.guard.has_vetoed() { situation.native() } else { self.winner }
    }

    /// How many presets the leader was chosen from.
    pub fn field(&self) -> usize {
        self.race.as_ref().map_or(2, |race| race.presets.len())
    }

    pub fn take_report(
        &mut self,
        situation: &Situation<'_>,
        report: &CellReport<'_>,
        commons: &mut Commons,
        findings: &mut Findings,
    ) {
        let plan = report.plan;
        if self.mix.observe(&report.traffic) {
            // A file has room for one kind of traffic in a cell.
            findings.measured.remove(&situation.key);
            (self.race, self.guard, self.check_due_at) = (None, Guard::default(), 0);
            (self.call_ns, self.native_ns, self.spent_ns) = (0.0, 0.0, 0.0);
            self.race_due_at = if self.race_due_at == NEVER { NEVER } else { 0 };
        }
        // An opening may have been a race's first batch.
        if plan.errand == Errand::Race && plan.trials.len() > 1 && self.race.is_none() {
            self.start_race(situation, &plan.trials, commons);
        }
        let trials = plan.trials.iter().copied().zip(report.times);
        let samples: Vec<_> =
            trials.map(|(preset, timing)| (preset, timing.and_then(|it| self.mix.scaled_ns(it)))).collect();
        let too_short = report.times.iter().flatten().filter(|&&timing| self.mix.scaled_ns(timing).is_none()).count();
        let is_widened = 2 * too_short > samples.len() && self.mix.widen();
        // A check of an earlier winner, on another communicator, says nothing of this one.
        let is_check = plan.errand == Errand::Check && plan.trials.contains(&self.winner);
        for (&(preset, ns), timing) in samples.iter().zip(report.times) {
            let counts = match plan.errand {
                _ if is_widened && ns.is_none() => false,
                Errand::Race => self.race.as_mut().is_some_and(|race| race.record(preset, ns)),
                Errand::Check => true,
                Errand::Comparison => ns.is_some() && self.is_warm(preset),
            };
            let (Some(ns), Some(timing), true) = (ns, timing, counts) else { continue };
            findings.measured.entry(situation.key).or_default().record(preset.name, ns);
            if is_check {
                self.guard.record(preset.is_native(), ns, timing.stretch_ns / u64::from(plan.calls_per_trial));
            }
        }
        let is_concluded = is_check && !is_widened && self.guard.conclude();
        if let Some(leader) = self.race.as_ref().and_then(|race| race.leader()).filter(|&leader| leader != self.winner)
        {
            self.winner = leader;
            self.guard.restart();
        }

        let cost_ns = self.cost_ns(situation, report, &samples);
        if plan.errand == Errand::Race && !plan.trials.is_empty() {
            self.spent_ns += cost_ns;
            commons.spent_ns += cost_ns;
        } else {
            self.check_ns += cost_ns;
        }
        if is_check {
            self.check_due_at = if is_concluded { self.next_check() } else { 0 };
        }
    }

    fn is_warm(&mut self, preset: &'static Preset) -> bool {
        let is_warm = self.warm.contains(&preset);
        if !is_warm {
            self.warm.push(preset);
        }
        is_warm
    }

    /// Takes note of what calls and exchanges take, and gives what the plan has lost against the leader's untimed calls.
    fn cost_ns(
        &mut self,
        situation: &Situation<'_>,
        report: &CellReport<'_>,
        samples: &[(&Preset, Option<u64>)],
    ) -> f64 {
        // Interruptions and warm-up only ever add time.
        let warm_ns = |of: &Preset| {
            let times: Evidence =
                samples.iter().filter(|sample| sample.0 == of).filter_map(|sample| sample.1).collect();
            times.quantile_ns(0.0).map(|ns| ns.max(1.0))
        };
        let leader = self.leader(situation);
        self.call_ns = warm_ns(leader).unwrap_or(self.call_ns);
        self.native_ns = warm_ns(situation.native()).unwrap_or(self.native_ns);
        self.exchange_ns = self.exchange_ns.min(report.overhead_ns as f64);

        let rivals = samples.iter().filter(|sample| sample.0 != leader).filter_map(|sample| sample.1);
        let lost_ns: f64 = rivals.map(|ns| (ns as f64).min(INTERRUPTED_CALLS * self.call_ns) - self.call_ns).sum();
        let calls = (f64::from(report.plan.calls_per_trial) / f64::from(self.mix.spacing())).max(1.0);
        // A winner that has been vetoed may cost far more than its calls show.
        let stretches = report.plan.trials.iter().zip(report.times).filter_map(|(preset, it)| Some((preset, (*it)?)));
        let slowed_ns: f64 =
            stretches.map(|(preset, it)| it.stretch_ns as f64 * if preset.is_native() { -1.0 } else { 1.0 }).sum();
        (lost_ns.abs() * calls).max(if self.guard.has_vetoed() { slowed_ns } else { 0.0 }) + report.overhead_ns as f64
    }

    /// The time of a mean call.
    fn mean_ns(&self) -> f64 {
        self.call_ns * self.mix.worth() / self.mix.calls().max(1) as f64
    }

    /// Stretches grow with the time that the cell has taken, so a host that is far slower gets few calls.
    fn stretch_calls(&self) -> u64 {
        (self.mix.worth() * (self.call_ns / self.native_ns).min(1.0) / CALLS_PER_STRETCH_CALL) as u64
    }

    /// The first checks lie closer than their share allows, since either side may be a slow starter.
    fn next_check(&mut self) -> u64 {
        let calls = self.mix.calls();
        let affordable = (std::mem::take(&mut self.check_ns) / (CHECK_SHARE * self.mean_ns())) as u64;
        calls.saturating_add(affordable.min(calls.saturating_mul(GROWTH)).max(FEWEST_CALLS_BETWEEN_CHECKS))
    }

    pub fn next_plan(&mut self, situation: &Situation<'_>, run_ns: u64, commons: &mut Commons) -> Plan {
        let (calls, spacing, native) = (self.mix.calls(), self.mix.trial_calls(), situation.native());
        if situation.mode() == PlanningMode::Verify {
            return Plan::comparison(self.winner);
        }
        let (leader, is_guarded) = (self.leader(situation), situation.policy.guards && !self.winner.is_native());
        if is_guarded && calls >= self.check_due_at {
            // Until this check is reported, the cell's other communicators make none.
            self.check_due_at = calls + FEWEST_CALLS_BETWEEN_CHECKS;
            let check = Plan::check(leader, self.winner, native, self.stretch_calls(), &mut self.random);
            return Plan { calls_per_trial: check.calls_per_trial.max(spacing), ..check };
        }
        if calls >= self.race_due_at
            && let Some(trials) = self.next_batch(situation, run_ns, commons)
        {
            return Plan::trials(Errand::Race, leader, trials, spacing);
        }
        let due_at = if is_guarded { self.race_due_at.min(self.check_due_at) } else { self.race_due_at };
        if due_at == NEVER {
            return Plan::for_ever(leader);
        }
        // The traffic may change at any time, so such a cell reports as often as it can afford.
        let affordable = ((self.exchange_ns / (CHECK_SHARE * self.mean_ns())) as u64).max(UNCHECKED_CALLS);
        Plan::untimed(leader, (due_at - calls).min(if situation.has_mixed_sizes() { affordable } else { NEVER }))
    }

    fn start_race(&mut self, situation: &Situation<'_>, required: &[&Preset], commons: &Commons) {
        let is_whole_row = matches!(situation.kind(), Kind::Alltoallv | Kind::Alltoallw);
        let blocks = if is_whole_row { situation.key.shape.ranks.into() } else { 1 };
        let bytes = situation.bytes().max(self.mix.raced_bytes() / blocks);
        let required = [required, &[self.winner]].concat();
        self.race = Some(Box::new(PresetRace::new(situation, bytes, &required, &commons.learnt)));
    }

    /// What the race may still lose.
    fn affordable_ns(&self, situation: &Situation<'_>, run_ns: u64, commons: &Commons) -> f64 {
        let (policy, calls) = (situation.policy, self.mix.worth());
        if !policy.keeps_times() {
            return policy.trial_share.unwrap_or(PASSING_SHARE) * calls * self.call_ns - self.spent_ns;
        }
        let share = policy.trial_share.unwrap_or(LASTING_SHARE);
        let of_cell_ns = share * calls.max(FEWEST_LASTING_CALLS) * self.call_ns.max(self.native_ns);
        // A cell takes no more of the run's share than it leaves to the others.
        let of_run_ns = share * (run_ns as f64).max(SHORTEST_RUN_NS) - commons.spent_ns;
        of_cell_ns.max(UNNOTICED_NS).min(of_run_ns) - self.spent_ns
    }

    /// The race's next trials, if they are worth their cost and affordable.
    fn next_batch(
        &mut self,
        situation: &Situation<'_>,
        run_ns: u64,
        commons: &mut Commons,
    ) -> Option<Vec<&'static Preset>> {
        if self.call_ns == 0.0 && self.spent_ns == 0.0 {
            // Nothing can be afforded before the price of a call is known.
            return Some(vec![self.leader(situation)]);
        }
        let (calls, affordable_ns) = (self.mix.calls(), self.affordable_ns(situation, run_ns, commons));
        let is_demanded = situation.mode() == PlanningMode::Tuning && situation.policy.race.iterations > 1;
        if self.race.is_none() && (is_demanded || affordable_ns >= RACE_ENTRY * (self.call_ns + self.exchange_ns)) {
            self.start_race(situation, &[], commons);
        }
        // A cell is expected to be called as often again as it has been.
        let (calls_to_come, overhead_ns) = (self.mix.worth(), self.exchange_ns / MOST_TRIALS as f64);
        let stakes = Stakes { calls_to_come, overhead_ns, affordable_ns, most_trials: MOST_TRIALS };
        // Trials come in bursts that lie ever further apart, so that most of a program's steps have none.
        let mut pause = calls / 2;
        if let Some(race) = &mut self.race {
            match race.next_batch(stakes) {
                NextBatch::Trials(candidates) => {
                    return Some(candidates.into_iter().map(|at| race.presets[at]).collect());
                }
                NextBatch::TooDear => {}
                NextBatch::Settled => pause = calls.saturating_mul(GROWTH / 2),
            }
            commons.learnt.insert(situation.key, race.scores());
        }
        self.race_due_at = calls.saturating_add(pause.max(UNCHECKED_CALLS / 2));
        None
    }
}
