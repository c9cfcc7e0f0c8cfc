/* Non-blocking calls must start without their peers, and finish wherever their rank happens to be. */
#include "calls.h"

enum { STEPS = 9 * ALL_KINDS };
/* A non-blocking cell stays native until the ranks have agreed on a plan. This many calls in a row reach its trials. */
enum { CALLS_TO_A_TRIAL = 12 };
static int rank, size, provided;
static MPI_Comm graph, second;

/* One rank sits in `elsewhere`, which the others enter only after their own wait. */
static void finishes_during(void (*elsewhere)(int sitter)) {
    for (int step = 0; step < STEPS; step++) {
        struct call call;
        MPI_Request request;
        int sitter = step / ALL_KINDS % size;
        begin(&call, kind_on(graph, step), graph, count_at(step), step, &request);
        if (rank != sitter) MPI_Wait(&request, MPI_STATUS_IGNORE);
        elsewhere(sitter);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        check(&call);
    }
}

static void receive(int sitter) {
    if (rank != sitter) MPI_Send(NULL, 0, MPI_INT, sitter, 0, MPI_COMM_WORLD);
    for (int other = 0; rank == sitter && other < size; other++)
        if (other != rank) MPI_Recv(NULL, 0, MPI_INT, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void split(int sitter) {
    MPI_Comm part;
    MPI_Comm_split(second, rank == sitter, 0, &part);
    MPI_Comm_free(&part);
}

static void reduce(int sitter) { run(ALLREDUCE, second, 3, sitter, false); }

static void during_receive(void) { finishes_during(receive); }
static void during_split(void) { finishes_during(split); }
static void during_other_collective(void) { finishes_during(reduce); }

/* One rank starts a whole series before the others make any MPI call, on communicators not used before. */
static void start_never_waits(void) {
    enum { SERIES = 5 * KINDS };
    static struct call calls[SERIES];
    for (int round = 0; round < 6; round++) {
        MPI_Comm comm;
        MPI_Request requests[SERIES];
        if (round % 3) MPI_Comm_dup(MPI_COMM_WORLD, &comm);
#if HAS_MPI_3
        else MPI_Comm_idup(MPI_COMM_WORLD, &comm, requests), MPI_Wait(requests, MPI_STATUS_IGNORE);
#else
        else MPI_Comm_dup(MPI_COMM_WORLD, &comm);
#endif
        /* So that a race is under way when one rank runs ahead. */
        for (int i = 0; round == 5 && i < 30; i++) run(ALLREDUCE, comm, 2, i, true);
        bool first = rank == round % size;
        if (!first) await_flag("started", round);
        for (int i = 0; i < SERIES; i++)
            begin(&calls[i], round % 2 ? ALLREDUCE : kind_at(i), comm, round % 2 ? 2 : count_at(i), i, &requests[i]);
        if (first) raise_flag("started", round);
        for (int i = 0; i < SERIES; i++) MPI_Wait(&requests[i], MPI_STATUS_IGNORE), check(&calls[i]);
        MPI_Comm_free(&comm);
    }
}

/* Even ranks wait from the oldest request to the newest, odd ones the other way. */
static void hundreds_outstanding(void) {
    enum { CALLS = 600 };
    static struct call calls[CALLS];
    static MPI_Request requests[CALLS];
    /* So that a race is under way even if one rank starts all its calls before the others start any. */
    for (int i = 0; i < CALLS_TO_A_TRIAL; i++) run(ALLREDUCE, MPI_COMM_WORLD, 2, i, true);
    for (int i = 0; i < CALLS; i++)
        begin(&calls[i], kind_at(i), i % 7 ? MPI_COMM_WORLD : second, count_at(i) % 10000, i, &requests[i]);
    walk(MPI_COMM_WORLD, 0, KINDS, false);
    for (int i = 0; i < CALLS; i++) {
        int index = rank % 2 ? CALLS - 1 - i : i;
        MPI_Wait(&requests[index], MPI_STATUS_IGNORE);
        check(&calls[index]);
    }
}

static void add(void *in, void *inout, int *count, MPI_Datatype *type) {
    (void)type;
    for (int i = 0; i < *count; i++) ((unsigned *)inout)[i] += ((unsigned *)in)[i];
}

/* The freed handles come back at once with other meanings. */
static void requests_outlive_handles(void) {
    for (int step = 0; step < STEPS; step++) {
        struct call call;
        MPI_Comm comm;
        MPI_Datatype type;
        MPI_Op op;
        MPI_Request request;
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        MPI_Type_dup(MPI_UNSIGNED, &type);
        MPI_Op_create(add, 1, &op);
        prepare(&call, kind_at(step), comm, count_at(step), step);
#ifndef OPEN_MPI /* User operations go to the host, and this host does not keep what a request needs. */
        if (step / KINDS % 2) call.op = op;
#endif
        if (!AMONG(call.kind, REDUCTIONS)) set_type(&call, type);
        issue(&call, &request);
        MPI_Op_free(&op);
        MPI_Type_free(&type);
        MPI_Comm_free(&comm);

        MPI_Type_vector(2, 1, 9, MPI_CHAR, &type);
        MPI_Type_commit(&type);
        MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &comm);
        run(ALLGATHER, comm, 2, step, false);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        check(&call);
        MPI_Type_free(&type);
        MPI_Comm_free(&comm);
    }
}

static void sees_its_own_thread_level(void) {
    int queried, is_main;
    MPI_Query_thread(&queried);
    MPI_Is_thread_main(&is_main);
    REQUIRE(provided == MPI_THREAD_FUNNELED && queried == provided && is_main, "levels %d and %d", provided, queried);
}

/* The ranks finish one after another while the rest call no MPI. Needs a progress thread. */
static void during_computation(void) {
    for (int step = 0; step < 3 * KINDS * CALLS_TO_A_TRIAL; step++) {
        struct call call;
        MPI_Request request;
        int cell = step / CALLS_TO_A_TRIAL;
        begin(&call, kind_at(cell), MPI_COMM_WORLD, count_at(cell), step, &request);
        if (rank > 0) await_flag("finished", step * size + rank - 1);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        raise_flag("finished", step * size + rank);
        check(&call);
    }
}

/* Rank 1 calls no MPI until rank 0 has unlocked its window. Needs a progress thread. */
static void passive_target(void) {
    enum { WORDS = 1 << 20 };
    int *exposed = allocate(WORDS * sizeof(int)), *image = allocate(WORDS * sizeof(int)), *copy = allocate(WORDS * sizeof(int));
    MPI_Win window;
    MPI_Win_create(exposed, WORDS * sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    for (int i = 0; i < WORDS; i++) image[i] = i;
    if (rank == 1) raise_flag("away", 0), await_flag("unlocked", 0);
    if (rank == 0) {
        await_flag("away", 0);
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window);
        MPI_Put(image, WORDS, MPI_INT, 1, 0, WORDS, MPI_INT, window);
        MPI_Win_flush(1, window);
        MPI_Accumulate(image, WORDS, MPI_INT, 1, 0, WORDS, MPI_INT, MPI_SUM, window);
        MPI_Win_flush(1, window);
        MPI_Get(copy, WORDS, MPI_INT, 1, 0, WORDS, MPI_INT, window);
        MPI_Win_unlock(1, window);
        raise_flag("unlocked", 0);
    }
    MPI_Win_free(&window);
    for (int i = 0; rank < 2 && i < WORDS; i++) REQUIRE((rank ? exposed : copy)[i] == 2 * i, "word %d is wrong", i);
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        SCENARIO(during_receive),           SCENARIO(during_split),      SCENARIO(during_other_collective),
        SCENARIO(during_computation),       SCENARIO(start_never_waits), SCENARIO(hundreds_outstanding),
        SCENARIO(requests_outlive_handles), SCENARIO(passive_target),    SCENARIO(sees_its_own_thread_level),
    };
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    rank = rank_in(MPI_COMM_WORLD), size = size_of(MPI_COMM_WORLD);
    MPI_Comm_dup(MPI_COMM_WORLD, &second);
    graph = with_neighbours(MPI_COMM_WORLD);
    run_scenarios(argv, scenarios, COUNT_OF(scenarios));
    return pass();
}
