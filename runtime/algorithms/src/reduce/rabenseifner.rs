//! Recursive halving, then a binomial gather to the root: Rabenseifner, "Optimization of Collective Reduction
//! Operations" (2004).
//!
//! Cost: 2 log P α + 2 n β + n γ. Suits long vectors. Scratch: n on all ranks but the root.

use crate::{
    algorithm::Algorithm,
    blocks::Blocks,
    builder::Builder,
    cost::Model,
    peers::{Butterfly, Fold, Halving, RankGroup},
    reduce_scatter::halving::{self, Halver},
    schedule::Region,
};

pub const RABENSEIFNER: Algorithm = Algorithm {
    build: |b, call, _| reduce(b, call.world(), call.root, call.unit, call.input(), call.output()),
    cost: |m, _| cost(m),
    scratch: |x, _| x.vectors(1),
    keeps_order: true,
    summary: "A reduce-scatter by recursive halving, then a binomial gather",
};

pub fn cost(m: &Model) -> f64 {
    let (core, folds) = m.folded(2);
    let messages = |m: &Model| halving::messages_cost(m, Butterfly::Doubling);
    messages(&core)
        + m.reduce(core.others())
        + messages(&core.uncontended())
        + if folds { m.fold(m.bytes) + m.reduce(m.bytes) } else { 0.0 }
}

/// `output` matters on the root only.
pub fn reduce(b: &mut Builder, group: RankGroup, root: u32, unit: u64, input: Region, output: Region) {
    // A root that would be folded trades places with its mate.
    let fold = Fold::new(group.size, 2);
    let root_part = fold.part(root);
    let seat = fold.member(root_part);
    let traded = |member| if member == root || member == seat { root + seat - member } else { member };
    let rank_of = |member| group.rank(traded(member));
    let seated = RankGroup::new(group.size, traded(group.me), &rank_of);
    let Ok(halver) = Halver::join(b, seated, Butterfly::Doubling, input) else { return };

    let work = if group.me == root { output } else { b.scratch(input.len) };
    let blocks = Blocks::split(input.len, unit, fold.core);
    halver.halve(b, input, work, |vector, parts| blocks.span(vector, parts));
    for Halving { peer, keeps, gives } in halver.halvings.iter().rev() {
        let peer_is_nearer_the_root = (peer ^ root_part) < (halver.part ^ root_part);
        if peer_is_nearer_the_root {
            b.send(halver.rank(*peer), blocks.span(work, keeps.clone()));
            return b.end_round();
        }
        b.receive(halver.rank(*peer), blocks.span(work, gives.clone()));
        b.end_round();
    }
}
