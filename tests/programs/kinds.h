/* The collectives, and who sends what to whom in each. */
#pragma once
#include "common.h"
#include <stdbool.h>

enum { MOST_RANKS = 128 };

/* clang-format off */
/* The first KINDS work on every communicator. The rest need a topology. */
enum kind {
    ALLGATHER, ALLGATHERV, ALLREDUCE, ALLTOALL, ALLTOALLV, BARRIER, BCAST, EXSCAN, GATHER, GATHERV, REDUCE,
    REDUCE_SCATTER, REDUCE_SCATTER_BLOCK, SCAN, SCATTER, SCATTERV, ALLTOALLW, KINDS,
    NEIGHBOR_ALLGATHER = KINDS, NEIGHBOR_ALLGATHERV, NEIGHBOR_ALLTOALL, NEIGHBOR_ALLTOALLV, NEIGHBOR_ALLTOALLW,
    ALL_KINDS
};

static inline const char *kind_name(enum kind kind) {
    static const char *const names[] = {
        "allgather", "allgatherv", "allreduce", "alltoall", "alltoallv", "barrier", "bcast", "exscan", "gather",
        "gatherv", "reduce", "reduce_scatter", "reduce_scatter_block", "scan", "scatter", "scatterv", "alltoallw",
        "neighbor_allgather", "neighbor_allgatherv", "neighbor_alltoall", "neighbor_alltoallv", "neighbor_alltoallw",
    };
    return names[kind];
}
/* clang-format on */

#define AMONG(kind, set) ((1 << (kind) & (set)) != 0)
enum {
    TO_ROOT = 1 << GATHER | 1 << GATHERV | 1 << REDUCE,
    FROM_ROOT = 1 << BCAST | 1 << SCATTER | 1 << SCATTERV,
    REDUCE_SCATTERS = 1 << REDUCE_SCATTER | 1 << REDUCE_SCATTER_BLOCK,
    REDUCTIONS = 1 << ALLREDUCE | 1 << REDUCE | 1 << SCAN | 1 << EXSCAN | REDUCE_SCATTERS,
    ALLTOALLS = 1 << ALLTOALL | 1 << ALLTOALLV | 1 << ALLTOALLW,
    NEIGHBOR_ALLTOALLS = 1 << NEIGHBOR_ALLTOALL | 1 << NEIGHBOR_ALLTOALLV | 1 << NEIGHBOR_ALLTOALLW,
    NEIGHBORHOOD = 1 << NEIGHBOR_ALLGATHER | 1 << NEIGHBOR_ALLGATHERV | NEIGHBOR_ALLTOALLS,
    /* The send buffer has a block for each rank, or each neighbour. */
    SENDS_BLOCKS = ALLTOALLS | NEIGHBOR_ALLTOALLS | 1 << SCATTER | 1 << SCATTERV | REDUCE_SCATTERS,
    /* The receive buffer has a block from each rank, or each neighbour. */
    RECEIVES_BLOCKS = ALLTOALLS | NEIGHBORHOOD | 1 << GATHER | 1 << GATHERV | 1 << ALLGATHER | 1 << ALLGATHERV,
    /* Each block has a type of its own, and its offset is in bytes. */
    TYPE_PER_BLOCK = 1 << ALLTOALLW | 1 << NEIGHBOR_ALLTOALLW,
    /* Only the two ends of a block know its length. */
    LENGTH_PER_PAIR = TYPE_PER_BLOCK | 1 << ALLTOALLV | 1 << NEIGHBOR_ALLTOALLV,
    RAGGED = LENGTH_PER_PAIR | 1 << ALLGATHERV | 1 << NEIGHBOR_ALLGATHERV | 1 << GATHERV | 1 << SCATTERV |
             1 << REDUCE_SCATTER,
};

/* The last rank whose contribution is part of this rank's result. */
static inline int last_contributor(enum kind kind, int rank, int size) {
    return kind == SCAN ? rank : kind == EXSCAN ? rank - 1 : size - 1;
}

/*
 * Calls the function for a kind. FORM(Name, Iname, arguments...) chooses among the blocking, non-blocking and other
 * forms. `a` has the members that are named below; the arrays of counts and offsets are members of `v`.
 */
