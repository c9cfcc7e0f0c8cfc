/*
 * usage: timed CALLS COLLECTIVE:BYTES...
 *
 * Times checked calls on the emulated cluster, and prints the mean and the median microseconds of each kind. A call
 * lasts from the first rank's entry to the last rank's exit, by the time of day, which all nodes share.
 */
#include "calls.h"
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <time.h>

enum { NOTICE_NS = 500000 };

static struct {
    atomic_long arrivals;
    struct {
        atomic_long entry, exit;
    } ranks[MOST_RANKS];
} *board;
static int rank, size;

static long time_of_day(void) {
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    return time.tv_sec * 1000000000L + time.tv_nsec;
}

/* The ranks meet in a file, which costs the network nothing. The host may still have their messages to send. */
static void meet(void) {
    static long meetings;
    meetings++, board->arrivals++;
    for (int found; board->arrivals < meetings * size; usleep(30))
        MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
}

static void enter_together(void) {
    long entry = 0;
    board->ranks[rank].entry = time_of_day() + NOTICE_NS;
    meet();
    for (int other = 0; other < size; other++)
        if (board->ranks[other].entry > entry) entry = board->ranks[other].entry;
    clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &(struct timespec){entry / 1000000000, entry % 1000000000}, NULL);
}

static long time_one(const struct named_call *named, unsigned salt) {
    struct call call;
    MPI_Request request = MPI_REQUEST_NULL;
    prepare(&call, named->kind, MPI_COMM_WORLD, named->count, salt);
    enter_together();
    long entry = time_of_day(), last_exit = 0;
    issue(&call, named->nonblocking ? &request : NULL);
    if (named->nonblocking) MPI_Wait(&request, MPI_STATUS_IGNORE);
    board->ranks[rank].exit = time_of_day();
    meet();
    check(&call);
    for (int other = 0; other < size; other++)
        if (board->ranks[other].exit > last_exit) last_exit = board->ranks[other].exit;
    return last_exit - entry;
}

static int by_value(const void *a, const void *b) { return (*(long *)a > *(long *)b) - (*(long *)a < *(long *)b); }

static void time_all(const char *name, int calls) {
    struct named_call named;
    REQUIRE(parse_call(name, &named) && !AMONG(named.kind, NEIGHBORHOOD), "bad argument %s", name);
    long *times = allocate(calls * sizeof *times), *own = allocate(calls * sizeof *own), total = 0;
    for (int call = 0; call < calls; call++) own[call] = time_one(&named, call);
    /* Not by a collective, which would be tuned with the rest. */
    for (int other = 1; rank == 0 && other < size; other++) {
        MPI_Recv(times, calls, MPI_LONG, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        for (int call = 0; call < calls; call++) own[call] = own[call] > times[call] ? own[call] : times[call];
    }
    if (rank > 0) MPI_Send(own, calls, MPI_LONG, 0, 0, MPI_COMM_WORLD);
    for (int call = 0; call < calls; call++) total += own[call];
    qsort(own, calls, sizeof *own, by_value);
    if (rank == 0) printf("%s %.0f %.0f\n", name, total / 1e3 / calls, own[calls / 2] / 1e3);
    free(times), free(own);
}

int main(int argc, char **argv) {
    REQUIRE(argc > 2 && atoi(argv[1]) > 0, "usage: timed CALLS COLLECTIVE:BYTES...");
    MPI_Init(&argc, &argv);
    rank = rank_in(MPI_COMM_WORLD), size = size_of(MPI_COMM_WORLD);
    int file = open("/run/board", O_RDWR | O_CREAT, 0600);
    REQUIRE(file >= 0 && !ftruncate(file, sizeof *board), "this runs on the emulated cluster only");
    board = mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    /* Hosts connect two ranks at their first message, which no call should pay for. */
    for (int step = 1; step < size; step++)
        MPI_Sendrecv_replace(&file, 1, MPI_INT, (rank + step) % size, 1, (rank + size - step) % size, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (char **name = argv + 2; *name; name++) time_all(*name, atoi(argv[1]));
    return MPI_Finalize();
}
