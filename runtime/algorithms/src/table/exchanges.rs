//! The rows of the collectives that neither reduce nor have a root.

use super::row::{cma, direct, node_trees, p2p, rma, shm, shm_host_direct};
use crate::{
    alias::Alias::*,
    peers::{Follow, Pattern::*},
    preset::Preset,
};
use colltune_tunefmt::Kind;

#[rustfmt::skip]
pub fn allgather(kind: Kind) -> Vec<Preset> {
    use crate::allgather::{
        bruck::{BRUCK, CIRCULANT}, direct::DIRECT, doubling::DOUBLING, gather_bcast::GATHER_BCAST, hierarchical as hier,
        neighbor::NEIGHBOR_EXCHANGE, ring::RING, sparbit::SPARBIT,
    };
    // Open MPI numbers the two forms differently.
    let by_form = |even: &'static [_], ragged: &'static [_]| if kind == Kind::Allgather { even } else { ragged };
    [
        &direct(&DIRECT, &[])[..],
        &[
            shm("shm-recursive-multiplying-4", &DOUBLING).radix(4),
            shm("shm-ring", &RING).chunk_kib(32),
            shm("shm-gather-bcast", &GATHER_BCAST).one_node(),
            shm("shm-cache-tree", &GATHER_BCAST).following(Follow::Caches, Flat, Flat).one_node(),
            cma("cma-ring", &RING),
            p2p("ring", &RING).same_as(by_form(
                &[Intel(3), IntelNonblocking(3), OpenMpi(4), Mpich("ring")],
                &[Intel(3), IntelNonblocking(3), OpenMpi(3), Mpich("ring")],
            )),
            p2p("direct", &DIRECT).same_as(by_form(&[OpenMpi(8)], &[])).stands_for(by_form(&[OpenMpi(6)], &[OpenMpi(5)])),
            p2p("recursive-doubling", &DOUBLING).same_as(by_form(
                &[Intel(1), IntelNonblocking(1), OpenMpi(3), Mpich("recursive_doubling")],
                &[Intel(1), IntelNonblocking(1), Mpich("recursive_doubling")],
            )).stands_for(&[Mpich("recexch_halving")]),
            p2p("recursive-multiplying-4", &DOUBLING).radix(4).same_as(&[Mpich("recexch_doubling")])
                .stands_for(by_form(&[Intel(5)], &[])),
            p2p("bruck", &BRUCK).same_as(&[Intel(2), IntelNonblocking(2), OpenMpi(2), Mpich("brucks")]),
            p2p("bruck-4", &BRUCK).radix(4).same_as(by_form(&[OpenMpi(2), Mpich("k_brucks")], &[Mpich("k_brucks")])),
            p2p("bruck-8", &BRUCK).radix(8).same_as(by_form(&[OpenMpi(2), Mpich("k_brucks")], &[Mpich("k_brucks")])),
            p2p("circulant", &CIRCULANT).unraced().stands_for(&[Mpich("circ_graph")]),
            p2p("neighbor-exchange", &NEIGHBOR_EXCHANGE).same_as(by_form(&[OpenMpi(5)], &[OpenMpi(4)])),
            p2p("sparbit", &SPARBIT).same_as(by_form(&[OpenMpi(7)], &[OpenMpi(6)])),
            p2p("gather-bcast", &GATHER_BCAST).unraced().tree(Knomial(2)).same_as(&[Intel(4), OpenMpi(1)]),
            shm("hierarchical", &hier::BRUCK),
            shm("hier-bruck-4", &hier::BRUCK).radix(4),
            shm("hier-bruck-8", &hier::BRUCK).radix(8),
            shm("hier-knomial-8", &hier::BRUCK).radix(8).within_nodes(Knomial(8)),
            shm("hier-ring", &hier::RING).chunk_kib(32),
            shm("hier-gather-bcast", &GATHER_BCAST).following(Follow::Nodes, Knomial(2), Flat),
            rma("rma-direct", &DIRECT),
            rma("rma-ring", &RING),
        ],
    ]
    .concat()
}

#[rustfmt::skip]
pub fn alltoall() -> Vec<Preset> {
    use crate::alltoall::{aggregated::AGGREGATED, bruck::BRUCK, direct::*};
    [
        &direct(&DIRECT, &[])[..],
        &[
            shm("shm-pairwise", &WINDOWED).radix(1).chunk_kib(32),
            shm("shm-bruck-4", &BRUCK).radix(4),
            cma("cma-pairwise", &WINDOWED).radix(1),
            p2p("linear", &DIRECT).same_as(&[Intel(2), IntelNonblocking(2), OpenMpi(1), Mpich("scattered")]),
            p2p("pairwise", &WINDOWED).radix(1).same_as(&[Intel(3), IntelNonblocking(3), OpenMpi(2), Mpich("pairwise")])
                .stands_for(&[OpenMpi(5), Mpich("pairwise_sendrecv_replace")]),
            p2p("throttled-linear", &WINDOWED).radix(32).same_as(&[OpenMpi(4), Mpich("scattered")]),
            p2p("throttled-linear-4", &WINDOWED).radix(4),
            p2p("bruck", &BRUCK).same_as(&[Intel(1), IntelNonblocking(1), OpenMpi(3), Mpich("brucks")]),
            p2p("bruck-4", &BRUCK).radix(4).same_as(&[Mpich("k_brucks")]),
            p2p("bruck-8", &BRUCK).radix(8).same_as(&[Mpich("k_brucks")]),
            p2p("bruck-32", &BRUCK).radix(32).same_as(&[Mpich("k_brucks")]),
            shm("hierarchical", &AGGREGATED).radix(1),
            shm("hier-leaders-4", &AGGREGATED).radix(4),
            shm("hier-leaders-64", &AGGREGATED).radix(64),
            rma("rma-direct", &DIRECT),
            rma("rma-pairwise", &WINDOWED).radix(1),
        ],
    ]
    .concat()
}

