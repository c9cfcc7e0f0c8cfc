/*
 * usage: disagree COLLECTIVE:BYTES COLLECTIVE:BYTES
 *
 * After some right calls, the last rank makes the second call and all others the first, many times, with rank 0 as the
 * root. If they return, a broadcast or scatter must have brought the root's data. A leading "i" makes a call non-blocking.
 */
#include "calls.h"

enum { RIGHT_CALLS = 30, WRONG_CALLS = 200 };

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    REQUIRE(argc == 3, "name two calls");
    struct named_call usual, own;
    int rank = rank_in(MPI_COMM_WORLD), size = size_of(MPI_COMM_WORLD);
    REQUIRE(parse_call(argv[1], &usual) && parse_call(argv[rank == size - 1 ? 2 : 1], &own), "bad arguments");
    for (int step = 0; step < RIGHT_CALLS; step++) run(usual.kind, MPI_COMM_WORLD, usual.count, step, usual.nonblocking);

    for (unsigned salt = 0, calls = 0; calls < WRONG_CALLS; salt++) {
        struct call call;
        MPI_Request request = MPI_REQUEST_NULL;
        prepare(&call, own.kind, MPI_COMM_WORLD, own.count, salt);
        if (call.root == 0) {
            calls++;
            issue(&call, own.nonblocking ? &request : NULL);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
        }
        if (call.root == 0 && AMONG(own.kind, FROM_ROOT) && own.count >= usual.count) {
            call.count = usual.count;
            check(&call);
        } else {
            discard(&call);
        }
    }
    return pass();
}
