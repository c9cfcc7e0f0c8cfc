//! One communicator's calls of one collective and size class.

use super::batch::{Batch, MOST_CALLS, MOST_CALLS_ON_A_BOARD};
use super::choice::{BoundPreset, capabilities};
use super::planning::{Planning, may_wait_for_all};
use super::rules::Rules;
use super::stopwatch::Stopwatch;
use crate::execute::Programs;
use crate::locks::lock;
use crate::peers::Peers;
use crate::settings::Steering;
use colltune_algorithms::{Preset, find};
use colltune_host::{Invocation, Reduction};
use colltune_planner::{PLAN_WORDS, Plan, describe};
use colltune_tunefmt::{CellKey, coverage::Reason, summary::Source};
use std::sync::Arc;

/// What one call is to do.
pub struct CallDecision {
    pub choice: BoundPreset,
    pub reason: Reason,
    pub timed: Option<TimedCall>,
}

/// One of a trial's calls.
pub struct TimedCall {
    pub stopwatch: Arc<Stopwatch>,
    /// Whether the ranks are to meet first.
    pub lines_up: bool,
    /// For a sum that must not change: the preset to time instead, in a dry run whose result is thrown away.
    pub dry_run: Option<BoundPreset>,
}

pub struct LiveCell {
    /// The calls that may run `steady` with nothing else considered.
    quick_calls: u64,
    steady: BoundPreset,
    reason: Reason,
    /// Whether the planner needs to hear what each call moves.
    weighs_calls: bool,
    pub programs: Programs,
    pub key: CellKey,
    /// What `quick_calls` was when the calls were last counted.
    counted_quick_calls: u64,
    source: Source,
    rules: Option<Box<Rules>>,
    /// What reductions that round must run, where a file has to give the same sums in every run.
    keeps_sums_with: Option<BoundPreset>,
    /// Its `steady_calls` are those that are left.
    plan: Plan,
    batch: Batch,
    /// `None` for a cell that never changes its preset.
    planning: Option<Box<Planning>>,
    calls: Vec<(&'static Preset, Source, u64)>,
}

impl LiveCell {
    /// `bytes` is the size of the first call, or the most neighbours.
    pub fn new(peers: &Peers, key: CellKey, bytes: u64, has_room: bool) -> Self {
        let (settings, kind) = (&peers.job.settings, key.collective.kind);
        let mut cell = Self {
            quick_calls: 0,
            steady: BoundPreset::native(kind),
            reason: Reason::Tuned,
            weighs_calls: false,
            programs: Programs::default(),
            key,
            counted_quick_calls: 0,
            source: Source::None,
            rules: Rules::of(peers, key, settings.follows_file(kind)).map(Box::new),
            keeps_sums_with: None,
            plan: Plan::for_ever(BoundPreset::native(kind).preset),
            batch: Batch::default(),
            planning: None,
            calls: Vec::new(),
        };
        cell.steady = cell.choice_of(peers, cell.steady.preset);
        if settings.leaves_to_host(key.collective) || kind.reduces() && peers.lineage.is_reproducible {
            cell.leave_to_host();
        } else if let Some((choice, source)) = cell.ruling_for_all(peers, bytes) {
            (cell.steady, cell.source) = (choice, source);
            cell.allow_quick_calls();
        } else if !settings.shuffles(kind) {
            cell.open(peers, bytes, has_room);
        }
        cell
    }

    /// Rules that make the same of all the cell's calls are looked up only once.
    fn ruling_for_all(&mut self, peers: &Peers, bytes: u64) -> Option<(BoundPreset, Source)> {
        self.rules.take_if(|rules| rules.are_uniform(peers))?.ruling(peers, bytes, None)
    }

