/* Lays out one rank's memory for a call, and turns it into arguments. */
#include "random.h"

enum { GUARD = 64 };

static bool is_root(const struct plan *plan) { return plan->rank == plan->root; }

/* Whether this rank's own block has one place for input and output. Where that is by an alias, only some ranks do it. */
static bool in_place(const struct plan *plan) {
    if (AMONG(plan->kind, TO_ROOT | FROM_ROOT)) return is_root(plan) && (plan->in_place || plan->aliased);
    return plan->in_place || (plan->aliased && blend(plan->seed, plan->rank) % 3);
}

/* Whether this rank's input lies in its receive buffer. */
bool input_in_receive(const struct plan *plan) {
    return plan->kind == BCAST || (in_place(plan) && !AMONG(plan->kind, FROM_ROOT));
}

bool has_input(const struct plan *plan) { return is_root(plan) || !AMONG(plan->kind, FROM_ROOT); }

static bool has_output(const struct plan *plan) {
    if (AMONG(plan->kind, FROM_ROOT)) return !in_place(plan);
    return is_root(plan) || !AMONG(plan->kind, TO_ROOT);
}

static void list_outgoing(const struct plan *plan, struct buffer *buffer) {
    bool along_edges = AMONG(plan->kind, NEIGHBOR_ALLTOALLS);
    buffer->blocks = along_edges ? plan->member->out_degree : AMONG(plan->kind, SENDS_BLOCKS) ? plan->size : 1;
    for (int i = 0; i < buffer->blocks; i++) {
        int to = along_edges ? plan->member->out[i].number : i, length = elements_sent(plan, plan->rank, to);
        buffer->block[i] = (struct block){.from = plan->rank, .to = to, .length = length, .room = length};
    }
}

static void list_incoming(const struct plan *plan, struct buffer *buffer) {
    bool along_edges = AMONG(plan->kind, NEIGHBORHOOD);
    buffer->blocks = along_edges ? plan->member->in_degree : AMONG(plan->kind, RECEIVES_BLOCKS) ? plan->size : 1;
    for (int i = 0; i < buffer->blocks; i++) {
        struct edge edge = {AMONG(plan->kind, FROM_ROOT) ? plan->root : i, plan->rank};
        if (along_edges) edge = plan->member->in[i];
        /* The block of a missing neighbour has room like any other, and must stay as it is. */
        bool missing = edge.peer == MPI_PROC_NULL;
        int from = missing ? plan->rank : edge.peer, length = missing ? 0 : elements_sent(plan, from, edge.number);
        buffer->block[i] = (struct block){NULL, from, edge.number, length, elements_of_room(plan, from, edge.number), 0};
    }
}

static void draw_layouts(struct call *call, struct buffer *buffer) {
    const struct plan *plan = &call->plan;
    dice shared = plan->seed, *own = &call->own;
    buffer->layout_count = AMONG(plan->kind, TYPE_PER_BLOCK) ? 1 + roll(own, MOST_LAYOUTS) : 1;
    for (int i = 0; i < buffer->layout_count; i++) {
        bool plain = plan->layouts == PLAIN || (plan->layouts == OWN_HOLES && one_in(own, 3));
        dice *d = plan->layouts == OWN_HOLES ? own : &shared;
        buffer->layouts[i] = plain ? plain_layout(plan->element) : draw_layout(d, plan);
    }
    for (int i = 0; i < buffer->blocks; i++) {
        const struct layout *layout = buffer->block[i].layout = &buffer->layouts[roll(own, buffer->layout_count)];
        buffer->counts[i] = buffer->block[i].room / elements_in(layout);
    }
}

/* Widens `low` and `high` to the bytes that a block has room in. Its first and last instances tell. */
static void include(const struct block *block, ptrdiff_t *low, ptrdiff_t *high) {
    const struct layout *layout = block->layout;
    for (int i = 0; block->room && i < 2 * layout->runs; i++) {
        long first = i < layout->runs ? 0 : block->room - elements_in(layout);
        ptrdiff_t at = block->start + offset_of(layout, first + i % layout->runs * layout->run);
        if (at < *low) *low = at;
        if (at + layout->run * layout->element_extent > *high) *high = at + layout->run * layout->element_extent;
    }
}

