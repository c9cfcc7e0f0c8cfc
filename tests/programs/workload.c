/*
 * Makes the checked calls that its arguments name, in order:
 *
 *   COLLECTIVE:BYTES:CALLS   such as allreduce:4096:100 or ibcast:8:3; BYTES is one block, a multiple of 4
 *   walk:CALLS, iwalk:CALLS  all kinds that the communicator allows in turn, at mixed sizes
 *   comm:NAME                goes on in a new duplicate of MPI_COMM_WORLD with this name
 *   alone                    goes on in a communicator of this rank alone
 *   idup                     goes on in a duplicate from MPI_Comm_idup
 *   graph                    goes on with a topology, which a neighbourhood collective also asks for by itself
 *   unused:COUNT             makes and frees that many duplicates
 *   crowd:COUNT:ROUNDS       keeps that many duplicates, and makes an allreduce of 8 bytes on each in every round
 *   cbwr                     goes on in a duplicate that is given the info key I_MPI_CBWR afterwards
 *   cbwr-at-birth            the same, by MPI_Comm_dup_with_info
 *   sleep:MILLISECONDS
 *   die:RANK                 that rank kills itself, and the others wait for it
 */
#include "calls.h"
#include <signal.h>

#ifndef SIGKILL /* Windows */
#define SIGKILL SIGTERM
#endif

static MPI_Comm comm;

static void ensure_topology(void) {
    int topology;
    MPI_Topo_test(comm, &topology);
    if (topology == MPI_UNDEFINED) comm = with_neighbours(comm);
}

static bool repeat_collective(const char *argument) {
    struct named_call call;
    int calls;
    if (!parse_call(argument, &call) || sscanf(argument, "%*[a-z_]:%*d:%d", &calls) != 1) return false;
    if (AMONG(call.kind, NEIGHBORHOOD)) ensure_topology();
    for (int i = 0; i < calls; i++) run(call.kind, comm, call.count, i, call.nonblocking);
    return true;
}

static void crowd(int count, int rounds) {
    MPI_Comm *comms = allocate(count * sizeof *comms);
    for (int i = 0; i < count; i++) MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
    for (int round = 0; round < rounds; round++)
        for (int i = 0; i < count; i++) run(ALLREDUCE, comms[i], 2, round + i, false);
    free(comms);
}

#if HAS_MPI_3
static void ask_for_reproducible_sums(bool at_birth) {
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "I_MPI_CBWR", "1");
    if (at_birth) {
        MPI_Comm_dup_with_info(MPI_COMM_WORLD, info, &comm);
    } else {
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        MPI_Comm_set_info(comm, info);
    }
    MPI_Info_free(&info);
}
#endif

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    comm = MPI_COMM_WORLD;
    for (char **argument = argv + 1; *argument; argument++) {
        char name[32];
        int number, rounds;
        if (sscanf(*argument, "walk:%d", &number) == 1) {
            walk(comm, 0, number, false);
        } else if (sscanf(*argument, "iwalk:%d", &number) == 1) {
            walk(comm, 0, number, true);
        } else if (sscanf(*argument, "comm:%31s", name) == 1) {
            MPI_Comm_dup(MPI_COMM_WORLD, &comm);
            MPI_Comm_set_name(comm, name);
        } else if (!strcmp(*argument, "alone")) {
            MPI_Comm_split(MPI_COMM_WORLD, rank_in(MPI_COMM_WORLD), 0, &comm);
#if HAS_MPI_3
        } else if (!strcmp(*argument, "idup")) {
            MPI_Request request;
            MPI_Comm_idup(MPI_COMM_WORLD, &comm, &request);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
        } else if (!strcmp(*argument, "cbwr") || !strcmp(*argument, "cbwr-at-birth")) {
            ask_for_reproducible_sums(strchr(*argument, '-'));
#endif
        } else if (!strcmp(*argument, "graph")) {
            ensure_topology();
        } else if (sscanf(*argument, "unused:%d", &number) == 1) {
            for (MPI_Comm unused; number > 0; number--) {
                MPI_Comm_dup(MPI_COMM_WORLD, &unused);
                MPI_Comm_free(&unused);
            }
        } else if (sscanf(*argument, "crowd:%d:%d", &number, &rounds) == 2) {
            crowd(number, rounds);
        } else if (sscanf(*argument, "sleep:%d", &number) == 1) {
            usleep(number * 1000);
        } else if (sscanf(*argument, "die:%d", &number) == 1) {
            if (rank_in(comm) == number) raise(SIGKILL);
            MPI_Barrier(comm);
        } else {
            REQUIRE(repeat_collective(*argument), "bad argument %s", *argument);
        }
    }
    return pass();
}
