/* Any collective on plain unsigned integers, with its result checked: for programs about control flow. */
#pragma once
#include "common.h"
#include "kinds.h"

/* In a communicator from `with_neighbours`, block i goes to the rank i + 1 places further on. */
enum { NEIGHBOURS = 2 };

struct call {
    enum kind kind;
    MPI_Comm comm;
    int rank, size, root, count;
    unsigned salt;
    unsigned *send, *receive;
    int send_count, receive_count;
    MPI_Datatype send_type, receive_type;
    MPI_Op op;
    int send_counts[MOST_RANKS], send_offsets[MOST_RANKS], receive_counts[MOST_RANKS], receive_offsets[MOST_RANKS];
    MPI_Datatype send_types[MOST_RANKS], receive_types[MOST_RANKS];
    MPI_Aint send_starts[MOST_RANKS], receive_starts[MOST_RANKS];
};

static inline int neighbour_before(int rank, int size, int block) { return (rank + size - (block + 1) % size) % size; }

/* The same ranks with a topology, so that the neighbourhood kinds work. On two ranks each is its own neighbour. */
static inline MPI_Comm with_neighbours(MPI_Comm comm) {
    int rank = rank_in(comm), size = size_of(comm), sources[NEIGHBOURS], destinations[NEIGHBOURS], weights[NEIGHBOURS];
    for (int block = 0; block < NEIGHBOURS; block++) {
        sources[block] = neighbour_before(rank, size, block);
        destinations[block] = (rank + block + 1) % size;
        weights[block] = 1;
    }
    MPI_Comm graph;
    MPI_Dist_graph_create_adjacent(comm, NEIGHBOURS, sources, weights, NEIGHBOURS, destinations, weights, MPI_INFO_NULL,
                                   false, &graph);
    return graph;
}

static inline int blocks_in(const struct call *call, int kinds_with_blocks) {
    if (!AMONG(call->kind, kinds_with_blocks)) return 1;
    return AMONG(call->kind, NEIGHBORHOOD) ? NEIGHBOURS : call->size;
}

/* Names one type for all that is sent and received. */
static inline void set_type(struct call *call, MPI_Datatype type) {
    call->send_type = call->receive_type = type;
    for (int block = 0; block < blocks_in(call, TYPE_PER_BLOCK); block++)
        call->send_types[block] = call->receive_types[block] = type;
}

static inline unsigned word(const struct call *call, int rank, size_t index) {
    return (call->salt + 1) * 2654435761u + (rank + 1) * (2 * (unsigned)index + 40503u);
}

/* Fills the buffers for `count` integers per block. The salt, the same on all ranks, varies the data and the root. */
static inline void prepare(struct call *call, enum kind kind, MPI_Comm comm, int count, unsigned salt) {
    int rank = rank_in(comm), size = size_of(comm);
    REQUIRE(size <= MOST_RANKS, "too many ranks");
    call->kind = kind, call->comm = comm, call->rank = rank, call->size = size, call->salt = salt;
    call->root = (salt * 2654435761u >> 16) % size;
    call->count = call->send_count = call->receive_count = count;
    set_type(call, MPI_UNSIGNED);
    call->op = MPI_SUM;
    int step = AMONG(kind, TYPE_PER_BLOCK) ? count * (int)sizeof(unsigned) : count;
    for (int block = 0; block < blocks_in(call, SENDS_BLOCKS | RECEIVES_BLOCKS); block++) {
        call->send_counts[block] = call->receive_counts[block] = count;
        call->send_offsets[block] = call->receive_offsets[block] = block * step;
        call->send_starts[block] = call->receive_starts[block] = block * step;
    }
    size_t sent = (size_t)count * blocks_in(call, SENDS_BLOCKS);
    call->send = (unsigned *)allocate(sent * sizeof(unsigned));
    call->receive = (unsigned *)allocate((size_t)count * blocks_in(call, RECEIVES_BLOCKS) * sizeof(unsigned));
    for (size_t i = 0; i < sent; i++) call->send[i] = word(call, rank, i);
    if (kind == BCAST && rank == call->root) memcpy(call->receive, call->send, count * sizeof(unsigned));
}

