/* Bends of one call's buffers, counts and datatypes. */
#include "differential.h"

enum { GATHERS = 1 << GATHER | 1 << GATHERV | 1 << ALLGATHER | 1 << ALLGATHERV, SCATTERS = 1 << SCATTER | 1 << SCATTERV };

static void set_side(MPI_Datatype *one, MPI_Datatype *each, MPI_Datatype type) {
    *one = type;
    for (int block = 0; block < MOST_IN_JOB; block++) each[block] = type;
}

static void copy_words(unsigned *to, const unsigned *from, size_t words) { memmove(to, from, words * sizeof *to); }

/* Ways: the send type, the receive type, or a receive type with holes. */
static void uncommitted_type(void) {
    struct attempt *attempt = set_up();
    struct call *call = &attempt->call;
    MPI_Datatype type;
    bool has_holes = now.way == 2 && !AMONG(now.kind, TYPE_PER_BLOCK | 1 << BCAST);
    if (has_holes) MPI_Type_create_resized(MPI_UNSIGNED, 0, 2 * sizeof(unsigned), &type);
    else MPI_Type_contiguous(1, MPI_UNSIGNED, &type);
    if (bends_here() && now.way == 0) set_side(&call->send_type, call->send_types, type);
    if (bends_here() && now.way > 0) set_side(&call->receive_type, call->receive_types, type);
    if (bends_here() && has_holes) {
        attempt->stride = 2;
        for (int block = 0; block < attempt->blocks; block++) attempt->place[block] += block * now.count;
    }
    carry_out(attempt);
    MPI_Type_free(&type);
}

static void other_name_for_the_type(void) {
    const MPI_Datatype names[] = {MPI_INT, MPI_UINT32_T, MPI_INTEGER, MPI_FLOAT, MPI_BYTE, MPI_PACKED};
    struct attempt *attempt = set_up();
    struct call *call = &attempt->call;
    int way = AMONG(now.kind, REDUCTIONS) ? now.way % 3 : now.way, scale = way >= 4 ? sizeof(unsigned) : 1;
    if (bends_here()) {
        set_type(call, names[way]);
        call->send_count *= scale, call->receive_count *= scale;
        for (int block = 0; block < MOST_IN_JOB; block++) {
            call->send_counts[block] *= scale, call->receive_counts[block] *= scale;
            if (!AMONG(now.kind, TYPE_PER_BLOCK)) call->send_offsets[block] *= scale, call->receive_offsets[block] *= scale;
        }
    }
    carry_out(attempt);
}

/* Ways: room for one more word or for twice as many; in all blocks, or in all but the rank's own. */
static void room_in_some_blocks(void) {
    struct attempt *attempt = set_up();
    int spare = now.way % 2 ? now.count + 1 : 1;
    for (int block = 0; bends_here() && block < attempt->blocks; block++) {
        bool is_roomy = attempt->length[block] && (now.way < 2 || source_of(&attempt->call, block) != now.rank);
        put_block(attempt, block, (long)block * (now.count + spare), attempt->length[block] + (is_roomy ? spare : 0));
    }
    carry_out(attempt);
}

/* The same where the count is also the call's size. */
static void room_in_every_block(void) { room_in_some_blocks(); }

/* A receiver names the most that a neighbour may send, and some send nothing. */
static void room_in_empty_blocks(void) {
    now.lengths = SPARSE;
    struct attempt *attempt = set_up();
    for (int block = 0; block < attempt->blocks; block++) put_block(attempt, block, (long)block * now.count, now.count);
    carry_out(attempt);
}

/* The root already has its own part, and names none of it or one word. */
static void root_shortens_its_block(void) {
    struct attempt *attempt = set_up();
    struct call *call = &attempt->call;
    if (now.rank == now.root && AMONG(now.kind, TO_ROOT)) attempt->length[now.root] = call->send_count = now.way;
    if (now.rank == now.root && AMONG(now.kind, FROM_ROOT)) attempt->length[0] = call->receive_count = 0;
    carry_out(attempt);
}

/* Puts the input where a call in place has it, and returns that address. */
static unsigned *move_input_to_result(struct attempt *attempt) {
    struct call *call = &attempt->call;
    unsigned *own = call->receive + (AMONG(now.kind, GATHERS) ? now.rank * now.count : 0);
    copy_words(own, call->send, AMONG(now.kind, GATHERS) ? call->send_count : now.count * blocks_in(call, SENDS_BLOCKS));
    return own;
}

static unsigned *own_block_of_scatter(struct attempt *attempt) {
    return attempt->place[0] = attempt->call.send + now.rank * now.count;
}

/* What programs did before there was MPI_IN_PLACE. */
static void one_array_as_both_buffers(void) {
    struct attempt *attempt = set_up();
    if (bends_here() && AMONG(now.kind, SCATTERS)) attempt->call.receive = own_block_of_scatter(attempt);
    else if (bends_here()) attempt->call.send = move_input_to_result(attempt);
    carry_out(attempt);
}

