//! Allgather and allgatherv.

pub mod bruck;
pub mod direct;
pub mod doubling;
pub mod gather_bcast;
pub mod hierarchical;
pub mod neighbor;
pub mod ring;
pub mod sparbit;

use crate::{blocks::Blocks, builder::Builder, call::Call, peers::RankGroup, schedule::Region};

/// An allgather within a group.
#[derive(Clone, Copy)]
pub struct Exchange<'a> {
    pub group: RankGroup<'a>,
    /// One for each member.
    pub blocks: &'a Blocks,
    /// This member's block, which may be in its place in `output` already.
    pub own: Region,
    pub output: Region,
}

impl<'a> Exchange<'a> {
    /// For a member whose block is in its place in `output`.
    pub fn completing(group: RankGroup<'a>, blocks: &'a Blocks, output: Region) -> Self {
        Self { group, blocks, own: blocks.one(output, group.me), output }
    }

    fn block(&self, member: u32) -> Region {
        self.blocks.one(self.output, member)
    }

    /// Where to send a block from. This member's own need not wait for its copy.
    fn source(&self, member: u32) -> Region {
        if member == self.group.me { self.own } else { self.block(member) }
    }
}

fn on_world(b: &mut Builder, call: &Call, allgather: impl FnOnce(&mut Builder, Exchange)) {
    allgather(b, Exchange { group: call.world(), blocks: &call.blocks(), own: call.input(), output: call.output() });
}