/* Blocks if `request` is null. The call must stay where it is until it completes. */
static inline int issue(struct call *call, MPI_Request *request) {
    int code;
    if (request) {
        CALL_COLLECTIVE(NONBLOCKING, *call, *call)
    } else {
        CALL_COLLECTIVE(BLOCKING, *call, *call)
    }
    return code;
}

static inline unsigned due(const struct call *call, int block, int index) {
    if (AMONG(call->kind, NEIGHBORHOOD)) {
        size_t first = AMONG(call->kind, SENDS_BLOCKS) ? (size_t)block * call->count : 0;
        return word(call, neighbour_before(call->rank, call->size, block), first + index);
    }
    size_t at = index + (AMONG(call->kind, SENDS_BLOCKS) ? (size_t)call->rank * call->count : 0);
    if (!AMONG(call->kind, REDUCTIONS)) return word(call, AMONG(call->kind, FROM_ROOT) ? call->root : block, at);
    unsigned sum = 0;
    for (int rank = last_contributor(call->kind, call->rank, call->size); rank >= 0; rank--) sum += word(call, rank, at);
    return sum;
}

static inline void discard(struct call *call) {
    free(call->send);
    free(call->receive);
}

static inline void check(struct call *call) {
    enum kind kind = call->kind;
    int blocks = blocks_in(call, RECEIVES_BLOCKS);
    if (kind == BARRIER || (kind == EXSCAN && call->rank == 0) || (AMONG(kind, TO_ROOT) && call->rank != call->root))
        blocks = 0;
    for (int block = 0; block < blocks; block++)
        for (int i = 0; i < call->count; i++)
            REQUIRE(call->receive[(size_t)block * call->count + i] == due(call, block, i),
                    "%s of %d integers, salt %u: rank %d of %d has a wrong value at %d of block %d", kind_name(kind),
                    call->count, call->salt, call->rank, call->size, i, block);
    discard(call);
}

static inline void begin(struct call *call, enum kind kind, MPI_Comm comm, int count, unsigned salt,
                         MPI_Request *request) {
    prepare(call, kind, comm, count, salt);
    REQUIRE(issue(call, request) == MPI_SUCCESS, "%s failed", kind_name(kind));
}

static inline void run(enum kind kind, MPI_Comm comm, int count, unsigned salt, bool nonblocking) {
    struct call call;
    MPI_Request request;
    begin(&call, kind, comm, count, salt, nonblocking ? &request : NULL);
    if (nonblocking) MPI_Wait(&request, MPI_STATUS_IGNORE);
    check(&call);
}

struct named_call {
    enum kind kind;
    bool nonblocking;
    int count;
};

/* Reads the start of "allreduce:4096" or "ibcast:8:3". The number is the bytes of a block. */
static inline bool parse_call(const char *words, struct named_call *call) {
    char name[32];
    int bytes;
    if (sscanf(words, "%31[a-z_]:%d", name, &bytes) != 2) return false;
    call->nonblocking = name[0] == 'i';
    call->count = bytes / sizeof(unsigned);
    for (call->kind = 0; call->kind < ALL_KINDS; call->kind++)
        if (!strcmp(name + call->nonblocking, kind_name(call->kind))) return true;
    return false;
}

/* Step `step` of an endless walk through all kinds, with counts that fit a cache line, a few slots, or neither. */
static inline enum kind kind_at(unsigned step) { return (enum kind)(step % KINDS); }

static inline int count_at(unsigned step) {
    static const int counts[] = {1, 5, 2, 700, 13, 9000, 3, 70001};
    return counts[step * 2654435761u >> 29];
}

/* The same with the neighbourhood kinds, if the communicator is from `with_neighbours`. */
static inline enum kind kind_on(MPI_Comm comm, unsigned step) {
    int topology;
    MPI_Topo_test(comm, &topology);
    return HAS_MPI_3 && topology == MPI_DIST_GRAPH ? (enum kind)(step % ALL_KINDS) : kind_at(step);
}

static inline void walk(MPI_Comm comm, unsigned first, unsigned steps, bool nonblocking) {
    for (unsigned step = first; step < first + steps; step++)
        run(kind_on(comm, step), comm, count_at(step), step, nonblocking);
}