#define CALL_COLLECTIVE(FORM, a, v)                                                                                   \
    switch ((a).kind) {                                                                                               \
    case ALLGATHER: FORM(Allgather, Iallgather, SEND_(a), RECEIVE_(a), (a).comm); break;                              \
    case ALLGATHERV: FORM(Allgatherv, Iallgatherv, SEND_(a), RECEIVE_V_(a, v), (a).comm); break;                      \
    case ALLREDUCE: FORM(Allreduce, Iallreduce, REDUCE_(a, (a).receive_count), (a).comm); break;                      \
    case ALLTOALL: FORM(Alltoall, Ialltoall, SEND_(a), RECEIVE_(a), (a).comm); break;                                 \
    case ALLTOALLV: FORM(Alltoallv, Ialltoallv, SEND_V_(a, v), RECEIVE_V_(a, v), (a).comm); break;                    \
    case BCAST: FORM(Bcast, Ibcast, RECEIVE_(a), (a).root, (a).comm); break;                                          \
    case EXSCAN: FORM(Exscan, Iexscan, REDUCE_(a, (a).receive_count), (a).comm); break;                               \
    case GATHER: FORM(Gather, Igather, SEND_(a), RECEIVE_(a), (a).root, (a).comm); break;                             \
    case GATHERV: FORM(Gatherv, Igatherv, SEND_(a), RECEIVE_V_(a, v), (a).root, (a).comm); break;                     \
    case REDUCE: FORM(Reduce, Ireduce, REDUCE_(a, (a).receive_count), (a).root, (a).comm); break;                     \
    case REDUCE_SCATTER: FORM(Reduce_scatter, Ireduce_scatter, REDUCE_(a, (v).send_counts), (a).comm); break;         \
    case REDUCE_SCATTER_BLOCK:                                                                                        \
        FORM(Reduce_scatter_block, Ireduce_scatter_block, REDUCE_(a, (a).receive_count), (a).comm);                   \
        break;                                                                                                        \
    case SCAN: FORM(Scan, Iscan, REDUCE_(a, (a).receive_count), (a).comm); break;                                     \
    case SCATTER: FORM(Scatter, Iscatter, SEND_(a), RECEIVE_(a), (a).root, (a).comm); break;                          \
    case SCATTERV: FORM(Scatterv, Iscatterv, SEND_V_(a, v), RECEIVE_(a), (a).root, (a).comm); break;                  \
    case ALLTOALLW: FORM(Alltoallw, Ialltoallw, TYPED_(a, v, (v).send_offsets, (v).receive_offsets), (a).comm); break;\
    NEIGHBORHOOD_CASES_(FORM, a, v)                                                                                   \
    default: FORM##_BARRIER((a).comm);                                                                                \
    }
#if HAS_MPI_3
#define NEIGHBORHOOD_CASES_(FORM, a, v)                                                                               \
    case NEIGHBOR_ALLGATHER: FORM(Neighbor_allgather, Ineighbor_allgather, SEND_(a), RECEIVE_(a), (a).comm); break;   \
    case NEIGHBOR_ALLGATHERV:                                                                                         \
        FORM(Neighbor_allgatherv, Ineighbor_allgatherv, SEND_(a), RECEIVE_V_(a, v), (a).comm);                        \
        break;                                                                                                        \
    case NEIGHBOR_ALLTOALL: FORM(Neighbor_alltoall, Ineighbor_alltoall, SEND_(a), RECEIVE_(a), (a).comm); break;      \
    case NEIGHBOR_ALLTOALLV:                                                                                          \
        FORM(Neighbor_alltoallv, Ineighbor_alltoallv, SEND_V_(a, v), RECEIVE_V_(a, v), (a).comm);                     \
        break;                                                                                                        \
    case NEIGHBOR_ALLTOALLW:                                                                                          \
        FORM(Neighbor_alltoallw, Ineighbor_alltoallw, TYPED_(a, v, (a).send_starts, (a).receive_starts), (a).comm);   \
        break;
#else
#define NEIGHBORHOOD_CASES_(FORM, a, v)
#endif
#define SEND_(a) (a).send, (a).send_count, (a).send_type
#define RECEIVE_(a) (a).receive, (a).receive_count, (a).receive_type
#define SEND_V_(a, v) (a).send, (v).send_counts, (v).send_offsets, (a).send_type
#define RECEIVE_V_(a, v) (a).receive, (v).receive_counts, (v).receive_offsets, (a).receive_type
#define TYPED_(a, v, send_at, receive_at) \
    (a).send, (v).send_counts, send_at, (a).send_types, (a).receive, (v).receive_counts, receive_at, (a).receive_types
#define REDUCE_(a, count) (a).send, (a).receive, count, (a).receive_type, (a).op

/* The forms. They set `code`, and all but the first fill `request`. */
#define BLOCKING(name, iname, ...) code = MPI_##name(__VA_ARGS__)
#define BLOCKING_BARRIER(comm) code = MPI_Barrier(comm)
#define NONBLOCKING(name, iname, ...) code = MPI_##iname(__VA_ARGS__, request)
#define NONBLOCKING_BARRIER(comm) code = MPI_Ibarrier(comm, request)
#define PERSISTENT(name, iname, ...) code = MPI_##name##_init(__VA_ARGS__, MPI_INFO_NULL, request)
#define PERSISTENT_BARRIER(comm) code = MPI_Barrier_init(comm, MPI_INFO_NULL, request)
