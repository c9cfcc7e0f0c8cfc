//! A gather to rank 0, then a broadcast, over one tree.
//!
//! The fewest messages in all: suits short blocks where ranks share cores or adapters. Scratch: as for the gather.

use crate::{algorithm::Algorithm, bcast, blocks::Blocks, cost::Layer, gather, placed::Placed};

pub const GATHER_BCAST: Algorithm = Algorithm {
    build: |b, call, p| {
        let (links, output) = (p.tree.links(call.topology, 0, call.rank), call.output());
        gather::tree::gather(b, &links, &Placed::new(call, p.tree.layout(call.topology)), call.input(), output);
        bcast::tree::bcast(b, &links, &Blocks::whole(output), output);
    },
    cost: |m, p| gather::tree::cost(m, p.tree) + Layer::pipeline(Layer::of(p.tree, m), 1.0, Layer::down),
    scratch: |x, _| x.vectors(1),
    keeps_order: true,
    summary: "Blocks are gathered on rank 0 and broadcast, over {tree}",
};
