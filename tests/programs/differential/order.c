/* Bends of who waits for whom, and of the order of calls. */
#include "differential.h"

/* No receiver enters the first of the calls before every sender has left the last. */
static void send_ahead(int calls) {
    for (int rank = 0; rank < now.size; rank++)
        if (is_sender(rank) && !is_sender(now.rank)) hear_from(rank);
    for (int call = 0; call < calls; call++) carry_out(set_up());
    for (int rank = 0; rank < now.size; rank++)
        if (is_sender(now.rank) && !is_sender(rank)) tell(rank);
}

static void senders_leave_first(void) { send_ahead(1); }

static void senders_run_far_ahead(void) { send_ahead(now.round % 16 ? 1 : now.way ? 300 : 70); }

/* The ranks other than `skipped` go through the call one after another, as when they take turns at a file. */
static void take_turns(int skipped) {
    int before = now.rank - 1 - (now.rank - 1 == skipped), after = now.rank + 1 + (now.rank + 1 == skipped);
    if (now.rank != skipped && before >= 0) hear_from(before);
    carry_out(set_up());
    if (now.rank != skipped && after < now.size) tell(after);
}

static void workers_take_turns(void) { take_turns(now.root); }

static void scan_in_turns(void) { take_turns(now.size); }

static bool has_traffic(int rank) {
    if (AMONG(now.kind, ROOTED)) return rank == now.root || length_between(now.kind, rank, rank);
    for (int other = 0; other < now.size; other++)
        if (length_between(now.kind, rank, other)) return true;
    return false;
}

/* Ranks that have nothing to send or receive come only after the others have left. */
static void idle_ranks_come_last(void) {
    now.lengths = SPARSE;
    for (int rank = 0; rank < now.size; rank++)
        if (has_traffic(rank) && !has_traffic(now.rank)) hear_from(rank);
    carry_out(set_up());
    for (int rank = 0; rank < now.size; rank++)
        if (has_traffic(now.rank) && !has_traffic(rank)) tell(rank);
}

/* `if (count > 0) MPI_Gatherv(...)` */
static void idle_ranks_skip_the_call(void) {
    now.lengths = SPARSE;
    if (has_traffic(now.rank)) carry_out(set_up());
    if (now.way) carry_out(set_up_on(now.comm, ALLREDUCE, BLOCKING_FORM));
}

/* The same where no rank has anything, and only some know better than to call. */
static void some_skip_an_empty_call(void) {
    int count = now.count;
    now.count = 0;
    if (!bends_here()) carry_out(set_up());
    now.count = count;
    carry_out(set_up());
}

static void cross(struct attempt *first, struct attempt *second, bool swaps) {
    start(swaps ? second : first);
    start(swaps ? first : second);
    finish(now.round % 2 ? first : second);
    finish(now.round % 2 ? second : first);
}

/* A non-blocking call starts before a blocking one on some ranks, and after it on others. */
static void forms_cross(void) {
    const enum kind others[] = {now.kind, ALLREDUCE, BCAST, BARRIER};
    now.form = NONBLOCKING_FORM;
    cross(set_up(), set_up_on(now.comm, others[now.way], BLOCKING_FORM), bends_here());
}

/* A persistent call is made in step, but started before another call on some ranks and after it on others. */
static void start_crosses_another_call(void) {
    if (!HAS_MPI_4) return;
    struct attempt *persistent = set_up_on(now.comm, now.kind, PERSISTENT_FORM);
    struct attempt *other = set_up_on(now.comm, now.way ? now.kind : ALLREDUCE, now.form == BLOCKING_FORM ? now.form : NONBLOCKING_FORM);
    submit(persistent);
    if (bends_here()) MPI_Start(&persistent->request);
    start(other);
    if (!bends_here()) MPI_Start(&persistent->request);
    finish(other), finish(persistent);
}

/* The senders are done with a call before they make a communicator, and the receivers make the communicator first. */
static void constructor_crosses_the_call(void) {
    MPI_Comm made;
    if (now.round % 4) return;
    if (is_sender(now.rank)) carry_out(set_up());
    if (now.way) MPI_Comm_dup(now.comm, &made);
    else MPI_Comm_dup(now.twin, &made);
    if (!is_sender(now.rank)) carry_out(set_up());
    carry_out(set_up_on(made, now.kind, now.form));
    MPI_Comm_free(&made);
}

