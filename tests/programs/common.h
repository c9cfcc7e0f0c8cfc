/* What every test program shares. A program passes by printing "passed" on rank 0 and exiting with 0. */
#pragma once
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Microsoft MPI has the non-blocking collectives, but little else of MPI 3. */
#define HAS_MPI_3 (MPI_VERSION >= 3)
#define HAS_LARGE_COUNTS (MPI_VERSION >= 4)
#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
#define HAS_MPI_4 1 /* Persistent collectives and sessions. */
#else
#define HAS_MPI_4 0
#endif

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

#define REQUIRE(condition, ...)                                      \
    do {                                                             \
        if (!(condition)) {                                          \
            char why_[1024];                                         \
            snprintf(why_, sizeof why_, __VA_ARGS__);                \
            give_up(__FILE__, __LINE__, why_);                       \
        }                                                            \
    } while (0)

__attribute__((noreturn)) static inline void give_up(const char *file, int line, const char *why) {
    fprintf(stderr, "FAILED at %s:%d: %s\n", file, line, why);
    usleep(100000); /* A launcher drops what it has not forwarded when a rank dies. */
    _exit(1);
}

static inline int rank_in(MPI_Comm comm) {
    int rank;
    MPI_Comm_rank(comm, &rank);
    return rank;
}

static inline int size_of(MPI_Comm comm) {
    int size;
    MPI_Comm_size(comm, &size);
    return size;
}

static inline void *allocate(size_t bytes) {
    void *memory = calloc(bytes ? bytes : 1, 1);
    REQUIRE(memory, "no memory for %zu bytes", bytes);
    return memory;
}

/* Memory in KiB, by its name in /proc/self/status: "VmRSS" now, or "VmHWM" at the most. */
static inline long memory_kib(const char *field) {
    char line[256];
    long kib = -1;
    FILE *file = fopen("/proc/self/status", "r");
    while (file && fgets(line, sizeof line, file))
        if (!strncmp(line, field, strlen(field))) kib = atol(line + strlen(field) + 1);
    REQUIRE(kib >= 0 && !fclose(file), "cannot read %s", field);
    return kib;
}

/* Flags are files in the working directory: a signal between ranks that involves no MPI. */
static inline void raise_flag(const char *name, int number) {
    char path[64];
    snprintf(path, sizeof path, "%s.%d", name, number);
    FILE *file = fopen(path, "w");
    REQUIRE(file && !fclose(file), "cannot create %s", path);
}

static inline void await_flag(const char *name, int number) {
    char path[64];
    snprintf(path, sizeof path, "%s.%d", name, number);
    for (int naps = 0; access(path, F_OK); naps++) {
        REQUIRE(naps < 200000, "the flag %s was never raised", path);
        usleep(100);
    }
}

/* A program of several scenarios lists them with SCENARIO, and runs those that its arguments name. */
struct scenario {
    const char *name;
    void (*run)(void);
};
#define SCENARIO(function) {#function, function}

static inline void run_scenarios(char **argv, const struct scenario *scenarios, int count) {
    REQUIRE(argv[1], "name a scenario");
    while (*++argv) {
        int i = 0;
        while (i < count && strcmp(*argv, scenarios[i].name)) i++;
        REQUIRE(i < count, "no scenario is called %s", *argv);
        scenarios[i].run();
    }
}

static inline int pass(void) {
    int rank = rank_in(MPI_COMM_WORLD);
    MPI_Finalize();
    if (rank == 0) puts("passed");
    return 0;
}
