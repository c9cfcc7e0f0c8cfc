/* What a collective owes the rest of the program: the host's other traffic moves on, a sender of a short message leaves at
   once, and a waiting rank does as the host would. */
#include "common.h"
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>

static int rank, size;
enum { LONG = 1 << 18 };

static void work(double seconds) {
    for (double end = MPI_Wtime() + seconds; MPI_Wtime() < end;) {}
}

static MPI_Datatype column(void) {
    MPI_Datatype type;
    MPI_Type_vector(LONG, 1, 2, MPI_DOUBLE, &type);
    MPI_Type_commit(&type);
    return type;
}

static int all_agree(int holds, int is_started) {
    MPI_Request request = MPI_REQUEST_NULL;
    if (is_started) MPI_Iallreduce(MPI_IN_PLACE, &holds, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD, &request);
    else MPI_Allreduce(MPI_IN_PLACE, &holds, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    if (is_started) MPI_Wait(&request, MPI_STATUS_IGNORE);
    return holds;
}

/* Rank 0 comes last to every call, so it never waits. Its strided message needs its help all the same. */
static void late_sender(void) {
    double *data = allocate(2 * LONG * sizeof(double));
    MPI_Datatype type = column();
    for (int is_started = 0; is_started < 2; is_started++) {
        MPI_Request message = MPI_REQUEST_NULL;
        for (int call = 0; call < 100; call++) all_agree(1, is_started);
        if (rank == 0) MPI_Isend(data, 1, type, 1, 0, MPI_COMM_WORLD, &message);
        if (rank == 1) MPI_Irecv(data, 1, type, 0, 0, MPI_COMM_WORLD, &message);
        for (int round = 0, is_done = 0; !is_done; round++) {
            REQUIRE(round < 2000, "the message is stuck");
            is_done = 1;
            if (rank == 0) work(0.0005);
            if (rank == 1) MPI_Test(&message, &is_done, MPI_STATUS_IGNORE);
            is_done = all_agree(is_done, is_started);
        }
        MPI_Wait(&message, MPI_STATUS_IGNORE);
    }
    MPI_Type_free(&type);
    free(data);
}

/* Rank 0 does nothing but poll its barrier, which rank 1 joins only once it has rank 0's message. */
static void polled_barrier(void) {
    double *data = allocate(2 * LONG * sizeof(double));
    MPI_Datatype type = column();
    for (int form = 0; form < 5; form++) {
        MPI_Request message = MPI_REQUEST_NULL, barrier;
        MPI_Status status;
        if (rank == 0) MPI_Isend(data, 1, type, 1, 0, MPI_COMM_WORLD, &message);
        if (rank == 1) MPI_Recv(data, 1, type, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Ibarrier(MPI_COMM_WORLD, &barrier);
        for (int is_done = 0, index; !is_done;) {
            if (form == 0) MPI_Test(&barrier, &is_done, &status);
            if (form == 1) MPI_Testall(1, &barrier, &is_done, &status);
            if (form == 2) MPI_Testany(1, &barrier, &index, &is_done, &status);
            if (form == 3) MPI_Testsome(1, &barrier, &is_done, &index, &status);
            if (form == 4) MPI_Request_get_status(barrier, &is_done, &status);
        }
        MPI_Wait(&barrier, MPI_STATUS_IGNORE);
        MPI_Wait(&message, MPI_STATUS_IGNORE);
    }
    MPI_Type_free(&type);
    free(data);
}

/* For two ranks: what was sent before a barrier has come after it. */
static void look_after_barrier(void) {
    for (int step = 0; step < 600; step++) {
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Status status;
        int has_come, word, index, form = step % 3;
        if (form > 0) MPI_Irecv(&word, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, &request);
        MPI_Send(&step, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD);
        MPI_Barrier(MPI_COMM_WORLD);
        if (form == 0) MPI_Iprobe(1 - rank, 0, MPI_COMM_WORLD, &has_come, &status);
        if (form == 1) MPI_Testall(1, &request, &has_come, &status);
        if (form == 2) MPI_Testany(1, &request, &index, &has_come, &status);
        REQUIRE(has_come, "the message of step %d has not come", step);
        if (form == 0) MPI_Recv(&word, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, &status);
    }
}

/* The root makes all its broadcasts, on communicators that have had no call, before the others come to the first. */
static void run_ahead(int calls) {
    enum { COMMS = 12, MOST = 500 };
    MPI_Comm comms[COMMS];
    int data[MOST], go = 0;
    for (int at = 0; at < COMMS; at++) MPI_Comm_dup(MPI_COMM_WORLD, &comms[at]);
    if (rank != 0) MPI_Recv(&go, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int call = 0; call < COMMS * calls; call++) {
        int count = call % 10 ? 3 : MOST;
        data[count - 1] = rank == 0 ? call : -1;
        MPI_Bcast(data, count, MPI_INT, 0, comms[call / calls]);
        REQUIRE(data[count - 1] == call, "call %d gave %d", call, data[count - 1]);
    }
    for (int peer = 1; rank == 0 && peer < size; peer++) MPI_Send(&go, 1, MPI_INT, peer, 0, MPI_COMM_WORLD);
    for (int at = 0; at < COMMS; at++) MPI_Comm_free(&comms[at]);
}

static void root_runs_ahead(void) { run_ahead(250); }

/* libfabric takes only 64 unexpected messages over TCP. */
static void root_comes_first(void) { run_ahead(3); }

/* The last rank has no block, and comes only when the root has left. */
static void empty_pairs(void) {
    int *counts = allocate(size * sizeof(int)), *starts = allocate(size * sizeof(int)), *all = allocate(size * sizeof(int));
    for (int peer = 0; peer < size; peer++) counts[peer] = peer < size - 1, starts[peer] = peer;
    for (int step = 0; step < 20; step++) {
        int own = step + rank;
        if (rank == size - 1) MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Gatherv(&own, counts[rank], MPI_INT, all, counts, starts, MPI_INT, 0, MPI_COMM_WORLD);
        REQUIRE(rank != 0 || all[size - 2] == step + size - 2, "step %d gave %d", step, all[size - 2]);
        if (rank == 0) MPI_Send(NULL, 0, MPI_INT, size - 1, 0, MPI_COMM_WORLD);
    }
    free(counts), free(starts), free(all);
}

#if HAS_MPI_4
/* Far more are pending than a pair has mailboxes, and the ranks start them in opposite orders. */
static void thousands_of_requests(void) {
    enum { COUNT = 3000 };
    static MPI_Request requests[COUNT];
    static MPI_Status statuses[COUNT];
    static int values[COUNT];
    for (int at = 0; at < COUNT; at++)
        MPI_Allreduce_init(MPI_IN_PLACE, &values[at], 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, &requests[at]);
    for (int round = 0; round < 2; round++) {
        for (int at = 0; at < COUNT; at++) values[at] = at + round;
        for (int turn = 0; turn < COUNT - round; turn++) MPI_Start(&requests[rank % 2 ? COUNT - 1 - round - turn : turn]);
        /* The second time, the last one is not started. */
        MPI_Waitall(COUNT, requests, statuses);
        for (int at = 0; at < COUNT - round; at++) REQUIRE(values[at] == size * (at + round), "%d gave %d", at, values[at]);
    }
    for (int at = 0; at < COUNT; at++) MPI_Request_free(&requests[at]);
}
#endif

/* Time passes a thousand times faster while this is set. The library finds this function ahead of libc's. */
static volatile int is_hurried;
int clock_gettime(clockid_t clock, struct timespec *time) {
    static _Thread_local struct timespec latest, ahead;
    long code = syscall(SYS_clock_gettime, clock, time);
    if (clock != CLOCK_MONOTONIC) return (int)code;
    if (is_hurried && latest.tv_sec) ahead.tv_sec += (time->tv_sec - latest.tv_sec) * 1000 + time->tv_nsec / 1000000 - latest.tv_nsec / 1000000;
    latest = *time;
    time->tv_sec += ahead.tv_sec;
    return (int)code;
}

/* To rank 1, the root is five minutes late, twice. */
static void very_late_root(void) {
    for (int step = 0; step < 2; step++) {
        int word = step;
        is_hurried = rank == 1;
        if (rank == 0) await_flag("waiting", step), usleep(300000);
        else raise_flag("waiting", step);
        MPI_Bcast(&word, 1, MPI_INT, 0, MPI_COMM_WORLD);
        is_hurried = 0;
    }
}

static long sleeps(void) {
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

/* For a host that is told to sleep while it waits. */
static void sleeping_waiter(void) {
    long before = sleeps();
    if (rank == 0) await_flag("waiting", 1), usleep(200000);
    else raise_flag("waiting", 1);
    MPI_Barrier(MPI_COMM_WORLD);
    REQUIRE(rank == 0 || sleeps() - before > 10, "it slept %ld times", sleeps() - before);
}

#if defined(MPICH_NUMVERSION) && MPICH_NUMVERSION >= 50000000
static MPI_Request started_by_task = MPI_REQUEST_NULL;
static int turns_left;

static int start_a_barrier(MPIX_Async_thing thing) {
    (void)thing;
    if (--turns_left > 0) return MPIX_ASYNC_NOPROGRESS;
    MPI_Ibarrier(MPI_COMM_WORLD, &started_by_task);
    return MPIX_ASYNC_DONE;
}

/* A task of the application's starts a call on the communicator that its rank is waiting on. */
static void task_starts_a_call(void) {
    for (int step = 0; step < 16; step++) {
        MPI_Request first = MPI_REQUEST_NULL;
        if (rank == 1) usleep(20000);
        if (step % 2) MPI_Ibarrier(MPI_COMM_WORLD, &first);
        turns_left = 1 + step / 2;
        MPIX_Async_start(start_a_barrier, NULL, MPIX_STREAM_NULL);
        if (step % 2) MPI_Wait(&first, MPI_STATUS_IGNORE);
        else all_agree(1, 0);
        while (turns_left > 0) MPIX_Stream_progress(MPIX_STREAM_NULL);
        MPI_Wait(&started_by_task, MPI_STATUS_IGNORE);
    }
}
#endif

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        SCENARIO(late_sender), SCENARIO(polled_barrier), SCENARIO(look_after_barrier), SCENARIO(root_runs_ahead),
        SCENARIO(empty_pairs), SCENARIO(very_late_root), SCENARIO(sleeping_waiter), SCENARIO(root_comes_first),
#if HAS_MPI_4
        SCENARIO(thousands_of_requests),
#endif
#if defined(MPICH_NUMVERSION) && MPICH_NUMVERSION >= 50000000
        SCENARIO(task_starts_a_call),
#endif
    };
    MPI_Init(&argc, &argv);
    rank = rank_in(MPI_COMM_WORLD), size = size_of(MPI_COMM_WORLD);
    run_scenarios(argv, scenarios, COUNT_OF(scenarios));
    return pass();
}
