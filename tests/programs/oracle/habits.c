/* Programs that lean on what their host really does. */
#include "common.h"
#include <dirent.h>
#include <dlfcn.h>
#include <fenv.h>
#include <sched.h>
#include <setjmp.h>

enum { STEPS = 40, MOST = 8 };
static int rank, size;

static void *in_libmpi(const char *name) {
    Dl_info found;
    REQUIRE(dladdr(dlsym(RTLD_DEFAULT, "PMPI_Get_library_version"), &found), "no libmpi");
    return dlsym(dlopen(found.dli_fname, RTLD_NOW | RTLD_NOLOAD), name);
}
#define BY_HANDLE(name) ((__typeof__(&name))in_libmpi(#name))
/* By libmpi's handle, a PMPI_ name is the host's own function. */
#define EITHER(name) (on_host ? (__typeof__(&name))in_libmpi("P" #name) : name)

static void exchange(MPI_Comm comm, int form, int count, const int *faces, int *halo, int on_host) {
    int counts[MOST], offsets[MOST];
    MPI_Aint starts[MOST];
    MPI_Datatype types[MOST];
    MPI_Request request = MPI_REQUEST_NULL;
    for (int i = 0; i < MOST; i++) counts[i] = count, offsets[i] = i * count, starts[i] = offsets[i] * sizeof(int), types[i] = MPI_INT;
#define PLAIN faces, count, MPI_INT, halo, count, MPI_INT, comm
#define LISTED faces, counts, offsets, MPI_INT, halo, counts, offsets, MPI_INT, comm
#define TYPED faces, counts, starts, types, halo, counts, starts, types, comm
    switch (form) {
    case 0: EITHER(MPI_Neighbor_alltoall)(PLAIN); break;
    case 1: EITHER(MPI_Neighbor_alltoallv)(LISTED); break;
    case 2: EITHER(MPI_Neighbor_alltoallw)(TYPED); break;
    case 3: EITHER(MPI_Ineighbor_alltoall)(PLAIN, &request); break;
    case 4: EITHER(MPI_Ineighbor_alltoallv)(LISTED, &request); break;
    case 5: EITHER(MPI_Ineighbor_alltoallw)(TYPED, &request); break;
#if HAS_MPI_4
    case 6: EITHER(MPI_Neighbor_alltoall_init)(PLAIN, MPI_INFO_NULL, &request); break;
    case 7: EITHER(MPI_Neighbor_alltoallv_init)(LISTED, MPI_INFO_NULL, &request); break;
    case 8: EITHER(MPI_Neighbor_alltoallw_init)(TYPED, MPI_INFO_NULL, &request); break;
#endif
    }
    if (form >= 6) MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (form >= 6) MPI_Request_free(&request);
}

static void compare_halos(MPI_Comm comm, const char *topology) {
    enum { LONG = 5000 };
    static int faces[MOST * LONG], halos[2][MOST * LONG];
    for (int i = 0; i < MOST * LONG; i++) faces[i] = i * size + rank;
    for (int step = 0; step < 6; step++)
        for (int form = 0; form < (HAS_MPI_4 ? 9 : 6); form++) {
            memset(halos, 0, sizeof halos);
            for (int on_host = 0; on_host < 2; on_host++) exchange(comm, form, step < 4 ? 2 : LONG, faces, halos[on_host], on_host);
            REQUIRE(!memcmp(halos[0], halos[1], sizeof *halos), "form %d on %s is not as the host's", form, topology);
        }
    MPI_Comm_free(&comm);
}

static void repeated_neighbours(void) {
    int half = size % 2 ? 1 : 2, next = (rank + 1) % size, last = (rank + size - 1) % size, ones[] = {1, 1, 1};
    MPI_Comm comm;
    MPI_Cart_create(MPI_COMM_WORLD, 2, (int[]){size / half, half}, ones, 0, &comm);
    compare_halos(comm, "a torus");
    MPI_Cart_create(MPI_COMM_WORLD, 3, (int[]){1, size, 1}, ones, 0, &comm);
    compare_halos(comm, "a ring in three dimensions");
    MPI_Cart_create(MPI_COMM_WORLD, 3, (int[]){half, 1, size / half}, (int[]){1, 0, 0}, 0, &comm);
    compare_halos(comm, "a cylinder");
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 3, (int[]){last, rank, last}, ones, 3, (int[]){next, next, rank}, ones,
                                   MPI_INFO_NULL, 0, &comm);
    compare_halos(comm, "a graph with double edges");
}

