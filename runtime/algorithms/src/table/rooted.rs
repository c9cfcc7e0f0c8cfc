//! The rows of the collectives that have a root.

use super::row::{cma, direct, node_trees, p2p, rma, row, shm, shm_host_direct};
use crate::{
    algorithm::Algorithm,
    alias::Alias::{self, *},
    composition,
    peers::{Follow, Pattern::*},
    preset::Preset,
    transport::{Composition, Transport},
};

#[rustfmt::skip]
pub fn bcast() -> Vec<Preset> {
    use crate::bcast::{double_binary::DOUBLE_BINARY, scatter_allgather::*, split_binary::SPLIT_BINARY, tree::TREE};
    [
        &direct(&TREE, &[Intel(9)])[..],
        &node_trees(&TREE, &[Intel(10)], &[Intel(11)]),
        &[
            shm("shm-cache-pipeline", &TREE).following(Follow::Caches, Flat, Flat).segment_kib(32).one_node()
                .stands_for(&[Intel(12), Intel(13), Intel(14)]),
            cma("cma-knomial-4", &TREE).tree(Knomial(4)).one_node(),
            cma("cma-scatter-ring-allgather", &RING).one_node(),
            p2p("linear", &TREE).same_as(&[OpenMpi(1)]),
            p2p("binomial", &TREE).tree(Knomial(2))
                .same_as(&[Intel(1), IntelNonblocking(1), OpenMpi(6), Mpich("binomial")]),
            p2p("binomial-32k", &TREE).unraced().tree(Knomial(2)).segment_kib(32).same_as(&[OpenMpi(6), Mpich("pipelined_tree")]),
            p2p("knomial", &TREE).tree(Knomial(4))
                .same_as(&[Intel(8), IntelNonblocking(4), OpenMpi(7), Mpich("tree")]).stands_for(&[IntelNonblocking(6)]),
            p2p("knomial-8", &TREE).tree(Knomial(8)).same_as(&[Mpich("tree")]),
            p2p("bine", &TREE).tree(Bine),
            p2p("binary", &TREE).tree(Kary(2)).same_as(&[IntelNonblocking(7), OpenMpi(5), Mpich("tree")]),
            p2p("binary-32k", &TREE).tree(Kary(2)).segment_kib(32).same_as(&[OpenMpi(5), Mpich("pipelined_tree")]),
            p2p("binary-128k", &TREE).tree(Kary(2)).segment_kib(128).same_as(&[OpenMpi(5), Mpich("pipelined_tree")]),
            p2p("chain", &TREE).unraced().tree(Chains(4)).segment_kib(128).same_as(&[OpenMpi(2)]),
            p2p("chain-32k", &TREE).unraced().tree(Chains(4)).segment_kib(32).same_as(&[OpenMpi(2)]),
            p2p("pipeline", &TREE).tree(Circle).segment_kib(128).same_as(&[OpenMpi(3)]),
            p2p("pipeline-8k", &TREE).tree(Circle).segment_kib(8).same_as(&[OpenMpi(3)]).stands_for(&[Intel(7)]),
            p2p("pipeline-32k", &TREE).tree(Circle).segment_kib(32).same_as(&[OpenMpi(3)]),
            p2p("split-binary", &SPLIT_BINARY).segment_kib(32).same_as(&[OpenMpi(4)]),
            p2p("split-binary-8k", &SPLIT_BINARY).segment_kib(8).same_as(&[OpenMpi(4)]),
            p2p("double-binary", &DOUBLE_BINARY).segment_kib(128),
            p2p("double-binary-32k", &DOUBLE_BINARY).segment_kib(32),
            p2p("scatter-doubling-allgather", &DOUBLING)
                .same_as(&[Intel(2), IntelNonblocking(2), OpenMpi(8), Mpich("scatter_recursive_doubling_allgather")]),
            p2p("scatter-ring-allgather", &RING)
                .same_as(&[Intel(3), IntelNonblocking(3), OpenMpi(9), Mpich("scatter_ring_allgather")]),
            p2p("split", &SPLIT),
            shm("hierarchical", &TREE).following(Follow::Nodes, Knomial(2), Flat)
                .same_as(&[Intel(4), IntelNonblocking(5), Mpich("smp")]),
            shm("hier-tree", &TREE).following(Follow::Caches, Knomial(4), Flat),
            shm("hier-knomial-8", &TREE).following(Follow::Nodes, Knomial(8), Knomial(8)),
            shm("hier-bine", &TREE).following(Follow::Nodes, Bine, Flat),
            shm("hier-pipeline", &TREE).following(Follow::Nodes, Kary(2), Flat).segment_kib(128).chunk_kib(32),
            shm("hier-pipeline-32k", &TREE).following(Follow::Nodes, Kary(2), Flat).segment_kib(32),
            shm("hier-chain", &TREE).following(Follow::Nodes, Circle, Flat).segment_kib(128).chunk_kib(32),
            shm("hier-scatter-doubling-allgather", &LEADERS_DOUBLING).chunk_kib(32).same_as(&[Intel(5)]),
            shm("hier-scatter-ring-allgather", &LEADERS_RING).chunk_kib(32).same_as(&[Intel(6)]),
            shm("hier-split", &LEADERS_SPLIT).chunk_kib(32),
            rma("rma-linear", &TREE),
            rma("rma-binomial", &TREE).tree(Knomial(2)),
            rma("rma-scatter-ring-allgather", &RING),
            row("host-scatter-allgather", Transport::Composition(Composition::ScatterAllgather),
                &composition::SCATTER_ALLGATHER),
        ],
    ]
    .concat()
}

