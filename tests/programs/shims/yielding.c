/* Makes a rank of MPICH give up its core when it has nothing to do. It would spin for a whole time slice in every call
   of a job that has more ranks than cores. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <sched.h>
#include <stddef.h>

unsigned ucp_worker_progress(void *worker) {
    enum { POLLS = 8 };
    static unsigned (*next)(void *), misses;
    if (!next) next = dlsym(RTLD_NEXT, "ucp_worker_progress");
    unsigned events = next(worker);
    if (!events && ++misses % POLLS == 0) sched_yield();
    return events;
}
