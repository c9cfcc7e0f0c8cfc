//! One communicator's calls of one collective, variant and size class.

use super::choice::{BoundPreset, ask, situation, traits_of};
use super::course::{Course, describe};
use super::stopwatch::Stopwatch;
use crate::execute::Programs;
use crate::locks::lock;
use crate::notice;
use crate::peers::Peers;
use crate::results::LateTrials;
use crate::settings::Steering;
use colltune_algorithms::{Preset, find, presets_for};
use colltune_host::Reduction;
use colltune_planner::constants::FEWEST_CALLS_BETWEEN_CHECKS;
use colltune_planner::{
    CallTraits, Decision, Errand, Ground, Latitude, Plan, PlanningMode, Situation, Timing, opening,
};
use colltune_tunefmt::{CellKey, Query, adjust, coverage::Reason, summary::Source};
use std::sync::Arc;

/// What a call is to run, and how that is accounted for.
#[derive(Clone, Copy)]
pub struct Assignment {
    pub choice: BoundPreset,
    pub source: Source,
    pub reason: Reason,
}

/// What a cell needs to know of a call that is not a quick one.
pub struct CallFacts<'a> {
    /// What it is classed by.
    pub amount: u64,
    pub reduction: Option<Reduction>,
    /// The bytes that this rank moves, in a cell that has no size.
    pub volume: &'a dyn Fn() -> u64,
}

pub struct LiveCell {
    /// The calls that may run `quick` with nothing else considered.
    quick_calls: u64,
    quick: Assignment,
    /// That of the latest call that was not a quick one.
    latest: Assignment,
    /// Whether the planner needs to hear what each call moves.
    weighs_calls: bool,
    pub programs: Programs,
    pub key: CellKey,
    /// What `quick_calls` was when the calls were last counted.
    counted_quick_calls: u64,
    latitude: Latitude,
    /// What the plan's untimed calls run, and what those run instead whose sums must repeat.
    steady: Assignment,
    sums: Option<Assignment>,
    /// Where rules tell the cell's calls apart: the last call that was looked up, and its ruling.
    latest_ruling: Option<Box<(Query, Option<Assignment>)>>,
    is_shuffled: bool,
    /// Whether rank 0 has yet to find the communicator's name in `I_MPI_TUNING_AUTO_COMM_LIST`.
    awaits_listing: bool,
    pub course: Box<Course>,
    /// Is shared with the one persistent request that has trials.
    turn: Option<Arc<()>>,
    calls: Vec<(&'static Preset, Source, u64)>,
}

impl LiveCell {
    pub fn new(peers: &Peers, key: CellKey, mut latitude: Latitude) -> Self {
        let (settings, lineage, kind) = (&peers.job.settings, &peers.lineage, key.collective.kind);
        if kind.reduces() && lineage.is_reproducible || lineage.topology.misordered.contains(&key.collective) {
            latitude = Latitude::HostOnly;
        }
        let is_listed = settings.communicators.is_empty()
            || lineage.id.is_some_and(|id| settings.communicators.contains(&id.to_string()));
        let awaits_listing = !is_listed && situation(peers, key, latitude).mode() != PlanningMode::Stored;
        let native = BoundPreset { preset: &presets_for(kind)[0], protocol: None };
        let unopened = Assignment { choice: native, source: Source::None, reason: Reason::LeftToHost };
        let mut cell = Self {
            quick_calls: 0,
            quick: unopened,
            latest: unopened,
            weighs_calls: false,
            programs: Programs::default(),
            key,
            counted_quick_calls: 0,
            latitude,
            steady: unopened,
            sums: None,
            latest_ruling: None,
            is_shuffled: false,
            awaits_listing,
            course: Box::new(Course::new(Plan::for_ever(native.preset))),
            turn: None,
            calls: Vec::new(),
        };
        cell.open(peers, if awaits_listing { Latitude::NoTrials } else { latitude });
        if awaits_listing {
            cell.course.plan.steady_calls = 1;
        }
        cell
    }

