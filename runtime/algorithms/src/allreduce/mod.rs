//! Allreduce. Every algorithm gives the same bits on all ranks: either one rank alone computes each element, or all
//! bracket it alike.

pub mod circulant;
pub mod direct;
pub mod doubling;
pub mod hierarchical;
pub mod rabenseifner;
pub mod ring;
pub mod split;
pub mod tree;

use crate::{
    allgather::Exchange, blocks::Blocks, call::Call, peers::RankGroup, reduce_scatter::GroupReduction, schedule::Region,
};

/// An allreduce within a group.
#[derive(Clone, Copy)]
pub struct GroupAllreduce<'a> {
    pub group: RankGroup<'a>,
    /// The bytes of an element.
    pub unit: u64,
    pub input: Region,
    pub output: Region,
}

impl<'a> GroupAllreduce<'a> {
    fn on_world(call: &Call) -> Self {
        Self { group: call.world(), unit: call.unit, input: call.input(), output: call.output() }
    }

    fn split(&self, count: u32) -> Blocks {
        Blocks::split(self.input.len, self.unit, count)
    }

    /// The same allreduce on one slice after another, each of about `slice` bytes; in one piece if that is 0.
    fn slices(self, slice: u64) -> impl Iterator<Item = Self> {
        let slices = Blocks::slices(self.input.len, self.unit, slice, self.group.size);
        (0..slices.count()).map(move |nth| Self {
            input: slices.one(self.input, nth),
            output: slices.one(self.output, nth),
            ..self
        })
    }

    /// The two halves of an allreduce in which each member computes one block.
    fn phases(self, blocks: &'a Blocks) -> (GroupReduction<'a>, Exchange<'a>) {
        let Self { group, input, output, .. } = self;
        let exchange = Exchange::completing(group, blocks, output);
        (GroupReduction { group, blocks, input, output: exchange.own }, exchange)
    }
}