static void uncommitted_at_root(void) {
    MPI_Datatype pair;
    MPI_Type_contiguous(2, MPI_INT, &pair);
    for (int step = 0; step < STEPS; step++) {
        int mine[] = {rank, step}, all[MOST][2] = {{0}};
        MPI_Gather(mine, 2, MPI_INT, all, 1, pair, 0, MPI_COMM_WORLD);
        for (int peer = 0; rank == 0 && peer < size; peer++) REQUIRE(all[peer][0] == peer && all[peer][1] == step, "step %d", step);
    }
    MPI_Type_free(&pair);
}

/* Rank 0 has room for a block from each rank, but gets none and passes no buffer. */
static void null_buffer_with_room(void) {
    int sent[MOST], rooms[MOST], offsets[MOST], data[MOST];
    for (int peer = 0; peer < size; peer++) sent[peer] = peer > 0, rooms[peer] = 1, offsets[peer] = data[peer] = peer;
    for (int step = 0; step < STEPS; step++) {
        int got = -1;
        MPI_Scatterv(data, sent, offsets, MPI_INT, rank ? &got : NULL, rooms[rank], MPI_INT, 0, MPI_COMM_WORLD);
        REQUIRE(rank == 0 || got == rank, "got %d", got);
    }
}

static jmp_buf recovery;
static void jump_back(MPI_File *file, int *code, ...) { (void)file, longjmp(recovery, *code); }

static void file_handler_that_jumps(void) {
    MPI_Errhandler handler;
    MPI_File file;
    MPI_Comm comm;
    MPI_File_create_errhandler(jump_back, &handler);
    MPI_File_set_errhandler(MPI_FILE_NULL, handler);
    if (rank == 0 && !setjmp(recovery)) {
        MPI_File_open(MPI_COMM_SELF, "absent", MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
        REQUIRE(0, "the handler was not called");
    }
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    for (int step = 0; step < STEPS; step++) MPI_Barrier(comm);
    MPI_Comm_free(&comm);
}

/* Rank 0 stays away until its peer has the result, so that another of its threads does its share. */
static void rounding_downwards(void) {
    enum { COUNT = 100000 };
    static double terms[COUNT], sums[COUNT];
    fesetround(FE_DOWNWARD);
    for (int i = 0; i < COUNT; i++) terms[i] = rank ? -1e-30 : 1;
    for (int step = 0; step < 12; step++) {
        MPI_Request request;
        if (rank == 1) await_flag("started", step);
        MPI_Iallreduce(terms, sums, COUNT, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &request);
        if (rank == 0) raise_flag("started", step), await_flag("summed", step);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        if (rank == 1) raise_flag("summed", step);
        for (int i = 0; i < COUNT; i++) REQUIRE(sums[i] < 1, "sum %d of step %d was rounded up", i, step);
    }
    fesetround(FE_TONEAREST);
}

static void calls_by_handle(void) {
    for (int step = 0; step < STEPS; step++) {
        int one = 1, sum = 0;
        MPI_Request request;
        MPI_Comm comm;
        BY_HANDLE(MPI_Comm_dup)(MPI_COMM_WORLD, &comm);
        (rank ? MPI_Iallreduce : BY_HANDLE(MPI_Iallreduce))(&one, &sum, 1, MPI_INT, MPI_SUM, comm, &request);
        BY_HANDLE(MPI_Wait)(&request, MPI_STATUS_IGNORE);
        REQUIRE(sum == size, "the sum is %d", sum);
        BY_HANDLE(MPI_Comm_free)(&comm);
    }
}

static void one_array(void) {
    enum { BLOCK = 1 << 20 };
    int *array = allocate(2L * size * BLOCK * sizeof(int)), counts[MOST], from[MOST], to[MOST];
    for (int i = 0; i < 2 * size * BLOCK; i++) array[i] = rank * 2 * size + i / BLOCK;
    for (int peer = 0; peer < size; peer++) counts[peer] = BLOCK, from[peer] = 2 * peer * BLOCK, to[peer] = from[peer] + BLOCK;
    long before = memory_kib("VmHWM");
    MPI_Alltoallv(array, counts, from, MPI_INT, array, counts, to, MPI_INT, MPI_COMM_WORLD);
    for (int peer = 0; peer < size; peer++) REQUIRE(array[to[peer] + BLOCK - 1] == peer * 2 * size + 2 * rank, "from %d", peer);
    MPI_Scatter(array, 2 * BLOCK, MPI_INT, array, 2 * BLOCK, MPI_INT, 0, MPI_COMM_WORLD);
    REQUIRE(array[0] == 2 * rank, "the block starts with %d", array[0]);
    REQUIRE(memory_kib("VmHWM") - before < 6 << 10, "it took %ld KiB", memory_kib("VmHWM") - before);
    /* This root's own block lands on one that it sends. */
    for (int peer = 0; peer < size; peer++) array[2 * peer * BLOCK] = -peer;
    MPI_Scatter(array, 2 * BLOCK, MPI_INT, array, 2 * BLOCK, MPI_INT, 1, MPI_COMM_WORLD);
    REQUIRE(array[0] == -rank, "the block starts with %d", array[0]);
    free(array);
}

static void broadcast_even_places(MPI_Datatype type, int count) {
    int *data = allocate(2L * count * sizeof(int));
    for (int i = 0; i < 2 * count; i++) data[i] = rank ? -1 : i;
    MPI_Type_commit(&type);
    long before = memory_kib("VmHWM");
    MPI_Bcast(data, 1, type, 0, MPI_COMM_WORLD);
    REQUIRE(memory_kib("VmHWM") - before < 64 << 10, "it took %ld KiB", memory_kib("VmHWM") - before);
    for (int i = 0; i < 2 * count; i++) REQUIRE(data[i] == (rank && i % 2 ? -1 : i), "place %d holds %d", i, data[i]);
    free(data);
}

static void deep_and_doubled_types(void) {
    MPI_Datatype type;
    MPI_Type_vector(1 << 21, 1, 2, MPI_INT, &type);
    for (int level = 0; level < 50; level++) MPI_Type_contiguous(1, type, &type);
    broadcast_even_places(type, 1 << 21);
    MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &type);
    for (int level = 0; level < 18; level++)
        MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 8L << level}, (MPI_Datatype[]){type, type}, &type);
    broadcast_even_places(type, 1 << 18);
}

