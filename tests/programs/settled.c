/* Repeats a round of everyday calls as often as its argument says. */
#include "common.h"

enum { LONG = 1 << 15, MOST_RANKS = 8 };
static double in[MOST_RANKS * LONG], out[MOST_RANKS * LONG];

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm world = MPI_COMM_WORLD;
    int rank = rank_in(world), size = size_of(world), counts[MOST_RANKS], starts[MOST_RANKS];
    MPI_Datatype column;
    MPI_Type_vector(20, 1, 3, MPI_DOUBLE, &column);
    MPI_Type_commit(&column);
    for (int round = 0; round < atoi(argv[1]); round++) {
        MPI_Request request;
        MPI_Barrier(world);
        MPI_Allreduce(in, out, 1, MPI_DOUBLE, MPI_SUM, world);
        MPI_Allreduce(MPI_IN_PLACE, out, 300 + round % 100, MPI_DOUBLE, MPI_MAX, world);
        MPI_Bcast(out, LONG, MPI_DOUBLE, round % size, world);
        MPI_Bcast(out, 1, column, 0, world);
        for (int peer = 0; peer < size; peer++) counts[peer] = (round + peer) % 50, starts[peer] = 50 * peer;
        MPI_Gatherv(in, counts[rank], MPI_DOUBLE, out, counts, starts, MPI_DOUBLE, 0, world);
        MPI_Iallreduce(in, out, 4, MPI_DOUBLE, MPI_SUM, world, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Type_free(&column);
    return pass();
}
