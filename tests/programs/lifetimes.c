/* Collectives at the edges of MPI's life, and beside communicators that are still being made. */
#include "calls.h"

static int rank, size;
static void (*in_finalize)(void), (*after_finalize)(void);

static int on_delete(MPI_Comm comm, int key, void *value, void *state) {
    (void)comm, (void)key, (void)value, (void)state;
    in_finalize();
    in_finalize = NULL;
    return MPI_SUCCESS;
}

/* MPI_Finalize deletes the attributes of MPI_COMM_SELF while all of MPI still works. */
static void put_off(void (*work)(void)) {
    int key;
    in_finalize = work;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
}

/* Rank 0 sits in a receive, for a message that the last rank sends only when the collective is done. */
static void finish_during_a_receive(void) {
    for (int step = 0; step < 3 * KINDS; step++) {
        struct call call;
        MPI_Request request;
        if (rank > 0) usleep(500);
        begin(&call, kind_at(step), MPI_COMM_WORLD, count_at(step), step, &request);
        if (rank == 0) MPI_Recv(NULL, 0, MPI_INT, size - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        if (rank == size - 1) MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
        check(&call);
    }
}

static void use_a_new_communicator(void) {
    MPI_Comm graph = with_neighbours(MPI_COMM_WORLD);
    walk(graph, 0, 2 * ALL_KINDS, false);
    walk(graph, 0, 2 * ALL_KINDS, true);
    MPI_Comm_free(&graph);
}

static struct call lingering;
static MPI_Request lingering_request;

static void finish_lingering_call(void) {
    MPI_Wait(&lingering_request, MPI_STATUS_IGNORE);
    check(&lingering);
}

static void progress_in_finalize(void) { put_off(finish_during_a_receive); }
static void new_communicator_in_finalize(void) { put_off(use_a_new_communicator); }

static void pending_into_finalize(void) {
    if (rank > 0) usleep(20000);
    begin(&lingering, ALLREDUCE, MPI_COMM_WORLD, 70001, 0, &lingering_request);
    put_off(finish_lingering_call);
}

enum { IDUPS = 6, IDUP_ROUNDS = 25 };

/* Collectives start between the idups. Each new communicator is then used, and the last is the next parent. */
static void idups_beside(bool on_the_parent) {
    MPI_Comm parent, other, children[IDUPS];
    MPI_Comm_dup(MPI_COMM_WORLD, &parent);
    MPI_Comm_dup(MPI_COMM_WORLD, &other);
    for (int round = 0; round < IDUP_ROUNDS; round++) {
        static struct call calls[IDUPS];
        MPI_Request requests[2 * IDUPS];
        for (int i = 0; i < IDUPS; i++) {
            MPI_Comm_idup(parent, &children[i], &requests[2 * i]);
            begin(&calls[i], i % 2 ? ALLREDUCE : ALLTOALL, on_the_parent ? parent : other, 3, round + i, &requests[2 * i + 1]);
        }
        if (round % 2) run(BARRIER, other, 0, round, false);
        if (round % 3) MPI_Waitall(2 * IDUPS, requests, MPI_STATUSES_IGNORE);
        for (int i = 0; i < 2 * IDUPS; i++) MPI_Wait(&requests[rank % 2 ? 2 * IDUPS - 1 - i : i], MPI_STATUS_IGNORE);
        for (int i = 0; i < IDUPS; i++) {
            check(&calls[i]);
            run(ALLGATHER, children[i], 2, round + i, i % 2);
            MPI_Comm_free(i ? &children[i - 1] : &parent);
        }
        parent = children[IDUPS - 1];
    }
    MPI_Comm_free(&parent);
    MPI_Comm_free(&other);
}

static void idups_beside_calls_on_the_parent(void) { idups_beside(true); }
static void idups_beside_other_calls(void) { idups_beside(false); }

#if HAS_MPI_4
static MPI_Session session;
static MPI_Comm of_session;
static MPI_Request persistent;
static int term, sum;

static void use_session(void) {
    if (rank > 0) {
        usleep(20000);
        begin(&lingering, ALLREDUCE, of_session, 5000, 0, &lingering_request);
    }
    finish_lingering_call();
    term = rank + 1;
    MPI_Start(&persistent);
    MPI_Wait(&persistent, MPI_STATUS_IGNORE);
    REQUIRE(sum == size * (size + 1) / 2, "the persistent sum is %d", sum);
    MPI_Request_free(&persistent);

    MPI_Comm child;
    MPI_Comm_dup(of_session, &child);
    walk(of_session, 0, KINDS, false);
    walk(child, 0, KINDS, true);
    MPI_Comm_free(&child);
    MPI_Comm_free(&of_session);
    MPI_Session_finalize(&session);
}

/* A persistent call and, on rank 0, a pending one cross MPI_Finalize. */
static void session_outlives_world(void) {
    MPI_Group everyone;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &everyone);
    MPI_Comm_create_from_group(everyone, "colltune.lifetimes", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &of_session);
    MPI_Group_free(&everyone);
    walk(of_session, 0, KINDS, false);
    MPI_Allreduce_init(&term, &sum, 1, MPI_INT, MPI_SUM, of_session, MPI_INFO_NULL, &persistent);
    if (rank == 0) begin(&lingering, ALLREDUCE, of_session, 5000, 0, &lingering_request);
    after_finalize = use_session;
}
#endif

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        SCENARIO(progress_in_finalize),     SCENARIO(new_communicator_in_finalize),     SCENARIO(pending_into_finalize),
        SCENARIO(idups_beside_other_calls), SCENARIO(idups_beside_calls_on_the_parent),
#if HAS_MPI_4
        SCENARIO(session_outlives_world),
#endif
    };
    MPI_Init(&argc, &argv);
    rank = rank_in(MPI_COMM_WORLD), size = size_of(MPI_COMM_WORLD);
    for (int step = 0; step < 100; step++) run(ALLREDUCE, MPI_COMM_WORLD, 2, step, false);
    run_scenarios(argv, scenarios, COUNT_OF(scenarios));
    MPI_Finalize();
    REQUIRE(!in_finalize, "MPI_Finalize did not call back");
    if (after_finalize) after_finalize();
    if (rank == 0) puts("passed");
    return 0;
}
