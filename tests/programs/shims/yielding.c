/* Lets many ranks share few cores: a rank that has nothing to do takes a short nap. Otherwise MPICH's ranks spin for a
   whole time slice in every call, and ranks that yield lose a slice to any other work on the machine. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <sched.h>
#include <sys/prctl.h>
#include <time.h>

__attribute__((constructor)) static void wake_on_time(void) { prctl(PR_SET_TIMERSLACK, 1); }

int sched_yield(void) {
    clock_nanosleep(CLOCK_MONOTONIC, 0, &(struct timespec){.tv_nsec = 20000}, NULL);
    return 0;
}

unsigned ucp_worker_progress(void *worker) {
    enum { POLLS = 32 };
    static unsigned (*next)(void *), misses;
    if (!next) next = dlsym(RTLD_NEXT, "ucp_worker_progress");
    unsigned events = next(worker);
    if (!events && ++misses % POLLS == 0) sched_yield();
    return events;
}
