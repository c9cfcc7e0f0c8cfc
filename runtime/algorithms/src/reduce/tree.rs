//! Up a tree, with segments following each other: a rank forwards one while it reduces the next.
//!
//! Whole, a shallow tree suits short vectors; in segments, a chain or a binary tree suits long ones. Scratch: two
//! segments on ranks between the leaves and the root.

use crate::{
    Region,
    algorithm::Algorithm,
    blocks::Blocks,
    builder::Builder,
    cost::Model,
    peers::{Layer, Links},
};

pub const TREE: Algorithm = Algorithm {
    build: |b, call, p| {
        let links = p.tree.links(call.topology, call.root, call.rank);
        let output = (call.rank == call.root).then(|| call.output());
        Ascent::new(b, &links, call.segments(p.segment), call.input(), output).run(b);
    },
    cost: |m, p| Layer::pipeline(p.tree.layers(m), m.segments(p.segment.into()), pass),
    scratch: |x, p| {
        if x.ranks <= 2 || p.tree.is_flat() { 0 } else { x.segment(p.segment.into()).blocks(2).min(x.vectors(1)) }
    },
    keeps_order: true,
    summary: "Partial results flow up {tree}",
};

pub fn pass(m: &Model, rounds: f64, children: f64) -> f64 {
    m.talk(rounds, children, children * m.bytes) + m.reduce(children * m.bytes)
}

/// One rank's part in the reduction.
pub struct Ascent<'a> {
    links: &'a Links,
    segments: Blocks,
    input: Region,
    sums: Sums,
}

enum Sums {
    Whole(Region),
    Alternating([Region; 2]),
}

impl<'a> Ascent<'a> {
    /// `output` is a must on the root. Elsewhere it is space for partial results, if the rank has some to spare.
    pub fn new(b: &mut Builder, links: &'a Links, segments: Blocks, input: Region, output: Option<Region>) -> Self {
        let sums = match output {
            Some(output) => Sums::Whole(output),
            None if links.children.is_empty() => Sums::Whole(input),
            // No segment is longer than the first two.
            None => Sums::Alternating([0, 1].map(|segment| b.scratch(segments.len_of(segment)))),
        };
        Self { links, segments, input, sums }
    }

    pub fn run(&self, b: &mut Builder) {
        for time in 0..=i64::from(self.segments.count()) {
            self.step(b, time);
            b.end_round();
        }
    }

    /// Reduces segment `time` and forwards the one before, as far as they exist.
    pub fn step(&self, b: &mut Builder, time: i64) {
        let own = |segment| self.segments.one(self.input, segment);
        let sum = |segment: u32| match self.sums {
            Sums::Whole(output) => self.segments.one(output, segment),
            Sums::Alternating(spaces) => spaces[segment as usize % 2].part(0, self.segments.len_of(segment)),
        };
        let is_leaf = self.links.children.is_empty();
        if let Some((parent, segment)) = self.links.parent.zip(self.segments.index(time - 1)) {
            b.send(parent, if is_leaf { own(segment) } else { sum(segment) });
        }
        if let Some(segment) = self.segments.index(time) {
            b.chain(Some(own(segment)), self.links.upward(), sum(segment));
            if is_leaf && self.links.parent.is_none() {
                b.copy(own(segment), sum(segment));
            }
        }
    }
}
