/* usage: plugins MANNER:LIBRARY:FUNCTION... Links no MPI. It opens each library in turn, privately and in the manner given
   by the letters l (lazily) and d (RTLD_DEEPBIND), and calls the function, if one is named.
   -DPARALLEL gives a plug-in for the real MPI, -DSTAND_IN a serial stand-in for MPI, and -DSERIAL a plug-in for that. */
#if defined PARALLEL
#include "common.h"

void begin(void) { MPI_Init(NULL, NULL); }
void end(void) { pass(); }

/* Rank 0 sums in `sum_first` and the others in `sum_rest`, so that two copies of this plug-in must meet. */
static void sum(void) {
    for (int step = 0; step < 10; step++) {
        int one = 1, ranks = 0;
        MPI_Allreduce(&one, &ranks, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        REQUIRE(ranks == size_of(MPI_COMM_WORLD), "the sum is %d", ranks);
    }
}
void sum_first(void) { if (rank_in(MPI_COMM_WORLD) == 0) sum(); }
void sum_rest(void) { if (rank_in(MPI_COMM_WORLD) > 0) sum(); }

#elif defined STAND_IN
enum { MARK = 77 };
int MPI_Init(void) { return MARK; }
int MPI_Barrier(void) { return MARK; }
int MPI_Finalize(void) { return MARK; }

#elif defined SERIAL
#include <stdlib.h>
int MPI_Init(void), MPI_Barrier(void), MPI_Finalize(void);

void solve(void) { if (MPI_Init() != 77 || MPI_Barrier() != 77 || MPI_Finalize() != 77) abort(); }

#else
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        char *manner = strsep(&argv[i], ":"), *path = strsep(&argv[i], ":");
        void *library = dlopen(path, (strchr(manner, 'l') ? RTLD_LAZY : RTLD_NOW) | (strchr(manner, 'd') ? RTLD_DEEPBIND : 0));
        if (!library) return puts(dlerror()), 1;
        if (*argv[i]) ((void (*)(void))dlsym(library, argv[i]))();
    }
    return 0;
}
#endif
