/* Libraries clean up in attributes of MPI_COMM_SELF. There one rank waits for a message that the other sends only once
   their sum is complete. The callbacks must run once each, the last that was set first. */
#include "common.h"

enum { COUNT = 100000 };
static int terms[COUNT], sums[COUNT];
static char order[8];

static int clean_up(MPI_Comm self, int key, void *letter, void *state) {
    (void)self, (void)key, (void)state;
    strcat(order, letter);
    int rank = rank_in(MPI_COMM_WORLD);
    MPI_Request sum;
    terms[COUNT - 1] = 1;
    if (rank == 1) await_flag("started", strlen(order));
    MPI_Iallreduce(terms, sums, COUNT, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &sum);
    if (rank == 0) {
        raise_flag("started", strlen(order));
        MPI_Recv(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Wait(&sum, MPI_STATUS_IGNORE);
    if (rank == 1) MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
    REQUIRE(sums[COUNT - 1] == 2, "the sum is %d", sums[COUNT - 1]);
    return MPI_SUCCESS;
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    char *letters[] = {"a", "b", "c"};
    for (int i = 0; i < COUNT_OF(letters); i++) {
        int key;
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, clean_up, &key, NULL);
        MPI_Comm_set_attr(MPI_COMM_SELF, key, letters[i]);
        if (i == 1) MPI_Comm_delete_attr(MPI_COMM_SELF, key);
        MPI_Comm_free_keyval(&key);
    }
    int rank = rank_in(MPI_COMM_WORLD);
    MPI_Finalize();
    REQUIRE(!strcmp(order, "bca"), "the callbacks ran in the order %s", order);
    if (rank == 0) puts("passed");
    return 0;
}
