/* Legal things that a program does around its blocking collectives. */
#include "calls.h"
#include <sys/wait.h>

enum { STEPS = 20 * KINDS };
static int rank, size;

/* colltune's messages must not match the program's, in either direction. */
static void wildcard_receive(void) {
    int received = -1, done;
    MPI_Request request;
    MPI_Irecv(&received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
    walk(MPI_COMM_WORLD, 0, STEPS, false);
    walk(MPI_COMM_WORLD, 0, STEPS, true);
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    REQUIRE(!done, "a wildcard receive took a collective's message");
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Send(&rank, 1, MPI_INT, (rank + 1) % size, 0, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    REQUIRE(received == (rank + size - 1) % size, "received %d", received);

    int tags[64];
    MPI_Request sends[COUNT_OF(tags)];
    for (int i = 0; i < COUNT_OF(tags); i++) {
        tags[i] = i;
        MPI_Isend(&tags[i], 1, MPI_INT, (rank + 1) % size, i, MPI_COMM_WORLD, &sends[i]);
    }
    walk(MPI_COMM_WORLD, 0, STEPS, false);
    for (int i = 0; i < COUNT_OF(tags); i++) {
        MPI_Recv(&received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        REQUIRE(received == i, "message %d holds %d", i, received);
        MPI_Wait(&sends[i], MPI_STATUS_IGNORE);
    }
}

/* Rank 1 joins each collective only after a synchronous send that rank 0, already inside, has to answer. */
static void peer_needs_progress(void) {
    enum { BYTES = 1 << 19 };
    char *message = allocate(BYTES);
    for (int step = 0; step < STEPS; step++) {
        MPI_Request request = MPI_REQUEST_NULL;
        if (rank == 0) MPI_Irecv(message, BYTES, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &request);
        if (rank == 1) usleep(200), MPI_Ssend(message, BYTES, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
        walk(MPI_COMM_WORLD, step, 1, false);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    free(message);
}

/* Senders may return at once from these collectives, so they get as far ahead as they are let. */
static void senders_run_ahead(void) {
    const enum kind kinds[] = {BCAST, SCATTER, REDUCE, GATHER, SCAN};
    for (int i = 0; i < 2 * COUNT_OF(kinds); i++) {
        enum kind kind = kinds[i / 2];
        if ((rank == 0) == AMONG(kind, TO_ROOT)) usleep(50000);
        for (unsigned salt = 0, calls = 0; calls < 1500; salt++) {
            struct call call;
            prepare(&call, kind, MPI_COMM_WORLD, i % 2 ? 600 : 2, salt);
            if (call.root == 0) issue(&call, NULL), check(&call), calls++;
            else discard(&call);
        }
    }
}

static void barrier_holds_everyone(void) {
    for (int step = 0; step < 60; step++) {
        char flag[32];
        snprintf(flag, sizeof flag, "entered.%d", step);
        if (rank == step % size) usleep(2000), raise_flag("entered", step);
        run(BARRIER, MPI_COMM_WORLD, 0, step, step / size % 2);
        REQUIRE(!access(flag, F_OK), "rank %d left barrier %d before rank %d entered", rank, step, step % size);
    }
}

static void intercommunicator(void) {
    MPI_Comm half, inter, merged;
    int side = rank % 2, theirs = 0;
    for (int other = !side; other < size; other += 2) theirs += other + 1;
    MPI_Comm_split(MPI_COMM_WORLD, side, rank, &half);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, !side, 5, &inter);
    for (int step = 0; step < 40; step++) {
        int mine = rank + 1, sum, value = side ? -1 : step;
        MPI_Request request;
        MPI_Allreduce(&mine, &sum, 1, MPI_INT, MPI_SUM, inter);
        MPI_Ibcast(&value, 1, MPI_INT, side ? 0 : rank == 0 ? MPI_ROOT : MPI_PROC_NULL, inter, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Barrier(inter);
        REQUIRE(sum == theirs && value == step, "got %d and %d across the intercommunicator", sum, value);
    }
    MPI_Intercomm_merge(inter, side, &merged);
    walk(merged, 0, STEPS, false);
    MPI_Comm_free(&merged);
    MPI_Comm_free(&inter);
    MPI_Comm_free(&half);
}

/* Ranks 0 and 1 are each other's only neighbours, as are 2 and 3. Each pair makes its calls while the other stays away. */
static void strangers_do_not_wait(void) {
    REQUIRE(size == 4, "takes 4 ranks");
    MPI_Comm pairs;
    int partner = rank ^ 1, weight = 1;
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, &partner, &weight, 1, &partner, &weight, MPI_INFO_NULL, false, &pairs);
    for (int round = 0; round < 4; round++) {
        bool goes_first = rank / 2 == round % 2;
        if (!goes_first) await_flag("done", round);
        for (int step = 0; step < 1500; step++) {
            int sent = step + rank, received = -1;
            MPI_Request request = MPI_REQUEST_NULL;
            if (step % 3) MPI_Neighbor_alltoall(&sent, 1, MPI_INT, &received, 1, MPI_INT, pairs);
            else MPI_Ineighbor_allgather(&sent, 1, MPI_INT, &received, 1, MPI_INT, pairs, &request);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
            REQUIRE(received == step + partner, "step %d brought %d", step, received);
        }
        if (goes_first) raise_flag("done", round);
        MPI_Barrier(pairs);
    }
    MPI_Comm_free(&pairs);
}

/* Intel MPI would run out of shared memory if all of these ran its allreduce. */
static void many_communicators_gather(void) {
    MPI_Comm comms[800];
    for (int i = 0; i < COUNT_OF(comms); i++) {
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
        for (int salt = 0; salt < 8; salt++) run(ALLGATHER, comms[i], 2, salt, false);
    }
    for (int i = 0; i < COUNT_OF(comms); i++) MPI_Comm_free(&comms[i]);
}

static void child_processes(void) {
    for (int step = 0; step < 4; step++) {
        int status;
        struct call call;
        MPI_Request request;
        begin(&call, ALLREDUCE, MPI_COMM_WORLD, 5000, step, &request);
        pid_t child = fork();
        if (child == 0) _exit(7);
        REQUIRE(waitpid(child, &status, 0) == child && WEXITSTATUS(status) == 7, "the child ended with %d", status);
        status = system("ls /proc/self/fd -l | grep -q 'memfd:.*colltune' || exit 5");
        REQUIRE(WEXITSTATUS(status) == 5, "the shell inherited colltune's memory, or ended with %d", status);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        check(&call);
        walk(MPI_COMM_WORLD, step * KINDS, KINDS, false);
    }
}

static int copies, deletions, deletions_due;

static int on_copy(MPI_Comm comm, int key, void *state, void *in, void *out, int *keep) {
    (void)key, (void)state, (void)in, (void)out;
    copies++;
    *keep = 0;
    walk(comm, copies, KINDS, false);
    return MPI_SUCCESS;
}

/* The attribute's value says whether to use the dying communicator or the world. */
static int on_delete(MPI_Comm comm, int key, void *on_world, void *state) {
    (void)key, (void)state;
    deletions++;
    walk(on_world ? MPI_COMM_WORLD : comm, deletions, 2 * KINDS, false);
    walk(MPI_COMM_WORLD, deletions, KINDS, true);
    return MPI_SUCCESS;
}

static void attribute_callbacks(void) {
    int key;
    MPI_Comm_create_keyval(on_copy, on_delete, &key, NULL);
    for (int round = 0; round < 4; round++) {
        MPI_Comm comm, twin;
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        if (round % 2) walk(comm, 0, KINDS, false);
        MPI_Comm_set_attr(comm, key, NULL);
        walk(comm, 0, STEPS, false);
        MPI_Comm_dup(comm, &twin);
        MPI_Comm_free(&twin);
        MPI_Comm_free(&comm);
        REQUIRE(copies == round + 1 && deletions == round + 1, "%d copies and %d deletions", copies, deletions);
    }
    MPI_Comm_set_attr(MPI_COMM_SELF, key, &key); /* MPI_Finalize deletes this one first of all. */
    deletions_due = 5;
}

/* The host calls collectives of its own from inside these, the non-blocking ones even from inside MPI_Wait. */
static void file_access(void) {
    enum { WORDS = 3000 };
    MPI_File file;
    MPI_Datatype column;
    static int written[WORDS], read[WORDS];
    MPI_Type_vector(WORDS, 1, size, MPI_INT, &column);
    MPI_Type_commit(&column);
    MPI_File_open(MPI_COMM_WORLD, "matrix", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);
    MPI_File_set_view(file, rank * sizeof(int), MPI_INT, column, "native", MPI_INFO_NULL);
    for (int step = 0; step < KINDS; step++) {
        MPI_Request request = MPI_REQUEST_NULL;
        for (int i = 0; i < WORDS; i++) written[i] = step + i * size + rank;
        if (step % 2) MPI_File_write_at_all(file, 0, written, WORDS, MPI_INT, MPI_STATUS_IGNORE);
        else MPI_File_iwrite_at_all(file, 0, written, WORDS, MPI_INT, &request);
        if (rank % 2) usleep(500);
        walk(MPI_COMM_WORLD, step, 1, true);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_File_sync(file);
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_File_iread_at_all(file, 0, read, WORDS, MPI_INT, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        REQUIRE(!memcmp(read, written, sizeof read), "step %d read other data than it wrote", step);
    }
    MPI_File_close(&file);
    MPI_Type_free(&column);
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        SCENARIO(wildcard_receive),  SCENARIO(peer_needs_progress), SCENARIO(senders_run_ahead),
        SCENARIO(intercommunicator), SCENARIO(child_processes),     SCENARIO(barrier_holds_everyone),
        SCENARIO(file_access),       SCENARIO(attribute_callbacks), SCENARIO(many_communicators_gather),
        SCENARIO(strangers_do_not_wait),
    };
    MPI_Init(&argc, &argv);
    rank = rank_in(MPI_COMM_WORLD), size = size_of(MPI_COMM_WORLD);
    run_scenarios(argv, scenarios, COUNT_OF(scenarios));
    pass();
    REQUIRE(deletions == deletions_due, "%d deletions after MPI_Finalize", deletions);
    return 0;
}
