//! Recursive halving, then the same rounds backwards as an allgather: Rabenseifner, "Optimization of Collective
//! Reduction Operations" (2004). Swing does so with nearer peers: De Sensi, Bonato, Saam and Hoefler, "Swing:
//! Short-cutting Rings for Higher Bandwidth Allreduce" (2024). Swing's variant for short vectors is left out, since its
//! ranks bracket differently.
//!
//! Cost: 2 log P α + 2 n β + n γ, and 2 n β + n γ more where ranks are folded. Suits medium and long vectors.
//! No scratch.

use super::GroupAllreduce;
use crate::{
    algorithm::Algorithm,
    builder::Builder,
    cost::Model,
    peers::{Butterfly, Halving},
    reduce_scatter::halving::{self, Halver},
};

pub const RABENSEIFNER: Algorithm = Algorithm {
    build: |b, call, _| allreduce(b, GroupAllreduce::on_world(call), Butterfly::Doubling),
    cost: |m, _| cost(m, Butterfly::Doubling),
    scratch: |_, _| 0,
    keeps_order: true,
    summary: "A reduce-scatter by recursive halving, then an allgather by recursive doubling",
};

pub const SWING: Algorithm = Algorithm {
    build: |b, call, _| allreduce(b, GroupAllreduce::on_world(call), Butterfly::Swing),
    cost: |m, _| cost(m, Butterfly::Swing),
    scratch: |_, _| 0,
    keeps_order: false,
    summary: "A reduce-scatter and an allgather between peers that swing left and right at short distances",
};

pub fn cost(m: &Model, butterfly: Butterfly) -> f64 {
    let (core, folds) = m.folded(2);
    let folding = if folds { 2.0 * m.fold(m.bytes) + m.reduce(m.bytes) } else { 0.0 };
    2.0 * halving::messages_cost(&core, butterfly) + m.reduce(core.others()) + folding + m.reread(core.block())
}

pub fn allreduce(b: &mut Builder, x: GroupAllreduce, butterfly: Butterfly) {
    match Halver::join(b, x.group, butterfly, x.input) {
        Err(core_mate) => b.receive(core_mate, x.output),
        Ok(halver) => {
            let blocks = x.split(halver.fold.core);
            halver.halve(b, x.input, x.output, |vector, parts| blocks.span(vector, parts));
            for Halving { peer, keeps, gives } in halver.halvings.iter().rev() {
                b.send(halver.rank(*peer), blocks.span(x.output, keeps.clone()));
                b.receive(halver.rank(*peer), blocks.span(x.output, gives.clone()));
                b.end_round();
            }
            halver.mate.into_iter().for_each(|mate| b.send(mate, x.output));
        }
    }
    b.end_round();
}