#[rustfmt::skip]
pub fn reduce() -> Vec<Preset> {
    use crate::reduce::{
        double_binary::DOUBLE_BINARY, hierarchical as hier, rabenseifner::RABENSEIFNER, split::SPLIT, tree::TREE,
    };
    [
        &direct(&TREE, &[Intel(8)])[..],
        &[
            shm("shm-split", &SPLIT).both_ways(),
            shm("shm-split-32k", &SPLIT).both_ways().chunk_kib(32),
            shm("shm-sliced", &SPLIT).both_ways().segment_kib(256),
            cma("cma-split", &SPLIT).both_ways(),
            cma("cma-sliced", &SPLIT).both_ways().segment_kib(256),
            cma("cma-sliced-1m", &SPLIT).both_ways().segment_kib(1024),
        ],
        &node_trees(&TREE, &[Intel(9), Intel(11)], &[Intel(10)]),
        &[
            shm("shm-pipeline", &TREE).tree(Chains(1)).segment_kib(32).one_node(),
            shm("shm-cache-pipeline", &TREE).following(Follow::Caches, Kary(2), Kary(2)).segment_kib(32).one_node(),
            p2p("linear", &TREE).same_as(&[OpenMpi(1)]),
            p2p("binomial", &TREE).tree(Knomial(2))
                .same_as(&[Intel(2), IntelNonblocking(2), OpenMpi(5), Mpich("binomial")]),
            p2p("binomial-32k", &TREE).unraced().tree(Knomial(2)).segment_kib(32).same_as(&[OpenMpi(5)]),
            p2p("knomial", &TREE).tree(Knomial(4)).same_as(&[Intel(7), IntelNonblocking(3), OpenMpi(8)]),
            p2p("knomial-8", &TREE).tree(Knomial(8)).same_as(&[OpenMpi(8)]),
            p2p("bine", &TREE).tree(Bine),
            p2p("binary", &TREE).unraced().tree(Kary(2)).same_as(&[OpenMpi(4)]),
            p2p("binary-32k", &TREE).unraced().tree(Kary(2)).segment_kib(32).same_as(&[OpenMpi(4)]),
            p2p("binary-128k", &TREE).unraced().tree(Kary(2)).segment_kib(128).same_as(&[OpenMpi(4)]),
            p2p("in-order-binary", &TREE).tree(InOrderBinary).same_as(&[OpenMpi(6)]),
            p2p("in-order-binary-32k", &TREE).unraced().tree(InOrderBinary).segment_kib(32).same_as(&[OpenMpi(6)]),
            p2p("chain", &TREE).unraced().tree(Chains(4)).segment_kib(128).same_as(&[OpenMpi(2)]),
            p2p("chain-32k", &TREE).unraced().tree(Chains(4)).segment_kib(32).same_as(&[OpenMpi(2)]),
            p2p("pipeline", &TREE).tree(Chains(1)).segment_kib(128).same_as(&[OpenMpi(3)]),
            p2p("pipeline-8k", &TREE).tree(Chains(1)).segment_kib(8).same_as(&[OpenMpi(3)]).stands_for(&[Intel(1)]),
            p2p("pipeline-32k", &TREE).tree(Chains(1)).segment_kib(32).same_as(&[OpenMpi(3)]),
            p2p("double-binary", &DOUBLE_BINARY).segment_kib(128),
            p2p("double-binary-32k", &DOUBLE_BINARY).segment_kib(32),
            p2p("rabenseifner", &RABENSEIFNER).both_ways()
                .same_as(&[Intel(5), IntelNonblocking(1), OpenMpi(7), Mpich("reduce_scatter_gather")]),
            p2p("split", &SPLIT).both_ways(),
            shm("hierarchical", &TREE).following(Follow::Nodes, Knomial(2), Knomial(8)).same_as(&[Intel(4), Mpich("smp")]),
            shm("hier-tree", &TREE).following(Follow::Caches, Knomial(4), Knomial(8)),
            shm("hier-knomial-8", &TREE).following(Follow::Nodes, Knomial(8), Knomial(8)),
            shm("hier-pipeline", &TREE).following(Follow::Nodes, Kary(2), Kary(2)).segment_kib(128),
            shm("hier-pipeline-32k", &TREE).following(Follow::Nodes, Kary(2), Kary(2)).segment_kib(32)
                .stands_for(&[Intel(3)]),
            shm("hier-rabenseifner", &hier::RABENSEIFNER).both_ways().within_nodes(Knomial(2)).same_as(&[Intel(6)]),
        ],
    ]
    .concat()
}

