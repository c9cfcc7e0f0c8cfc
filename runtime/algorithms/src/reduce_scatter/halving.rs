//! Recursive halving: in each of log P rounds, two ranks swap halves of what they are reducing. From Thakur,
//! Rabenseifner and Gropp, "Optimization of Collective Communication Operations in MPICH" (2005).
//!
//! With distances that halve, blocks end with their owners. With distances that double (the *butterfly*), rank order is
//! kept, and one more exchange brings the blocks home. Suits medium and long vectors. Scratch: n.

use super::{GroupReduction, direct};
use crate::{
    algorithm::Algorithm,
    builder::Builder,
    cost::Model,
    peers::{Butterfly, Fold, FoldRole, Halving, RankGroup},
    schedule::{Order, Region},
};
use std::ops::Range;

pub const HALVING: Algorithm = Algorithm {
    build: |b, call, _| super::on_world(b, call, |b, x| reduce_scatter(b, x, Butterfly::Halving)),
    cost: |m, _| cost(m, Butterfly::Halving),
    scratch: |x, _| x.vectors(1),
    keeps_order: false,
    summary: "Pairs of ranks swap and reduce halves of their data, at halving distances",
};

pub const BUTTERFLY: Algorithm = Algorithm {
    build: |b, call, _| super::on_world(b, call, |b, x| reduce_scatter(b, x, Butterfly::Doubling)),
    cost: |m, _| cost(m, Butterfly::Doubling) + if m.ranks > 3.0 { m.talk(1.0, 1.0, m.block()) } else { 0.0 },
    scratch: |x, _| x.vectors(1),
    keeps_order: true,
    summary: "Pairs of ranks swap and reduce halves of their data, at doubling distances, then send the blocks home",
};

pub fn cost(m: &Model, butterfly: Butterfly) -> f64 {
    let (core, folds) = m.folded(2);
    let folding = if folds { m.fold(m.bytes) + m.reduce(m.bytes) + m.fold(m.block()) } else { 0.0 };
    messages_cost(&core, butterfly) + m.reduce(core.others()) + folding
}

/// The time of the messages of one pass through the butterfly, either way.
pub fn messages_cost(core: &Model, butterfly: Butterfly) -> f64 {
    let round = |(distance, _): (f64, f64)| match butterfly {
        Butterfly::Doubling => core.butterfly(distance, 1.0, core.bytes / (2.0 * distance)),
        Butterfly::Halving => core.butterfly(distance, 1.0, distance * core.block()),
        Butterfly::Swing => core.shift((distance * 2.0 / 3.0).max(1.0), 1.0, core.bytes / (2.0 * distance)),
    };
    core.strides(2).map(round).sum()
}

pub fn reduce_scatter(b: &mut Builder, x: GroupReduction, butterfly: Butterfly) {
    let GroupReduction { group, blocks, input, output } = x;
    if group.size <= 2 {
        return direct::reduce_scatter(b, x);
    }
    b.phase(|b| {
        let halver = match Halver::join(b, group, butterfly, input) {
            Ok(halver) => halver,
            Err(core_mate) => return b.receive(core_mate, output),
        };
        let Halver { fold, part, .. } = halver;
        let work = b.scratch(input.len);
        let span = |vector, parts| blocks.span(vector, fold.members(parts));
        let held = halver.halve(b, input, work, span);
        if held != part {
            // Bit reversal pairs the parts off.
            b.send(halver.rank(held), span(work, held..held + 1));
            b.receive(halver.rank(held), span(work, part..part + 1));
            b.end_round();
        }
        halver.mate.into_iter().for_each(|mate| b.send(mate, blocks.one(work, group.me + 1)));
        b.copy(blocks.one(work, group.me), output);
    });
}

/// A member of the core of a halving butterfly.
pub struct Halver<'a> {
    group: RankGroup<'a>,
    pub fold: Fold,
    pub part: u32,
    pub mate: Option<u32>,
    pub halvings: Vec<Halving>,
}

impl<'a> Halver<'a> {
    /// A member that is folded sends its input away instead, and gets back the rank that it went to.
    pub fn join(b: &mut Builder, group: RankGroup<'a>, butterfly: Butterfly, input: Region) -> Result<Self, u32> {
        let fold = Fold::new(group.size, 2);
        match group.role_in(fold) {
            FoldRole::Core { part, mate } => {
                Ok(Self { group, fold, part, mate, halvings: butterfly.halvings(fold.core, part) })
            }
            FoldRole::Folded { into } => {
                b.send(into, input);
                b.end_round();
                Err(into)
            }
        }
    }

    pub fn rank(&self, part: u32) -> u32 {
        self.group.rank(self.fold.member(part))
    }

    /// Reduces one part's share of the vector into its place in `work`, and says which. `span` finds parts' shares.
    pub fn halve(
        &self,
        b: &mut Builder,
        input: Region,
        work: Region,
        span: impl Fn(Region, Range<u32>) -> Region,
    ) -> u32 {
        let mut partial = input;
        if let Some(mate) = self.mate {
            let is_lower = mate < self.group.rank(self.group.me);
            b.receive_reduce(mate, if is_lower { Order::IncomingLeft } else { Order::IncomingRight }, input, work);
            b.end_round();
            partial = work;
        }
        for Halving { peer, keeps, gives } in &self.halvings {
            let (peer, order) = self.group.source(self.fold.member(*peer));
            b.send(peer, span(partial, gives.clone()));
            b.receive_reduce(peer, order, span(partial, keeps.clone()), span(work, keeps.clone()));
            b.end_round();
            partial = work;
        }
        b.copy(partial, work);
        b.end_round();
        self.halvings.last().map_or(0, |last| last.keeps.start)
    }
}
