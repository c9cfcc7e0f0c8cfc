//! Some of a communicator's ranks, numbered from 0, so that an algorithm can serve as part of another.

use super::{
    fold::{Fold, FoldRole},
    links::TreeLinks,
    pattern::Pattern,
};
use crate::schedule::Order;

#[derive(Clone, Copy)]
pub struct RankGroup<'a> {
    pub size: u32,
    /// This rank's number in the group.
    pub me: u32,
    rank_of: &'a dyn Fn(u32) -> u32,
}

impl<'a> RankGroup<'a> {
    pub fn new(size: u32, me: u32, rank_of: &'a dyn Fn(u32) -> u32) -> Self {
        Self { size, me, rank_of }
    }

    pub fn rank(&self, member: u32) -> u32 {
        (self.rank_of)(member)
    }

    /// The member `distance` places further round the circle; `distance` is at most the size.
    pub fn after(&self, distance: u32) -> u32 {
        let member = self.me + distance;
        if member >= self.size { member - self.size } else { member }
    }

    pub fn before(&self, distance: u32) -> u32 {
        self.after(self.size - distance)
    }

    /// The other members' ranks, starting after this one so that not all start with the same.
    pub fn others(&self) -> impl Iterator<Item = u32> {
        (1..self.size).map(|distance| self.rank(self.after(distance)))
    }

    /// The distances back round the circle to the first `count` members and to one either side of them, ascending.
    /// Where only those members have data, these are the only rounds of a ring in which this one has work.
    pub fn distances_back_to(&self, count: u32) -> impl Iterator<Item = u32> + use<> {
        self.distances_from(self.before(count), count + 2)
    }

    /// The distances on round the circle to the first `count` members, ascending.
    pub fn distances_on_to(&self, count: u32) -> impl Iterator<Item = u32> + use<> {
        self.distances_from(self.size - self.me, count)
    }

    /// `count` distances that wrap round at the size, but for 0.
    fn distances_from(&self, first: u32, count: u32) -> impl Iterator<Item = u32> + use<> {
        let end = first + count.min(self.size);
        (1..end.saturating_sub(self.size)).chain(first.max(1)..end.min(self.size))
    }

    /// This member's parent and children in a tree, as ranks.
    pub fn tree(&self, pattern: Pattern, root: u32) -> TreeLinks {
        pattern.links(self.size, root, self.me).renamed(self.rank_of)
    }

    pub fn role_in(&self, fold: Fold) -> FoldRole {
        let part = fold.part(self.me);
        let stood_for = fold.members(part..part + 1);
        if self.me != stood_for.start {
            return FoldRole::Folded { into: self.rank(stood_for.start) };
        }
        FoldRole::Core { part, mate: if stood_for.len() > 1 { Some(self.rank(self.me + 1)) } else { None } }
    }

    /// The size halved again and again, rounding up, in ascending order from 1: the skips of a circulant graph.
    pub fn halved_sizes(&self) -> Vec<u32> {
        (0..=self.size.next_power_of_two().ilog2()).rev().map(|halvings| self.size.div_ceil(1 << halvings)).collect()
    }

    /// A member's rank, and the side on which its data joins this member's.
    pub fn source(&self, member: u32) -> (u32, Order) {
        (self.rank(member), if member < self.me { Order::IncomingLeft } else { Order::IncomingRight })
    }
}
