//! Down a tree, with segments following each other: a rank forwards one while it receives the next.
//!
//! Whole, a shallow tree suits short messages; in segments, a chain or a binary tree suits long ones. No scratch.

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
        bcast(b, &links, &call.segments(p.segment), call.output());
    },
    cost: |m, p| Layer::pipeline(p.tree.layers(m), m.segments(p.segment.into()), pass),
    scratch: |_, _| 0,
    keeps_order: true,
    summary: "The data flows down {tree}",
};

pub fn pass(m: &Model, rounds: f64, children: f64) -> f64 {
    let [messages, copies] = m.sends_to_reach(children).map(|sends| sends.max(rounds.floor()));
    m.talk(rounds, messages, copies * m.bytes)
}

pub fn bcast(b: &mut Builder, links: &Links, segments: &Blocks, data: Region) {
    for time in 0..=i64::from(segments.count()) {
        step(b, links, segments, data, time);
        b.end_round();
    }
}

/// Receives segment `time` and forwards the one before, as far as they exist.
pub fn step(b: &mut Builder, links: &Links, segments: &Blocks, data: Region, time: i64) {
    if let Some(segment) = segments.index(time - 1) {
        b.send_to_all(links.downward(), segments.one(data, segment));
    }
    if let Some((parent, segment)) = links.parent.zip(segments.index(time)) {
        b.receive(parent, segments.one(data, segment));
    }
}