/* Counts colltune's threads, and notes whether one may run where the main thread may not. */
static int look_at_threads(int *has_strayed) {
    int found = 0;
    cpu_set_t own, its;
    sched_getaffinity(0, sizeof own, &own);
    DIR *threads = opendir("/proc/self/task");
    for (struct dirent *thread; (thread = readdir(threads));) {
        char path[300], name[32] = "";
        snprintf(path, sizeof path, "/proc/self/task/%s/comm", thread->d_name);
        FILE *file = fopen(path, "r");
        if (file && fgets(name, sizeof name, file) && !strncmp(name, "colltune", 8) && !sched_getaffinity(atoi(thread->d_name), sizeof its, &its))
            found++, *has_strayed |= !CPU_EQUAL(&own, &its);
        if (file) fclose(file);
    }
    closedir(threads);
    return found;
}

static void threads_leave_no_trace(void) {
    int has_strayed = 0;
    for (int naps = 0; naps < 5 || (naps < 500 && !look_at_threads(&has_strayed)); naps++) usleep(10000);
    REQUIRE(look_at_threads(&has_strayed) > 0 && !has_strayed, "there is no helper, or it has left the rank's CPUs");
    pass();
    /* A thread is listed for a moment after it has been joined. */
    for (int naps = 0; look_at_threads(&has_strayed); naps++, usleep(10000)) REQUIRE(naps < 500, "a thread outlives MPI_Finalize");
    exit(0);
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        SCENARIO(repeated_neighbours), SCENARIO(uncommitted_at_root), SCENARIO(null_buffer_with_room),
        SCENARIO(file_handler_that_jumps), SCENARIO(rounding_downwards), SCENARIO(calls_by_handle), SCENARIO(one_array),
        SCENARIO(deep_and_doubled_types), SCENARIO(threads_leave_no_trace),
    };
    MPI_Init(&argc, &argv);
    rank = rank_in(MPI_COMM_WORLD), size = size_of(MPI_COMM_WORLD);
    run_scenarios(argv, scenarios, COUNT_OF(scenarios));
    return pass();
}
