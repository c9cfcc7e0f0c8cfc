//! Recursive doubling: in each of log P rounds, pairs of ranks signal each other.
//!
//! Both directions of a link carry a signal at once. Where P is no power of two, folding costs two more rounds.

use super::dissemination;
use crate::{
    algorithm::Algorithm,
    builder::Builder,
    cost::Model,
    peers::{Fold, FoldRole, RankGroup},
};

pub const DOUBLING: Algorithm = Algorithm {
    build: |b, call, p| barrier(b, call.world(), p.radix),
    cost: |m, p| cost(m, p.radix),
    scratch: |_, _| 0,
    keeps_order: true,
    summary: "Teams of {radix} ranks signal each other, at growing distances",
};

pub fn cost(m: &Model, radix: u32) -> f64 {
    let (core, folds) = m.folded(radix);
    core.strides(radix).map(|(distance, peers)| core.butterfly(distance, peers, 0.0)).sum::<f64>()
        + if folds { 2.0 * m.fold(0.0) } else { 0.0 }
}

pub fn barrier(b: &mut Builder, group: RankGroup, radix: u32) {
    let fold = Fold::new(group.size, radix);
    match group.role_in(fold) {
        FoldRole::Folded { into } => {
            b.signal([into]);
            b.await_signal(into);
        }
        FoldRole::Core { part, mate } => {
            mate.into_iter().for_each(|mate| b.await_signal(mate));
            b.end_round();
            for team in fold.teams(radix, part) {
                let rank_of = |nth| group.rank(fold.member(team.part(nth)));
                dissemination::barrier(b, RankGroup::new(team.size, team.me, &rank_of), team.size);
            }
            b.signal(mate);
        }
    }
    b.end_round();
}
