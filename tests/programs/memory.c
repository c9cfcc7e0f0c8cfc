/* What long messages add to a rank's memory. Takes 2 ranks. */
#include "calls.h"

enum { ROW = 1000, STRIDE = 1024, ROWS = 10 << 10, MOST_GROWTH_KIB = 16 << 10 };
static int rank;

/* Two halves of 40 MiB each, of which a rank's own holds its number. The holes must stay as they are. */
static void strided(enum kind kind) {
    const size_t half = (size_t)ROWS * STRIDE;
    unsigned *matrix = allocate(2 * half * sizeof *matrix), *own = matrix + rank * half, *other = matrix + !rank * half;
    for (size_t i = 0; i < half; i++) own[i] = i + rank, other[i] = -1;
    MPI_Datatype rows;
    MPI_Type_vector(ROWS, ROW, STRIDE, MPI_UNSIGNED, &rows);
    MPI_Type_commit(&rows);
    int counts[] = {rank, !rank}, zeros[] = {0, 0};
    MPI_Datatype types[] = {rows, rows};

    long before = memory_kib("VmHWM");
    if (kind == ALLTOALLW) MPI_Alltoallw(own, counts, zeros, types, other, counts, zeros, types, MPI_COMM_WORLD);
    for (int root = 0; kind == BCAST && root < 2; root++) {
        MPI_Request request = MPI_REQUEST_NULL;
        if (root == 0) MPI_Bcast(matrix, 1, rows, root, MPI_COMM_WORLD);
        else MPI_Ibcast(matrix + half, 1, rows, root, MPI_COMM_WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    long growth = memory_kib("VmHWM") - before;
    REQUIRE(growth < MOST_GROWTH_KIB, "a strided %s raised the peak by %ld KiB", kind_name(kind), growth);
    for (size_t i = 0; i < half; i++)
        REQUIRE(other[i] == (i % STRIDE < ROW ? (unsigned)i + !rank : -1u), "word %zu is wrong", i);
    MPI_Type_free(&rows);
    free(matrix);
}

static void strided_bcast(void) { strided(BCAST); }
static void strided_alltoallw(void) { strided(ALLTOALLW); }

/* A program reads its input with one long call, and then computes. */
static void scratch_is_given_back(void) {
    run(ALLREDUCE, MPI_COMM_WORLD, 2, 0, false);
    long before = memory_kib("VmRSS");
    run(ALLREDUCE, MPI_COMM_WORLD, 8 << 20, 0, false);
    for (int naps = 0; memory_kib("VmRSS") - before >= MOST_GROWTH_KIB; naps++) {
        REQUIRE(naps < 3000, "%ld KiB were kept", memory_kib("VmRSS") - before);
        usleep(10000);
    }
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        SCENARIO(strided_bcast), SCENARIO(strided_alltoallw), SCENARIO(scratch_is_given_back)};
    MPI_Init(&argc, &argv);
    rank = rank_in(MPI_COMM_WORLD);
    REQUIRE(size_of(MPI_COMM_WORLD) == 2, "takes 2 ranks");
    run_scenarios(argv, scenarios, COUNT_OF(scenarios));
    return pass();
}