    /// Makes the first choice, and takes the first plan.
    fn open(&mut self, peers: &Peers, latitude: Latitude) {
        self.count_quick_calls();
        self.latitude = latitude;
        let (job, key) = (peers.job, self.key);
        let least = Query {
            builtin_op: !key.variant.user_operation,
            ..Query::new(key.collective, key.shape, key.size.min_bytes())
        };
        self.course.plan = ask(&self.situation(peers), |situation| {
            let is_ruled_alike = situation.is_ruled_alike();
            let ruling = situation.ruling(&least);
            if let Some(ruling) = ruling.filter(|_| is_ruled_alike) {
                self.steady = self.assignment(peers, situation, ruling);
                (self.sums, self.latest_ruling, self.is_shuffled) = (None, None, false);
                return Plan::for_ever(ruling.preset);
            }
            if !is_ruled_alike {
                self.latest_ruling = Some(Box::new((Query { count: Some(u64::MAX), ..least }, None)));
            }
            self.is_shuffled = matches!(job.settings.steering, Steering::Shuffle(_))
                && !situation.policy.must_repeat(key.collective.kind);
            let first = situation.first_choice(false);
            self.steady = self.assignment(peers, situation, first);
            self.sums = situation.keeps_sums().then(|| self.assignment(peers, situation, situation.first_choice(true)));
            if self.is_shuffled { Plan::for_ever(first.preset) } else { opening(situation, &first) }
        });
    }

