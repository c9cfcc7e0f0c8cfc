//! Up a tree to rank 0 and down again. In segments, the first results come down while later segments still go up,
//! which also pipelines the levels of a tree that follows the machine.
//!
//! Whole, it sends the fewest messages and suits short vectors on crowded nodes. The double binary tree suits long
//! vectors on many nodes. No scratch.

use crate::{
    algorithm::{Algorithm, Parameters},
    bcast,
    builder::Builder,
    call::Call,
    cost::Layer,
    parts::ascent::Ascent,
    reduce,
};

pub const TREE: Algorithm = Algorithm {
    build: allreduce,
    cost: |m, p| Layer::pipeline(Layer::of(p.tree, m), m.segments(p.segment.into()), |layer| layer.up() + layer.down()),
    scratch: |_, _| 0,
    keeps_order: true,
    summary: "Partial results flow up {tree}, and the result flows down it",
};

pub const DOUBLE_BINARY: Algorithm = Algorithm {
    build: |b, call, p| {
        let (world, output) = (call.world(), call.output());
        reduce::double_binary::reduce(b, call, 0, p.segment, Some(output));
        bcast::double_binary::bcast(b, world, 0, call.unit, p.segment, output);
    },
    cost: |m, p| bcast::double_binary::cost(m, p.segment, |layer| layer.up() + layer.down()),
    scratch: |_, _| 0,
    keeps_order: false,
    summary: "Each half of the vector flows up and then down one of two complementary binary trees",
};

fn allreduce(b: &mut Builder, call: &Call, p: &Parameters) {
    let links_of = |rank| p.tree.links(call.topology, 0, rank);
    let (links, segments, output) = (links_of(call.rank), call.segments(p.segment), call.output());
    let ancestors = std::iter::successors(links.parent, |&rank| if rank == 0 { None } else { links_of(rank).parent });
    // A segment returns after twice this rank's depth in rounds. With only one, nothing happens in between.
    let lag = 2 * ancestors.take(if segments.count() > 1 { usize::MAX } else { 1 }).count() as i64;
    let ascent = Ascent::new(b, &links, segments.clone(), call.input(), Some(output));
    for time in 0..=i64::from(segments.count()) + lag {
        ascent.step(b, time);
        bcast::tree::step(b, &links, &segments, output, time - lag);
        b.end_round();
    }
}