/* The blocks of a v- or w-collective lie in any order, with gaps, and may begin before the buffer's address. */
static void place_blocks(struct buffer *buffer, dice *d, bool freely, bool in_bytes) {
    int order[MOST_RANKS], unit = in_bytes ? buffer->layouts[0].element_extent : 1;
    int next = freely && one_in(d, 4) ? -roll(d, 5) * unit : 0;
    shuffle(d, order, buffer->blocks);
    for (int i = 0; i < buffer->blocks; i++) {
        int index = freely ? order[i] : i;
        struct block *block = &buffer->block[index];
        ptrdiff_t low = 0, high = in_bytes ? 0 : buffer->counts[index];
        if (in_bytes) include(block, &low, &high);
        buffer->offsets[index] = next + (freely ? roll(d, 3) * unit : 0) - low;
        next = buffer->offsets[index] + high;
        buffer->starts[index] = block->start = buffer->offsets[index] * (in_bytes ? 1 : block->layout->extent);
    }
}

static void reserve(struct buffer *buffer, const struct plan *plan, dice *d) {
    ptrdiff_t low = 0, high = 0;
    for (int i = 0; i < buffer->blocks; i++) include(&buffer->block[i], &low, &high);
    buffer->origin = ((GUARD - low + 15) & ~15) + (plan->unaligned ? roll(d, 16) : 0);
    buffer->bytes = buffer->origin + high + GUARD;
    buffer->memory = malloc(buffer->bytes);
    buffer->expected = malloc(buffer->bytes);
    REQUIRE(buffer->memory && buffer->expected, "no memory");
}

static void build(struct call *call, struct buffer *buffer, bool sending) {
    const struct plan *plan = &call->plan;
    if (sending || (AMONG(plan->kind, REDUCE_SCATTERS) && plan->in_place)) list_outgoing(plan, buffer);
    else list_incoming(plan, buffer);
    draw_layouts(call, buffer);
    bool displaced = AMONG(plan->kind, RAGGED & ~REDUCTIONS & (sending ? SENDS_BLOCKS : RECEIVES_BLOCKS));
    place_blocks(buffer, &call->own, displaced && !one_in(&call->own, 3), AMONG(plan->kind, TYPE_PER_BLOCK));
    reserve(buffer, plan, &call->own);
}

/* Puts the buffer's address into its types, or into the offsets where those are wide enough. */
static void count_from_bottom(struct buffer *buffer, enum kind kind) {
    MPI_Aint absolute;
    MPI_Get_address(buffer->memory + buffer->origin, &absolute);
    if (kind == NEIGHBOR_ALLTOALLW) {
        for (int i = 0; i < buffer->blocks; i++) buffer->starts[i] += absolute;
        return;
    }
    for (struct layout *layout = buffer->layouts; layout < buffer->layouts + buffer->layout_count; layout++) {
        MPI_Datatype moved, outer;
        MPI_Type_create_hindexed_block(1, 1, &absolute, layout->type, &moved);
        MPI_Type_create_resized(moved, absolute, layout->extent, &outer);
        MPI_Type_free(&moved);
        replace_type(layout, outer);
    }
}

