//! The exchange across nodes. Readings climb a tree and plans come down it, one level in each synchronising call.
//!
//! A level's messages leave as the call begins, so they travel beside the call's own. When the call has ended, all ranks
//! have entered it, and so have sent them. All ranks count the same calls, so all know at which one the plans have arrived.

use super::table::{CellName, CellTable};
use crate::peers::Peers;
use crate::readings::PooledReadings;
use crate::tree::Relay;
use colltune_planner::{PLAN_WORDS, Plan};
use serde::{Deserialize, Serialize};

/// For each lane. It bounds the messages, and other cells wait for the next round.
const MOST_CELLS: usize = 6;

/// A cell of the blocking lane, at 0, or of the other.
type LaneAndCell = (usize, CellName);
pub type Lanes<'a> = [Option<(&'a Peers, &'a mut CellTable)>; 2];

#[derive(Serialize, Deserialize)]
struct RoundReport {
    cell: LaneAndCell,
    serial: u32,
    readings: PooledReadings,
}

#[derive(Default, Serialize, Deserialize)]
struct RoundAnswer {
    plans: Vec<(LaneAndCell, [u64; PLAN_WORDS])>,
    compares_clocks: bool,
}

#[derive(Default)]
pub struct TreeRound {
    /// The synchronising calls that it has had.
    steps: u32,
    /// Those that all ranks of this one's subtree have made.
    reports: Vec<RoundReport>,
    answer: RoundAnswer,
    /// What it has taken of this rank's time.
    pub overhead_ns: u64,
}

impl TreeRound {
    /// All ranks open it at the same call, but they may differ in the non-blocking cells that are ready.
    pub fn open(relay: &Relay, lanes: &mut Lanes<'_>) -> Self {
        let mut reports = Vec::new();
        for (lane, (_, cells)) in lanes.iter_mut().flatten().enumerate() {
            let ready = cells.all().filter(|cell| cell.course.needs_a_plan() && cell.course.batch.has_ended());
            reports.extend(ready.take(MOST_CELLS).map(|cell| RoundReport {
                cell: (lane, CellTable::name_of(cell.key)),
                serial: cell.course.serial,
                readings: PooledReadings::of_one_rank(cell.course.batch.readings(), &relay.clock),
            }));
        }
        // The messages also hold up those of the calls beside them, by about a round trip for each level.
        Self { reports, overhead_ns: u64::from(relay.place.far_depth) * relay.clock.round_trip_ns, ..Self::default() }
    }

    /// As a synchronising call begins. It never waits.
    pub fn start_step(&mut self, relay: &mut Relay) {
        match self.steps.checked_sub(relay.place.depth) {
            None => relay.start(true, relay.place.depth - self.steps, &self.reports),
            Some(down) => relay.start(false, down + 1, &self.answer),
        }
    }

    /// Once that call has ended. It touches no cell.
    pub fn finish_step(&mut self, relay: &mut Relay, peers: &Peers) {
        self.steps += 1;
        if self.steps > relay.place.depth {
            return self.answer = relay.finish().pop().unwrap_or(std::mem::take(&mut self.answer));
        }
        for theirs in relay.finish::<Vec<RoundReport>>() {
            self.reports.retain_mut(|own| {
                let same = theirs.iter().find(|it| (it.cell, it.serial) == (own.cell, own.serial));
                same.inspect(|it| own.readings.absorb(&it.readings, peers.job.settings.policy.race.policy)).is_some()
            });
        }
    }

    /// Whether this rank is the root, and has just got all readings.
    pub fn awaits_answer(&self, relay: &Relay) -> bool {
        relay.place.parent.is_none() && self.steps == relay.place.depth
    }

    pub fn answer(&mut self, relay: &Relay, lanes: &mut Lanes<'_>) {
        let share_ns = std::mem::take(&mut self.overhead_ns) / self.reports.len().max(1) as u64;
        for RoundReport { cell: (lane, name), readings, .. } in std::mem::take(&mut self.reports) {
            let Some((peers, cells)) = &mut lanes[lane] else { continue };
            let Some(cell) = cells.named(name) else { continue };
            cell.course.overhead_ns += share_ns;
            let plan = cell.next_plan(peers, &readings.timings(peers.job.settings.policy.race.policy));
            let is_stale = relay.place.far_depth > 0 && relay.clock.is_stale(peers.job.outside.now_ns());
            self.answer.compares_clocks |= is_stale && !plan.trials.is_empty();
            self.answer.plans.push(((lane, name), plan.encode()));
        }
    }

    pub fn has_arrived(&self, relay: &Relay) -> bool {
        self.steps >= 2 * relay.place.depth
    }

    pub fn has_nonblocking_plans(&self) -> bool {
        self.answer.plans.iter().any(|((lane, _), _)| *lane == 1)
    }

    /// Within the call that has brought the plans, so all ranks are here. A rank may be further on with its non-blocking
    /// calls than the others, so their plans begin where the furthest is: this takes its own number of them, and gives that.
    pub fn conclude(&self, relay: &mut Relay, nonblocking_calls: u64) -> u64 {
        if self.answer.compares_clocks {
            relay.compare_clocks();
        }
        if self.has_nonblocking_plans() { relay.meet(nonblocking_calls) } else { 0 }
    }

    pub fn hand_out(self, lanes: &mut Lanes<'_>, nonblocking_from: u64) {
        let share_ns = self.overhead_ns / self.answer.plans.len().max(1) as u64;
        for ((lane, name), words) in self.answer.plans {
            let cell =
                lanes[lane].as_mut().and_then(|(_, cells)| cells.named(name)).expect("every rank has reported it");
            cell.course.next = Some((Plan::decode(&words), [0, nonblocking_from][lane]));
            cell.course.overhead_ns += share_ns;
        }
    }
}
