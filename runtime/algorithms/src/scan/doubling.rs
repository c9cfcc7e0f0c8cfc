//! Recursive doubling: in the round for distance d, each rank sends what it has reduced to the rank d places on. An
//! exscan first moves every vector on by one rank.
//!
//! log P rounds of whole vectors: suits short and medium vectors. Scratch: n.

use super::Prefix;
use crate::{algorithm::Algorithm, builder::Builder, cost::Model, schedule::Order};

pub const DOUBLING: Algorithm = Algorithm {
    build: |b, call, _| scan(b, Prefix::on_world(call)),
    cost: |m, _| cost(m),
    scratch: |x, _| x.vectors(2),
    keeps_order: true,
    summary: "Each rank takes in partial results from ranks 1, 2, 4, ... places before it",
};

pub fn cost(m: &Model) -> f64 {
    m.strides(2).map(|(distance, _)| m.shift(distance, 1.0, m.bytes) + m.reduce(m.bytes)).sum::<f64>()
        + m.reread(m.bytes)
}

pub fn scan(b: &mut Builder, Prefix { group, inclusive, input, output }: Prefix) {
    let send_on = |b: &mut Builder, distance: u32, data| {
        if group.me + distance < group.size {
            b.send(group.rank(group.me + distance), data);
        }
    };
    let Some(lower_members) = group.me.checked_sub(u32::from(!inclusive)) else {
        send_on(b, 1, input);
        return b.end_round();
    };
    b.phase(|b| {
        // A vector that is being sent cannot be reduced into, so two spaces take turns, ending with the output.
        let mut receives_left = (u32::BITS - lower_members.leading_zeros()) as usize + usize::from(!inclusive);
        let spaces = [output, b.scratch(if receives_left > 1 { input.len } else { 0 })];
        let mut next_space = || {
            receives_left -= 1;
            spaces[receives_left % 2]
        };
        let mut partial = input;
        if !inclusive {
            partial = next_space();
            send_on(b, 1, input);
            b.receive(group.rank(group.me - 1), partial);
            b.end_round();
        } else if group.me == 0 {
            b.copy(input, output);
        }
        for distance in (0..group.size.next_power_of_two().ilog2()).map(|level| 1 << level) {
            send_on(b, distance, partial);
            if distance <= lower_members {
                let sum = next_space();
                b.receive_reduce(group.rank(group.me - distance), Order::IncomingLeft, partial, sum);
                partial = sum;
            }
            b.end_round();
        }
    });
}
