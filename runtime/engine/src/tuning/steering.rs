//! A lane's cells, and when they exchange readings for plans. No rank ever waits for one that is not in the same call.

use super::cell::{Assignment, CallFacts};
use super::on_board::BoardExchange;
use super::round::{Lanes, TreeRound};
use super::stopwatch::Stopwatch;
use super::table::CellTable;
use super::turns::Turns;
use crate::clock::CommonClock;
use crate::gpu_census::GpuCensus;
use crate::peers::Peers;
use crate::readings::PooledReadings;
use crate::tree::Relay;
use colltune_planner::PlanningMode;
use colltune_planner::constants::{CALLS_BETWEEN_ROUNDS, GROWTH};
use colltune_tunefmt::Kind;
use std::collections::VecDeque;
use std::sync::Arc;

const NEVER: u64 = u64::MAX;

/// Runs some work on the communicator's non-blocking lane, if that is in use.
pub type OtherLane<'a> = &'a dyn Fn(LaneWork<'_>);
pub type LaneWork<'a> = &'a mut dyn FnMut(Option<(&Peers, &mut CellTable)>);

pub struct LaneSteering {
    /// From this many calls on, each has to take the long way for an exchange's sake.
    attention_from: u64,
    pub cells: CellTable,
    /// Only in a job that may pass GPU memory.
    pub census: Option<Box<GpuCensus>>,
    /// By kind: how far the shuffle has got.
    shuffled: [u16; Kind::ALL.len()],
    /// Only under `colltune verify`.
    turns: Option<Box<Turns>>,
    /// The cells whose plans have run out, until an exchange takes them up.
    waiting: VecDeque<usize>,
    on_board: Option<BoardExchange>,
    relay: Option<Box<Relay>>,
    round: Option<Box<TreeRound>>,
    /// Non-blocking cells cannot ask for a round, since ranks need not start their calls at the same place among the
    /// blocking ones. So one comes after this many calls, and then this many later.
    round_due: (u64, u64),
}

fn has_board(peers: &Peers) -> bool {
    peers.group.is_on_one_node() && peers.log.board.is_some()
}

impl LaneSteering {
    pub fn new(peers: &Peers) -> Self {
        let has_rounds = !has_board(peers) && peers.group.ranks() > 1 && peers.job.has_trials();
        let first_round = if has_rounds { CALLS_BETWEEN_ROUNDS } else { NEVER };
        let (cells, census, shuffled, waiting, on_board, relay, round) = Default::default();
        let round_due = (first_round, CALLS_BETWEEN_ROUNDS);
        let turns = (peers.job.settings.policy.mode == PlanningMode::Verify).then(Box::default);
        Self { attention_from: first_round, cells, census, shuffled, turns, waiting, on_board, relay, round, round_due }
    }

    #[inline(always)]
    pub fn needs_attention(&self, peers: &Peers) -> bool {
        peers.log.number >= self.attention_from
    }

    /// Assigns a call that needs no thought, and says whether it is one.
    #[inline(always)]
    pub fn assign_quickly(
        &mut self,
        peers: &Peers,
        position: usize,
        has_size: bool,
        volume: impl FnOnce() -> u64,
    ) -> bool {
        !self.needs_attention(peers) && self.cells.cell(position).assign_quickly(has_size, volume)
    }

    /// The long way to a call's preset. It never waits.
    pub fn assign(&mut self, peers: &mut Peers, position: usize, call: &CallFacts<'_>) -> Option<Arc<Stopwatch>> {
        self.exchange_within_the_node(peers);
        let cell = self.cells.cell(position);
        if cell.key.collective.nonblocking {
            // Rounds ride on the other lane's calls.
            self.round_due.0 = NEVER;
        }
        let shuffled = &mut self.shuffled[cell.key.collective.kind as usize];
        let (had_run_out, outside) = (cell.course.needs_a_plan(), peers.job.outside);
        let began_ns =
            (peers.group.rank == 0 && !had_run_out && !cell.course.plan.trials.is_empty()).then(|| outside.now_ns());
        let is_hosts_turn = self.turns.as_mut().is_some_and(|turns| turns.is_the_hosts(peers, cell.is_compared()));
        let stopwatch = cell.assign(peers, call, shuffled, is_hosts_turn);
        cell.course.overhead_ns += began_ns.map_or(0, |began_ns| outside.now_ns() - began_ns);
        let has_way = has_board(peers) || peers.group.ranks() == 1 || !cell.key.collective.nonblocking;
        if cell.course.needs_a_plan() && !had_run_out && has_way {
            self.waiting.push_back(position);
        }
        self.plan_attention();
        stopwatch
    }

    /// What a persistent request starts with.
    pub fn assign_for_good(&mut self, peers: &Peers, position: usize, call: &CallFacts<'_>) -> Assignment {
        let cell = self.cells.cell(position);
        cell.assign_for_good(peers, call, &mut self.shuffled[cell.key.collective.kind as usize])
    }

    fn plan_attention(&mut self) {
        let is_busy = !self.waiting.is_empty() || self.on_board.is_some() || self.round.is_some();
        self.attention_from = if is_busy { 0 } else { self.round_due.0 };
    }

    fn exchange_within_the_node(&mut self, peers: &mut Peers) {
        if peers.group.ranks() == 1 {
            if let Some(cell) =
                self.waiting.front().map(|&at| self.cells.cell(at)).filter(|cell| cell.course.batch.has_ended())
            {
                self.waiting.pop_front();
                let readings = PooledReadings::of_one_rank(cell.course.batch.readings(), &CommonClock::default());
                cell.course.next = Some((cell.next_plan(peers, &readings.timings(Default::default())), 0));
            }
        } else if has_board(peers) && self.on_board.is_none() {
            self.on_board = self.waiting.pop_front().map(|position| BoardExchange::open(peers, position));
        }
        let Some(exchange) = &mut self.on_board else { return };
        let (cell, outside) = (self.cells.cell(exchange.position), peers.job.outside);
        let began_ns = (peers.group.rank == 0).then(|| outside.now_ns());
        let is_over = exchange.step(peers, cell);
        cell.course.overhead_ns += began_ns.map_or(0, |began_ns| outside.now_ns() - began_ns);
        if is_over {
            self.on_board = None;
        }
    }

    fn relay(&mut self, peers: &Peers) -> &mut Relay {
        self.relay.get_or_insert_with(|| Box::new(Relay::new(peers.job, peers.lineage.key, &peers.group)))
    }

    /// The barrier that `I_MPI_TUNING_AUTO_SYNC` asks for.
    pub fn line_up(&mut self, peers: &Peers) {
        self.relay(peers).meet(0);
    }

    /// As a synchronising call begins that needed attention. Says whether [`LaneSteering::finish_step`] must follow the call. It never waits.
    pub fn start_step(&mut self, peers: &Peers, other_lane: OtherLane<'_>) -> bool {
        if has_board(peers) || peers.group.ranks() == 1 {
            return false;
        }
        let began_ns = peers.job.outside.now_ns();
        self.relay(peers);
        let Self { relay: Some(relay), round, cells, .. } = self else { unreachable!("it was just made") };
        let round = round.get_or_insert_with(|| {
            Box::new(with_lanes(peers, cells, other_lane, |lanes| TreeRound::open(relay, lanes)))
        });
        round.start_step(relay);
        round.overhead_ns += peers.job.outside.now_ns() - began_ns;
        true
    }

    pub fn finish_step(&mut self, peers: &Peers, other_lane: OtherLane<'_>) {
        let Self { relay: Some(relay), round: Some(round), cells, .. } = self else { return };
        let (outside, began_ns) = (peers.job.outside, peers.job.outside.now_ns());
        round.finish_step(relay, peers);
        if round.awaits_answer(relay) {
            with_lanes(peers, cells, other_lane, |lanes| round.answer(relay, lanes));
        }
        if !round.has_arrived(relay) {
            return round.overhead_ns += outside.now_ns() - began_ns;
        }
        let calls =
            with_lanes(peers, cells, other_lane, |lanes| lanes[1].as_ref().map_or(0, |(peers, _)| peers.log.number));
        let (nonblocking_from, (due, gap)) = (round.conclude(relay, calls), &mut self.round_due);
        if round.has_nonblocking_plans() || peers.log.number >= *due {
            *gap = if round.has_nonblocking_plans() { CALLS_BETWEEN_ROUNDS } else { gap.saturating_mul(GROWTH) };
            *due = peers.log.number.saturating_add(*gap);
        }
        round.overhead_ns += outside.now_ns() - began_ns;
        with_lanes(peers, cells, other_lane, |lanes| std::mem::take(&mut **round).hand_out(lanes, nonblocking_from));
        self.waiting.retain(|&position| self.cells.cell(position).course.needs_a_plan());
        self.round = None;
        self.plan_attention();
    }

    pub fn leave_reductions_to_host(&mut self, peers: &Peers) {
        for cell in self.cells.all().filter(|cell| cell.key.collective.kind.reduces()) {
            cell.leave_to_host(peers);
        }
    }
}

fn with_lanes<T>(
    peers: &Peers,
    cells: &mut CellTable,
    other_lane: OtherLane<'_>,
    work: impl FnOnce(&mut Lanes<'_>) -> T,
) -> T {
    let (mut work, mut result) = (Some(work), None);
    other_lane(&mut |other| result = work.take().map(|work| work(&mut [Some((peers, &mut *cells)), other])));
    result.expect("the work is run once")
}
