/* usage: communicators LIVE CYCLES. Holds LIVE communicators at once, then creates and frees CYCLES more. */
#include "calls.h"

/* Handles come back into use with the ranks in another order. */
static MPI_Comm create(int number) {
    MPI_Comm comm;
    if (number % 3) MPI_Comm_split(MPI_COMM_WORLD, 0, (rank_in(MPI_COMM_WORLD) + number) % size_of(MPI_COMM_WORLD), &comm);
    else MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    return comm;
}

static void use(MPI_Comm comm, int number) {
    run(ALLREDUCE, comm, 2, number, false);
    run(kind_at(number), comm, 400, number, number / KINDS % 2);
}

static void cycle(int count) {
    for (int i = 0; i < count; i++) {
        MPI_Comm comm = create(i);
        use(comm, i);
        MPI_Comm_free(&comm);
    }
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int count = atoi(argv[1]), cycles = atoi(argv[2]);
    MPI_Comm *live = allocate(count * sizeof *live);
    for (int i = 0; i < count; i++) use(live[i] = create(i), i);
    for (int i = count - 1; i >= 0; i--) use(live[i], i + 1);
    for (int i = 0; i < count; i++) MPI_Comm_free(&live[i]);

    cycle(cycles);
    long before = memory_kib("VmRSS");
    cycle(cycles);
    long growth = memory_kib("VmRSS") - before;
    REQUIRE(growth < 2048, "%d communicators left %ld KiB behind", cycles, growth);
    run(SCAN, MPI_COMM_WORLD, 1, 0, false);
    return pass();
}
