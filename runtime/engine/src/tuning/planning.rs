//! Where a cell's plans come from: the first from what all ranks know, and the later ones from rank 0's planner.
//!
//! The planner computes in floating point, and the application may trap that or read its flags. So every way into it is
//! here, under [`with_default_floats`].

use super::choice::{BoundPreset, capabilities};
use crate::locks::lock;
use crate::notice;
use crate::peers::Peers;
use colltune_algorithms::Preset;
use colltune_planner::{CellFacts, CellTraffic, Opening, Plan, Planner, Remark, Situation, Timing, opening};
use colltune_platform::with_default_floats;
use colltune_tunefmt::{CellKey, Collective};

/// A communicator may get its name late, so one that is not listed is looked at again after this many calls.
const UNLISTED_CALLS: u64 = 1000;

pub struct Planning {
    key: CellKey,
    /// The size of the cell's first call, or the most neighbours.
    bytes: u64,
    pub opening: Opening,
    /// Whether rank 0 has yet to find the communicator in `I_MPI_TUNING_AUTO_COMM_LIST`.
    awaits_listing: bool,
    planner: Option<Planner>,
    /// Since the current plan began.
    pub traffic: CellTraffic,
    began_ns: u64,
    /// Whether some call has stayed on the stored preset to keep its sum.
    pub has_kept_sums: bool,
}

/// Whether a call may wait for all of its communicator's ranks.
#[inline(always)]
pub fn may_wait_for_all(collective: Collective) -> bool {
    !collective.nonblocking && !collective.kind.is_neighborhood()
}

fn in_situation<T>(peers: &Peers, key: CellKey, bytes: u64, work: impl FnOnce(Situation<'_>) -> T) -> T {
    let (job, topology) = (peers.job, &peers.group.topology);
    let is_eligible =
        |preset: &Preset| preset.id.preset().and_then(|preset| BoundPreset::of(job, topology, key, preset)).is_some();
    let facts = CellFacts {
        key,
        bytes,
        topology,
        capabilities: capabilities(job, topology, key.collective),
        is_eligible: &is_eligible,
        is_reproducible: job.settings.must_repeat(key.collective.kind),
        can_exchange: may_wait_for_all(key.collective) || peers.group.is_on_one_node() && job.machine.has_shared_memory,
    };
    with_default_floats(|| work(Situation { policy: &job.settings.policy, knowledge: &job.knowledge, facts: &facts }))
}

impl Planning {
    /// Gives the first plan too, which is the same on all ranks.
    pub fn open(peers: &Peers, key: CellKey, bytes: u64, has_room: bool) -> (Self, Plan) {
        let settings = &peers.job.settings;
        let opening = in_situation(peers, key, bytes, |it| opening(it.policy, it.knowledge, it.facts));
        let awaits_listing = !settings.communicators.is_empty() && !settings.follows_file(key.collective.kind);
        let plan = match (has_room, awaits_listing) {
            (false, _) => Plan::for_ever(opening.stored),
            (true, true) => Plan::untimed(opening.stored, 1),
            (true, false) => opening.plan.clone(),
        };
        let (traffic, began_ns) = (CellTraffic::default(), peers.job.outside.now_ns());
        (Self { key, bytes, opening, awaits_listing, planner: None, traffic, began_ns, has_kept_sums: false }, plan)
    }

    /// For rank 0: takes the times of the current plan's calls.
    pub fn report(&mut self, peers: &Peers, times: &[Option<Timing>]) {
        if self.awaits_listing {
            return;
        }
        let ledger = &mut lock(&peers.job.results).ledger;
        in_situation(peers, self.key, self.bytes, |situation| {
            let planner = self.planner.get_or_insert_with(|| Planner::new(situation, &self.opening, ledger));
            planner.report(ledger, times);
        });
    }

    /// For rank 0: takes those times, and gives a plan with at most `most_calls` timed calls.
    pub fn next_plan(&mut self, peers: &Peers, times: &[Option<Timing>], most_calls: usize) -> Plan {
        self.report(peers, times);
        let (job, now_ns) = (peers.job, peers.job.outside.now_ns());
        let traffic = CellTraffic { elapsed_ns: now_ns - self.began_ns, ..std::mem::take(&mut self.traffic) };
        self.began_ns = now_ns;
        let Some(planner) = &mut self.planner else {
            self.awaits_listing = !is_listed(peers);
            return match self.awaits_listing {
                true => Plan::untimed(self.opening.stored, UNLISTED_CALLS),
                false => self.opening.plan.clone(),
            };
        };
        let ledger = &mut lock(&job.results).ledger;
        let plan = in_situation(peers, self.key, self.bytes, |situation| {
            planner.next_plan(situation, ledger, traffic, now_ns - job.entered_ns, most_calls)
        });
        for remark in ledger.take_remarks() {
            if matches!(remark, Remark::Stale { .. }) && self.has_kept_sums && job.rank == 0 {
                notice::warn(format!("{remark}. Floating-point sums stay with it, so that they repeat; tune again"));
            } else {
                job.debug(5, || remark.to_string());
            }
        }
        plan
    }

    /// Leaves what the planner knows to the next communicator of this shape.
    pub fn park(self, peers: &Peers) {
        if let Some(planner) = self.planner {
            with_default_floats(|| planner.park(&mut lock(&peers.job.results).ledger));
        }
    }
}

/// Names are local to a rank, so rank 0's holds.
fn is_listed(peers: &Peers) -> bool {
    let (listed, lineage) = (&peers.job.settings.communicators, &peers.lineage);
    lineage.id.is_some_and(|id| listed.contains(&id.to_string()))
        || listed.contains(&peers.job.outside.comm_name(lineage.comm))
}
