//! The table of presets. Names are permanent, since tuning files hold them; rows may be added anywhere.
//!
//! Of presets that behave alike in a cell, a race tries the one listed first, so simple ones precede general ones. A
//! name without a number has the vendors' usual radix or segment size. One that starts with `hier` is raced only across
//! nodes.

mod exchanges;
mod reductions;
mod rooted;
mod row;

use crate::{
    algorithm::Algorithm,
    preset::{Preset, PresetId},
    transport::Transport,
};
use colltune_tunefmt::{Kind, NATIVE};
use std::sync::LazyLock;

const HOST: Algorithm = Algorithm {
    build: |_, _, _| {},
    cost: |_, _| 0.0,
    scratch: |_, _| 0,
    keeps_order: true,
    summary: "The host MPI's own collective",
};

struct PresetTable {
    presets: Vec<Preset>,
    /// Where each kind's presets start, then their number.
    starts: [usize; Kind::ALL.len() + 1],
}

static TABLE: LazyLock<PresetTable> = LazyLock::new(|| {
    let mut table = PresetTable { presets: Vec::new(), starts: [0; Kind::ALL.len() + 1] };
    for kind in Kind::ALL {
        for row in std::iter::once(row::row(NATIVE, Transport::Native, &HOST)).chain(rows(kind)) {
            let keeps_order = row.algorithm.keeps_order && row.parameters.tree.keeps_order();
            let id = PresetId(table.presets.len() as u16);
            table.presets.push(Preset { id, kind, commutative_only: kind.reduces() && !keeps_order, ..row });
        }
        table.starts[kind as usize + 1] = table.presets.len();
    }
    table
});

fn rows(kind: Kind) -> Vec<Preset> {
    use Kind::*;
    match kind {
        Allgather | Allgatherv => exchanges::allgather(kind),
        Allreduce => reductions::allreduce(),
        Alltoall => exchanges::alltoall(),
        Alltoallv => exchanges::alltoallv(),
        Alltoallw => exchanges::alltoallw(),
        NeighborAllgather | NeighborAllgatherv | NeighborAlltoall | NeighborAlltoallv | NeighborAlltoallw => {
            exchanges::neighborhood()
        }
        Barrier => exchanges::barrier(),
        Bcast => rooted::bcast(),
        Exscan | Scan => reductions::scan(kind),
        Gather => rooted::gather(),
        Gatherv => rooted::gatherv(),
        Reduce => rooted::reduce(),
        ReduceScatter | ReduceScatterBlock => reductions::reduce_scatter(kind),
        Scatter => rooted::scatter(),
        Scatterv => rooted::scatterv(),
    }
}

/// All presets, by kind. A preset's id is its index here.
pub fn presets() -> &'static [Preset] {
    &TABLE.presets
}

/// A kind's presets, `native` first.
pub fn presets_for(kind: Kind) -> &'static [Preset] {
    &TABLE.presets[TABLE.starts[kind as usize]..TABLE.starts[kind as usize + 1]]
}

pub fn find(kind: Kind, name: &str) -> Option<&'static Preset> {
    presets_for(kind).iter().find(|preset| preset.name == name)
}

impl PresetId {
    pub fn preset(self) -> Option<&'static Preset> {
        presets().get(usize::from(self.0))
    }
}
