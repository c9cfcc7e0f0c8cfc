/* Bends of reductions: what users' operations count on, and built-in ones on unusual types and values. */
#include "differential.h"
#include <fenv.h>
#include <math.h>
#include <pthread.h>

enum { WHOLE_VECTORS = REDUCTIONS & ~REDUCE_SCATTERS };

static void reduce_with(struct attempt *attempt, MPI_User_function *function, bool commutes) {
    MPI_Op op;
    MPI_Op_create(function, commutes, &op);
    attempt->call.op = op;
    carry_out(attempt);
    MPI_Op_free(&op);
}

static int words_in(int count, MPI_Datatype type) {
    int bytes;
    MPI_Type_size(type, &bytes);
    return count * bytes / sizeof(unsigned);
}

static void add(void *in, void *inout, int *count, MPI_Datatype *type) {
    for (int i = 0, words = words_in(*count, *type); i < words; i++) ((unsigned *)inout)[i] += ((unsigned *)in)[i];
}

/* The first field is a total, and the others are maxima. */
static unsigned combine_field(int field, unsigned a, unsigned b) { return field == 0 ? a + b : a > b ? a : b; }

static void combine_records(void *in, void *inout, int *count, MPI_Datatype *type) {
    unsigned *a = in, *b = inout;
    for (int i = 0, words = words_in(*count, *type); i < words; i++) b[i] = combine_field(i, a[i], b[i]);
}

static unsigned combined_record(const struct call *call, int block, int index) {
    unsigned result = block;
    for (int rank = last_contributor(call->kind, call->rank, call->size); rank >= 0; rank--)
        result = combine_field(index, word(call, rank, index), result);
    return result;
}

/* One record passes for many words or many bytes, under an operation that commutes or does not. */
static void operation_on_a_record(void) {
    struct attempt *attempt = set_up();
    attempt->due = combined_record;
    if (now.way % 2) attempt->call.receive_type = MPI_BYTE, attempt->call.receive_count *= sizeof(unsigned);
    reduce_with(attempt, combine_records, now.way < 2);
}

static pthread_t caller;
static MPI_Datatype named;

static void add_and_look_round(void *in, void *inout, int *count, MPI_Datatype *type) {
    note_liberty(OTHER_THREAD, !pthread_equal(pthread_self(), caller));
    note_liberty(OTHER_TYPE, *type != named);
    note_liberty(NO_ELEMENTS, *count == 0);
    note_liberty(SAME_OPERANDS, in == inout);
    /* Compilers use aligned loads for a struct that holds a long double or a vector. */
    note_liberty(MISALIGNS, now.way == 1 && ((uintptr_t)in | (uintptr_t)inout) % 16);
    add(in, inout, count, type);
}

/* Ways: single words, records of 16 bytes, or a type that nobody has committed. */
static void operation_trusts_its_arguments(void) {
    int words = now.way == 1 ? 4 : 1;
    now.count = (now.count + words - 1) / words * words;
    struct attempt *attempt = set_up();
    MPI_Type_contiguous(words, MPI_UNSIGNED, &named);
    if (now.way != 2 || !bends_here()) MPI_Type_commit(&named);
    caller = pthread_self();
    set_type(&attempt->call, named);
    attempt->call.receive_count /= words;
    for (int block = 0; block < now.size; block++) attempt->call.send_counts[block] /= words;
    reduce_with(attempt, add_and_look_round, true);
    MPI_Type_free(&named);
}

static void add_and_spoil(void *in, void *inout, int *count, MPI_Datatype *type) {
    add(in, inout, count, type);
    memset(in, 0xEE, *count * sizeof(unsigned));
}

/* As an operation that merges lists or carries digits does. */
static void operation_writes_to_its_input(void) { reduce_with(set_up(), add_and_spoil, true); }

static void add_through_mpi(void *in, void *inout, int *count, MPI_Datatype *type) {
    int one = 1, sum = 0;
    if (now.way == 1) MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_SELF);
    if (now.way == 2) rank_in(now.comm);
    MPI_Reduce_local(in, inout, *count, *type, MPI_SUM);
}

static void operation_calls_mpi(void) { reduce_with(set_up(), add_through_mpi, true); }

/* Two parts of a program mean the same sum. */
static void own_sum_meets_built_in(void) {
    if (bends_here()) reduce_with(set_up(), add, true);
    else carry_out(set_up());
}

/* Fills the input with words that `draw` makes, and compares the result with the host's. */
static void reduce_drawn(MPI_Datatype type, int words, MPI_Op op, void (*draw)(dice *d, void *element)) {
    now.count = (now.count + words - 1) / words * words;
    struct attempt *attempt = set_up();
    struct call *call = &attempt->call;
    MPI_Aint lower_bound, extent;
    MPI_Type_get_extent(type, &lower_bound, &extent);
    dice d = blend(call->salt, now.rank);
    for (long i = 0; i < (long)now.count * blocks_in(call, SENDS_BLOCKS); i += words) draw(&d, call->send + i);
    call->op = op, call->receive_type = type, call->receive_count = now.count * sizeof(unsigned) / extent;
    for (int block = 0; block < now.size; block++) call->send_counts[block] = call->receive_count;
    start(attempt);
    await(attempt);
    size_t bytes = attempt->blocks ? now.count * sizeof(unsigned) : 0;
    observe("the result", call->receive, bytes);
    memcpy(attempt->before + (call->receive - attempt->memory), call->receive, bytes);
    attempt->blocks = 0;
    judge(attempt);
}