/* Turns a buffer into an address, a count and types, in one of the ways that mean the same. */
static void describe(struct call *call, struct buffer *buffer, void **address, int *count, MPI_Datatype *type) {
    const struct plan *plan = &call->plan;
    struct layout *layout = &buffer->layouts[0];
    *address = buffer->memory + buffer->origin;
    /* A rank with no neighbours still names the count that all others do. */
    *count = buffer->blocks ? buffer->counts[0] : elements_sent(plan, 0, 0) / elements_in(layout);
    bool own_way = plan->layouts == OWN_HOLES;
    if (own_way && !AMONG(plan->kind, RAGGED) && *count && layout->extent > 0 && one_in(&call->own, 5)) {
        MPI_Datatype outer;
        MPI_Type_contiguous(*count, layout->type, &outer);
        replace_type(layout, outer);
        *count = 1;
    } else if (plan->from_bottom && (AMONG(plan->kind, REDUCTIONS) || one_in(&call->own, 2))) {
        count_from_bottom(buffer, plan->kind);
        *address = MPI_BOTTOM;
    }
    *type = layout->type;
    bool null_if_empty = plan->garbage_where_ignored && tolerates_null_type_in_empty_block();
    for (int i = 0; i < buffer->blocks; i++)
        buffer->types[i] = null_if_empty && !buffer->counts[i] ? MPI_DATATYPE_NULL : buffer->block[i].layout->type;
}

/* Names the rank's own block where it lies, as programs older than MPI_IN_PLACE do. */
static void alias(struct call *call) {
    int own = call->kind == ALLREDUCE ? 0 : call->plan.rank;
    bool ragged = AMONG(call->kind, RAGGED);
    if (AMONG(call->kind, FROM_ROOT)) {
        call->receive = (char *)call->send + call->sent.block[own].start;
        call->receive_count = ragged ? call->send_counts[own] : call->send_count;
        call->receive_type = call->send_type;
    } else {
        call->send = (char *)call->receive + call->received.block[own].start;
        call->send_count = ragged ? call->receive_counts[own] : call->receive_count;
        call->send_type = call->receive_type;
    }
}

/* Sets every argument but the operation. Those that MPI ignores on this rank are null, or would crash if used. */
void lay_out(struct call *call) {
    const struct plan *plan = &call->plan;
    struct buffer *sent = &call->sent, *received = &call->received;
    call->kind = plan->kind, call->comm = plan->comm, call->root = plan->root;
    sent->layout_count = received->layout_count = sent->blocks = received->blocks = 0;
    if (plan->kind == BARRIER) return;

    bool garbage = plan->garbage_where_ignored;
    call->send = call->receive = garbage ? (void *)0x1000 : NULL;
    call->send_count = call->receive_count = garbage ? -7 : 0;
    call->send_type = call->receive_type = garbage ? MPI_DATATYPE_NULL : MPI_BYTE;
    call->send_counts = call->send_offsets = call->receive_counts = call->receive_offsets = NULL;
    call->send_types = NULL;

    if (has_input(plan) && !input_in_receive(plan)) {
        build(call, sent, true);
        describe(call, sent, &call->send, &call->send_count, &call->send_type);
        call->send_counts = sent->counts, call->send_offsets = sent->offsets;
        call->send_starts = sent->starts, call->send_types = sent->types;
    }
    if (has_output(plan)) {
        build(call, received, false);
        describe(call, received, &call->receive, &call->receive_count, &call->receive_type);
        call->receive_counts = received->counts, call->receive_offsets = received->offsets;
        call->receive_starts = received->starts, call->receive_types = received->types;
    }
    if (in_place(plan) && plan->aliased) alias(call);
    else if (in_place(plan)) *(AMONG(plan->kind, FROM_ROOT) ? &call->receive : &call->send) = MPI_IN_PLACE;
    if (AMONG(plan->kind, REDUCTIONS)) {
        struct buffer *input = sent->memory ? sent : received;
        call->receive_type = input->layouts[0].type, call->receive_count = input->counts[0];
        call->send_counts = input->counts;
    }
}

/* Spoils the memory first: a peer that still reads it gets a wrong result. */
void release(struct call *call) {
    static void *(*volatile const spoil)(void *, int, size_t) = memset; /* A plain call would be optimised away. */
    for (int i = 0; i < 2; i++) {
        struct buffer *buffer = i ? &call->received : &call->sent;
        if (buffer->memory) spoil(buffer->memory, 0, buffer->bytes);
        free(buffer->memory);
        free(buffer->expected);
        buffer->memory = buffer->expected = NULL;
    }
}
