//! Up a tree: each rank collects the blocks of its subtree and sends them on as one message.
//!
//! Suits short blocks on many ranks. Scratch: the subtree's blocks; n on the root if the tree follows nodes whose ranks
//! are not consecutive.

use crate::{
    algorithm::Algorithm,
    builder::Builder,
    cost::{Layer, Model},
    peers::{Tree, TreeLinks},
    placed::Placed,
    schedule::Region,
};
use std::ops::Range;

pub const TREE: Algorithm = Algorithm {
    build: |b, call, p| {
        let placed = Placed::new(call, p.tree.layout(call.topology));
        gather(b, &p.tree.links(call.topology, call.root, call.rank), &placed, call.input(), call.output());
    },
    cost: |m, p| cost(m, p.tree),
    scratch: |x, _| x.vectors(1),
    keeps_order: true,
    summary: "Blocks are collected up {tree}",
};

pub fn cost(m: &Model, tree: Tree) -> f64 {
    let layers = Layer::of(tree, m).scan(m.block(), |block, layer| {
        // All blocks but one enter the root, and deeper ones have to be collected first.
        let bytes = *block * layer.model.peers() * (1.0 + 0.25 * (1.0 - 1.0 / layer.depth.max(1.0)));
        *block *= layer.model.ranks;
        Some(layer.model.talk(layer.depth, layer.path_children, bytes))
    });
    layers.sum()
}

/// `output` matters on the root only.
pub fn gather(b: &mut Builder, links: &TreeLinks, placed: &Placed, own: Region, output: Region) {
    b.phase(|b| {
        let subtree = match links.parent {
            Some(_) if links.children.is_empty() => own,
            Some(_) => b.scratch(placed.blocks.bytes(links.span.clone())),
            None => placed.staging(b, output),
        };
        collect(b, links, placed.me, own, |span| placed.blocks.span_from(links.span.start, subtree, span));
        if links.parent.is_none() {
            placed.restore(b, subtree, output);
        }
    });
}

/// Brings a subtree's blocks together where `place_of` says, and sends them on. `me` is counted as the spans are.
pub fn collect(b: &mut Builder, links: &TreeLinks, me: u32, own: Region, place_of: impl Fn(Range<u32>) -> Region) {
    if let Some(parent) = links.parent
        && links.children.is_empty()
    {
        return b.send(parent, own);
    }
    b.copy(own, place_of(me..me + 1));
    links.children.iter().for_each(|child| b.receive(child.id, place_of(child.span.clone())));
    b.end_round();
    if let Some(parent) = links.parent {
        b.send(parent, place_of(links.span.clone()));
    }
}