pub fn gather() -> Vec<Preset> {
    use crate::gather::{direct::*, tree::TREE};
    blockwise([&DIRECT, &WINDOWED, &TREE], &[Intel(4)])
}

pub fn scatter() -> Vec<Preset> {
    use crate::scatter::{direct::*, tree::TREE};
    blockwise([&DIRECT, &WINDOWED, &TREE], &[])
}

/// Gather and scatter mirror each other, and the vendors number them alike.
#[rustfmt::skip]
fn blockwise([flat, windowed, tree]: [&'static Algorithm; 3], like_binomial: &'static [Alias]) -> Vec<Preset> {
    [
        &direct(flat, &[])[..],
        &[
            shm("shm-knomial-8", tree).tree(Knomial(8)).one_node(),
            shm("shm-numa-tree", tree).following(Follow::NumaDomains, Flat, Flat).one_node(),
            shm("shm-cache-tree", tree).following(Follow::Caches, Flat, Flat).one_node(),
            p2p("linear", flat).same_as(&[OpenMpi(1)]),
            p2p("throttled-linear", windowed).radix(8).stands_for(&[Intel(3), OpenMpi(3)]),
            p2p("binomial", tree).tree(Knomial(2))
                .same_as(&[Intel(1), IntelNonblocking(1), OpenMpi(2), Mpich("binomial")]).stands_for(like_binomial),
            p2p("knomial", tree).tree(Knomial(4)).same_as(&[IntelNonblocking(2)]),
            p2p("knomial-8", tree).tree(Knomial(8)),
            p2p("knomial-16", tree).tree(Knomial(16)),
            shm("hierarchical", tree).following(Follow::Nodes, Knomial(2), Flat).same_as(&[Intel(2)]),
            shm("hier-linear", tree).following(Follow::Nodes, Flat, Flat),
            shm("hier-knomial-8", tree).following(Follow::Nodes, Knomial(8), Knomial(8)),
            shm("hier-tree", tree).following(Follow::Caches, Knomial(16), Knomial(4)),
        ],
    ]
    .concat()
}

pub fn gatherv() -> Vec<Preset> {
    use crate::gather::{direct::*, tree::TREE};
    ragged([&DIRECT, &WINDOWED, &TREE], &[IntelNonblocking(2)])
}

pub fn scatterv() -> Vec<Preset> {
    use crate::scatter::{direct::*, tree::TREE};
    ragged([&DIRECT, &WINDOWED, &TREE], &[])
}

fn ragged([flat, windowed, tree]: [&'static Algorithm; 3], like_throttled: &'static [Alias]) -> Vec<Preset> {
    let over_the_host = [
        shm_host_direct(flat),
        p2p("linear", flat).same_as(&[Intel(1), IntelNonblocking(1), Mpich("linear")]),
        p2p("throttled-linear", windowed).radix(8).stands_for(like_throttled),
    ];
    let trees = [
        p2p("knomial", tree).tree(Knomial(4)),
        p2p("knomial-8", tree).tree(Knomial(8)),
        p2p("knomial-16", tree).tree(Knomial(16)),
        shm("hier-linear", tree).following(Follow::Nodes, Flat, Flat),
        shm("hier-knomial-8", tree).following(Follow::Nodes, Knomial(8), Knomial(8)),
        shm("hier-tree", tree).following(Follow::Caches, Knomial(16), Knomial(4)),
    ];
    // A rank receives no more than all blocks, and sends no more.
    let trees = trees.map(|row| row.bundling(|x, _| x.vectors(2), flat));
    [&direct(flat, &[Intel(2)])[..], &over_the_host, &trees].concat()
}
