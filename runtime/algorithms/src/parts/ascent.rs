//! A reduction up a tree, with segments following each other.

use crate::{
    algorithm::Parameters,
    blocks::Blocks,
    builder::Builder,
    cost::{Layer, Model},
    peers::TreeLinks,
    schedule::Region,
};

/// One rank's part in the reduction.
pub struct Ascent<'a> {
    links: &'a TreeLinks,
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
    pub fn new(b: &mut Builder, links: &'a TreeLinks, segments: Blocks, input: Region, output: Option<Region>) -> Self {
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

pub fn node_cost(m: &Model, p: &Parameters) -> f64 {
    Layer::new(p.tree.inner, m.inside()).up()
}

/// Reduces up a node's tree, in `space` if there is any to spare. On the leader, returns where the result is.
pub fn reduce_node(b: &mut Builder, links: &TreeLinks, input: Region, space: Option<Region>) -> Option<Region> {
    let sum = space.unwrap_or_else(|| if links.children.is_empty() { input } else { b.scratch(input.len) });
    Ascent::new(b, links, Blocks::whole(input), input, Some(sum)).run(b);
    links.parent.is_none().then_some(sum)
}
