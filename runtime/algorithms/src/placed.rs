//! A vector of blocks, rearranged so that each node's blocks lie together.

use crate::{blocks::Blocks, builder::Builder, call::Call, schedule::Region, topology::RankOrder};

pub struct Placed<'a> {
    /// The blocks in the order of the layout's positions.
    pub blocks: Blocks,
    /// This rank's position.
    pub me: u32,
    /// The layout and the blocks in rank order, where the two orders differ.
    shuffle: Option<(&'a RankOrder, Blocks)>,
}

impl<'a> Placed<'a> {
    /// The call's blocks in the order of `layout`; in rank order if there is none.
    pub fn new(call: &Call, layout: Option<&'a RankOrder>) -> Self {
        let by_rank = call.blocks();
        let Some(layout) = layout.filter(|layout| !layout.in_rank_order) else {
            return Self { blocks: by_rank, me: call.rank, shuffle: None };
        };
        let blocks = match by_rank {
            Blocks::Even { .. } => by_rank.clone(),
            _ => Blocks::listed((0..call.ranks()).map(|at| by_rank.len_of(layout.rank(at)))),
        };
        Self { blocks, me: layout.position(call.rank), shuffle: Some((layout, by_rank)) }
    }

    /// One block for each node. The layout must be the topology's `by_node`.
    pub fn node_blocks(&self, call: &Call) -> Blocks {
        let nodes = &call.topology.by_node.levels[0];
        match self.blocks {
            Blocks::Even { .. } => Blocks::Grouped { starts: nodes.starts.clone(), bytes_each: call.bytes },
            _ => Blocks::listed((0..nodes.count()).map(|node| self.blocks.bytes(nodes.span(node)))),
        }
    }

    /// Where to assemble the vector that must end up in `output`.
    pub fn staging(&self, b: &mut Builder, output: Region) -> Region {
        if self.shuffle.is_some() { b.scratch(output.len) } else { output }
    }

    /// Gives `input` in the order of positions, at the price of a round if that is not rank order.
    pub fn arrange(&self, b: &mut Builder, input: Region) -> Region {
        let staged = self.staging(b, input);
        self.each_run(b, input, staged, |b, by_rank, by_position| b.copy(by_rank, by_position));
        staged
    }

    /// Moves the vector from its [`Placed::staging`] to `output`.
    pub fn restore(&self, b: &mut Builder, staged: Region, output: Region) {
        self.each_run(b, output, staged, |b, by_rank, by_position| b.copy(by_position, by_rank));
    }

    fn each_run(&self, b: &mut Builder, plain: Region, staged: Region, copy: fn(&mut Builder, Region, Region)) {
        let Some((layout, by_rank)) = &self.shuffle else { return };
        b.end_round();
        let mut start = 0;
        for end in 1..=by_rank.count() {
            let last = layout.rank(end - 1);
            if end == by_rank.count() || layout.rank(end) != last + 1 {
                copy(b, by_rank.span(plain, layout.rank(start)..last + 1), self.blocks.span(staged, start..end));
                start = end;
            }
        }
        b.end_round();
    }
}
