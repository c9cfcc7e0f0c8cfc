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
            Some(parent) if links.children.is_empty() => return b.send(parent, own),
            Some(_) => b.scratch(placed.blocks.bytes(links.span.clone())),
            None => placed.staging(b, output),
        };
        let place_of = |span| placed.blocks.span_from(links.span.start, subtree, span);
        b.copy(own, place_of(placed.me..placed.me + 1));
        links.children.iter().for_each(|child| b.receive(child.id, place_of(child.span.clone())));
        b.end_round();
        match links.parent {
            Some(parent) => b.send(parent, subtree),
            None => placed.restore(b, subtree, output),
        }
    });
}
