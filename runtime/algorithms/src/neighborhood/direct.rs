//! Each block goes straight to its neighbour, all in one round.
//!
//! No step names a rank that is not a neighbour. Every receive is open from the start, or follows only earlier ones
//! from the same rank, so sends cannot deadlock even if each waits for the one before. They go by distance round the
//! circle of ranks, so that not all ranks start with the same one. No scratch.

use crate::{algorithm::Algorithm, blocks::Blocks, builder::Builder, call::Call};
use colltune_tunefmt::Kind;

pub const DIRECT: Algorithm = Algorithm {
    build: |b, call, _| exchange(b, call),
    cost: |m, _| m.talk(1.0, m.neighbors, m.neighbors * m.block()),
    scratch: |_, _| 0,
    keeps_order: true,
    summary: "All blocks go straight to their neighbours in one round",
};

fn exchange(b: &mut Builder, call: &Call) {
    let neighbors = call.neighbors.expect("a neighbourhood call lists its neighbours");
    let (me, ranks, input, output) = (call.rank, call.ranks(), call.input(), call.output());
    let [sent, received] = [call.send_blocks, call.receive_blocks].map(|lens| Blocks::listed(lens.iter().copied()));
    let has_one_block = matches!(call.kind, Kind::NeighborAllgather | Kind::NeighborAllgatherv);
    let send_block = |block| sent.one(input, if has_one_block { 0 } else { block });

    // The sorts are stable, so edges between two ranks stay in the order in which they match.
    let (mut outgoing, mut incoming) = (Vec::from_iter(neighbors.outgoing()), Vec::from_iter(neighbors.incoming()));
    outgoing.sort_by_key(|&(_, to)| (to + ranks - me) % ranks);
    incoming.sort_by_key(|&(_, from)| (me + ranks - from) % ranks);
    let (to_self, outgoing) = outgoing.split_at(outgoing.partition_point(|&(_, to)| to == me));
    let (from_self, incoming) = incoming.split_at(incoming.partition_point(|&(_, from)| from == me));

    let by_destination = || outgoing.chunk_by(|a, b| a.1 == b.1);
    if has_one_block {
        b.send_to_all(by_destination().map(|edges| edges[0].1), send_block(0));
    }
    for &(block, to) in by_destination().flat_map(|edges| &edges[usize::from(has_one_block)..]) {
        b.send(to, send_block(block));
    }
    for &(block, from) in incoming {
        b.receive(from, received.one(output, block));
    }
    for (&(block, _), &(into, _)) in to_self.iter().zip(from_self) {
        b.copy(send_block(block), received.one(output, into));
    }
}