/* Ways: the arguments that MPI_IN_PLACE replaces stay, or become nonsense. */
static void in_place_on_some_ranks(void) {
    struct attempt *attempt = set_up();
    struct call *call = &attempt->call;
    if (bends_here() && AMONG(now.kind, SCATTERS) && now.rank == now.root) {
        own_block_of_scatter(attempt);
        call->receive = MPI_IN_PLACE;
        if (now.way) call->receive_count = -3, call->receive_type = MPI_DATATYPE_NULL;
    } else if (bends_here() && !AMONG(now.kind, SCATTERS)) {
        move_input_to_result(attempt);
        call->send = MPI_IN_PLACE;
        if (now.way) call->send_count = -3, set_side(&call->send_type, call->send_types, MPI_DATATYPE_NULL);
    }
    carry_out(attempt);
}

/* What only the root needs is null, never set, or the other buffer. */
static void nonsense_where_ignored(void) {
    struct attempt *attempt = set_up();
    struct call *call = &attempt->call;
    unsigned *const buffers[] = {NULL, (unsigned *)24, AMONG(now.kind, FROM_ROOT) ? call->receive : call->send, MPI_IN_PLACE};
    const MPI_Datatype types[] = {MPI_DATATYPE_NULL, (MPI_Datatype)0, MPI_DOUBLE, MPI_CHAR};
    if (!attempt->blocks) call->receive = buffers[now.way];
    if (!attempt->blocks && AMONG(now.kind, GATHERS)) {
        call->receive_type = types[now.way], call->receive_count = now.way - 1;
        memset(call->receive_counts, 0xCD, sizeof call->receive_counts);
    }
    if (now.rank != now.root && AMONG(now.kind, SCATTERS)) {
        call->send = buffers[now.way], call->send_type = types[now.way], call->send_count = now.way - 1;
        memset(call->send_counts, 0xCD, sizeof call->send_counts);
    }
    carry_out(attempt);
}

/* Ways: an empty block has a wild displacement, or also no type; or a rank that has no data passes null buffers. */
static void nonsense_for_empty_blocks(void) {
    now.lengths = SPARSE;
    struct attempt *attempt = set_up();
    struct call *call = &attempt->call;
    bool sends = false, receives = false;
    for (int block = 0; bends_here() && block < blocks_in(call, SENDS_BLOCKS); block++) {
        sends |= call->send_counts[block];
        if (call->send_counts[block]) continue;
        call->send_starts[block] = call->send_offsets[block] = block % 2 ? -1 : INT32_MAX;
        if (now.way == 1) call->send_types[block] = MPI_DATATYPE_NULL;
    }
    for (int block = 0; bends_here() && block < attempt->blocks; block++) {
        receives |= attempt->length[block];
        if (attempt->length[block]) continue;
        call->receive_starts[block] = call->receive_offsets[block] = block % 2 ? -1 : INT32_MAX;
        if (now.way == 1) call->receive_types[block] = MPI_DATATYPE_NULL;
    }
    if (bends_here() && now.way == 2 && !sends) call->send = NULL;
    if (bends_here() && now.way == 2 && !receives) call->receive = NULL;
    carry_out(attempt);
}

/* Ways: no elements and null buffers, no elements of no type, or some elements of an empty type. */
static void nothing_to_move(void) {
    now.count = 0, now.lengths = ALL_FULL;
    struct attempt *attempt = set_up();
    struct call *call = &attempt->call;
    MPI_Datatype empty;
    MPI_Type_contiguous(0, MPI_UNSIGNED, &empty);
    MPI_Type_commit(&empty);
    if (bends_here() && now.way == 0) call->send = call->receive = NULL;
    if (bends_here() && now.way == 1) set_type(call, MPI_DATATYPE_NULL);
    if (now.way == 2 && !AMONG(now.kind, REDUCTIONS)) {
        set_type(call, empty);
        call->send_count = call->receive_count = 1 + bends_here();
        for (int block = 0; block < MOST_IN_JOB; block++) call->send_counts[block] = call->receive_counts[block] = call->send_count;
    }
    carry_out(attempt);
    MPI_Type_free(&empty);
}

/* The buffer's address is that of the last block, or of some place beyond it. */
static void negative_displacements(void) {
    struct attempt *attempt = set_up();
    if (bends_here() && AMONG(now.kind, RECEIVES_BLOCKS)) {
        attempt->call.receive += (attempt->blocks + now.way) * now.count;
        for (int block = 0; block < attempt->blocks; block++)
            put_block(attempt, block, -(long)(block + 1) * now.count, attempt->length[block]);
    }
    if (bends_here() && AMONG(now.kind, SENDS_BLOCKS)) {
        struct call *call = &attempt->call;
        int step = call->send_offsets[1];
        call->send += now.count;
        for (int block = 0; block < MOST_IN_JOB; block++) call->send_starts[block] = call->send_offsets[block] -= step;
    }
    carry_out(attempt);
}

