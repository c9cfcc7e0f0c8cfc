/* Communicators and modes that only one host has: MPICH 5's threads and streams, and Open MPI 5's fault tolerance. */
#include "calls.h"
#include <pthread.h>

#define HAS_MPICH_5_EXTENSIONS (MPICH_NUMVERSION >= 50000000)
#if OMPI_MAJOR_VERSION >= 5
#include <mpi-ext.h>
#endif

static int rank;

static void plain_calls(void) {
    for (int step = 0; step < 100; step++) run(ALLREDUCE, MPI_COMM_WORLD, 2, step, false);
}

#if HAS_MPICH_5_EXTENSIONS
static void *be_a_rank(void *comm) {
    /* None with a root, which MPICH checks against the number of processes. */
    static const enum kind kinds[] = {ALLREDUCE, BARRIER, ALLGATHER};
    MPIX_Threadcomm_start(*(MPI_Comm *)comm);
    for (int step = 0; step < 80; step++) run(kinds[step % COUNT_OF(kinds)], *(MPI_Comm *)comm, 3, step, false);
    MPIX_Threadcomm_finish(*(MPI_Comm *)comm);
    return NULL;
}

/* Its ranks are threads, which share one handle. That handle had been an ordinary communicator's just before. */
static void thread_communicator(void) {
    MPI_Comm comm;
    pthread_t thread;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    walk(comm, 0, KINDS, false);
    MPI_Comm_free(&comm);
    MPIX_Threadcomm_init(MPI_COMM_WORLD, 2, &comm);
    REQUIRE(!pthread_create(&thread, NULL, be_a_rank, &comm), "no thread");
    be_a_rank(&comm);
    pthread_join(thread, NULL);
    MPIX_Threadcomm_free(&comm);
}

static void stream_communicator(void) {
    MPI_Comm comm, child;
    MPIX_Stream_comm_create(MPI_COMM_WORLD, MPIX_STREAM_NULL, &comm);
    MPI_Comm_dup(comm, &child);
    walk(comm, 0, 2 * KINDS, false);
    walk(child, 0, 2 * KINDS, true);
    MPI_Comm_free(&child);
    MPI_Comm_free(&comm);
}
#endif

#if OMPI_MAJOR_VERSION >= 5
/* Rank 0 revokes the communicator in place of joining the call. The ranks then go on in a shrunken one. */
static void revoked_communicator(void) {
    static const enum kind kinds[] = {BARRIER, ALLREDUCE, ALLGATHER, ALLTOALLV};
    for (int step = 0; step < COUNT_OF(kinds); step++) {
        struct call call;
        MPI_Comm comm, shrunken;
        int class;
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
        walk(comm, 0, KINDS, false);
        MPI_Barrier(MPI_COMM_WORLD);
        prepare(&call, kinds[step], comm, 2, step);
        if (rank == 0) MPIX_Comm_revoke(comm);
        MPI_Error_class(issue(&call, NULL), &class);
        REQUIRE(class != MPI_SUCCESS, "%s succeeded on a revoked communicator", kind_name(kinds[step]));
        discard(&call);
        MPIX_Comm_shrink(comm, &shrunken);
        walk(shrunken, 0, KINDS, false);
        MPI_Comm_free(&shrunken);
        MPI_Comm_free(&comm);
    }
}
#endif

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        SCENARIO(plain_calls),
#if HAS_MPICH_5_EXTENSIONS
        SCENARIO(thread_communicator),
        SCENARIO(stream_communicator),
#endif
#if OMPI_MAJOR_VERSION >= 5
        SCENARIO(revoked_communicator),
#endif
    };
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    rank = rank_in(MPI_COMM_WORLD);
    run_scenarios(argv, scenarios, COUNT_OF(scenarios));
    return pass();
}
