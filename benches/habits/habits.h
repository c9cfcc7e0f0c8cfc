/* What the habits share; main.c describes the benchmark. */
#pragma once
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <mpi.h>
#include <stddef.h>

/* Every function that a habit calls, so that the library is charged for all that it intercepts. */
#define FUNCTIONS(X)                                                                                                  \
    X(Allgather) X(Allgatherv) X(Allreduce) X(Alltoallv) X(Alltoallw) X(Barrier) X(Bcast) X(Gatherv)      \
    X(Reduce) X(Reduce_scatter) X(Scatterv) X(Neighbor_alltoallv) X(Iallreduce) X(Ibarrier)                           \
    X(Comm_dup) X(Comm_split) X(Comm_free) X(Type_vector) X(Type_commit) X(Type_free)                                 \
    X(Send) X(Isend) X(Issend) X(Recv) X(Irecv) X(Iprobe) X(Request_free)                                             \
    X(Waitall) X(Waitsome) X(Test) X(Testall) X(Accumulate) X(Win_lock) X(Win_unlock)

struct functions {
#define FIELD(name) __typeof__(MPI_##name) *name;
    FUNCTIONS(FIELD)
};

/* `round` is what is timed. Both sides get the same `number`, from which it draws whatever changes. */
struct habit {
    const char *name;
    void (*round)(const struct functions *mpi, unsigned number, int parameter);
    int parameter;
};

enum { MOST_RANKS = 256, BUFFER_BYTES = 16 << 20 };
#define WORLD MPI_COMM_WORLD

extern int rank, ranks;
extern char *outgoing, *incoming;

/* Each list ends with a habit that has no name. */
extern const struct habit patterns[], applications[];
void set_up_patterns(void);
void tear_down_patterns(void);
void set_up_applications(void);
void tear_down_applications(void);

/* A number below `limit` that depends on the other arguments alone, so that any rank can work out another's. */
static inline int draw(unsigned step, int from, int to, int limit) {
    unsigned mixed = (step * 65599u + (unsigned)from * 257u + (unsigned)to + 1u) * 2654435761u;
    mixed = (mixed ^ mixed >> 15) * 2246822519u;
    return (mixed >> 8) % limit;
}

/* Lays the blocks end to end, and returns their total. */
static inline int pack_offsets(const int *counts, int *offsets) {
    int total = 0;
    for (int peer = 0; peer < ranks; peer++) {
        offsets[peer] = total;
        total += counts[peer];
    }
    return total;
}
