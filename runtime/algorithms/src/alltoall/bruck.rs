//! Bruck et al., "Efficient Algorithms for All-to-All Communications in Multiport Message-Passing Systems" (1997): a
//! block's distance is written in base k, and each round moves the block by one digit's worth.
//!
//! log_k P rounds of k - 1 messages, each block travelling up to log_k P times. Suits short blocks on many ranks.
//! Scratch: 3n.

use super::direct;
use crate::{
    algorithm::{Algorithm, Parameters},
    builder::Builder,
    call::Call,
    schedule::Region,
    scratch::CallSize,
};

pub const BRUCK: Algorithm = Algorithm {
    build: alltoall,
    cost: |m, &Parameters { radix, .. }| {
        if m.ranks <= radix.into() {
            return direct::cost(m, m.ranks);
        }
        let round = |(weight, peers): (f64, f64)| {
            let moved = m.bytes * (1.0 - 1.0 / f64::from(radix)).min(1.0 - weight / m.ranks);
            m.shift(weight, peers, moved / peers) + m.copy(2.0 * moved)
        };
        m.strides(radix).map(round).sum::<f64>() + m.copy_blocks(3.0 * m.ranks, 2.0 * m.bytes)
    },
    scratch: |x, _| x.vectors(3),
    keeps_order: true,
    summary: "Blocks are forwarded in bundles, by one base-{radix} digit of their distance in each round",
};

/// A rank receives no more than all blocks in each round, and sends no more.
pub fn slots_moved(x: &CallSize, p: &Parameters) -> u64 {
    let rounds = (x.ranks.max(2) - 1).ilog(p.radix.into()) + 1;
    x.vectors(u64::from(rounds) + 1)
}

fn alltoall(b: &mut Builder, call: &Call, p: &Parameters) {
    let (world, blocks) = (call.world(), call.blocks());
    if world.size <= p.radix {
        return direct::alltoall(b, call, world.size);
    }
    // Slot i holds a block whose whole journey is i places long.
    let slots = b.scratch(blocks.total());
    blocks.rotation(world.me, call.input(), slots).into_iter().for_each(|(data, into)| b.copy(data, into));
    let mut weight = 1;
    while weight < world.size {
        let period = weight.saturating_mul(p.radix);
        let distances = (weight..period.min(world.size)).step_by(weight as usize);
        let with_digit = |distance: u32| -> Vec<Region> {
            let starts = (distance..world.size).step_by(period as usize);
            starts.map(|start| blocks.span(slots, start..(start + weight).min(world.size))).collect()
        };
        let outgoing: Vec<_> = distances.clone().map(|by| (world.after(by), with_digit(by))).collect();
        let incoming: Vec<_> = distances.map(|by| (world.before(by), with_digit(by))).collect();
        b.phase(|b| b.exchange_packed(&outgoing, &incoming));
        weight = period;
    }
    (0..world.size).for_each(|slot| b.copy(blocks.one(slots, slot), blocks.one(call.output(), world.before(slot))));
}
