/* Data that the random test does not draw. */
#include "calls.h"
#include <math.h>
#include <sys/mman.h>

static int rank, size;

static void *map(size_t bytes) {
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    REQUIRE(memory != MAP_FAILED, "cannot map %zu bytes", bytes);
    madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
}

/* The input ends where an unreadable page begins, so a read past its end crashes too. */
static void read_only_input(void) {
    enum { ROOM = 1 << 23, FENCE = 1 << 16 };
    char *memory = map(ROOM + FENCE);
    mprotect(memory + ROOM, FENCE, PROT_NONE);
    for (int step = 0; step < 60 * KINDS; step++) {
        struct call call;
        MPI_Request request;
        bool nonblocking = step / KINDS % 2;
        prepare(&call, kind_at(step), MPI_COMM_WORLD, count_at(step), step);
        size_t bytes = sizeof(unsigned) * call.count * (AMONG(call.kind, SENDS_BLOCKS) ? size : 1);
        unsigned **input = call.kind == BCAST && rank == call.root ? &call.receive : &call.send, *original = *input;
        *input = memcpy(memory + ROOM - bytes, original, bytes);
        mprotect(memory, ROOM, PROT_READ);
        issue(&call, nonblocking ? &request : NULL);
        if (nonblocking) MPI_Wait(&request, MPI_STATUS_IGNORE);
        mprotect(memory, ROOM, PROT_READ | PROT_WRITE);
        *input = original;
        check(&call);
    }
}

