//! Recursive doubling, and recursive multiplying by any radix k ("Generalisation of recursive doubling for allreduce",
//! Parallel Computing, 2017): in each of log_k P rounds, teams of k ranks reduce their whole vectors.
//!
//! Cost: log_k P (α + (k - 1) n (β + γ)), and two more messages where ranks are folded. Suits short vectors.
//! Scratch: n, or 2n above radix 2.
//!
//! Six ranks at radix 2: 1 folds into 0 and 3 into 2; then 0-2 and 4-5; then 0-4 and 2-5; then 0 tells 1 and 2 tells 3.

use super::direct;
use crate::{
    Order, Region,
    algorithm::Algorithm,
    builder::Builder,
    cost::Model,
    peers::{Fold, Group, Role},
    reduce::tree::pass,
};

pub const DOUBLING: Algorithm = Algorithm {
    build: |b, call, p| allreduce(b, call.world(), p.radix, call.input(), call.output()),
    cost: |m, p| cost(m, p.radix),
    scratch: |x, _| x.vectors(3),
    keeps_order: true,
    summary: "Teams of {radix} ranks swap and reduce whole vectors, at growing distances",
};

pub fn cost(m: &Model, radix: u32) -> f64 {
    let (core, folds) = m.folded(radix);
    pass(m, core.levels(radix), core.messages_at_radix(radix)) + folds * (pass(m, 1.0, 1.0) + m.talk(1.0, 1.0, m.bytes))
}

/// `input` and `output` are disjoint.
pub fn allreduce(b: &mut Builder, group: Group, radix: u32, input: Region, output: Region) {
    let fold = Fold::new(group.size, radix);
    b.phase(|b| {
        let (part, mate) = match fold.role(&group) {
            Role::Core { part, mate } => (part, mate),
            Role::Folded { into } => {
                b.send(into, input);
                b.end_round();
                return b.receive(into, output);
            }
        };
        // A vector that is being sent cannot be reduced into, so two spaces take turns, ending with the output.
        let mut stages_left = fold.teams(radix, part).count() + usize::from(mate.is_some());
        let spaces = [output, b.scratch(if stages_left > 1 { input.len } else { 0 })];
        let mut next_space = || {
            stages_left -= 1;
            spaces[stages_left % 2]
        };
        let mut partial = input;
        if let Some(mate) = mate {
            partial = next_space();
            b.receive_reduce(mate, Order::IncomingRight, input, partial);
            b.end_round();
        }
        for team in fold.teams(radix, part) {
            let (rank_of, sum) = (|nth| group.rank(fold.member(team.part(nth))), next_space());
            direct::allreduce(b, Group::new(team.size, team.me, &rank_of), partial, sum);
            partial = sum;
        }
        b.copy(partial, output);
        mate.into_iter().for_each(|mate| b.send(mate, output));
    });
}
