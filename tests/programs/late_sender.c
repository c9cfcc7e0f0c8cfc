/* Rank 1 sleeps before each of its messages, and rank 0 takes them in two places: three in four by MPI_Recv. */
#include "common.h"

static void take_blocking(int *value) { MPI_Recv(value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); }

static void take_by_request(int *value) {
    MPI_Request request;
    MPI_Irecv(value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    for (int step = 0, value; step < 100; step++) {
        if (rank_in(MPI_COMM_WORLD) == 1) {
            usleep(2000);
            MPI_Send(&step, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
        } else if (rank_in(MPI_COMM_WORLD) == 0) {
            (step % 4 ? take_blocking : take_by_request)(&value);
            REQUIRE(value == step, "got %d", value);
        }
    }
    return pass();
}
