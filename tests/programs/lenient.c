/*
 * Calls that hosts run although they are odd or against the standard, and whose oddness only some ranks can see.
 * A rank that left such a call to the host by itself would wait for ever.
 */
#include "calls.h"

enum { STEPS = 120, SPARE = 5, UNTOUCHED = 0x5A5A5A5A };
static int rank, size;

/* Runs checked calls of one kind, with the arguments that `change` makes of the usual ones. */
static void vary(enum kind kind, void (*change)(struct call *)) {
    for (int step = 0; step < STEPS; step++) {
        struct call call, changed;
        MPI_Request request = MPI_REQUEST_NULL;
        prepare(&call, kind, MPI_COMM_WORLD, step % 3 ? 4 : 3000, step);
        changed = call;
        change(&changed);
        issue(&changed, step % 4 == 3 ? &request : NULL);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        check(&call);
    }
}

/* Now and then so much that the count falls into another size class. */
static int everywhere(const struct call *call, int block) {
    (void)block;
    return call->salt % 2 ? SPARE : 20000;
}

static int at_root(const struct call *call, int block) { return rank == call->root ? everywhere(call, block) : 0; }
static int away_from_root(const struct call *call, int block) { return everywhere(call, block) - at_root(call, block); }
static int in_own_block(const struct call *call, int block) { return block == rank ? everywhere(call, block) : 0; }
static int in_others_blocks(const struct call *call, int block) { return everywhere(call, block) - in_own_block(call, block); }

/* Receives into blocks with room to spare, which must stay as it is. `spare` gives the room of each block. */
static void with_room(enum kind kind, MPI_Comm comm, int (*spare)(const struct call *, int block)) {
    for (int step = 0; step < STEPS; step++) {
        struct call call, roomy;
        MPI_Request request = MPI_REQUEST_NULL;
        prepare(&call, kind, comm, step % 3 ? 4 : 3000, step);
        roomy = call;
        int blocks = blocks_in(&call, RECEIVES_BLOCKS), stride = call.count + spare(&call, 0), total = 0, starts[MOST_RANKS];
        for (int block = 0; block < blocks; block++) {
            starts[block] = total;
            roomy.receive_starts[block] = total * sizeof(unsigned);
            roomy.receive_offsets[block] = AMONG(kind, TYPE_PER_BLOCK) ? total * (int)sizeof(unsigned) : total;
            total += roomy.receive_counts[block] = call.count + spare(&call, block);
        }
        roomy.receive_count = stride;
        roomy.receive = memset(allocate(total * sizeof(unsigned)), UNTOUCHED & 0xFF, total * sizeof(unsigned));
        issue(&roomy, step % 4 == 3 ? &request : NULL);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        for (int block = 0; block < blocks; block++) {
            const unsigned *found = roomy.receive + starts[block];
            memcpy(call.receive + block * call.count, found, call.count * sizeof(unsigned));
            /* Where all counts are roomy, a host's tree passes whole blocks on. */
            if ((kind == SCATTER || kind == GATHER) && spare != at_root && !getenv("COLLTUNE_SHUFFLE")) continue;
            for (int i = call.count; i < roomy.receive_counts[block]; i++)
                REQUIRE(found[i] == UNTOUCHED, "%s wrote into the spare room of block %d", kind_name(kind), block);
        }
        free(roomy.receive);
        check(&call);
    }
}

static void roomy_scatterv(void) {
    with_room(SCATTERV, MPI_COMM_WORLD, at_root);
    with_room(SCATTERV, MPI_COMM_WORLD, away_from_root);
    with_room(SCATTERV, MPI_COMM_WORLD, everywhere);
}

static void roomy_gatherv(void) {
    with_room(GATHERV, MPI_COMM_WORLD, in_own_block);
    with_room(GATHERV, MPI_COMM_WORLD, everywhere);
}

static void roomy_alltoalls(void) {
    with_room(ALLTOALLV, MPI_COMM_WORLD, in_others_blocks);
    with_room(ALLTOALLW, MPI_COMM_WORLD, in_others_blocks);
}

static void roomy_neighbours(void) {
    MPI_Comm graph = with_neighbours(MPI_COMM_WORLD);
    for (enum kind kind = KINDS; kind < ALL_KINDS; kind++) with_room(kind, graph, everywhere);
    MPI_Comm_free(&graph);
}

