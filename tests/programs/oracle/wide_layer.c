/* A layer over MPICH that keeps its version text, and gives out requests of 8 bytes. Its program sums twice at once. */
#include "common.h"
#include <dlfcn.h>

#ifdef LAYER
int PMPI_Get_library_version(char *text, int *len) {
    return ((int (*)(char *, int *))dlsym(RTLD_NEXT, "PMPI_Get_library_version"))(text, len);
}

int PMPI_Iallreduce(const void *in, void *out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm, MPI_Request *request) {
    request[1] = 0;
    return ((__typeof__(&PMPI_Iallreduce))dlsym(RTLD_NEXT, "PMPI_Iallreduce"))(in, out, count, type, op, comm, request);
}

int PMPI_Waitall(int count, MPI_Request *requests, MPI_Status *statuses) {
    for (int i = 0; i < count; i++) PMPI_Wait(&requests[2 * i], MPI_STATUS_IGNORE);
    return statuses == MPI_STATUSES_IGNORE ? MPI_SUCCESS : MPI_ERR_ARG;
}

__typeof__(MPI_Iallreduce) MPI_Iallreduce __attribute__((alias("PMPI_Iallreduce")));
__typeof__(MPI_Waitall) MPI_Waitall __attribute__((alias("PMPI_Waitall")));
#else
int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    for (int step = 0; step < 50; step++) {
        int sums[] = {1, 2};
        MPI_Request requests[4];
        if (rank_in(MPI_COMM_WORLD) == 1) usleep(200);
        for (int i = 0; i < 2; i++) MPI_Iallreduce(MPI_IN_PLACE, &sums[i], 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &requests[2 * i]);
        MPI_Status *volatile ignore = MPI_STATUSES_IGNORE;
        MPI_Waitall(2, requests, ignore);
        REQUIRE(sums[0] == 2 && sums[1] == 4, "the sums are %d and %d", sums[0], sums[1]);
    }
    return pass();
}
#endif