/* The root serves two communicators in another order than the rest. */
static void communicators_cross(void) { cross(set_up(), set_up_on(now.twin, now.kind, now.form), now.rank == now.root); }

/* All send before they receive: the root hands out work and then collects, and the others report and then ask. */
static void kinds_cross(void) {
    const enum kind collectors[] = {GATHER, GATHERV, REDUCE};
    cross(set_up(), set_up_on(now.comm, collectors[now.way], BLOCKING_FORM), now.rank != now.root);
}

/* One rank is both neighbours in a periodic dimension of size 1 or 2, or a graph repeats an edge. */
static MPI_Comm with_repeated_neighbours(int *degree) {
    MPI_Comm comm;
    int sizes[2] = {0}, next = (now.rank + 1) % now.size, previous = (now.rank + now.size - 1) % now.size;
    *degree = 4;
    if (now.way == 0) {
        MPI_Dist_graph_create_adjacent(now.comm, 4, (int[]){previous, next, previous, previous}, (int[]){1, 1, 1, 1}, 4,
                                       (int[]){next, next, previous, next}, (int[]){1, 1, 1, 1}, MPI_INFO_NULL, false, &comm);
    } else {
        MPI_Dims_create(now.size, 2, sizes);
        MPI_Cart_create(now.comm, 2, sizes, (int[]){now.way & 1, now.way >> 1}, false, &comm);
    }
    return comm;
}

static void repeated_neighbours(void) {
    static MPI_Comm comm;
    static int degree;
    if (now.round == 0) comm = with_repeated_neighbours(&degree);
    size_t words = (size_t)degree * now.count;
    struct call call = {.kind = now.kind, .comm = comm, .salt = now.variant, .send_count = now.count, .receive_count = now.count};
    call.send = allocate(words * sizeof(unsigned)), call.receive = allocate(words * sizeof(unsigned));
    call.send_type = call.receive_type = MPI_UNSIGNED;
    for (size_t i = 0; i < words; i++) call.send[i] = word(&call, now.rank, i);
    for (int block = 0; block < degree; block++) {
        call.send_counts[block] = call.receive_counts[block] = now.count;
        call.send_offsets[block] = call.receive_offsets[block] = block * now.count;
        call.send_starts[block] = call.receive_starts[block] = block * now.count * sizeof(unsigned);
        call.send_types[block] = call.receive_types[block] = MPI_UNSIGNED;
    }
    MPI_Request request = MPI_REQUEST_NULL;
    intend(call_in_form(&call, now.form, &request) == MPI_SUCCESS, "the call failed");
    if (now.form == PERSISTENT_FORM) MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (now.form == PERSISTENT_FORM) MPI_Request_free(&request);
    observe("the halo", call.receive, words * sizeof(unsigned));
    discard(&call);
    if (now.round == now.rounds - 1) MPI_Comm_free(&comm);
}

const struct bend order_bends[] = {
    BEND(senders_leave_first, ROOTED, 1, SHORT),
    BEND(senders_run_far_ahead, ROOTED, 2, SHORT | BLOCKS),
    BEND(workers_take_turns, ROOTED & RAGGED, 1, 0),
    BEND(scan_in_turns, SCANS, 1, SHORT),
    BEND(idle_ranks_come_last, RAGGED & (ROOTED | ALLTOALLS), 1, 0),
    BEND(idle_ranks_skip_the_call, RAGGED & (ROOTED | ALLTOALLS), 2, BLOCKS | DISAGREES | LITTERS),
    BEND(some_skip_an_empty_call, WITH_DATA & ~RAGGED & ~NEIGHBORHOOD, 1, BLOCKS | EVEN | DISAGREES | LITTERS),
    BEND(forms_cross, EVERY_KIND, 4, REQUESTS),
    BEND(start_crosses_another_call, EVERY_KIND, 2, 0),
    BEND(constructor_crosses_the_call, ROOTED, 2, SHORT),
    BEND(communicators_cross, ROOTED, 1, SHORT),
    BEND(kinds_cross, FROM_ROOT, 3, SHORT | BLOCKS | DISAGREES),
    BEND(repeated_neighbours, NEIGHBORHOOD, 4, 0),
    {0},
};
