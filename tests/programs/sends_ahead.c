/* Rank 0 starts several sums and is stopped, with all its threads. Rank 1 must still be able to end them all. */
#include "common.h"
#include <signal.h>

enum { SUMS = 20 };

static int is_stopped(int process) {
    char path[64], state = 0;
    snprintf(path, sizeof path, "/proc/%d/stat", process);
    FILE *file = fopen(path, "r");
    REQUIRE(file && fscanf(file, "%*d (%*[^)]) %c", &state) == 1, "cannot read %s", path);
    fclose(file);
    return state == 'T';
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank = rank_in(MPI_COMM_WORLD), first = getpid(), mine[SUMS], sums[SUMS];
    MPI_Request requests[SUMS];
    MPI_Bcast(&first, 1, MPI_INT, 0, MPI_COMM_WORLD);
    while (rank == 1 && !is_stopped(first)) usleep(1000);
    for (int i = 0; i < SUMS; i++) {
        mine[i] = sums[i] = i + rank;
        MPI_Iallreduce(i % 2 ? MPI_IN_PLACE : mine + i, sums + i, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, requests + i);
    }
    if (rank == 0) raise(SIGSTOP);
    for (int i = 0; i < SUMS; i++) MPI_Wait(requests + i, MPI_STATUS_IGNORE);
    if (rank == 1) kill(first, SIGCONT);
    for (int i = 0; i < SUMS; i++) REQUIRE(sums[i] == 2 * i + 1, "sum %d is %d", i, sums[i]);
    return pass();
}
