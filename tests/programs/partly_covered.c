/* Collectives that colltune covers, and some that it cannot: on an intercommunicator, on one rank and in MPI-IO. */
#include <mpi.h>
#include <stdlib.h>

enum { CALLS = 100, LENGTH = 256 };

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank, ranks, periodic = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Comm line, half, between;
    MPI_Cart_create(MPI_COMM_WORLD, 1, &ranks, &periodic, 0, &line);
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - rank % 2, 0, &between);

    int *sent = calloc((size_t)ranks * LENGTH, sizeof *sent), *received = calloc((size_t)ranks * LENGTH, sizeof *sent);
    int counts[ranks], offsets[ranks];
    MPI_Datatype types[ranks];
    for (int peer = 0; peer < ranks; peer++) {
        counts[peer] = LENGTH;
        offsets[peer] = peer * LENGTH * (int)sizeof *sent;
        types[peer] = MPI_INT;
    }
    for (int call = 0; call < CALLS; call++) {
        MPI_Alltoallw(sent, counts, offsets, types, received, counts, offsets, types, MPI_COMM_WORLD);
        MPI_Neighbor_alltoall(sent, LENGTH, MPI_INT, received, LENGTH, MPI_INT, line);
        MPI_Barrier(between);
        MPI_Barrier(MPI_COMM_SELF);
    }
    if (argc > 1) {
        MPI_File file;
        MPI_File_open(MPI_COMM_WORLD, argv[1], MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
        for (int call = 0; call < CALLS; call++)
            MPI_File_write_at_all(file, offsets[rank], sent, LENGTH, MPI_INT, MPI_STATUS_IGNORE);
        MPI_File_close(&file);
    }
    free(sent);
    free(received);
    return MPI_Finalize();
}
