/* usage: mixed all STEPS | mixed KINDS BYTES CALLS
   The first form goes through all collectives and forms, and each rank draws the kind of each buffer's memory anew.
   The second sums, with a letter for each rank's memory: d device, p pinned, h ordinary,
   r the same addresses, pinned and on the device in turn. */
#include "calls.h"
#include "stand_in.h"

static void *moved(void *ordinary, size_t bytes, char kind) {
    if (kind == 'h') return ordinary;
    void *memory = stand_in_allocate(bytes, kind == 'p');
    memcpy(stand_in_view(memory), ordinary, bytes);
    return memory;
}

static void run_on(enum kind kind, MPI_Comm comm, int count, unsigned salt, bool nonblocking, MPI_Datatype type, const char kinds[2]) {
    struct call call;
    MPI_Request request;
    prepare(&call, kind, comm, count, salt);
    if (!AMONG(kind, REDUCTIONS)) set_type(&call, type);
    unsigned *send = call.send, *receive = call.receive;
    size_t block = count * sizeof(unsigned), received = block * blocks_in(&call, RECEIVES_BLOCKS);
    call.send = moved(send, block * blocks_in(&call, SENDS_BLOCKS), kinds[0]);
    call.receive = moved(receive, received, kinds[1]);
    REQUIRE(issue(&call, nonblocking ? &request : NULL) == MPI_SUCCESS, "%s failed", kind_name(kind));
    /* The helper thread gets its chance. */
    if (nonblocking && call.rank == 0 && salt % 16 == 0) usleep(300);
    if (nonblocking) MPI_Wait(&request, MPI_STATUS_IGNORE);
    memmove(receive, stand_in_view(call.receive), received);
    call.send = send, call.receive = receive;
    check(&call);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    unsigned rank = rank_in(MPI_COMM_WORLD), seed = rank + 1;
    if (!strcmp(argv[1], "all")) {
        MPI_Comm comm = with_neighbours(MPI_COMM_WORLD);
        MPI_Datatype derived;
        MPI_Type_contiguous(1, MPI_UNSIGNED, &derived);
        MPI_Type_commit(&derived);
        for (int step = 0; step < atoi(argv[2]); step++) {
            char kinds[2];
            for (int side = 0; side < 2; side++) kinds[side] = "dph"[rand_r(&seed) % 3];
            MPI_Datatype type = rand_r(&seed) % 2 ? derived : MPI_UNSIGNED;
            run_on(kind_on(comm, step), comm, count_at(step), step, step / ALL_KINDS % 2, type, kinds);
        }
    } else {
        bool reuses = argv[1][rank] == 'r';
        for (int step = 0; step < atoi(argv[3]); step++) {
            char kind = reuses ? "pd"[step % 2] : argv[1][rank], kinds[] = {kind, kind};
            run_on(ALLREDUCE, MPI_COMM_WORLD, atoi(argv[2]) / sizeof(unsigned), step, false, MPI_UNSIGNED, kinds);
            if (reuses) stand_in_free_all();
        }
    }
    return pass();
}
