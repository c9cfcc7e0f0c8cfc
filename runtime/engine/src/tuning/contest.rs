//! A tuned or guarded cell's current batch of trials, and the exchange of their times for the next plan.

use super::{
    Stopwatch,
    arrivals::Arrivals,
    choice::capabilities,
    plan::Plan,
    referee::{self, Brief, Referee},
    stopwatch::Reading,
};
use crate::{Job, comm::Lane, lock, settings::Steering};
use colltune_algorithms::Preset;
use colltune_host::Combine;
use colltune_shm::{Board, PLAN_WORDS, SAMPLE_WORDS};
use colltune_tuner::{MAX_TRIALS, Pooling};
use std::sync::Arc;

/// A communicator may get its name late, so one that is not listed is looked at again after this many calls.
const UNLISTED_SPELL: u64 = 1000;
const MOST_BOARD_TRIALS: usize = SAMPLE_WORDS / Reading::WORDS;
const OPENING_ROUNDS: usize = 4;
const MISSING: u64 = i64::MAX as u64;

pub struct Contest {
    brief: Brief,
    /// Whether the communicator's allowance of memory covers it.
    has_room: bool,
    batch: Vec<&'static Preset>,
    /// For each trial that has started; None where the call did not allow the preset.
    stopwatches: Vec<Option<Arc<Stopwatch>>>,
    /// Whether the batch is the fixed one that needed no plan.
    is_opening: bool,
    arrivals: Arrivals,
    /// Rank 0's alone: the referee, and whether it has had the batch's times.
    referee: Option<Referee>,
    is_reported: bool,
}

impl Contest {
    pub fn new(job: &Job, lane: &Lane, brief: Brief, has_room: bool) -> Self {
        let is_opening = brief.key.collective.nonblocking
            && lane.board.is_none()
            && has_room
            && brief.guarded.is_none()
            && job.settings.communicators.is_empty();
        let batch = if is_opening { opening(job, lane, brief) } else { Vec::new() };
        let (stopwatches, arrivals) = Default::default();
        Self { brief, has_room, batch, stopwatches, is_opening, arrivals, referee: None, is_reported: false }
    }

    /// For blocking trials. Nodes share no clock by which to tell a late rank.
    pub fn lines_up(&self, job: &Job, lane: &Lane) -> bool {
        job.settings.lines_up || !lane.group.is_on_one_node() || self.arrivals.are_blurring()
    }

