//! A communicator's ranks as this one reaches them.

use crate::agenda::HostAccess;
use crate::call_log::{CallLog, Strictness};
use crate::group::Group;
use crate::job::Job;
use crate::key::Branch;
use crate::lineage::Lineage;
use crate::stream::Stream;
use colltune_algorithms::Neighbors;
use colltune_tunefmt::Kind;
use std::sync::Arc;

/// What neighbourhood collectives need. They have a stream of their own, so that they never queue behind a call that waits
/// for all ranks.
pub struct Neighborhood {
    pub neighbors: Neighbors,
    pub stream: Stream,
}

pub struct Peers {
    pub job: &'static Job,
    pub lineage: Lineage,
    pub group: Arc<Group>,
    pub log: CallLog,
    pub stream: Stream,
    /// From the first neighbourhood collective on.
    pub neighborhood: Option<Box<Neighborhood>>,
    /// The latest call when [`Peers::watch`] last looked, and for how many looks it has been so.
    watched: (u64, u32),
}

impl Peers {
    /// Nothing is sent.
    pub fn new(job: &'static Job, mut lineage: Lineage) -> Self {
        let group = lineage.group.get_or_insert_with(|| job.group(job.outside.members(lineage.comm))).clone();
        let (log, stream) =
            (CallLog::new(job, lineage.key, group.clone()), Stream::new(job, lineage.key, group.clone()));
        Self { job, lineage, group, log, stream, neighborhood: None, watched: (0, 0) }
    }

    /// Says whether the communicator has a topology.
    #[inline]
    pub fn find_neighbors(&mut self) -> bool {
        if self.neighborhood.is_none()
            && let Some(lists) = self.job.outside.neighbors(self.lineage.comm)
        {
            let neighbors = match lists.is_cartesian {
                true => Neighbors::cartesian(lists.sources),
                false => Neighbors::graph(lists.sources, lists.destinations),
            };
            let stream = Stream::new(self.job, self.lineage.key.branch(Branch::Neighborhood), self.group.clone());
            self.neighborhood = Some(Box::new(Neighborhood { neighbors, stream }));
        }
        self.neighborhood.is_some()
    }

    #[inline(always)]
    pub fn neighbors(&self) -> Option<&Neighbors> {
        self.neighborhood.as_ref().map(|neighborhood| &neighborhood.neighbors)
    }

    /// The stream that carries calls of this kind, with the log.
    #[inline(always)]
    pub fn stream_for(&mut self, kind: Kind) -> (&mut Stream, &mut CallLog) {
        match &mut self.neighborhood {
            Some(neighborhood) if kind.is_neighborhood() => (&mut neighborhood.stream, &mut self.log),
            _ => (&mut self.stream, &mut self.log),
        }
    }

    #[inline]
    pub fn is_idle(&self) -> bool {
        self.stream.is_idle() && self.neighborhood.as_ref().is_none_or(|neighborhood| neighborhood.stream.is_idle())
    }

    /// Says whether anything moved.
    #[inline]
    pub fn advance(&mut self, access: HostAccess, polls: u32, now_ns: Option<u64>) -> bool {
        let mut has_moved = false;
        let other = self.neighborhood.as_mut().map(|neighborhood| &mut neighborhood.stream);
        for stream in [Some(&mut self.stream), other].into_iter().flatten() {
            has_moved |= stream.advance(&mut self.log, access, polls);
            if let Some(now_ns) = now_ns {
                stream.look_into_stall(&mut self.log, now_ns);
            }
        }
        has_moved
    }

    pub fn give_up_idle_mailboxes(&mut self) {
        self.stream.give_up_idle_mailboxes();
        if let Some(neighborhood) = &mut self.neighborhood {
            neighborhood.stream.give_up_idle_mailboxes();
        }
    }

    /// A rank that has made no call for a while may be stuck in the host's collective, while a peer has run a preset. Most
    /// are just computing, so the looks at the peers get rarer.
    pub fn watch(&mut self) {
        let (number, looks) = &mut self.watched;
        *looks = if *number == self.log.number { looks.saturating_add(1) } else { 0 };
        *number = self.log.number;
        if looks.is_power_of_two() {
            self.log.end_if_ranks_disagree(self.job, Strictness::WithOurPreset);
        }
    }
}