#[rustfmt::skip]
pub fn alltoallv() -> Vec<Preset> {
    use crate::alltoall::direct::*;
    [
        &direct(&DIRECT, &[])[..],
        &[
            shm("shm-pairwise", &WINDOWED).radix(1).chunk_kib(32),
            shm_host_direct(&DIRECT),
            p2p("linear", &DIRECT).same_as(&[Intel(1), IntelNonblocking(1), OpenMpi(1), Mpich("scattered")]),
            p2p("pairwise", &WINDOWED).radix(1).same_as(&[OpenMpi(2)]).stands_for(&[Mpich("pairwise_sendrecv_replace")]),
            p2p("throttled-linear", &WINDOWED).radix(32),
            p2p("throttled-linear-4", &WINDOWED).radix(4),
        ],
        &bundled_exchanges(),
    ]
    .concat()
}

pub fn alltoallw() -> Vec<Preset> {
    use crate::alltoall::direct::*;
    [
        &direct(&DIRECT, &[])[..],
        &[
            shm("shm-pairwise", &WINDOWED).radix(1).chunk_kib(32),
            shm_host_direct(&DIRECT),
            p2p("direct", &DIRECT).stands_for(&[Mpich("scattered")]),
            p2p("pairwise", &WINDOWED).radix(1).stands_for(&[Mpich("pairwise_sendrecv_replace")]),
            p2p("throttled-linear", &WINDOWED).radix(32),
            p2p("throttled-linear-4", &WINDOWED).radix(4),
        ],
        &bundled_exchanges(),
    ]
    .concat()
}

fn bundled_exchanges() -> Vec<Preset> {
    use crate::alltoall::{aggregated, bruck, direct::DIRECT};
    let bruck = |name, radix| p2p(name, &bruck::BRUCK).radix(radix).bundling(bruck::slots_moved, &DIRECT);
    let by_node =
        |name, leaders| shm(name, &aggregated::AGGREGATED).radix(leaders).bundling(aggregated::scratch, &DIRECT);
    vec![
        bruck("bruck", 2),
        bruck("bruck-4", 4),
        bruck("bruck-8", 8),
        bruck("bruck-32", 32),
        by_node("hierarchical", 1),
        by_node("hier-leaders-4", 4),
        by_node("hier-leaders-64", 64),
    ]
}

pub fn neighborhood() -> Vec<Preset> {
    use crate::neighborhood::direct::DIRECT;
    [&direct(&DIRECT, &[])[..], &[shm_host_direct(&DIRECT), p2p("direct", &DIRECT)]].concat()
}

#[rustfmt::skip]
pub fn barrier() -> Vec<Preset> {
    use crate::barrier::{dissemination::{DIRECT, DISSEMINATION}, doubling::DOUBLING, tree::*};
    [
        &direct(&DIRECT, &[Intel(7)])[..],
        &[
            shm("shm-dissemination", &DISSEMINATION),
            shm("shm-dissemination-4", &DISSEMINATION).radix(4),
            shm("shm-flat-tree", &TREE).one_node(),
        ],
        &node_trees(&TREE, &[Intel(8)], &[Intel(9)]),
        &[
            p2p("dissemination", &DISSEMINATION).same_as(&[
                Intel(1), IntelNonblocking(1), OpenMpi(4), Mpich("dissemination"), Mpich("k_dissemination"),
            ]),
            p2p("dissemination-4", &DISSEMINATION).radix(4).same_as(&[Mpich("k_dissemination")]),
            p2p("dissemination-8", &DISSEMINATION).radix(8).same_as(&[Mpich("k_dissemination")]),
            p2p("recursive-doubling", &DOUBLING).unraced().same_as(&[Intel(2), OpenMpi(3), Mpich("recexch")])
                .stands_for(&[OpenMpi(5)]),
            p2p("recursive-multiplying-4", &DOUBLING).radix(4).same_as(&[Mpich("recexch")]),
            p2p("linear", &TREE).same_as(&[OpenMpi(1)]),
            p2p("tree", &TREE).unraced().tree(Knomial(2)).same_as(&[Intel(5), OpenMpi(6)]),
            p2p("knomial", &TREE).unraced().tree(Knomial(4)),
            shm("hierarchical", &LEADERS_DISSEMINATION).within_nodes(Knomial(8)).same_as(&[Intel(3), Mpich("smp")]),
            shm("hier-dissemination-4", &LEADERS_DISSEMINATION).radix(4).within_nodes(Knomial(8)),
            shm("hier-dissemination-8", &LEADERS_DISSEMINATION).radix(8).within_nodes(Knomial(8)),
            shm("hier-recursive-doubling", &LEADERS_DOUBLING).within_nodes(Knomial(8)).same_as(&[Intel(4)]),
            shm("hier-tree", &TREE).following(Follow::Caches, Knomial(2), Knomial(8)).same_as(&[Intel(6)]),
        ],
    ]
    .concat()
}
