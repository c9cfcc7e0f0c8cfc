//! The notation of the table's rows.

use crate::{
    algorithm::{Algorithm, Parameters},
    alias::Alias,
    bundler::{Bundler, SlotCount},
    peers::{Follow, Pattern, Tree},
    preset::{Preset, PresetId},
    transport::Transport,
};
use colltune_tunefmt::Kind;

pub const KIB: u32 = 1024;

/// A row whose id, kind and order are filled in when it joins the table.
pub fn row(name: &'static str, transport: Transport, algorithm: &'static Algorithm) -> Preset {
    Preset {
        id: PresetId(0),
        kind: Kind::Barrier,
        name,
        transport,
        commutative_only: false,
        one_node_only: false,
        is_raced: true,
        flows_both_ways: false,
        algorithm,
        parameters: Parameters { radix: 2, segment: 0, tree: Tree::plain(Pattern::Flat) },
        bundler: None,
        same_as: &[],
        stands_for: &[],
    }
}

pub fn p2p(name: &'static str, algorithm: &'static Algorithm) -> Preset {
    row(name, Transport::PointToPoint, algorithm)
}

pub fn shm(name: &'static str, algorithm: &'static Algorithm) -> Preset {
    row(name, Transport::Shared { chunk: 8 * KIB }, algorithm)
}

pub fn cma(name: &'static str, algorithm: &'static Algorithm) -> Preset {
    row(name, Transport::SingleCopy { chunk: 256 * KIB }, algorithm)
}

pub fn rma(name: &'static str, algorithm: &'static Algorithm) -> Preset {
    row(name, Transport::OneSided, algorithm)
}

/// For the kinds in which only the two ends of a message know its size.
pub fn shm_host_direct(algorithm: &'static Algorithm) -> Preset {
    row("shm-host-direct", Transport::SharedOrHost { chunk: 8 * KIB, host_from: 64 * KIB }, algorithm)
}

/// The flat rows that every collective has. The vendors' flat shared-memory algorithms map to the middle one.
pub fn direct(algorithm: &'static Algorithm, stands_for: &'static [Alias]) -> [Preset; 4] {
    [
        shm("shm-direct-2k", algorithm).chunk_kib(2),
        shm("shm-direct-8k", algorithm).stands_for(stands_for),
        shm("shm-direct-32k", algorithm).chunk_kib(32),
        cma("cma-direct", algorithm),
    ]
}

/// Shared-memory trees for one large node, with what the vendors' k-nomial and k-ary ones map to.
pub fn node_trees(algorithm: &'static Algorithm, knomial: &'static [Alias], kary: &'static [Alias]) -> [Preset; 7] {
    let following = |name, level| shm(name, algorithm).following(level, Pattern::Knomial(8), Pattern::Knomial(8));
    [
        shm("shm-binomial", algorithm).tree(Pattern::Knomial(2)),
        shm("shm-knomial-4", algorithm).tree(Pattern::Knomial(4)).stands_for(knomial),
        shm("shm-kary-4", algorithm).tree(Pattern::Kary(4)).stands_for(kary),
        shm("shm-kary-8", algorithm).tree(Pattern::Kary(8)),
        following("shm-socket-tree", Follow::Sockets),
        following("shm-numa-tree", Follow::NumaDomains),
        following("shm-cache-tree", Follow::Caches),
    ]
    .map(Preset::one_node)
}

impl Preset {
    pub(super) fn chunk_kib(self, kib: u32) -> Self {
        Self { transport: Transport::Shared { chunk: kib * KIB }, ..self }
    }

    pub(super) fn radix(mut self, radix: u32) -> Self {
        self.parameters.radix = radix;
        self
    }

    pub(super) fn segment_kib(mut self, kib: u32) -> Self {
        self.parameters.segment = kib * KIB;
        self
    }

    pub(super) fn tree(mut self, pattern: Pattern) -> Self {
        self.parameters.tree = Tree::plain(pattern);
        self
    }

    pub(super) fn following(mut self, follows: Follow, top: Pattern, inner: Pattern) -> Self {
        self.parameters.tree = Tree { follows, top, inner };
        self
    }

    /// For algorithms that run a tree within each node and something else between them.
    pub(super) fn within_nodes(mut self, pattern: Pattern) -> Self {
        self.parameters.tree.inner = pattern;
        self
    }

    /// For an algorithm of equal blocks, in a collective whose long blocks go by `straight`.
    pub(super) fn bundling(self, slots_moved: SlotCount, straight: &'static Algorithm) -> Self {
        Self { bundler: Some(Bundler { slots_moved, straight }), ..self }
    }

    pub(super) fn unraced(self) -> Self {
        Self { is_raced: false, ..self }
    }

    pub(super) fn both_ways(self) -> Self {
        Self { flows_both_ways: true, ..self }
    }

    pub(super) fn one_node(self) -> Self {
        Self { one_node_only: true, ..self }
    }

    pub(super) fn same_as(self, same_as: &'static [Alias]) -> Self {
        Self { same_as, ..self }
    }

    pub(super) fn stands_for(self, stands_for: &'static [Alias]) -> Self {
        Self { stands_for, ..self }
    }
}