/* Sums that depend on their order, and maxima of zeros of both signs. Returns a hash of the result. */
static uint64_t touchy_allreduce(MPI_Op op, int count, bool nonblocking) {
    double *values = allocate(2 * count * sizeof *values);
    for (int i = 0; i < count; i++) {
        unsigned bits = (i + 1) * 2654435761u * (2 * rank + 1) >> 8;
        values[i] = copysign(op == MPI_SUM ? ldexp(1 + bits / 3.0, bits % 50) : 0, bits & 256 ? 1 : -1);
    }
    MPI_Request request = MPI_REQUEST_NULL;
    if (nonblocking) MPI_Iallreduce(values, values + count, count, MPI_DOUBLE, op, MPI_COMM_WORLD, &request);
    else MPI_Allreduce(values, values + count, count, MPI_DOUBLE, op, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    uint64_t hash = 0;
    for (size_t i = 0; i < count * sizeof *values; i++) hash = hash * 1099511628211u + ((unsigned char *)(values + count))[i];
    free(values);
    return hash;
}

static void same_bits_on_all_ranks(void) {
    const int counts[] = {1, 7, 1000, 20000};
    for (int variant = 0; variant < 4 * COUNT_OF(counts); variant++) {
        for (int step = 0; step < 50; step++) {
            uint64_t mine = touchy_allreduce(variant & 1 ? MPI_MAX : MPI_SUM, counts[variant / 4], variant & 2), theirs;
            MPI_Sendrecv(&mine, 1, MPI_UINT64_T, (rank + 1) % size, 0, &theirs, 1, MPI_UINT64_T, MPI_ANY_SOURCE, 0,
                         MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            REQUIRE(mine == theirs, "ranks differ in step %d of variant %d", step, variant);
        }
    }
}

static void print_sums(void) {
    for (int step = 0; step < 300; step++) {
        int count = step % 2 ? 5 : 5000;
        uint64_t hash = touchy_allreduce(MPI_SUM, count, false);
        if (rank == 0) printf("sum of %d: %llx\n", count, (unsigned long long)hash);
    }
}

/* Enough for two checks of a winner, after which it may be called stale. */
static void repeated_sum(void) {
    uint64_t first = touchy_allreduce(MPI_SUM, 8192, false);
    for (int step = 1; step < 1300; step++) REQUIRE(touchy_allreduce(MPI_SUM, 8192, false) == first, "sum %d differs", step);
    if (rank == 0) printf("sum: %llx\n", (unsigned long long)first);
}

/* A little over 2 GiB, in rows. One word in each 4 KiB is written and checked. */
enum { ROW = 1 << 20, ROWS = 513, SAMPLED = 1021 };
static const size_t WORDS = (size_t)ROW * ROWS;

static void above_2_gib(void) {
    REQUIRE(size == 2, "takes 2 ranks");
    unsigned *words = map((WORDS + ROWS) * sizeof *words);
    for (size_t i = 0; i < WORDS; i += SAMPLED) words[i] = i + rank;
    MPI_Allreduce(MPI_IN_PLACE, words, WORDS, MPI_UNSIGNED, MPI_SUM, MPI_COMM_WORLD);
    for (size_t i = 0; i < WORDS; i += SAMPLED) REQUIRE(words[i] == 2 * i + 1, "allreduce: word %zu is wrong", i);

    /* Rank 1 leaves a word free after each row, so it has more to unpack than an int counts. */
    MPI_Datatype rows;
    MPI_Type_vector(ROWS, ROW, ROW + rank, MPI_UNSIGNED, &rows);
    MPI_Type_commit(&rows);
    for (size_t i = 0; rank == 0 && i < WORDS; i += SAMPLED) words[i] = 3 * i;
    MPI_Bcast(words, 1, rows, 0, MPI_COMM_WORLD);
    for (size_t i = 0; i < WORDS; i += SAMPLED) REQUIRE(words[i + i / ROW * rank] == 3 * i, "bcast: word %zu is wrong", i);
    MPI_Type_free(&rows);

    int counts[] = {ROW, ROW}, offsets[] = {WORDS - ROW, 0};
    for (int i = 0; i < ROW; i++) words[offsets[rank] + i] = i + rank;
    MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, words, counts, offsets, MPI_UNSIGNED, MPI_COMM_WORLD);
    for (unsigned i = 0; i < ROW; i++) REQUIRE(words[offsets[!rank] + i] == i + !rank, "allgatherv: word %u is wrong", i);

#if HAS_LARGE_COUNTS
    for (size_t i = 0; rank == 1 && i < WORDS; i += SAMPLED) words[i] = 5 * i;
    MPI_Bcast_c(words, WORDS * sizeof *words, MPI_BYTE, 1, MPI_COMM_WORLD);
    for (size_t i = 0; i < WORDS; i += SAMPLED) REQUIRE(words[i] == 5 * i, "large-count bcast: word %zu is wrong", i);
#endif
}

/* Ten allreduces and ten broadcasts, which half of the ranks make in the large-count form. */
static void large_count_forms(void) {
    for (int step = 0; step < 10; step++) {
        int sum = 1, value = rank ? -1 : step;
#if HAS_LARGE_COUNTS
        if (rank % 2 == step % 2) {
            MPI_Allreduce_c(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
            MPI_Bcast_c(&value, 1, MPI_INT, 0, MPI_COMM_WORLD);
        } else
#endif
        {
            MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
            MPI_Bcast(&value, 1, MPI_INT, 0, MPI_COMM_WORLD);
        }
        REQUIRE(sum == size && value == step, "got %d and %d", sum, value);
    }
}

static void keep_left(void *in, void *inout, int *count, MPI_Datatype *type) {
    (void)type;
    memcpy(inout, in, *count * sizeof(int));
}

static void noncommutative(void) {
    enum { COUNT = 3000 };
    static int values[COUNT];
    MPI_Op op;
    MPI_Op_create(keep_left, 0, &op);
    for (int step = 0; step < 20; step++) {
        for (int i = 0; i < COUNT; i++) values[i] = i + rank;
        MPI_Allreduce(MPI_IN_PLACE, values, COUNT, MPI_INT, op, MPI_COMM_WORLD);
        for (int i = 0; i < COUNT; i++) REQUIRE(values[i] == i, "element %d came from rank %d", i, values[i] - i);
    }
    MPI_Op_free(&op);
}

/* Hosts give a freed operation's handle to the next, so the calls have the same arguments whether or not it commutes. */
static void operations_in_turn(void) {
    for (int turn = 0; turn < 10; turn++) {
        MPI_Op op;
        int commutes = turn % 2 == 0;
        MPI_Op_create(keep_left, commutes, &op);
        for (int step = 0; step < 5; step++) {
            int own = commutes ? 0 : rank, first = -1;
            MPI_Allreduce(&own, &first, 1, MPI_INT, op, MPI_COMM_WORLD);
            REQUIRE(first == 0, "turn %d gave the value of rank %d", turn, first);
        }
        MPI_Op_free(&op);
    }
}

/* MPICH 4.0's MPI_Pack drops the last bytes of a contiguous type whose handle is the 512th or later. */
static void many_live_types(void) {
    enum { TYPES = 2000, COUNT = 251 };
    static MPI_Datatype types[TYPES];
    for (int step = 0; step < TYPES; step++) {
        MPI_Aint shift = step % 2;
        unsigned char bytes[COUNT + 1] = {0};
        MPI_Type_create_hindexed_block(1, COUNT, &shift, MPI_BYTE, &types[step]);
        MPI_Type_commit(&types[step]);
        if (rank == 0) memset(bytes + shift, step % 255 + 1, COUNT);
        MPI_Bcast(bytes, 1, types[step], 0, MPI_COMM_WORLD);
        for (int i = 0; i < COUNT; i++) REQUIRE(bytes[i + shift] == step % 255 + 1, "type %d: byte %d is wrong", step, i);
    }
    for (int step = 0; step < TYPES; step++) MPI_Type_free(&types[step]);
}

#if HAS_MPI_4
static int count_death(MPI_Datatype type, int key, void *value, void *deaths) {
    (void)type, (void)key, (void)value;
    ++*(int *)deaths;
    return MPI_SUCCESS;
}
#endif

/* A type's attributes are deleted when its last user lets go, so they show a leak. */
static void persistent_call_lets_go_of_its_type(void) {
#if HAS_MPI_4
    int key, deaths = 0, own[3] = {rank, -1, rank}, all[size][3];
    MPI_Datatype type;
    MPI_Request request;
    MPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, count_death, &key, &deaths);
    MPI_Type_vector(2, 1, 2, MPI_INT, &type);
    MPI_Type_commit(&type);
    MPI_Type_set_attr(type, key, NULL);
    MPI_Allgather_init(own, 1, type, all, 1, type, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int from = 0; from < size; from++) REQUIRE(all[from][0] == from && all[from][2] == from, "block %d is wrong", from);
    MPI_Request_free(&request);
    MPI_Type_free(&type);
    MPI_Type_free_keyval(&key);
    REQUIRE(deaths == 1, "the type was destroyed %d times", deaths);
#else
    REQUIRE(false, "this host has no persistent collectives");
#endif
}

/* Each rank takes its senders' blocks one after the other, and each block is longer than a ring. */
static void long_blocks_in_rank_order(void) {
    enum { COUNT = 1 << 20 };
    int *input = malloc(size * COUNT * sizeof *input), *output = malloc(COUNT * sizeof *output);
    MPI_Op first;
    MPI_Op_create(keep_left, 0, &first);
    for (int call = 0; call < 5; call++) {
        for (int i = 0; i < size * COUNT; i++) input[i] = i + call + rank;
        MPI_Reduce_scatter_block(input, output, COUNT, MPI_INT, first, MPI_COMM_WORLD);
        for (int i = 0; i < COUNT; i++) REQUIRE(output[i] == rank * COUNT + i + call, "element %d is wrong", i);
    }
    MPI_Op_free(&first);
    free(input);
    free(output);
}

/* The root's records have no holes, and the others' have. They are long enough to be cut into fragments. */
static void records_packed_at_the_root(void) {
    enum { RECORDS = 30000, PACKED_BYTES = 1 + sizeof(double) };
    struct record { char mark; double value; } *records = calloc(RECORDS, sizeof *records);
    char *packed = malloc(RECORDS * PACKED_BYTES);
    MPI_Datatype members, type;
    MPI_Aint places[] = {0, rank == 0 ? 1 : (char *)&records->value - (char *)records};
    MPI_Type_create_struct(2, (int[]){1, 1}, places, (MPI_Datatype[]){MPI_CHAR, MPI_DOUBLE}, &members);
    MPI_Type_create_resized(members, 0, rank == 0 ? PACKED_BYTES : sizeof *records, &type);
    MPI_Type_commit(&type);
    for (int i = 0; i < RECORDS; i++) {
        packed[i * PACKED_BYTES] = i % 100;
        memcpy(packed + i * PACKED_BYTES + 1, &(double){i}, sizeof(double));
    }
    MPI_Bcast(rank == 0 ? (void *)packed : records, RECORDS, type, 0, MPI_COMM_WORLD);
    for (int i = 0; rank != 0 && i < RECORDS; i++)
        REQUIRE(records[i].mark == i % 100 && records[i].value == i, "record %d is wrong", i);
    MPI_Type_free(&type);
    MPI_Type_free(&members);
    free(packed);
    free(records);
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        SCENARIO(read_only_input), SCENARIO(same_bits_on_all_ranks), SCENARIO(print_sums),
        SCENARIO(above_2_gib),     SCENARIO(large_count_forms),      SCENARIO(noncommutative),
        SCENARIO(many_live_types), SCENARIO(repeated_sum),           SCENARIO(persistent_call_lets_go_of_its_type),
        SCENARIO(records_packed_at_the_root), SCENARIO(long_blocks_in_rank_order), SCENARIO(operations_in_turn),
    };
    MPI_Init(&argc, &argv);
    rank = rank_in(MPI_COMM_WORLD), size = size_of(MPI_COMM_WORLD);
    run_scenarios(argv, scenarios, COUNT_OF(scenarios));
    return pass();
}