    fn open(&mut self, peers: &Peers, bytes: u64, has_room: bool) {
        let (job, kind) = (peers.job, self.key.collective.kind);
        let (planning, plan) = Planning::open(peers, self.key, bytes, has_room);
        let (opening, follows_file) = (&planning.opening, job.settings.follows_file(kind));
        let is_tuned = !follows_file && job.settings.steering == Steering::Tuning;
        self.source = if is_tuned { Source::Tuning } else { opening.source };
        let able = capabilities(job, &peers.group.topology, self.key.collective);
        if !able.shared_memory && !able.point_to_point {
            self.reason = if job.machine.has_shared_memory { Reason::NoPreset } else { Reason::NoSharedMemory };
        } else if self.source == Source::None {
            self.reason = if job.settings.must_repeat(kind) { Reason::LeftToHost } else { Reason::NotInFile };
        }
        // Only two numbers add up alike in any order.
        if follows_file && kind.reduces() && self.key.shape.ranks > 2 {
            self.keeps_sums_with = Some(self.choice_of(peers, opening.stored));
        }
        if peers.group.rank == 0 && follows_file {
            job.debug(5, || format!("{}: {} ({:?})", describe(self.key), plan.steady.name, self.source));
        }
        if plan.steady_calls != u64::MAX || !plan.trials.is_empty() {
            self.planning = Some(Box::new(planning));
        }
        self.follow(peers, plan);
    }

    /// For the rest of the communicator's life.
    pub fn leave_to_host(&mut self) {
        self.count_quick_calls();
        self.steady = BoundPreset::native(self.key.collective.kind);
        (self.rules, self.keeps_sums_with, self.weighs_calls) = (None, None, false);
        (self.source, self.reason, self.plan) = (Source::None, Reason::LeftToHost, Plan::for_ever(self.steady.preset));
        self.allow_quick_calls();
    }

    pub fn is_left_to_host(&self) -> bool {
        self.reason == Reason::LeftToHost
    }

    fn choice_of(&self, peers: &Peers, preset: &'static Preset) -> BoundPreset {
        let native = BoundPreset::native(preset.kind);
        bind(peers, self.key, preset).or_else(|| bind(peers, self.key, native.preset)).unwrap_or(native)
    }

    fn follow(&mut self, peers: &Peers, plan: Plan) {
        self.count_quick_calls();
        self.steady = self.choice_of(peers, plan.steady);
        let is_final = plan.steady_calls == u64::MAX;
        self.weighs_calls = peers.group.rank == 0 && !self.key.collective.kind.has_size() && !is_final;
        self.plan = plan;
        self.batch.clear();
        self.allow_quick_calls();
    }

    /// An info key may have given the cell to the host while the ranks were exchanging.
    fn adopt(&mut self, peers: &Peers, words: &[u64; PLAN_WORDS]) {
        if !self.is_left_to_host() {
            self.follow(peers, Plan::decode(words));
        }
    }

    /// The last call of a plan takes the long way, which brings the next plan.
    fn allow_quick_calls(&mut self) {
        let has_trials_left = self.batch.started_calls() < self.plan.timed_calls();
        let depends_on_operation = self.keeps_sums_with.is_some_and(|stored| stored.preset != self.steady.preset);
        if self.rules.is_none() && !has_trials_left && !depends_on_operation {
            self.quick_calls = self.plan.steady_calls.saturating_sub(1);
            self.counted_quick_calls = self.quick_calls;
        }
    }

    fn count_quick_calls(&mut self) {
        let calls = self.counted_quick_calls - self.quick_calls;
        (self.quick_calls, self.counted_quick_calls) = (0, 0);
        self.count_steady_calls(calls);
        self.count(self.steady.preset, self.source, calls);
    }

    fn count_steady_calls(&mut self, calls: u64) {
        if self.plan.steady_calls != u64::MAX {
            self.plan.steady_calls = self.plan.steady_calls.saturating_sub(calls);
        }
        if let Some(planning) = &mut self.planning {
            planning.traffic.calls += calls;
        }
    }

