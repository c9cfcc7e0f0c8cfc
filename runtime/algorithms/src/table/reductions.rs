//! The rows of the reductions that have no root.

use super::row::{cma, direct, node_trees, p2p, row, shm};
use crate::{
    alias::Alias::*,
    composition,
    peers::{Follow, Pattern::*},
    preset::Preset,
    transport::{Composition, Transport},
};
use colltune_tunefmt::Kind;

#[rustfmt::skip]
pub fn allreduce() -> Vec<Preset> {
    use crate::allreduce::{
        circulant::CIRCULANT, direct::DIRECT, doubling::DOUBLING, hierarchical as hier, rabenseifner::*, ring::RING,
        split::SPLIT, tree::*,
    };
    let composed = Transport::Composition(Composition::ReduceScatterAllgather);
    [
        &direct(&DIRECT, &[Intel(10)])[..],
        &[
            shm("shm-split", &SPLIT),
            shm("shm-split-32k", &SPLIT).chunk_kib(32),
            shm("shm-sliced", &SPLIT).segment_kib(256),
            shm("shm-sliced-32k", &SPLIT).segment_kib(256).chunk_kib(32),
            cma("cma-split", &SPLIT),
            cma("cma-sliced", &SPLIT).segment_kib(256),
            cma("cma-sliced-1m", &SPLIT).segment_kib(1024),
            shm("shm-flat-tree", &TREE).one_node(),
            shm("shm-recursive-doubling", &DOUBLING),
            shm("shm-recursive-multiplying-4", &DOUBLING).radix(4),
            shm("shm-rabenseifner", &RABENSEIFNER),
            shm("shm-ring", &RING).chunk_kib(32),
        ],
        &node_trees(&TREE, &[Intel(11)], &[Intel(12)]),
        &[
            shm("shm-cache-pipeline", &TREE).following(Follow::Caches, Kary(2), Kary(4)).segment_kib(32).one_node(),
            p2p("recursive-doubling", &DOUBLING)
                .same_as(&[Intel(1), IntelNonblocking(1), OpenMpi(3), Mpich("recursive_doubling")])
                .stands_for(&[Mpich("recexch")]),
            p2p("recursive-multiplying-3", &DOUBLING).radix(3).same_as(&[Mpich("recursive_multiplying")]),
            p2p("recursive-multiplying-4", &DOUBLING).radix(4).same_as(&[Mpich("recursive_multiplying")])
                .stands_for(&[Mpich("recexch")]),
            p2p("recursive-multiplying-8", &DOUBLING).radix(8).same_as(&[Mpich("recursive_multiplying")]),
            p2p("direct", &DIRECT).stands_for(&[OpenMpi(7)]),
            p2p("rabenseifner", &RABENSEIFNER)
                .same_as(&[Intel(2), IntelNonblocking(2), OpenMpi(6), Mpich("reduce_scatter_allgather")])
                .stands_for(&[IntelNonblocking(7), Mpich("k_reduce_scatter_allgather")]),
            p2p("split", &SPLIT),
            p2p("ring", &RING).same_as(&[Intel(8), IntelNonblocking(4), OpenMpi(4), Mpich("ring")])
                .stands_for(&[Intel(7)]),
            p2p("segmented-ring", &RING).segment_kib(1024).same_as(&[OpenMpi(5)]),
            p2p("segmented-ring-128k", &RING).segment_kib(128).same_as(&[OpenMpi(5)]),
            p2p("circulant", &CIRCULANT).unraced(),
            p2p("swing", &SWING),
            p2p("linear", &TREE).same_as(&[OpenMpi(1)]),
            p2p("reduce-bcast", &TREE).unraced().tree(Knomial(2)).same_as(&[Intel(3), IntelNonblocking(3), OpenMpi(2)])
                .stands_for(&[Intel(5), IntelNonblocking(6)]),
            p2p("knomial", &TREE).unraced().tree(Knomial(4)).same_as(&[Intel(9), IntelNonblocking(5), Mpich("tree")]),
            p2p("knomial-8", &TREE).unraced().tree(Knomial(8)).same_as(&[Mpich("tree")]),
            p2p("bine", &TREE).unraced().tree(Bine),
            p2p("binary-32k", &TREE).unraced().tree(Kary(2)).segment_kib(32).same_as(&[Mpich("tree")]),
            p2p("binary-128k", &TREE).unraced().tree(Kary(2)).segment_kib(128).same_as(&[Mpich("tree")]),
            p2p("double-binary", &DOUBLE_BINARY).unraced().segment_kib(128),
            p2p("double-binary-32k", &DOUBLE_BINARY).unraced().segment_kib(32),
            shm("hierarchical", &hier::DOUBLING).within_nodes(Knomial(8)).same_as(&[Intel(4), IntelNonblocking(8), Mpich("smp")]),
            shm("hier-multiplying-4", &hier::DOUBLING).radix(4).within_nodes(Knomial(8)),
            shm("hier-multiplying-8", &hier::DOUBLING).radix(8).within_nodes(Knomial(8)),
            shm("hier-rabenseifner", &hier::RABENSEIFNER).within_nodes(Knomial(2)),
            shm("hier-tree", &TREE).following(Follow::Caches, Knomial(4), Knomial(8)).stands_for(&[Intel(6)]),
            shm("hier-pipeline", &TREE).following(Follow::Nodes, Kary(2), Kary(2)).segment_kib(128),
            shm("hier-pipeline-32k", &TREE).following(Follow::Nodes, Kary(2), Kary(2)).segment_kib(32),
            shm("hier-leaders-4", &hier::LEADERS_DOUBLING).radix(4),
            shm("hier-leaders-16", &hier::LEADERS_DOUBLING).radix(16),
            shm("hier-leaders-4-rabenseifner", &hier::LEADERS_RABENSEIFNER).radix(4).chunk_kib(32),
            shm("hier-leaders-64-rabenseifner", &hier::LEADERS_RABENSEIFNER).radix(64).chunk_kib(32),
            shm("hier-leaders-64-split", &hier::LEADERS_SPLIT).radix(64),
            shm("hier-leaders-64-ring", &hier::LEADERS_RING).radix(64).chunk_kib(32),
            shm("hier-leaders-64-sliced", &hier::LEADERS_RABENSEIFNER).radix(64).segment_kib(512).chunk_kib(32),
            row("host-reduce-scatter-allgather", composed, &composition::REDUCE_SCATTER_ALLGATHER),
        ],
    ]
    .concat()
}