static unsigned from_the_first_block(const struct call *call, int block, int index) {
    return word(call, source_of(call, block), index);
}

/* Everybody gets the same words, so they are stored once. */
static void one_block_for_all(void) {
    struct attempt *attempt = set_up();
    for (int block = 0; block < MOST_IN_JOB; block++) attempt->call.send_starts[block] = attempt->call.send_offsets[block] = 0;
    attempt->due = from_the_first_block;
    carry_out(attempt);
}

static int step_between_strips(void) { return now.count - (now.count + 3) / 4; }

static unsigned from_one_field(const struct call *call, int block, int index) {
    return word(call, 0, source_of(call, block) * step_between_strips() + index);
}

/* Strips of a field are gathered with their ghost rows, which overlap and are equal. */
static void overlapping_blocks(void) {
    struct attempt *attempt = set_up();
    for (int i = 0; i < now.count; i++) attempt->call.send[i] = word(&attempt->call, 0, now.rank * step_between_strips() + i);
    for (int block = 0; block < attempt->blocks; block++)
        put_block(attempt, block, source_of(&attempt->call, block) * step_between_strips(), now.count);
    attempt->due = from_one_field;
    carry_out(attempt);
}

/* The arrays of counts are local variables of a function that returns the request. */
static void arrays_go_out_of_scope(void) {
    struct attempt *attempt = set_up();
    struct call *call = &attempt->call;
    submit(attempt);
    for (int block = 0; bends_here() && block < MOST_IN_JOB; block++) {
        call->send_counts[block] = call->receive_counts[block] = call->send_offsets[block] = call->receive_offsets[block] = 0;
        call->send_starts[block] = call->receive_starts[block] = 0;
    }
    if (now.form == PERSISTENT_FORM) MPI_Start(&attempt->request);
    finish(attempt);
}

/* A rank gets an error for a bad argument, mends it and calls again, while its peers wait in their first call. */
static void retry_after_an_error(void) {
    struct attempt *attempt = set_up();
    struct call bad = attempt->call;
    if (now.way == 0 && AMONG(now.kind, ROOTED)) bad.root = now.size;
    else if (now.way == 1 && AMONG(now.kind, REDUCTIONS)) bad.op = MPI_OP_NULL;
    else if (now.way == 2 && AMONG(now.kind, REDUCTIONS)) bad.op = MPI_BAND, set_type(&bad, MPI_FLOAT);
    else set_type(&bad, MPI_DATATYPE_NULL);
    if (bends_here()) {
        int class;
        MPI_Error_class(call_in_form(&bad, now.form, &attempt->request), &class);
        intend(class != MPI_SUCCESS, "the bad argument was accepted");
        observe("the error's class", &class, sizeof class);
    }
    carry_out(attempt);
}

const struct bend argument_bends[] = {
    BEND(uncommitted_type, MOVERS, 3, 0),
    BEND(other_name_for_the_type, WITH_DATA, 6, 0),
    BEND(room_in_some_blocks, RAGGED_MOVERS & ~(1 << ALLGATHERV), 4, 0),
    BEND(room_in_every_block, (MOVERS & ~RAGGED) | 1 << ALLGATHERV, 2, DISAGREES | LITTERS),
    BEND(room_in_empty_blocks, RAGGED_MOVERS & ~(1 << ALLGATHERV), 1, SHORT),
    BEND(root_shortens_its_block, SCATTERS | (GATHERS & TO_ROOT), 2, EVEN),
    BEND(one_array_as_both_buffers, GATHERS | SCATTERS | REDUCTIONS | 1 << ALLTOALL, 1, 0),
    BEND(in_place_on_some_ranks, GATHERS | SCATTERS | REDUCTIONS | ALLTOALLS, 2, 0),
    BEND(nonsense_where_ignored, (ROOTED & ~(1 << BCAST)) | 1 << EXSCAN, 4, 0),
    BEND(nonsense_for_empty_blocks, RAGGED_MOVERS, 3, 0),
    BEND(nothing_to_move, WITH_DATA, 3, LITTERS),
    BEND(negative_displacements, RAGGED_MOVERS, 2, 0),
    BEND(one_block_for_all, RAGGED_MOVERS & SENDS_BLOCKS, 1, 0),
    BEND(overlapping_blocks, RAGGED_MOVERS & ~SENDS_BLOCKS, 1, EVEN),
    BEND(arrays_go_out_of_scope, RAGGED, 1, REQUESTS),
    BEND(retry_after_an_error, WITH_DATA, 3, EVEN | SHORT),
    {0},
};
