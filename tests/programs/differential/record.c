/* The record is a file that all ranks map. It holds what the host did, and lets ranks meet and watch without MPI. */
#include "differential.h"
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <time.h>

enum { MOST_OBSERVATIONS = 4, SHOWN_WORDS = 4 };

struct observation {
    uint64_t hash; /* Never 0 once it is made. */
    unsigned first_words[SHOWN_WORDS];
};

static struct {
    struct {
        atomic_long arrivals, steps;
        atomic_bool is_over, has_deviated;
    } job;
    struct {
        atomic_bool is_kept;
        atomic_int liberties;
        struct observation observations[MOST_IN_JOB][VARIANTS][MOST_OBSERVATIONS];
    } episodes[MOST_EPISODES];
} *record;

static bool recording, has_complained;
static int world_rank, world_size, log_file, observations_made;

static void say(const char *verb, const char *words) { dprintf(log_file, "%d %s %s\n", now.number, verb, words); }

static void deviate(const char *why) {
    char words[500];
    record->job.has_deviated = true;
    if (has_complained) return;
    has_complained = true;
    snprintf(words, sizeof words, "rank %d of %d (root %d, odd rank %d), round %d: %s", now.rank, now.size, now.root,
             now.odd_rank, now.round, why);
    say("deviates", words);
}

static void end_job(const char *why) {
    if (why) deviate(why);
    record->job.is_over = true;
    _exit(1);
}

static void on_crash(int number) { end_job(strsignal(number)); }

static double seconds_on(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

/* A stall is measured in processor time, which a busy machine does not stretch. Ranks that sleep get longer. The host
   gets less patience, since a mistake there only drops an episode. The library needs some to see that ranks disagree. */
static void *watch(void *unused) {
    for (;;) {
        long steps = record->job.steps;
        double spun = seconds_on(CLOCK_PROCESS_CPUTIME_ID), slept = seconds_on(CLOCK_MONOTONIC);
        do {
            usleep(20000);
            if (record->job.is_over) end_job(NULL);
            if (steps < 0 || steps != record->job.steps) break;
            const struct bend *bend = now.bend;
            double patience = recording ? 0.1 : bend && bend->traits & DISAGREES ? 4 : 0.4;
            if (seconds_on(CLOCK_PROCESS_CPUTIME_ID) > spun + patience || seconds_on(CLOCK_MONOTONIC) > slept + 25 * patience)
                end_job("it stalls");
        } while (true);
    }
    return unused;
}

void open_record(const char *path, bool is_recording) {
    recording = is_recording, world_rank = rank_in(MPI_COMM_WORLD), world_size = size_of(MPI_COMM_WORLD);
    int file = open(path, O_RDWR | O_CREAT, 0600);
    log_file = open("log", O_WRONLY | O_CREAT | O_APPEND, 0600);
    REQUIRE(file >= 0 && log_file >= 0 && !ftruncate(file, sizeof *record), "cannot open %s or the log", path);
    record = mmap(NULL, sizeof *record, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    REQUIRE(record != MAP_FAILED, "cannot map %s", path);
    if (world_rank == 0) memset(&record->job, 0, sizeof record->job), record->job.steps = -1;
    MPI_Barrier(MPI_COMM_WORLD);
    signal(SIGSEGV, on_crash), signal(SIGBUS, on_crash), signal(SIGFPE, on_crash), signal(SIGABRT, on_crash);
    pthread_t watcher;
    REQUIRE(!pthread_create(&watcher, NULL, watch, NULL), "cannot start a thread");
}

void meet(bool polling) {
    static long meetings;
    meetings++, record->job.arrivals++;
    for (int found; record->job.arrivals < meetings * world_size; sched_yield())
        if (polling) MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
}

bool is_kept(int episode) { return record->episodes[episode].is_kept; }

void begin_episode(const char *description) {
    meet(true);
    has_complained = false;
    if (world_rank == 0) {
        say("begins", description);
        record->job.has_deviated = false;
        record->job.steps = 0;
        if (recording) record->episodes[now.number].is_kept = false;
    }
    meet(true);
}

void begin_round(void) { observations_made = 0, record->job.steps++; }

void end_episode(void) {
    meet(true);
    if (world_rank == 0) {
        if (recording) record->episodes[now.number].is_kept = !record->job.has_deviated;
        if (!record->job.has_deviated) say("ends", "well");
        record->job.steps = -1;
    }
    meet(true);
}

void intend(bool holds, const char *otherwise, ...) {
    if (holds) return;
    char why[300];
    va_list arguments;
    va_start(arguments, otherwise);
    vsnprintf(why, sizeof why, otherwise, arguments);
    va_end(arguments);
    deviate(why);
}

void observe(const char *what, const void *bytes, size_t length) {
    REQUIRE(observations_made < MOST_OBSERVATIONS, "too many observations in one round");
    struct observation found = {0}, *hosts = &record->episodes[now.number].observations[world_rank][now.variant][observations_made++];
    for (size_t i = 0; i < length; i++) found.hash = blend(found.hash, ((const unsigned char *)bytes)[i]);
    found.hash |= 1;
    memcpy(found.first_words, bytes, length < sizeof found.first_words ? length : sizeof found.first_words);
    if (recording && !hosts->hash) *hosts = found;
    const unsigned *a = found.first_words, *b = hosts->first_words;
    intend(found.hash == hosts->hash, "%s differs from the host's: it starts %x %x %x %x, and the host's %x %x %x %x", what,
           a[0], a[1], a[2], a[3], b[0], b[1], b[2], b[3]);
}

void note_liberty(enum liberty liberty, bool is_taken) {
    static const char *const names[] = {
        "memory outside the received blocks was written",    "the send buffer was written",
        "errno was changed",                                 "the operation ran on another thread",
        "the operation was handed another datatype",         "the operation was called for no elements",
        "the operation was handed less aligned memory",      "the operation was handed one array twice",
    };
    atomic_int *allowed = &record->episodes[now.number].liberties;
    if (!is_taken) return;
    if (recording) *allowed |= 1 << liberty;
    intend(*allowed & 1 << liberty, "%s, which the host never does", names[liberty]);
}
