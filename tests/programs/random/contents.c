/*
 * What a call's buffers hold. Each has a twin that holds what must be there afterwards, holes and guard bytes
 * included, so one comparison finds wrong results and stray writes alike.
 */
#include "random.h"
#include <fenv.h>

static void store(const struct element *element, char *to, const char *value) {
    for (const struct field *field = element->field; field < element->field + element->fields; field++)
        memcpy(to + field->offset, value + field->offset, field->size);
}

/* Writes the reduction of what ranks `first` to `last` send to `to`, which for one rank is what it sends. */
static void write_block(const struct plan *plan, int round, struct buffer *buffer, char *memory, int block, int first,
                        int last, int to) {
    uint64_t stream = blend(plan->seed + round, AMONG(plan->kind, SENDS_BLOCKS) ? to : 0);
    long length = elements_sent(plan, first, to);
    char result[LARGEST_ELEMENT] = {0}, left[LARGEST_ELEMENT] = {0};
    for (long i = 0; i < length; i++) {
        generate(plan->element, plan->operation, stream + 64 * i + i % 61, last, plan->size, result);
        for (int rank = last - 1; rank >= first; rank--) {
            generate(plan->element, plan->operation, stream + 64 * i + i % 61, rank, plan->size, left);
            combine(plan->element, plan->operation, left, result);
        }
        store(plan->element, memory + position(buffer, block, i), result);
    }
}

/* Writes the input, and works out the result. A persistent call gets other data in each round. */
void fill(struct call *call, int round) {
    const struct plan *plan = &call->plan;
    struct buffer *sent = &call->sent, *received = &call->received;
    enum kind kind = plan->kind;
    int me = plan->rank;
    if (kind == BARRIER) return;
    if (sent->memory) memset(sent->memory, 0x40 + me, sent->bytes);
    if (received->memory) memset(received->memory, 0xC0 + me, received->bytes);

    struct buffer *input = input_in_receive(plan) ? received : sent;
    if (has_input(plan) && AMONG(kind, SENDS_BLOCKS)) {
        for (int block = 0; block < input->blocks; block++)
            write_block(plan, round, input, input->memory, block, me, me, input == sent ? sent->block[block].to : block);
    } else if (has_input(plan)) {
        write_block(plan, round, input, input->memory, input->blocks > 1 ? me : 0, me, me, me);
    }
    if (sent->memory) memcpy(sent->expected, sent->memory, sent->bytes);
    if (!received->memory) return;

    memcpy(received->expected, received->memory, received->bytes);
    if (AMONG(kind, REDUCTIONS)) {
        int last = last_contributor(kind, me, plan->size);
        if (last >= 0) write_block(plan, round, received, received->expected, 0, 0, last, me);
        return;
    }
    for (int block = 0; block < received->blocks; block++) {
        const struct block *due = &received->block[block];
        if (due->length) write_block(plan, round, received, received->expected, block, due->from, due->from, due->to);
    }
}

/* Accepts the elements whose value is right in other bits, and those that the standard leaves undefined. */
static void excuse(const struct plan *plan, struct buffer *buffer) {
    long defined = plan->kind == EXSCAN && plan->rank == 0 ? 0
                   : AMONG(plan->kind, REDUCE_SCATTERS)    ? elements_sent(plan, 0, plan->rank)
                                                           : INT64_MAX;
    for (int block = 0; block < buffer->blocks; block++) {
        for (long i = 0; i < buffer->block[block].length; i++, defined--) {
            ptrdiff_t at = position(buffer, block, i);
            char *found = buffer->memory + at, *expected = buffer->expected + at;
            if (defined > 0 && !same_value(plan->element, found, expected)) continue;
            /* The hosts copy the padding of pair types. */
            if (plan->on_host && !plan->element->derived) memcpy(expected, found, plan->element->extent);
            else store(plan->element, expected, found);
        }
    }
}

/* Where all counts of a gather or scatter are roomy, a tree passes whole blocks on, with whatever is in the room. */
static void excuse_room(const struct plan *plan, struct buffer *buffer) {
    if (!plan->roomy || plan->only_own_block_roomy || (plan->kind != GATHER && plan->kind != SCATTER)) return;
    for (int block = 0; block < buffer->blocks; block++) {
        for (long i = buffer->block[block].length; i < buffer->block[block].room; i++) {
            ptrdiff_t at = position(buffer, block, i);
            store(plan->element, buffer->expected + at, buffer->memory + at);
        }
    }
}

static void compare(const struct call *call, const struct buffer *buffer, const char *name) {
    if (!buffer->memory || !memcmp(buffer->memory, buffer->expected, buffer->bytes)) return;
    ptrdiff_t at = 0;
    while (buffer->memory[at] == buffer->expected[at]) at++;
    char place[96] = "a hole or guard", why[200];
    for (int block = 0; block < buffer->blocks; block++)
        for (long i = 0; i < buffer->block[block].length; i++)
            if ((size_t)(at - position(buffer, block, i)) < (size_t)call->plan.element->extent)
                snprintf(place, sizeof place, "byte %td of element %ld of block %d", at - position(buffer, block, i), i, block);
    snprintf(why, sizeof why, "byte %td of the %s buffer (%s) is %02x, not %02x", at - buffer->origin, name, place,
             (unsigned char)buffer->memory[at], (unsigned char)buffer->expected[at]);
    fail(call, why);
}

void verify(struct call *call) {
    struct buffer *received = &call->received;
    compare(call, &call->sent, "send");
    if (!received->memory || !memcmp(received->memory, received->expected, received->bytes)) return;
    fenv_t environment;
    feholdexcept(&environment); /* Wrong data may be a signalling NaN. */
    excuse(&call->plan, received);
    excuse_room(&call->plan, received);
    fesetenv(&environment);
    compare(call, received, "receive");
}
