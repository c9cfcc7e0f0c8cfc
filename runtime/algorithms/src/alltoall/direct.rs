//! Each block goes straight to its rank: at distance 1, then 2, and so on round the circle, with a window of
//! distances open at a time. A window of one is the pairwise exchange of Thakur, Rabenseifner and Gropp, "Optimization
//! of Collective Communication Operations in MPICH" (2005).
//!
//! Wide windows suit medium blocks, narrow ones long blocks on a network that congests. No scratch, but in place:
//! then ranks swap blocks pair by pair through one block of scratch, unless all blocks are known to be short.

use crate::{
    algorithm::{Algorithm, Parameters},
    blocks::Blocks,
    builder::Builder,
    call::Call,
    cost::Model,
    scratch::CallSize,
};
use colltune_tunefmt::{Kind, SizeClass};

/// An alltoall in place saves its whole input first if that is no longer than this.
const MOST_SAVED_BYTES: u64 = 1 << 20;

pub const DIRECT: Algorithm = Algorithm {
    build: |b, call, _| alltoall(b, call, call.ranks()),
    cost: |m, _| cost(m, m.ranks),
    scratch,
    keeps_order: true,
    summary: "All blocks go straight to their ranks in one round",
};

pub const WINDOWED: Algorithm = Algorithm {
    build: |b, call, p| alltoall(b, call, p.radix),
    cost: |m, &Parameters { radix, .. }| cost(m, radix.into()),
    scratch,
    keeps_order: true,
    summary: "Blocks go straight to their ranks, {radix} in flight from each",
};

pub fn cost(m: &Model, window: f64) -> f64 {
    // Many long messages at once get in each other's way.
    let congestion = 1.0 + 0.03 * f64::from((window.min(m.peers()) as u32).max(1).ilog2());
    m.talk((m.peers() / window).ceil(), m.peers(), m.others() * congestion)
}

fn scratch(x: &CallSize, _: &Parameters) -> u64 {
    if x.kind.has_size() { x.block().max(x.vectors(1).min(MOST_SAVED_BYTES)) } else { x.block() }
}

pub fn alltoall(b: &mut Builder, call: &Call, window: u32) {
    // All sizes of a class choose alike, so that they can share a schedule.
    let longest_input = SizeClass::of(call.bytes).max_bytes().saturating_mul(call.ranks().into());
    if call.in_place && (!call.kind.has_size() || longest_input > MOST_SAVED_BYTES) {
        return swap_in_place(b, call);
    }
    let (world, input, output, incoming) = (call.world(), call.input(), call.output(), call.blocks());
    let outgoing = match call.kind {
        Kind::Alltoallv | Kind::Alltoallw => Blocks::listed(call.send_blocks.iter().copied()),
        _ => call.blocks(),
    };
    b.copy(outgoing.one(input, world.me), incoming.one(output, world.me));
    for distance in 1..world.size {
        let (to, from) = (world.after(distance), world.before(distance));
        b.send(to, outgoing.one(input, to));
        b.receive(from, incoming.one(output, from));
        if distance % window == 0 {
            b.end_round();
        }
    }
}

/// Two ranks meet at the step that is the sum of their numbers, so all ranks take their pairs in one order.
fn swap_in_place(b: &mut Builder, call: &Call) {
    let (ranks, blocks, output) = (call.ranks(), call.blocks(), call.output());
    for peer in (0..ranks).map(|step| (step + ranks - call.rank) % ranks).filter(|&peer| peer != call.rank) {
        let block = blocks.one(output, peer);
        b.phase(|b| {
            let saved = b.scratch(block.len);
            b.copy(block, saved);
            b.end_round();
            b.send(peer, saved);
            b.receive(peer, block);
        });
    }
}
