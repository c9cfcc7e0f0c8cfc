//! Down a tree, with segments following each other: a rank forwards one while it receives the next.
//!
//! Whole, a shallow tree suits short messages; in segments, a chain or a binary tree suits long ones. No scratch.

use crate::{
    algorithm::{Algorithm, Parameters},
    blocks::Blocks,
    builder::Builder,
    call::Call,
    cost::Layer,
    peers::{Pattern, TreeLinks},
    schedule::Region,
};

/// A power of two, so that all sizes of a class go alike.
const IN_TURN_FROM_BYTES: u64 = 16 << 10;

pub const TREE: Algorithm = Algorithm {
    build: |b, call, p| {
        let links = p.tree.links(call.topology, call.root, call.rank);
        if sends_in_turn(p, call.bytes) {
            return bcast_in_turn(b, call, &links);
        }
        bcast(b, &links, &call.segments(p.segment), call.output());
    },
    cost: |m, p| {
        let in_turn = |layer: &Layer| Layer { path_fan: layer.path_children, ..*layer }.down();
        let pass = |layer: &Layer| if sends_in_turn(p, m.bytes as u64) { in_turn(layer) } else { layer.down() };
        Layer::pipeline(Layer::of(p.tree, m), m.segments(p.segment.into()), pass)
    },
    scratch: |_, _| 0,
    keeps_order: true,
    summary: "The data flows down {tree}",
};

fn sends_in_turn(p: &Parameters, bytes: u64) -> bool {
    p.tree.top == Pattern::Knomial(2) && p.segment == 0 && bytes >= IN_TURN_FROM_BYTES
}

/// Long messages that leave a node together share its adapter, and the head of the largest subtree would get its copy
/// no sooner than the last leaf. So children on other nodes are served one after another.
fn bcast_in_turn(b: &mut Builder, call: &Call, links: &TreeLinks) {
    let (data, is_near) = (call.output(), |child: &u32| call.topology.same_node(call.rank, *child));
    if let Some(parent) = links.parent {
        b.receive(parent, data);
    }
    for child in links.downward().filter(|child| !is_near(child)) {
        b.end_round();
        b.send(child, data);
    }
    if links.downward().all(|child| is_near(&child)) {
        b.end_round();
    }
    b.send_to_all(links.downward().filter(is_near), data);
}

pub fn bcast(b: &mut Builder, links: &TreeLinks, segments: &Blocks, data: Region) {
    for time in 0..=i64::from(segments.count()) {
        step(b, links, segments, data, time);
        b.end_round();
    }
}

/// Receives segment `time` and forwards the one before, as far as they exist.
pub fn step(b: &mut Builder, links: &TreeLinks, segments: &Blocks, data: Region, time: i64) {
    if let Some(segment) = segments.index(time - 1) {
        b.send_to_all(links.downward(), segments.one(data, segment));
    }
    if let Some((parent, segment)) = links.parent.zip(segments.index(time)) {
        b.receive(parent, segments.one(data, segment));
    }
}
