/* Habits that many programs share, each by itself. */
#include "habits.h"

enum { SMALL_GRID, LARGE_GRID, GRIDS };
enum { FACES = 4 };

static MPI_Win tallies;
static MPI_Comm torus;
static MPI_Datatype slabs[GRIDS][MOST_RANKS], pencils[GRIDS][MOST_RANKS];

/* A panel of a matrix of 1,024 doubles a row, with a datatype made for the one broadcast. */
static void fresh_panel(const struct functions *mpi, unsigned number, int rows) {
    for (int call = 0; call < 1 + 512 / rows; call++) {
        MPI_Datatype panel;
        mpi->Type_vector(rows, 64 + draw(number, call, 0, 32), 1024, MPI_DOUBLE, &panel);
        mpi->Type_commit(&panel);
        mpi->Bcast(incoming, 1, panel, call % ranks, WORLD);
        mpi->Type_free(&panel);
    }
}

/* An input deck, line by line: a length, then that many characters. */
static void changing_bcast(const struct functions *mpi, unsigned number, int longest) {
    for (unsigned line = 200 * number; line < 200 * (number + 1); line++) {
        int length = 1 + draw(line, 0, 0, longest);
        mpi->Bcast(&length, 1, MPI_INT, 0, WORLD);
        mpi->Bcast(incoming, length, MPI_CHAR, 0, WORLD);
    }
}

static void changing_allreduce(const struct functions *mpi, unsigned number, int longest) {
    for (unsigned step = 200 * number; step < 200 * (number + 1); step++)
        mpi->Allreduce(outgoing, incoming, 1 + draw(step, 0, 0, longest), MPI_DOUBLE, MPI_SUM, WORLD);
}

/* Each pair exchanges between `least` and twice as many doubles. */
static void exchange_particles(const struct functions *mpi, unsigned step, int least) {
    int sent[MOST_RANKS], sent_at[MOST_RANKS], received[MOST_RANKS], received_at[MOST_RANKS];
    for (int peer = 0; peer < ranks; peer++) {
        sent[peer] = least + draw(step, rank, peer, least);
        received[peer] = least + draw(step, peer, rank, least);
    }
    pack_offsets(sent, sent_at);
    pack_offsets(received, received_at);
    mpi->Alltoallv(outgoing, sent, sent_at, MPI_DOUBLE, incoming, received, received_at, MPI_DOUBLE, WORLD);
}

/* Rank 0 hands out pieces of work of such lengths, and collects them. */
static void hand_out_and_collect(const struct functions *mpi, unsigned step, int least) {
    int counts[MOST_RANKS], offsets[MOST_RANKS];
    for (int peer = 0; peer < ranks; peer++) counts[peer] = least + draw(step, 0, peer, least);
    pack_offsets(counts, offsets);
    mpi->Scatterv(outgoing, counts, offsets, MPI_DOUBLE, incoming, counts[rank], MPI_DOUBLE, 0, WORLD);
    mpi->Gatherv(incoming, counts[rank], MPI_DOUBLE, outgoing, counts, offsets, MPI_DOUBLE, 0, WORLD);
}

static void changing_alltoallv(const struct functions *mpi, unsigned number, int least) {
    for (unsigned step = 200 * number; step < 200 * (number + 1); step++) exchange_particles(mpi, step, least);
}

static void changing_rooted(const struct functions *mpi, unsigned number, int least) {
    for (unsigned step = 200 * number; step < 200 * (number + 1); step++) hand_out_and_collect(mpi, step, least);
}

/* Short calls, and at some point in the round one that moves 3 to 6 MiB a rank. */
static int rarely_large(unsigned number, int call, int calls) {
    return call == draw(number, 0, 0, calls) ? (3 << 20) / (int)sizeof(double) / ranks : 3;
}

static void rare_large_alltoallv(const struct functions *mpi, unsigned number, int calls) {
    for (int call = 0; call < calls; call++) exchange_particles(mpi, number + call, rarely_large(number, call, calls));
}

static void rare_large_rooted(const struct functions *mpi, unsigned number, int calls) {
    for (int call = 0; call < calls; call++) hand_out_and_collect(mpi, number + call, rarely_large(number, call, calls));
}

/* One rank still adds to the next one's tallies, while the others already wait in a collective. */
static void passive_target(const struct functions *mpi, unsigned number, int updates) {
    for (int phase = 0; phase < 10; phase++) {
        int late = (number + phase) % ranks, owner = (late + 1) % ranks;
        for (int update = 0; rank == late && update < updates; update++) {
            mpi->Win_lock(MPI_LOCK_SHARED, owner, 0, tallies);
            mpi->Accumulate(outgoing, 4, MPI_DOUBLE, owner, 0, 4, MPI_DOUBLE, MPI_SUM, tallies);
            mpi->Win_unlock(owner, tallies);
        }
        if (phase % 2) mpi->Barrier(WORLD);
        else mpi->Allreduce(outgoing, incoming, 1, MPI_INT, MPI_MAX, WORLD);
    }
}

/* A residual is summed while many short messages are taken as they come. All requests are in one array. */
static void many_requests(const struct functions *mpi, unsigned number, int messages) {
    enum { MOST_MESSAGES = 400 };
    MPI_Request requests[2 * MOST_MESSAGES + 1];
    int indices[2 * MOST_MESSAGES + 1], length = 2 * messages + 1;
    for (int step = 0; step < MOST_MESSAGES / messages; step++) {
        double residual = number, total;
        for (int i = 0; i < messages; i++)
            mpi->Irecv(incoming + 16 * i, 2, MPI_DOUBLE, (rank + 1) % ranks, i, WORLD, &requests[i]);
        mpi->Iallreduce(&residual, &total, 1, MPI_DOUBLE, MPI_SUM, WORLD, &requests[messages]);
        for (int i = 0; i < messages; i++)
            mpi->Isend(outgoing, 2, MPI_DOUBLE, (rank + ranks - 1) % ranks, i, WORLD, &requests[messages + 1 + i]);
        for (int left = length, done; left; left -= done)
            mpi->Waitsome(length, requests, &done, indices, MPI_STATUSES_IGNORE);
    }
}