    fn count(&mut self, preset: &'static Preset, source: Source, calls: u64) {
        match self.calls.iter_mut().find(|counted| (counted.0, counted.1) == (preset, source)) {
            Some((_, _, total)) => *total += calls,
            None if calls > 0 => self.calls.push((preset, source, calls)),
            None => {}
        }
    }

    /// The choice for a call of a settled cell.
    #[inline(always)]
    pub fn decide_quickly(&mut self, peers: &Peers, call: &impl Invocation) -> Option<(BoundPreset, Reason)> {
        self.quick_calls = self.quick_calls.checked_sub(1)?;
        if !call.kind().has_size() && self.weighs_calls {
            self.weigh(call.volume(&peers.lineage.membership));
        }
        Some((self.steady, self.reason))
    }

    #[inline]
    fn weigh(&mut self, bytes: u64) {
        if let Some(planning) = &mut self.planning {
            planning.traffic.bytes += bytes;
            planning.traffic.largest_call_bytes = planning.traffic.largest_call_bytes.max(bytes);
        }
    }

    /// For a quick call that turned out not to allow its choice.
    #[cold]
    pub fn note_refused_call(&mut self) {
        self.counted_quick_calls -= 1;
        self.count_steady_calls(1);
        self.count(BoundPreset::native(self.key.collective.kind).preset, Source::None, 1);
    }

    /// What a rule makes of the call, if one does.
    pub fn ruling(&mut self, peers: &Peers, size: u64, reduction: Option<&Reduction>) -> Option<(BoundPreset, Source)> {
        self.rules.as_mut()?.ruling(peers, size, reduction)
    }

    /// What an untimed call runs under the plan.
    pub fn steady_choice(&self, reduction: Option<&Reduction>) -> (BoundPreset, Source) {
        match self.keeps_sums_with {
            Some(stored) if reduction.is_some_and(Reduction::rounds) => (stored, self.source),
            _ => (self.steady, self.source),
        }
    }

    fn allows(&self, choice: &BoundPreset, size: u64, reduction: Option<&Reduction>) -> bool {
        let collective = self.key.collective;
        (reduction.is_some() || !collective.kind.reduces()) && choice.allows(reduction, size, collective.nonblocking)
    }

    /// Counts a call. A preset that the call does not allow gives way to `native`.
    pub fn untimed(
        &mut self,
        (choice, source): (BoundPreset, Source),
        size: u64,
        reduction: Option<&Reduction>,
    ) -> CallDecision {
        let (choice, source, reason) = match source {
            _ if !self.allows(&choice, size, reduction) => {
                (BoundPreset::native(choice.preset.kind), Source::None, Reason::Unsupported)
            }
            Source::Forced | Source::Rule => (choice, source, Reason::Tuned),
            _ => (choice, source, self.reason),
        };
        self.count(choice.preset, source, 1);
        CallDecision { choice, reason, timed: None }
    }

    /// The next call of the plan.
    pub fn next_call(
        &mut self,
        peers: &Peers,
        call: &dyn Invocation,
        size: u64,
        reduction: Option<&Reduction>,
    ) -> CallDecision {
        self.count_quick_calls();
        let (collective, steady) = (self.key.collective, self.steady_choice(reduction));
        let trial = self.plan.trial_at(self.batch.started_calls());
        let needs_volume = !collective.kind.has_size() && (self.weighs_calls || trial.is_some());
        let bytes = if needs_volume { call.volume(&peers.lineage.membership) } else { size };
        self.weigh(bytes);
        let keeps_sum = self.keeps_sums_with.is_some() && reduction.is_some_and(Reduction::rounds);
        if let Some(planning) = &mut self.planning {
            planning.has_kept_sums |= keeps_sum;
            planning.traffic.calls += u64::from(trial.is_some());
        }
        let Some(preset) = trial else {
            self.count_steady_calls(1);
            self.allow_quick_calls();
            return self.untimed(steady, size, reduction);
        };

        let needs_dry_run = keeps_sum && preset != steady.0.preset;
        // A user's operation may have effects of its own, and a call that has only started cannot run twice.
        let can_run_twice = !collective.nonblocking && reduction.is_some_and(Reduction::is_builtin);
        let choice = bind(peers, self.key, preset)
            .filter(|choice| self.allows(choice, size, reduction) && (can_run_twice || !needs_dry_run));
        let Some(choice) = choice else {
            self.batch.add(None);
            return self.untimed(steady, size, reduction);
        };
        let starts_trial = self.batch.started_calls().is_multiple_of(self.plan.calls_per_trial as usize);
        let timed = TimedCall {
            stopwatch: Arc::new(Stopwatch::new(bytes)),
            lines_up: may_wait_for_all(collective) && starts_trial && self.batch.lines_up(peers),
            dry_run: if needs_dry_run { Some(choice) } else { None },
        };
        self.batch.add(Some(timed.stopwatch.clone()));
        let real = if needs_dry_run { steady } else { (choice, self.source) };
        CallDecision { timed: Some(timed), ..self.untimed(real, size, reduction) }
    }

