/* Habits that every host allows, though the standard promises less. Each scenario says what it leans on. */
#include "common.h"

#define WORLD MPI_COMM_WORLD
enum { STEPS = 400 };

/* The root of a short broadcast has left before its receivers come, since they wait for its next message first. */
static void root_leaves_first(void) {
    int rank = rank_in(WORLD);
    for (int step = 0; step < STEPS; step++) {
        int value = rank ? -1 : step, root_has_left;
        if (rank) MPI_Recv(&root_has_left, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
        MPI_Bcast(&value, 1, MPI_INT, 0, WORLD);
        for (int peer = 1; !rank && peer < size_of(WORLD); peer++) MPI_Send(&step, 1, MPI_INT, peer, 0, WORLD);
        REQUIRE(value == step, "step %d gave %d", step, value);
    }
}

/* The root of a short reduction comes only once all the others have left it. */
static void root_comes_last(void) {
    int rank = rank_in(WORLD), size = size_of(WORLD);
    for (int step = 0; step < STEPS; step++) {
        int sum = -1, has_left;
        for (int peer = 1; !rank && peer < size; peer++) MPI_Recv(&has_left, 1, MPI_INT, peer, 0, WORLD, MPI_STATUS_IGNORE);
        MPI_Reduce(&step, &sum, 1, MPI_INT, MPI_SUM, 0, WORLD);
        if (rank) MPI_Send(&step, 1, MPI_INT, 0, 0, WORLD);
        REQUIRE(rank || sum == size * step, "step %d gave %d", step, sum);
    }
}

/* Ranks start a non-blocking sum at different places among their blocking ones. */
static void lanes_apart(void) {
    int rank = rank_in(WORLD), size = size_of(WORLD);
    for (int step = 0; step < STEPS; step++) {
        MPI_Request request;
        int late = step;
        for (int place = 0; place < 3; place++) {
            int early = place;
            if (place == (rank + step) % 3) MPI_Iallreduce(MPI_IN_PLACE, &late, 1, MPI_INT, MPI_SUM, WORLD, &request);
            MPI_Allreduce(MPI_IN_PLACE, &early, 1, MPI_INT, MPI_SUM, WORLD);
            REQUIRE(early == size * place, "step %d gave %d", step, early);
        }
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        REQUIRE(late == size * step, "step %d gave %d", step, late);
    }
}

/* A record's first number says how many follow, so the operation cannot work on a part of it. */
static void add_records(void *from, void *into, int *count, MPI_Datatype *type) {
    int *left = from, *right = into;
    (void)type;
    REQUIRE(left[0] == *count && right[0] == *count, "the operation got %d elements of a record of %d", *count, left[0]);
    for (int at = 1; at < *count; at++) right[at] += left[at];
}

static void sum_records(const int lengths[3]) {
    int rank = rank_in(WORLD), size = size_of(WORLD);
    MPI_Op operation;
    MPI_Op_create(add_records, 1, &operation);
    for (int step = 0; step < 600; step++) {
        int length = lengths[step % 3], *own = allocate(length * sizeof *own), *sum = allocate(length * sizeof *sum);
        own[0] = length, own[length - 1] = 1;
        if (step / 3 % 3 == 0) MPI_Allreduce(own, sum, length, MPI_INT, operation, WORLD);
        if (step / 3 % 3 == 1) MPI_Reduce(own, sum, length, MPI_INT, operation, size - 1, WORLD);
        if (step / 3 % 3 == 2) MPI_Scan(own, sum, length, MPI_INT, operation, WORLD);
        REQUIRE(rank < size - 1 || sum[length - 1] == size, "step %d gave %d", step, sum[length - 1]);
        free(own), free(sum);
    }
    MPI_Op_free(&operation);
}

static void records(void) { sum_records((int[]){3, 12, 40}); }
/* Some hosts cut these up themselves. */
static void long_records(void) { sum_records((int[]){1000, 9000, 100000}); }

/* One sum gives the same bits on the world and, from its first call, on a communicator that is made late. */
static void sum_repeats(void) {
    double own[64], first[64], again[64];
    MPI_Comm late;
    for (int at = 0; at < 64; at++) own[at] = (rank_in(WORLD) % 2 ? -1e3 : 1) / (3.0 + 7 * rank_in(WORLD) + at);
    for (int made = 0; made < 24; made++) MPI_Comm_dup(WORLD, &late);
    MPI_Allreduce(own, first, 64, MPI_DOUBLE, MPI_SUM, WORLD);
    for (int step = 0; step < STEPS; step++) {
        MPI_Allreduce(own, again, 64, MPI_DOUBLE, MPI_SUM, step % 2 ? WORLD : late);
        REQUIRE(!memcmp(first, again, sizeof first), "step %d gave other bits", step);
    }
}

/* The root of a gather names a shorter block for itself than for the others, who come late. */
static void late_workers(void) {
    int rank = rank_in(WORLD), size = size_of(WORLD), own[4] = {1, 2, 3, 4}, *all = allocate(size * sizeof own);
    if (rank) usleep(2500000);
    MPI_Gather(own, rank ? 4 : 1, MPI_INT, all, 4, MPI_INT, 0, WORLD);
    REQUIRE(rank || (all[0] == 1 && all[4 * size - 1] == 4), "the gather gave %d", all[4 * size - 1]);
    free(all);
}

#if HAS_MPI_4
/* A persistent sum is started again and again. */
static void persistent_sums(void) {
    MPI_Request request;
    int own = 0, sum;
    MPI_Allreduce_init(&own, &sum, 1, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, &request);
    for (own = 0; own < STEPS; own++) {
        MPI_Start(&request);
        for (int has_ended = 0; own % 2 && !has_ended;) MPI_Test(&request, &has_ended, MPI_STATUS_IGNORE);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        REQUIRE(sum == size_of(WORLD) * own, "step %d gave %d", own, sum);
    }
    MPI_Request_free(&request);
}
#endif

int main(int argc, char **argv) {
    const struct scenario scenarios[] = {
        SCENARIO(root_leaves_first), SCENARIO(root_comes_last), SCENARIO(lanes_apart),
        SCENARIO(records),           SCENARIO(sum_repeats),     SCENARIO(late_workers),
        SCENARIO(long_records),
#if HAS_MPI_4
        SCENARIO(persistent_sums),
#endif
    };
    MPI_Init(&argc, &argv);
    run_scenarios(argv, scenarios, COUNT_OF(scenarios));
    return pass();
}
