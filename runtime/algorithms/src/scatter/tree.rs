//! Down a tree: each rank gets the blocks of its subtree as one message and deals them out.
//!
//! Suits short blocks on many ranks. Scratch: the subtree's blocks; n on the root if the tree follows nodes whose ranks
//! are not consecutive.

use crate::{algorithm::Algorithm, builder::Builder, call::Call, peers::TreeLinks, placed::Placed, schedule::Region};

pub const TREE: Algorithm = Algorithm {
    build: |b, call, p| {
        let placed = Placed::new(call, p.tree.layout(call.topology));
        scatter(b, call, &p.tree.links(call.topology, call.root, call.rank), &placed, call.input());
    },
    cost: |m, p| crate::gather::tree::cost(m, p.tree),
    scratch: |x, _| x.vectors(1),
    keeps_order: true,
    summary: "Blocks are dealt out down {tree}",
};

/// `input` matters on the root only.
pub fn scatter(b: &mut Builder, call: &Call, links: &TreeLinks, placed: &Placed, input: Region) {
    let (own, is_far) = (call.output(), |rank| !call.topology.same_node(call.rank, rank));
    b.phase(|b| {
        let subtree = match links.parent {
            Some(parent) if links.children.is_empty() => return b.receive(parent, own),
            Some(parent) => {
                let subtree = b.scratch(placed.blocks.bytes(links.span.clone()));
                b.receive(parent, subtree);
                b.end_round();
                subtree
            }
            None => placed.arrange(b, input),
        };
        let place_of = |span| placed.blocks.span_from(links.span.start, subtree, span);
        for child in links.children.iter().rev() {
            let share = place_of(child.span.clone());
            b.send(child.id, share);
            // A share that has further to go is not slowed by those behind it.
            if child.span.len() > 1 && is_far(child.id) {
                b.end_round();
            }
        }
        b.copy(place_of(placed.me..placed.me + 1), own);
    });
}