/* A library routine that works on a communicator of its own. */
static void brief_communicator(const struct functions *mpi, unsigned number, int calls) {
    for (int routine = 0; routine < 20; routine++) {
        MPI_Comm comm;
        if (routine % 2) mpi->Comm_dup(WORLD, &comm);
        else mpi->Comm_split(WORLD, 0, (rank + number) % ranks, &comm);
        for (int call = 0; call < calls; call++) {
            if (call % 2) mpi->Bcast(incoming, 32, MPI_INT, 0, comm);
            else mpi->Allreduce(outgoing, incoming, 3, MPI_INT, MPI_SUM, comm);
        }
        mpi->Comm_free(&comm);
    }
}

/* Nothing holds the other ranks back, so they run ahead of the root. */
static void reduce_stream(const struct functions *mpi, unsigned number, int count) {
    for (int call = 0; call < 200; call++) mpi->Reduce(outgoing, incoming, count, MPI_DOUBLE, MPI_SUM, number % ranks, WORLD);
}

static void transpose(const struct functions *mpi, unsigned number, int grid) {
    int ones[MOST_RANKS], zeros[MOST_RANKS] = {0};
    (void)number;
    for (int peer = 0; peer < ranks; peer++) ones[peer] = 1;
    for (int call = 0; call < (grid == SMALL_GRID ? 20 : 1); call++) {
        mpi->Alltoallw(outgoing, ones, zeros, slabs[grid], incoming, ones, zeros, pencils[grid], WORLD);
        mpi->Alltoallw(incoming, ones, zeros, pencils[grid], outgoing, ones, zeros, slabs[grid], WORLD);
    }
}

static void halo(const struct functions *mpi, unsigned number, int doubles) {
    const int counts[FACES] = {doubles, doubles, doubles / 2, doubles / 2};
    const int offsets[FACES] = {0, doubles, 2 * doubles, 3 * doubles};
    (void)number;
    for (int call = 0; call < 40; call++)
        mpi->Neighbor_alltoallv(outgoing, counts, offsets, MPI_DOUBLE, incoming, counts, offsets, MPI_DOUBLE, torus);
}

/* The part of a rank's complex grid that it exchanges with `peer`, where the grid is whole along `axis`. */
static MPI_Datatype grid_part(int edge, int axis, int peer) {
    int share = (edge + ranks - 1) / ranks;
    int sizes[] = {share, edge, share}, part[] = {share, edge, share}, corner[] = {0, 0, 0};
    MPI_Datatype type;
    sizes[axis] = share * ranks;
    corner[axis] = share * peer;
    MPI_Type_create_subarray(3, sizes, part, corner, MPI_ORDER_C, MPI_C_DOUBLE_COMPLEX, &type);
    MPI_Type_commit(&type);
    return type;
}

void set_up_patterns(void) {
    static const int edges[GRIDS] = {12, 80};
    static double tally[4];
    int sides[2] = {0, 0};
    MPI_Win_create(tally, sizeof tally, sizeof *tally, MPI_INFO_NULL, WORLD, &tallies);
    MPI_Dims_create(ranks, 2, sides);
    MPI_Cart_create(WORLD, 2, sides, (int[]){1, 1}, 0, &torus);
    for (int grid = 0; grid < GRIDS; grid++) {
        for (int peer = 0; peer < ranks; peer++) {
            slabs[grid][peer] = grid_part(edges[grid], 2, peer);
            pencils[grid][peer] = grid_part(edges[grid], 0, peer);
        }
    }
}

void tear_down_patterns(void) {
    for (int grid = 0; grid < GRIDS; grid++) {
        for (int peer = 0; peer < ranks; peer++) {
            MPI_Type_free(&slabs[grid][peer]);
            MPI_Type_free(&pencils[grid][peer]);
        }
    }
    MPI_Comm_free(&torus);
    MPI_Win_free(&tallies);
}

const struct habit patterns[] = {
    {"fresh-type-8-rows", fresh_panel, 8},
    {"fresh-type-2000-rows", fresh_panel, 2000},
    {"changing-bcast", changing_bcast, 200},
    {"changing-allreduce", changing_allreduce, 300},
    {"changing-alltoallv", changing_alltoallv, 20},
    {"changing-scatterv-gatherv", changing_rooted, 20},
    {"rare-large-alltoallv", rare_large_alltoallv, 150},
    {"rare-large-scatterv-gatherv", rare_large_rooted, 150},
    {"passive-target", passive_target, 50},
    {"requests-20", many_requests, 20},
    {"requests-400", many_requests, 400},
    {"communicator-1-call", brief_communicator, 1},
    {"communicator-10-calls", brief_communicator, 10},
    {"communicator-100-calls", brief_communicator, 100},
    {"stream-reduce-8", reduce_stream, 1},
    {"stream-reduce-4k", reduce_stream, 512},
    {"transpose-12", transpose, SMALL_GRID},
    {"transpose-80", transpose, LARGE_GRID},
    {"halo-256", halo, 32},
    {"halo-32k", halo, 4096},
    {NULL, NULL, 0},
};
