//! What a communicator gets from its parent and its constructor. Passing it on sends no message.

use crate::group::Group;
use crate::job::Job;
use crate::key::{Branch, Key};
use colltune_host::{Comm, Membership, MembershipCache};
use colltune_tunefmt::{Collective, Kind};
use std::sync::Arc;

/// Setting a communicator up costs a few microseconds. A program that makes no more children of one parent than this pays
/// that at once. One that makes more is likely to drop them soon, so those lie dormant until they have shown otherwise.
const EAGER_CHILDREN: u64 = 16;
/// By then the host's own calls have cost ten times the set-up.
const DORMANT_CALLS: u32 = 256;

/// What the ranks have agreed about a topology.
#[derive(Clone, Copy, Default)]
pub struct TopologyFacts {
    /// The most sources or destinations of any rank.
    pub most_neighbors: u32,
    /// The host puts these calls' blocks where no preset would, so they stay with it.
    pub misordered: &'static [Collective],
}

/// Unless a field says otherwise, it is the same on all ranks.
#[derive(Clone)]
pub struct Lineage {
    pub key: Key,
    /// This process's handle.
    pub comm: Comm,
    pub ranks: u32,
    /// This process's.
    pub membership: MembershipCache,
    /// If this process knows it yet.
    pub group: Option<Arc<Group>>,
    /// The id that users see, if any will. It is the same from run to run, and 0 for the world.
    pub id: Option<u32>,
    /// Whether an info key asks for reductions that repeat.
    pub is_reproducible: bool,
    pub topology: TopologyFacts,
    children: u64,
    was_born_dormant: bool,
}

impl Lineage {
    /// For a communicator that has no parent to take a key from.
    pub fn root(key: Key, comm: Comm, group: Arc<Group>) -> Self {
        Self {
            key,
            comm,
            ranks: group.ranks(),
            membership: MembershipCache::default(),
            group: Some(group),
            id: if key == Key::WORLD { Some(0) } else { None },
            is_reproducible: false,
            topology: TopologyFacts::default(),
            children: 0,
            was_born_dormant: false,
        }
    }

    /// The next child, as a duplicate. Every rank of the parent takes one for each constructor, even if it gets no
    /// communicator from it.
    pub fn next_child(&mut self, job: &Job, comm: Comm) -> Self {
        self.children += 1;
        let key = self.key.branch(Branch::Child(self.children));
        let mut child = Self { key, comm, id: None, children: 0, ..self.clone() };
        if self.was_born_dormant || self.children > EAGER_CHILDREN {
            child.lie_dormant(job);
        }
        child
    }

    pub fn lie_dormant(&mut self, job: &Job) {
        if !job.settings.names_presets() {
            self.was_born_dormant = true;
        }
    }

    /// For a child that is no duplicate.
    pub fn regroup(&mut self, Membership { ranks, .. }: Membership) {
        (self.ranks, self.group, self.topology) = (ranks, None, TopologyFacts::default());
    }

    /// What a call of this size is classed by.
    #[inline(always)]
    pub fn class_amount(&self, kind: Kind, size: u64) -> u64 {
        if kind.is_neighborhood() { self.topology.most_neighbors.into() } else { size }
    }

    /// How many calls the host is to serve before colltune sets the communicator up.
    pub fn dormant_calls(&self) -> u32 {
        if self.was_born_dormant { DORMANT_CALLS } else { 0 }
    }
}