#[rustfmt::skip]
pub fn reduce_scatter(kind: Kind) -> Vec<Preset> {
    use crate::reduce_scatter::{
        circulant::CIRCULANT, direct::*, doubling::DOUBLING, halving::*, hierarchical as hier,
        reduce_scatterv::REDUCE_SCATTERV, ring::RING,
    };
    // Intel numbers no algorithms for the block form, and Open MPI numbers them differently.
    let by_form = |ragged: &'static [_], block: &'static [_]| if kind == Kind::ReduceScatter { ragged } else { block };
    [
        &direct(&DIRECT, &[])[..],
        &[
            shm("shm-recursive-halving", &HALVING),
            shm("shm-ring", &RING).chunk_kib(32),
            p2p("pairwise", &PAIRWISE)
                .same_as(by_form(&[Intel(2), IntelNonblocking(2), Mpich("pairwise")], &[Mpich("pairwise")])),
            p2p("direct", &DIRECT),
            p2p("recursive-halving", &HALVING).same_as(by_form(
                &[Intel(1), IntelNonblocking(1), OpenMpi(2), Mpich("recursive_halving")],
                &[OpenMpi(3), Mpich("recursive_halving")],
            )),
            p2p("recursive-doubling", &DOUBLING).unraced().same_as(by_form(
                &[Intel(3), IntelNonblocking(3), Mpich("recursive_doubling")],
                &[OpenMpi(2), Mpich("recursive_doubling")],
            )),
            p2p("recursive-multiplying-8", &DOUBLING).radix(8),
            p2p("butterfly", &BUTTERFLY).same_as(&[OpenMpi(4)]).stands_for(&[Mpich("noncommutative")]),
            p2p("ring", &RING).same_as(by_form(&[OpenMpi(3)], &[])),
            p2p("circulant", &CIRCULANT),
            p2p("reduce-scatterv", &REDUCE_SCATTERV).unraced().tree(Knomial(2))
                .same_as(by_form(&[Intel(4), OpenMpi(1)], &[OpenMpi(1)])),
            shm("hierarchical", &REDUCE_SCATTERV).following(Follow::Nodes, Knomial(2), Knomial(8))
                .same_as(by_form(&[Intel(5)], &[])),
            shm("hier-knomial-8", &REDUCE_SCATTERV).following(Follow::Nodes, Knomial(8), Knomial(8)),
            shm("hier-leaders", &hier::LEADERS),
            shm("hier-recursive-halving", &hier::HALVING).within_nodes(Knomial(4)),
        ],
    ]
    .concat()
}

#[rustfmt::skip]
pub fn scan(kind: Kind) -> Vec<Preset> {
    use crate::scan::{direct::DIRECT, doubling::DOUBLING, hierarchical::HIERARCHICAL, linear::LINEAR, split::SPLIT};
    let hierarchical = &[Intel(2), IntelNonblocking(2), Mpich("smp")];
    [
        &direct(&DIRECT, &[])[..],
        &[
            shm("shm-recursive-doubling", &DOUBLING),
            shm("shm-pipeline", &LINEAR).segment_kib(128).chunk_kib(32),
            shm("shm-pipeline-32k", &LINEAR).segment_kib(32),
            shm("shm-sliced", &SPLIT).both_ways().segment_kib(256),
            cma("cma-sliced", &SPLIT).both_ways().segment_kib(1024),
            p2p("recursive-doubling", &DOUBLING)
                .same_as(&[Intel(1), IntelNonblocking(1), OpenMpi(2), Mpich("recursive_doubling")]),
            p2p("linear", &LINEAR).same_as(&[OpenMpi(1)]),
            p2p("direct", &DIRECT),
            p2p("pipeline", &LINEAR).segment_kib(128),
            p2p("pipeline-32k", &LINEAR).segment_kib(32),
            p2p("split", &SPLIT).both_ways(),
            // MPICH has no such exscan.
            shm("hierarchical", &HIERARCHICAL).same_as(if kind == Kind::Scan { hierarchical } else { &hierarchical[..2] }),
        ],
    ]
    .concat()
}