/* Negative and positive, and too small to overflow: Open MPI's vector sums of bytes saturate. */
static void small_bytes(dice *d, void *element) {
    for (int i = 0; i < 4; i++) ((signed char *)element)[i] = roll(d, 7) - 3;
}

static void zeros_and_ones(dice *d, void *element) {
    for (int i = 0; i < 4; i++) ((char *)element)[i] = roll(d, 2);
}

static void small_integer(dice *d, void *element) { *(int *)element = roll(d, 7) - 3; }
static void zero_or_one(dice *d, void *element) { *(int *)element = roll(d, 2); }
static void zero_or_minus_one(dice *d, void *element) { *(int *)element = -roll(d, 2); }
static void large_integer(dice *d, void *element) { *(unsigned *)element = roll(d, 3) * 0x7F000000u + roll(d, 2) * 256; }
static void small_float(dice *d, void *element) { *(float *)element = roll(d, 4); }

/* The standard defines few of these pairs, and hosts accept many. */
static void any_operation_on_any_type(void) {
    const MPI_Op ops[] = {MPI_SUM, MPI_PROD, MPI_MAX, MPI_MIN, MPI_LAND, MPI_LOR, MPI_LXOR, MPI_BAND, MPI_BOR, MPI_BXOR};
    const struct {
        MPI_Datatype type;
        void (*draw)(dice *, void *);
    } inputs[] = {
        {MPI_CHAR, small_bytes},       {MPI_BYTE, zeros_and_ones},       {MPI_CHARACTER, zeros_and_ones},
        {MPI_C_BOOL, zeros_and_ones},  {MPI_CXX_BOOL, zeros_and_ones},   {MPI_WCHAR, small_integer},
        {MPI_LOGICAL, zero_or_one},    {MPI_LOGICAL, zero_or_minus_one}, {MPI_INTEGER, small_integer},
        {MPI_INT, large_integer},      {MPI_FLOAT, small_float},         {MPI_REAL, small_float},
    };
    reduce_drawn(inputs[now.way / 10].type, 1, ops[now.way % 10], inputs[now.way / 10].draw);
}

/* Fortran programs sum complex numbers as pairs of reals in one routine and not in another. */
static void two_floats(dice *d, void *element) { small_float(d, element), small_float(d, (float *)element + 1); }

static void complex_meets_real(void) { reduce_drawn(bends_here() ? MPI_COMPLEX : MPI_REAL, 2, MPI_SUM, two_floats); }

static void not_finite(dice *d, void *element) {
    const double values[] = {1, -0.0, -0.0, 0x1p-1074, now.variant ? INFINITY : NAN};
    *(double *)element = values[roll(d, COUNT_OF(values))];
}

static void tied_with_its_place(dice *d, void *element) { small_float(d, element), ((int *)element)[1] = roll(d, 5) - 1; }

/* Sums that no order changes: of signed zeros, denormals and infinities. Ties go to the lowest place. */
static void unusual_values(void) {
    if (now.way == 0) reduce_drawn(MPI_DOUBLE, 2, MPI_SUM, not_finite);
    else reduce_drawn(MPI_FLOAT_INT, 2, now.way == 1 ? MPI_MAXLOC : MPI_MINLOC, tied_with_its_place);
}

/* Only two ranks add anything, so the one rounding is the same in every order. */
static void one_and_a_trifle(dice *d, void *element) {
    *(double *)element = now.rank == 0 ? 1 + roll(d, 9) : now.rank == 1 ? (roll(d, 2) ? 0x1p-80 : -0x1p-80) : 0;
}

static void directed_rounding(void) {
    const int modes[] = {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
    fesetround(modes[(now.way + now.variant) % COUNT_OF(modes)]);
    reduce_drawn(MPI_DOUBLE, 2, MPI_SUM, one_and_a_trifle);
    fesetround(FE_TONEAREST);
}

const struct bend operation_bends[] = {
    BEND(operation_on_a_record, WHOLE_VECTORS, 4, 0),
    BEND(operation_trusts_its_arguments, REDUCTIONS, 3, 0),
    BEND(operation_writes_to_its_input, REDUCTIONS, 1, 0),
    BEND(operation_calls_mpi, REDUCTIONS, 3, 0),
    BEND(own_sum_meets_built_in, REDUCTIONS, 1, DISAGREES),
    BEND(any_operation_on_any_type, REDUCTIONS, 120, 0),
    BEND(complex_meets_real, REDUCTIONS, 1, 0),
    BEND(unusual_values, REDUCTIONS, 3, 0),
    BEND(directed_rounding, REDUCTIONS, 3, 0),
    {0},
};
