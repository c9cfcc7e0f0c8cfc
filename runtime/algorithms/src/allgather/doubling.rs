//! Recursive doubling, or multiplying by any radix k: teams of k ranks pool what they hold, in log_k P rounds.
//!
//! Blocks land in their final places, so nothing is copied twice. Suits short and medium blocks, best where P is a
//! power of k; otherwise folding costs two more rounds. No scratch.

use super::{Exchange, direct};
use crate::{
    algorithm::Algorithm,
    blocks::Blocks,
    builder::Builder,
    peers::{Fold, FoldRole, RankGroup},
};

pub const DOUBLING: Algorithm = Algorithm {
    build: |b, call, p| super::on_world(b, call, |b, x| allgather(b, x, p.radix)),
    cost: |m, p| {
        let (core, folds) = m.folded(p.radix);
        let round = |(distance, peers)| core.butterfly(distance, peers, distance * core.block());
        let folding = if folds { m.fold(m.block()) + m.fold(m.bytes) } else { 0.0 };
        core.strides(p.radix).map(round).sum::<f64>() + folding
    },
    scratch: |_, _| 0,
    keeps_order: true,
    summary: "Teams of {radix} ranks pool their blocks, at growing distances",
};

fn allgather(b: &mut Builder, x: Exchange, radix: u32) {
    let Exchange { group, blocks, mut own, output } = x;
    let fold = Fold::new(group.size, radix);
    let (part, mate) = match group.role_in(fold) {
        FoldRole::Core { part, mate } => (part, mate),
        FoldRole::Folded { into } => {
            b.send(into, own);
            b.end_round();
            return b.receive(into, output);
        }
    };
    if group.size == 1 || mate.is_some() {
        b.copy(own, x.block(group.me));
        mate.into_iter().for_each(|mate| b.receive(mate, x.block(group.me + 1)));
        b.end_round();
        own = blocks.span(output, fold.members(part..part + 1));
    }
    for team in fold.teams(radix, part) {
        let held = |nth: u32| {
            let first = team.part(nth) - part % team.stride;
            fold.members(first..first + team.stride)
        };
        let pooled = blocks.span(output, held(0).start..held(team.size - 1).end);
        let rank_of = |nth| group.rank(fold.member(team.part(nth)));
        let shares = Blocks::listed((0..team.size).map(|nth| blocks.bytes(held(nth))));
        let group = RankGroup::new(team.size, team.me, &rank_of);
        direct::allgather(b, Exchange { group, blocks: &shares, own, output: pooled });
        own = pooled;
    }
    mate.into_iter().for_each(|mate| b.send(mate, output));
}