static void roomy_scatter_root(void) { with_room(SCATTER, MPI_COMM_WORLD, at_root); }
static void roomy_scatter(void) { with_room(SCATTER, MPI_COMM_WORLD, everywhere); }
static void roomy_gather(void) { with_room(GATHER, MPI_COMM_WORLD, everywhere); }

/* One rank, which changes from call to call. */
static bool is_odd_one(const struct call *call) { return rank == call->root; }

static void name_own_block_twice(struct call *call) {
    if (!is_odd_one(call)) return;
    unsigned *own = call->receive + (AMONG(call->kind, RECEIVES_BLOCKS) ? rank * call->count : 0);
    call->send = memcpy(own, call->send, call->count * sizeof(unsigned));
}

static void aliased_gathers(void) {
    vary(GATHER, name_own_block_twice);
    vary(GATHERV, name_own_block_twice);
    vary(ALLGATHER, name_own_block_twice);
    vary(ALLGATHERV, name_own_block_twice);
}

/* Ranks other than the root name their input as the result, which MPI ignores there. */
static void ignore_result(struct call *call) {
    if (!is_odd_one(call)) call->receive = call->send;
}

static void aliased_allreduce(void) { vary(ALLREDUCE, name_own_block_twice); }
static void aliased_reduce_at_root(void) { vary(REDUCE, name_own_block_twice); }
static void aliased_reduce_elsewhere(void) { vary(REDUCE, ignore_result); }

static void go_in_place(struct call *call) {
    name_own_block_twice(call);
    if (is_odd_one(call)) call->send = MPI_IN_PLACE;
}

static void in_place_on_one_rank(void) {
    vary(ALLREDUCE, go_in_place);
    vary(ALLGATHER, go_in_place);
    vary(SCAN, go_in_place);
}

static void name_type_differently(struct call *call) {
    if (is_odd_one(call)) set_type(call, call->salt % 2 ? MPI_UINT32_T : MPI_INTEGER);
}

static void count_bytes(struct call *call) {
    if (!is_odd_one(call)) return;
    set_type(call, call->salt % 2 ? MPI_BYTE : MPI_PACKED);
    call->send_count = call->receive_count = call->count * sizeof(unsigned);
}

static void other_names_for_a_type(void) {
    vary(ALLREDUCE, name_type_differently);
    vary(REDUCE, name_type_differently);
    vary(BCAST, count_bytes);
    vary(ALLTOALL, count_bytes);
}

/* A rank with nothing to give or take passes null pointers, as an empty std::vector does. */
static void null_where_empty(void) {
    for (int step = 0; step < STEPS; step++) {
        int idle = step % size, root = (step + 1) % size, counts[MOST_RANKS], offsets[MOST_RANKS], all[MOST_RANKS], own = step + rank;
        for (int other = 0; other < size; other++) counts[other] = other != idle, offsets[other] = other, all[other] = -1;
        int *mine = rank == idle ? NULL : &own;
        if (step % 2) MPI_Allgatherv(mine, counts[rank], MPI_INT, all, counts, offsets, MPI_INT, MPI_COMM_WORLD);
        else MPI_Gatherv(mine, counts[rank], MPI_INT, all, counts, offsets, MPI_INT, root, MPI_COMM_WORLD);
        own = -1;
        MPI_Scatterv(all, counts, offsets, MPI_INT, mine, counts[rank], MPI_INT, root, MPI_COMM_WORLD);
        REQUIRE(own == (mine ? step + rank : -1), "step %d gave %d", step, own);
    }
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        SCENARIO(roomy_scatterv),       SCENARIO(roomy_gatherv),          SCENARIO(roomy_alltoalls),
        SCENARIO(roomy_neighbours),     SCENARIO(roomy_scatter_root),     SCENARIO(roomy_scatter),
        SCENARIO(roomy_gather),         SCENARIO(aliased_gathers),        SCENARIO(aliased_allreduce),
        SCENARIO(in_place_on_one_rank), SCENARIO(other_names_for_a_type), SCENARIO(null_where_empty),
        SCENARIO(aliased_reduce_at_root), SCENARIO(aliased_reduce_elsewhere),
    };
    MPI_Init(&argc, &argv);
    rank = rank_in(MPI_COMM_WORLD), size = size_of(MPI_COMM_WORLD);
    run_scenarios(argv, scenarios, COUNT_OF(scenarios));
    return pass();
}
