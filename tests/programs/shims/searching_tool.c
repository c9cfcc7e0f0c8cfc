/* A tool that looks the host's functions up in SCOPE. With BOTH_NAMES it defines the PMPI_ names too, as Darshan does. */
#include "common.h"
#include <dlfcn.h>

#ifndef SCOPE
#define SCOPE RTLD_NEXT
#endif
#define HOST(name) ((__typeof__(MPI_##name) *)dlsym(SCOPE, "PMPI_" #name))

static int starts, allreduces;

int MPI_Init(int *argc, char ***argv) {
    starts++;
    return HOST(Init)(argc, argv);
}

int MPI_Comm_rank(MPI_Comm comm, int *rank) { return HOST(Comm_rank)(comm, rank); }

int MPI_Allreduce(const void *send, void *receive, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
    allreduces++;
    return HOST(Allreduce)(send, receive, count, type, op, comm);
}

int MPI_Wait(MPI_Request *request, MPI_Status *status) { return HOST(Wait)(request, status); }

int MPI_Finalize(void) {
    int code = HOST(Finalize)();
    printf("the tool saw %d start and %d allreduces\n", starts, allreduces);
    return code;
}

#ifdef BOTH_NAMES
#define ALSO(name) __typeof__(MPI_##name) PMPI_##name __attribute__((alias("MPI_" #name)));
ALSO(Init) ALSO(Comm_rank) ALSO(Allreduce) ALSO(Wait) ALSO(Finalize)
#endif