    pub fn needs_a_plan(&self) -> bool {
        self.plan.steady_calls == 0 && self.batch.started_calls() >= self.plan.timed_calls() && self.planning.is_some()
    }

    /// Collective and blocking.
    pub fn exchange_by_messages(&mut self, peers: &mut Peers) {
        let times = self.batch.pool_by_messages(peers);
        let mut words = [0; PLAN_WORDS];
        if peers.group.rank == 0
            && let Some(planning) = self.planning.as_mut()
        {
            words = planning.next_plan(peers, &times, MOST_CALLS).encode();
        }
        peers.broadcast(&mut words);
        self.adopt(peers, &words);
    }

    /// Takes this rank's next step in an exchange on the board, and says whether it is over. It never waits.
    pub fn exchange_on_board(&mut self, peers: &mut Peers, is_posted: &mut bool) -> bool {
        const NO_BOARD: &str = "only a communicator with a board exchanges there";
        let board = peers.log.board.as_mut().expect(NO_BOARD);
        *is_posted = *is_posted || self.batch.post(board);
        if *is_posted
            && peers.group.rank == 0
            && let Some(planning) = self.planning.as_mut()
            && let Some(times) = self.batch.pool_from_board(board, peers.job.settings.policy.race.policy)
        {
            let plan = planning.next_plan(peers, &times, MOST_CALLS_ON_A_BOARD);
            peers.log.board.as_mut().expect(NO_BOARD).seal(&plan.encode());
        }
        let Some(words) = peers.log.board.as_mut().expect(NO_BOARD).pass_gate() else { return false };
        self.adopt(peers, &words);
        true
    }

    /// Collective and blocking, at the end of the run.
    pub fn report_unfinished_batch(&mut self, peers: &mut Peers) {
        let times = self.batch.pool_by_messages(peers);
        if peers.group.rank == 0
            && !times.is_empty()
            && let Some(planning) = self.planning.as_mut()
        {
            planning.report(peers, &times);
        }
    }

    /// A call counts once, so only rank 0 passes anything on.
    pub fn retire(mut self, peers: &Peers) {
        if peers.group.rank != 0 {
            return;
        }
        self.count_quick_calls();
        if let Some(planning) = self.planning {
            planning.park(peers);
        }
        let mut results = lock(&peers.job.results);
        for (preset, source, calls) in self.calls {
            results.count(self.key, preset, source, calls);
        }
    }
}

/// Where the host would put the blocks in another order than the presets do, the preset that is most like the host's own
/// algorithm runs in place of `native`.
fn bind(peers: &Peers, key: CellKey, preset: &'static Preset) -> Option<BoundPreset> {
    let is_misordered = preset.is_native() && peers.lineage.topology.misordered.contains(&key.collective);
    let preset = if is_misordered { find(preset.kind, "direct")? } else { preset };
    BoundPreset::of(peers.job, &peers.group.topology, key, preset)
}
