//! Allreduces in which ranks swap whole vectors and all bracket them alike.

use crate::{
    builder::Builder,
    cost::Model,
    peers::{Fold, FoldRole, RankGroup},
    schedule::{Order, Region},
};

/// Each member reduces all vectors itself. `input` and `output` are disjoint.
pub fn direct(b: &mut Builder, group: RankGroup, input: Region, output: Region) {
    let from_the_right = |member| (group.rank(member), Order::IncomingRight);
    b.phase(|b| {
        b.send_to_all(group.others(), input);
        let partial = if group.me < 2 {
            b.chain(Some(input), (0..group.me).map(|member| group.source(member)), output)
        } else {
            // A chain cannot take in a local operand midway.
            let lower = b.scratch(input.len);
            b.chain(None, (0..group.me).map(from_the_right), lower);
            b.end_round();
            b.reduce(lower, input, output);
            b.end_round();
            Some(output)
        };
        b.chain(partial, (group.me + 1..group.size).map(from_the_right), output);
        if group.size == 1 {
            b.copy(input, output);
        }
    });
}

pub fn doubling_cost(m: &Model, radix: u32) -> f64 {
    let (core, folds) = m.folded(radix);
    let round = |(distance, peers)| core.butterfly(distance, peers, m.bytes) + m.chain(1.0, peers, m.bytes);
    core.strides(radix).map(round).sum::<f64>() + if folds { 2.0 * m.fold(m.bytes) + m.reduce(m.bytes) } else { 0.0 }
}

/// Teams of `radix` do so at growing distances. `input` and `output` are disjoint.
pub fn doubling(b: &mut Builder, group: RankGroup, radix: u32, input: Region, output: Region) {
    let fold = Fold::new(group.size, radix);
    b.phase(|b| {
        let (part, mate) = match group.role_in(fold) {
            FoldRole::Core { part, mate } => (part, mate),
            FoldRole::Folded { into } => {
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
            direct(b, RankGroup::new(team.size, team.me, &rank_of), partial, sum);
            partial = sum;
        }
        b.copy(partial, output);
        mate.into_iter().for_each(|mate| b.send(mate, output));
    });
}