    fn situation<'a>(&self, peers: &'a Peers) -> Situation<'a> {
        situation(peers, self.key, self.latitude)
    }

    fn assignment(&self, peers: &Peers, situation: &Situation<'_>, decision: Decision<'_>) -> Assignment {
        let (job, capabilities, collective) = (peers.job, situation.capabilities(), self.key.collective);
        let is_ruled = matches!(decision.ground, Ground::Forced(_) | Ground::LeftToHost | Ground::Pinned(_));
        let source =
            if situation.mode() == PlanningMode::Tuning && !is_ruled { Source::Tuning } else { decision.source() };
        let reason = match decision.ground {
            Ground::LeftToHost | Ground::Pinned(_) => Reason::LeftToHost,
            _ if self.key.variant.user_operation && collective.nonblocking => Reason::Unsupported,
            Ground::Forced(_) | Ground::Rule(_) => Reason::Tuned,
            _ if capabilities.shared_memory || capabilities.point_to_point => match source {
                Source::None if self.awaits_listing || situation.policy.must_repeat(collective.kind) => {
                    Reason::LeftToHost
                }
                Source::None => Reason::NotInFile,
                _ => Reason::Tuned,
            },
            _ if job.machine.has_shared_memory => Reason::NoPreset,
            _ => Reason::NoSharedMemory,
        };
        // A lack of shared memory has had its notice.
        if let (Ground::Forced(_), Some(name), Reason::Tuned) = (decision.ground, decision.passed_over, reason)
            && job.machine.has_shared_memory
            && job.rank == 0
            && let Some(Err(obstacle)) = find(collective.kind, name).map(|preset| situation.transport_of(preset))
        {
            notice::warn(format!(
                "{}: {name} {obstacle}; there native runs instead",
                adjust::variable_name(collective)
            ));
        }
        if peers.group.rank == 0 && self.calls.is_empty() && source != Source::Tuning {
            job.debug(5, || format!("{}: {} ({source:?})", describe(self.key), decision.preset.name));
        }
        Assignment { choice: BoundPreset::chosen(situation, decision.preset), source, reason }
    }

    /// For the rest of the communicator's life. An exchange that is under way goes on, but its plan is not followed.
    pub fn leave_to_host(&mut self, peers: &Peers) {
        let plan = self.course.plan.clone();
        self.open(peers, Latitude::HostOnly);
        self.course.plan = plan;
    }

    fn count_quick_calls(&mut self) {
        let calls = self.counted_quick_calls - self.quick_calls;
        (self.quick_calls, self.counted_quick_calls) = (0, 0);
        self.course.count(calls);
        self.count(self.quick, calls);
    }

    fn count(&mut self, Assignment { choice, source, .. }: Assignment, calls: u64) {
        match self.calls.iter_mut().find(|counted| (counted.0, counted.1) == (choice.preset, source)) {
            Some((_, _, total)) => *total += calls,
            None if calls > 0 => self.calls.push((choice.preset, source, calls)),
            None => {}
        }
    }

    /// Counts a call that needs no thought, if it is one.
    #[inline(always)]
    pub fn assign_quickly(&mut self, has_size: bool, volume: impl FnOnce() -> u64) -> bool {
        let Some(calls_left) = self.quick_calls.checked_sub(1) else { return false };
        self.quick_calls = calls_left;
        if !has_size && self.weighs_calls {
            self.course.traffic.weigh(volume());
        }
        true
    }

    /// That of the call at hand. It stays here, since copying it would cost a short call several nanoseconds.
    #[inline(always)]
    pub fn assigned(&self, is_quick: bool) -> &Assignment {
        if is_quick { &self.quick } else { &self.latest }
    }

    /// For a quick call that turned out not to allow its preset.
    #[cold]
    pub fn note_refused_call(&mut self) {
        self.counted_quick_calls -= 1;
        self.course.count(1);
        self.count(self.refusal(), 1);
    }

    fn refusal(&self) -> Assignment {
        let choice = BoundPreset { preset: &presets_for(self.key.collective.kind)[0], protocol: None };
        Assignment { choice, source: Source::None, reason: Reason::Unsupported }
    }

    /// Whether `colltune verify` switches it between the file's preset and the host.
    pub fn is_compared(&self) -> bool {
        self.course.plan.errand == Errand::Comparison
    }

    /// Assigns any call, and gives a stopwatch if it is to be timed. `shuffled` is how far the shuffle has got.
    pub fn assign(
        &mut self,
        peers: &Peers,
        call: &CallFacts<'_>,
        shuffled: &mut u16,
        is_hosts_turn: bool,
    ) -> Option<Arc<Stopwatch>> {
        self.count_quick_calls();
        let traits = traits_of(self.key, call.amount, call.reduction.as_ref());
        let (assignment, stopwatch) = match self.imposed(peers, &traits, shuffled) {
            Some(assignment) => (assignment, None),
            None => self.next_of_the_plan(peers, &traits, call.volume, is_hosts_turn),
        };
        self.latest = if traits.allows(assignment.choice.preset) { assignment } else { self.refusal() };
        self.count(self.latest, 1);
        stopwatch
    }

    /// What a call would run that is not the plan's.
    pub fn assign_for_good(&mut self, peers: &Peers, call: &CallFacts<'_>, shuffled: &mut u16) -> Assignment {
        let traits = traits_of(self.key, call.amount, call.reduction.as_ref());
        self.imposed(peers, &traits, shuffled).unwrap_or(self.untimed(&traits))
    }

    /// For a persistent request, if the cell has trials and no other request is making them.
    pub fn take_turn(&mut self) -> Option<Arc<()>> {
        let is_free = self.latitude == Latitude::Full && self.latest_ruling.is_none() && self.sums.is_none();
        let has_trials = is_free && !self.course.plan.is_for_ever();
        let turn = self.turn.get_or_insert_default();
        (has_trials && Arc::strong_count(turn) == 1).then(|| turn.clone())
    }

    fn untimed(&self, traits: &CallTraits) -> Assignment {
        self.sums.filter(|_| traits.rounds).unwrap_or(self.steady)
    }

    /// What a rule or the shuffle makes of a call, whatever the plan says.
    fn imposed(&mut self, peers: &Peers, traits: &CallTraits, shuffled: &mut u16) -> Option<Assignment> {
        let situation = self.situation(peers);
        if self.latest_ruling.as_ref().is_some_and(|latest| latest.0 != traits.query) {
            let ruling = situation.ruling(&traits.query).map(|ruling| self.assignment(peers, &situation, ruling));
            **self.latest_ruling.as_mut()? = (traits.query, ruling);
        }
        if let Some(ruling) = self.latest_ruling.as_ref().and_then(|latest| latest.1) {
            return Some(ruling);
        }
        let (Steering::Shuffle(seed), true) = (peers.job.settings.steering, self.is_shuffled) else { return None };
        let presets = presets_for(self.key.collective.kind);
        presets.iter().find_map(|_| {
            *shuffled = (*shuffled + 1) % presets.len() as u16;
            let preset = &presets[(usize::from(*shuffled) + (seed % presets.len() as u64) as usize) % presets.len()];
            let choice =
                BoundPreset::of(&situation, preset).filter(|_| !preset.is_native() && traits.allows(preset))?;
            Some(Assignment { choice, source: Source::Shuffled, reason: Reason::Tuned })
        })
    }

    fn next_of_the_plan(
        &mut self,
        peers: &Peers,
        traits: &CallTraits,
        volume: &dyn Fn() -> u64,
        is_hosts_turn: bool,
    ) -> (Assignment, Option<Arc<Stopwatch>>) {
        self.move_on(peers);
        let (situation, mut untimed) = (self.situation(peers), self.untimed(traits));
        if is_hosts_turn && self.is_compared() {
            untimed.choice = BoundPreset::chosen(&situation, situation.native());
            if let Some(trial) = self.course.plan.trials.get_mut(self.course.calls as usize) {
                *trial = situation.native();
            }
        }
        let (course, is_mixed) = (&mut *self.course, situation.has_mixed_sizes());
        let (done, length) = (course.calls, u64::from(course.plan.calls_per_trial));
        let trial = course.plan.trials.get((done / length) as usize).copied();
        let bytes = if is_mixed { volume() } else { 0 };
        course.count(1);
        self.weighs_calls = is_mixed && peers.group.rank == 0 && !course.plan.is_for_ever();
        if is_mixed {
            course.traffic.weigh(bytes);
        }
        let now_ns = || if course.plan.errand == Errand::Check { peers.job.outside.now_ns() } else { 0 };
        let Some(preset) = trial else {
            if done == course.plan.trial_calls() {
                course.batch.end_trial(now_ns());
            }
            // The plan's last call takes the long way, on which the cell asks for the next.
            let calls_left = course.plan.calls().saturating_sub(done + 2);
            self.allow_quick_calls(peers, self.steady, calls_left);
            return (untimed, None);
        };
        if done.is_multiple_of(length) {
            course.batch.begin_trial(now_ns());
        }
        let calls_left = length - 1 - done % length;
        let changes_a_sum = self.sums.is_some() && traits.rounds;
        if changes_a_sum || !traits.allows(preset) || self.latitude == Latitude::HostOnly {
            return (untimed, None);
        }
        let stopwatch = course.batch.time(bytes, calls_left == 0);
        let assignment = Assignment { choice: BoundPreset::chosen(&situation, preset), ..self.steady };
        if !is_mixed {
            self.allow_quick_calls(peers, assignment, calls_left.saturating_sub(1));
        }
        (assignment, stopwatch)
    }

    fn allow_quick_calls(&mut self, peers: &Peers, assignment: Assignment, calls: u64) {
        let depends_on_operation = self.sums.is_some_and(|sums| sums.choice.preset != assignment.choice.preset);
        let may_end_a_block = peers.job.settings.policy.mode == PlanningMode::Verify;
        if self.latest_ruling.is_none() && !self.is_shuffled && !depends_on_operation && !may_end_a_block {
            (self.quick, self.quick_calls, self.counted_quick_calls) = (assignment, calls, calls);
        }
    }

    fn move_on(&mut self, peers: &Peers) {
        if !self.course.move_on(peers.log.number) {
            return;
        }
        if self.latitude == Latitude::HostOnly {
            self.course.plan = Plan::for_ever(self.steady.choice.preset);
        } else if !self.awaits_listing {
            self.steady.choice = BoundPreset::chosen(&self.situation(peers), self.course.plan.steady);
        } else if self.course.plan.is_for_ever() {
            self.awaits_listing = false;
            self.open(peers, Latitude::Full);
        }
    }

    /// For rank 0. Its answer to a cell that awaits listing is to go on waiting, or else a plan with no end.
    pub fn next_plan(&mut self, peers: &Peers, times: &[Option<Timing>]) -> Plan {
        let (job, steady) = (peers.job, self.steady.choice.preset);
        // Names are local to a rank, and a communicator may get its name late.
        if self.awaits_listing && !job.settings.communicators.contains(&job.outside.comm_name(peers.lineage.comm)) {
            return Plan::untimed(steady, FEWEST_CALLS_BETWEEN_CHECKS);
        }
        if self.awaits_listing || self.latitude == Latitude::HostOnly {
            return Plan::for_ever(steady);
        }
        self.count_quick_calls();
        self.course.report(job, &self.situation(peers), times)
    }

    /// Hands what the cell has learnt to the job. `name` is the same on all ranks, and no other cell's.
    pub fn retire(mut self, peers: &Peers, name: u64) {
        self.count_quick_calls();
        let (course, situation) = (&self.course, self.situation(peers));
        let is_kept = situation.policy.keeps_times() && situation.mode() != PlanningMode::Stored;
        if is_kept && !course.batch.is_empty() && !course.is_reported {
            // A preset's first call is its warm-up.
            let is_warm = |(at, preset): (usize, &&Preset)| {
                let before = course.plan.trials[..at].contains(preset) || course.plan.calls_per_trial > 1;
                let here = course.plan.trials.iter().filter(|trial| *trial == preset).count() as u64;
                before || self.calls.iter().any(|counted| counted.0 == *preset && counted.2 > here)
            };
            let presets = course.plan.trials.iter().enumerate().map(|trial| is_warm(trial).then_some(trial.1.id.0));
            let trials =
                LateTrials { key: self.key, presets: presets.collect(), readings: course.batch.readings().collect() };
            lock(&peers.job.results).keep_late_trials((name, course.serial), trials);
        }
        // A call counts once.
        if peers.group.rank == 0 {
            let mut results = lock(&peers.job.results);
            if is_kept && self.steady.source == Source::Tuning && self.steady.reason == Reason::Tuned {
                results.ledger.findings.measured.entry(self.key).or_default();
            }
            for (preset, source, calls) in self.calls {
                results.count(self.key, preset, source, calls);
            }
        }
    }
}
