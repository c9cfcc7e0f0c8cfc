/*
 * usage: habits [NAME_PREFIX]
 *
 * Times the ways in which applications call MPI. Rounds alternate between the functions that a program gets and the
 * host's own, so both see the same machine. A round takes as long as its slowest rank. For each habit it prints the
 * name and the median microseconds of a round: on the host, and with whatever is preloaded.
 */
#include "habits.h"
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { UNTIMED_ROUNDS = 12, TIMED_ROUNDS = 25 };
enum side { HOST, PRELOADED, SIDES };

int rank, ranks;
char *outgoing, *incoming;
static struct functions sides[SIDES];

static void give_up(const char *why) {
    fprintf(stderr, "habits: %s\n", why);
    MPI_Abort(WORLD, 2);
}

static void find_functions(void) {
    Dl_info object;
    void *host = dladdr(dlsym(RTLD_DEFAULT, "PMPI_Comm_rank"), &object) ? dlopen(object.dli_fname, RTLD_LAZY) : NULL;
    if (!host || !strstr(object.dli_fname, "libmpi")) give_up("cannot find the host's library");
#define FROM_HOST(name) dlsym(host, "PMPI_" #name),
#define AS_LINKED(name) MPI_##name,
    sides[HOST] = (struct functions){FUNCTIONS(FROM_HOST)};
    sides[PRELOADED] = (struct functions){FUNCTIONS(AS_LINKED)};
}

/* Zeros, which are good numbers of every type, in pages that have been written. */
static char *touched_buffer(void) {
    volatile char *buffer = calloc(BUFFER_BYTES, 1);
    if (!buffer) give_up("no memory");
    for (int at = 0; at < BUFFER_BYTES; at += 1024) buffer[at] = 0;
    return (char *)buffer;
}

static double microseconds(const struct habit *habit, enum side side, unsigned number) {
    sides[HOST].Barrier(WORLD);
    double start = MPI_Wtime();
    habit->round(&sides[side], number, habit->parameter);
    double own = MPI_Wtime() - start, slowest;
    sides[HOST].Allreduce(&own, &slowest, 1, MPI_DOUBLE, MPI_MAX, WORLD);
    return slowest * 1e6;
}

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static double median(double *times) {
    qsort(times, TIMED_ROUNDS, sizeof *times, ascending);
    return times[TIMED_ROUNDS / 2];
}

static void measure(const struct habit *habit) {
    double times[SIDES][TIMED_ROUNDS];
    for (int number = 0; number < UNTIMED_ROUNDS + TIMED_ROUNDS; number++) {
        for (int position = 0; position < SIDES; position++) {
            enum side side = (number + position) % SIDES; /* The second finds the caches warm. */
            double time = microseconds(habit, side, number);
            if (number >= UNTIMED_ROUNDS) times[side][number - UNTIMED_ROUNDS] = time;
        }
    }
    if (rank == 0) printf("%s %.2f %.2f\n", habit->name, median(times[HOST]), median(times[PRELOADED]));
}

static void measure_matching(const struct habit *habits, const char *prefix) {
    for (const struct habit *habit = habits; habit->name; habit++)
        if (!strncmp(habit->name, prefix, strlen(prefix))) measure(habit);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    if (ranks < 2 || ranks > MOST_RANKS) give_up("takes 2 to 256 ranks");
    find_functions();
    outgoing = touched_buffer();
    incoming = touched_buffer();
    set_up_patterns();
    set_up_applications();
    measure_matching(patterns, argc > 1 ? argv[1] : "");
    measure_matching(applications, argc > 1 ? argv[1] : "");
    tear_down_applications();
    tear_down_patterns();
    MPI_Finalize();
    return 0;
}