    pub fn next_trial(&self) -> Option<&'static Preset> {
        self.batch.get(self.stopwatches.len()).copied()
    }

    pub fn start_trial(&mut self, stopwatch: Option<Arc<Stopwatch>>) {
        self.stopwatches.push(stopwatch);
    }

    pub fn adopt(&mut self, trials: Vec<&'static Preset>) {
        self.stopwatches.clear();
        (self.batch, self.is_opening, self.is_reported) = (trials, false, false);
    }

    fn readings(&self) -> impl Iterator<Item = Option<Reading>> {
        self.stopwatches.iter().map(|stopwatch| stopwatch.as_ref()?.reading())
    }

    /// Collective and blocking.
    pub fn exchange(&mut self, job: &Job, lane: &mut Lane) -> Plan {
        self.pool_times(job, lane);
        let mut words =
            if lane.group.rank == 0 { self.next_plan(job, lane, MAX_TRIALS).encode() } else { [0; PLAN_WORDS] };
        lane.broadcast(job, &mut words);
        Plan::decode(&words)
    }

    /// Collective and blocking.
    pub fn pool_times(&mut self, job: &Job, lane: &mut Lane) {
        let readings: Vec<_> = self.readings().collect();
        if readings.is_empty() {
            return;
        }
        let entries = readings.iter().map(|reading| reading.map_or(MISSING, |it| it.entry_ns));
        // The greatest of these gives the first exit.
        let exits = readings.iter().map(|reading| reading.map_or(0, |it| MISSING - it.exit_ns));
        let mut extremes: Vec<u64> = entries.chain(exits).collect();
        lane.combine(job, Combine::Max, &mut extremes);
        let (entries, exits) = extremes.split_at(readings.len());
        let timed = entries.iter().zip(exits).filter(|&(&entry_ns, _)| entry_ns != MISSING);
        timed.for_each(|(&entry_ns, exit)| self.arrivals.note(MISSING - exit, entry_ns));
        let common_clock = |entry_ns: u64| lane.group.is_on_one_node().then_some(entry_ns);
        let charge = |(reading, &entry_ns): (&Option<Reading>, &u64)| {
            reading.map_or(0, |it| it.charge_ns(common_clock(entry_ns)))
        };
        let mut charges: Vec<u64> = readings.iter().zip(entries).map(charge).collect();
        let (combine, divisor) = match job.settings.race.policy {
            Pooling::Max => (Combine::Max, 1),
            Pooling::Min => (Combine::Min, 1),
            Pooling::Avg => (Combine::Sum, lane.group.ranks().into()),
        };
        lane.combine(job, combine, &mut charges);
        if lane.group.rank == 0 {
            let times =
                entries.iter().zip(charges).map(|(&entry_ns, ns)| (entry_ns != MISSING).then_some(ns / divisor));
            self.report(job, &times.collect::<Vec<_>>());
        }
    }

    /// Posts the batch's readings if all of its calls have ended, and says so.
    pub fn post(&self, board: &Board<'_>) -> bool {
        let has_ended = self.stopwatches.iter().flatten().all(|stopwatch| stopwatch.reading().is_some());
        has_ended.then(|| board.post(&self.readings().flat_map(Reading::encode).collect::<Vec<_>>())).is_some()
    }

    /// For rank 0: publishes the next plan if all ranks have posted.
    pub fn seal(&mut self, job: &Job, lane: &Lane, board: &Board<'_>) {
        let Some(posts) = board.samples(Reading::WORDS * self.stopwatches.len()) else { return };
        let posts: Vec<Vec<u64>> = posts.collect();
        let time = |trial: usize| {
            let readings = posts.iter().map(|post| Reading::decode(&post[Reading::WORDS * trial..]));
            let readings: Vec<Reading> = readings.collect::<Option<_>>()?;
            let last_entry_ns = readings.iter().map(|reading| reading.entry_ns).max();
            job.settings.race.policy.combine(readings.iter().map(|reading| reading.charge_ns(last_entry_ns)))
        };
        self.report(job, &(0..self.stopwatches.len()).map(time).collect::<Vec<_>>());
        board.seal(&self.next_plan(job, lane, MOST_BOARD_TRIALS).encode());
    }

    fn report(&mut self, job: &Job, times: &[Option<u64>]) {
        if std::mem::replace(&mut self.is_reported, true) {
            return;
        }
        if self.is_opening {
            let warm = self.batch.iter().zip(times).skip(self.batch.len() / OPENING_ROUNDS);
            referee::record(job, self.brief.key, warm.filter_map(|(&preset, &ns)| Some((preset, ns?))));
        } else if let Some(referee) = &mut self.referee {
            referee.report(job, times);
        }
    }

    fn next_plan(&mut self, job: &Job, lane: &Lane, most_trials: usize) -> Plan {
        if self.referee.is_none() {
            if !self.has_room || self.brief.is_set_by_hand(job) {
                return Plan::settled(self.brief.stored, u64::MAX);
            }
            if self.brief.guarded.is_none() && !is_listed(job, lane) {
                return Plan::settled(self.brief.stored, UNLISTED_SPELL);
            }
            let parked = lock(&job.knowledge).parked.remove(&self.brief.key);
            let parked = parked.filter(|(had, _)| *had == capabilities(job, lane, self.brief.key.collective));
            let referee = parked.map_or_else(|| Referee::new(job, lane, self.brief), |(_, referee)| referee);
            if let Some(spell) = self.referee.insert(referee).resume() {
                return spell;
            }
        }
        self.referee.as_mut().expect("just made").next_plan(job, most_trials)
    }

    pub fn park(self, job: &Job, lane: &Lane) {
        let (key, capabilities) = (self.brief.key, capabilities(job, lane, self.brief.key.collective));
        lock(&job.knowledge).parked.extend(self.referee.map(|referee| (key, (capabilities, referee))));
    }
}

/// Across nodes, a non-blocking call cannot ask for a plan, so its cell opens with a few rounds of the favourites.
/// Which of the others join them changes from run to run.
fn opening(job: &Job, lane: &Lane, brief: Brief) -> Vec<&'static Preset> {
    const FAVOURITES: usize = 3;
    let (mut field, mut random) = (brief.field(job, lane), fastrand::Rng::with_seed(job.run.0));
    if field.len() == 1 && job.settings.steering == Steering::Verify {
        return Vec::new();
    }
    field.get_mut(FAVOURITES..).into_iter().for_each(|others| random.shuffle(others));
    field.truncate(MAX_TRIALS / OPENING_ROUNDS);
    let round = |_| {
        random.shuffle(&mut field);
        field.clone()
    };
    (0..OPENING_ROUNDS).flat_map(round).collect()
}

/// Names are local to a rank, so rank 0's holds.
fn is_listed(job: &Job, lane: &Lane) -> bool {
    let listed = &job.settings.communicators;
    listed.is_empty() || [lane.id.to_string(), job.host.comm_name(lane.comm)].iter().any(|label| listed.contains(label))
}
