//! Reduce_scatter and reduce_scatter_block.

pub mod circulant;
pub mod direct;
pub mod doubling;
pub mod halving;
pub mod hierarchical;
pub mod reduce_scatterv;
pub mod ring;

use crate::{blocks::Blocks, builder::Builder, call::Call, peers::RankGroup, schedule::Region};

/// A reduce-scatter within a group.
#[derive(Clone, Copy)]
pub struct GroupReduction<'a> {
    pub group: RankGroup<'a>,
    /// One for each member.
    pub blocks: &'a Blocks,
    pub input: Region,
    /// For this member's block of the result.
    pub output: Region,
}

impl GroupReduction<'_> {
    fn block(&self, member: u32) -> Region {
        self.blocks.one(self.input, member)
    }
}

fn on_world(b: &mut Builder, call: &Call, reduce_scatter: impl FnOnce(&mut Builder, GroupReduction)) {
    let (input, output) = (call.input(), call.output());
    reduce_scatter(b, GroupReduction { group: call.world(), blocks: &call.blocks(), input, output });
}
