/* A legal call of the episode's kind, and the check of what it leaves in memory. */
#include "differential.h"

enum { GUARD = 16, UNTOUCHED = 0x5A };

int source_of(const struct call *call, int block) {
    if (AMONG(call->kind, NEIGHBORHOOD)) return neighbour_before(call->rank, call->size, block);
    return AMONG(call->kind, FROM_ROOT) ? call->root : block;
}

static int target_of(const struct call *call, int block) {
    return AMONG(call->kind, NEIGHBORHOOD) ? (call->rank + block + 1) % call->size : block;
}

/* Both ways between two ranks are equally long, as a call in place needs. */
int length_between(enum kind kind, int from, int to) {
    if (!AMONG(kind, RAGGED_MOVERS) || now.lengths == ALL_FULL) return now.count;
    int pair = AMONG(kind, LENGTH_PER_PAIR) ? 1 << from | 1 << to : kind == SCATTERV ? to : from;
    dice d = blend(now.seed, pair);
    return now.lengths == SPARSE ? now.count * roll(&d, 2) : 1 + roll(&d, now.count);
}

static void draw_lengths(struct call *call) {
    for (int block = 0; block < blocks_in(call, SENDS_BLOCKS); block++)
        call->send_count = call->send_counts[block] = length_between(call->kind, call->rank, target_of(call, block));
    for (int block = 0; block < blocks_in(call, RECEIVES_BLOCKS); block++)
        call->receive_count = call->receive_counts[block] = length_between(call->kind, source_of(call, block), call->rank);
}

static bool receives(const struct call *call) {
    if (call->kind == BARRIER || (call->kind == EXSCAN && call->rank == 0)) return false;
    return !AMONG(call->kind, TO_ROOT) || call->rank == call->root;
}

/* Each buffer may grow to three times its size, and starts on a cache line. */
static size_t words_of_area(const struct call *call) {
    return (3 * (size_t)call->count * blocks_in(call, SENDS_BLOCKS | RECEIVES_BLOCKS) / GUARD + 4) * GUARD;
}

struct attempt *set_up_on(MPI_Comm comm, enum kind kind, enum form form) {
    struct attempt *attempt = allocate(sizeof *attempt);
    struct call *plain = &attempt->plain, *call = &attempt->call;
    prepare(plain, kind, comm, now.count, (now.number * VARIANTS + now.variant) * 2 + (form != now.form || comm != now.comm));
    plain->root = now.root;
    draw_lengths(plain);

    size_t area = words_of_area(plain), sent = (size_t)now.count * blocks_in(plain, SENDS_BLOCKS);
    attempt->words = 2 * area, attempt->form = form, attempt->request = MPI_REQUEST_NULL, attempt->stride = 1, attempt->due = due;
    attempt->memory = memset(aligned_alloc(64, 2 * area * sizeof(unsigned)), UNTOUCHED, 2 * area * sizeof(unsigned));
    *call = *plain;
    call->send = memcpy(attempt->memory + GUARD, plain->send, sent * sizeof(unsigned));
    call->receive = attempt->memory + area + GUARD;
    if (kind == BCAST && call->rank == call->root) memcpy(call->receive, call->send, sent * sizeof(unsigned));
    attempt->blocks = receives(call) ? blocks_in(call, RECEIVES_BLOCKS) : 0;
    for (int block = 0; block < attempt->blocks; block++)
        attempt->place[block] = call->receive + block * now.count, attempt->length[block] = call->receive_counts[block];
    return attempt;
}

struct attempt *set_up(void) { return set_up_on(now.comm, now.kind, now.form); }

/* Moves a received block to `offset` words from the buffer's address, and names room for `room` words. */
void put_block(struct attempt *attempt, int block, long offset, int room) {
    struct call *call = &attempt->call;
    attempt->place[block] = call->receive + offset;
    call->receive_starts[block] = offset * (long)sizeof(unsigned);
    call->receive_offsets[block] = AMONG(call->kind, TYPE_PER_BLOCK) ? call->receive_starts[block] : offset;
    call->receive_count = call->receive_counts[block] = room;
}

int call_in_form(struct call *call, enum form form, MPI_Request *request) {
#if HAS_MPI_4
    if (form == PERSISTENT_FORM) {
        int code;
        CALL_COLLECTIVE(PERSISTENT, *call, *call)
        return code;
    }
#endif
    return issue(call, form == BLOCKING_FORM ? NULL : request);
}

void submit(struct attempt *attempt) {
    size_t bytes = attempt->words * sizeof(unsigned);
    attempt->before = memcpy(malloc(bytes), attempt->memory, bytes);
    int code = call_in_form(&attempt->call, attempt->form, &attempt->request), class;
    if (code == MPI_SUCCESS) return;
    MPI_Error_class(code, &class);
    intend(false, "the call returned an error of class %d", class);
    /* The peers are still waiting, and the legal call frees them at less cost than a new job. */
    if (class != MPI_ERR_TRUNCATE && class != MPI_ERR_OTHER) call_in_form(&attempt->plain, attempt->form, &attempt->request);
}

void start(struct attempt *attempt) {
    submit(attempt);
    if (attempt->form == PERSISTENT_FORM) MPI_Start(&attempt->request);
}

void await(struct attempt *attempt) {
    if (attempt->form != BLOCKING_FORM) intend(MPI_Wait(&attempt->request, MPI_STATUS_IGNORE) == MPI_SUCCESS, "the wait failed");
}

static void check_blocks(struct attempt *attempt) {
    for (int block = 0; block < attempt->blocks; block++)
        for (int i = 0; i < attempt->length[block]; i++) {
            unsigned *found = attempt->place[block] + (long)i * attempt->stride, wanted = attempt->due(&attempt->plain, block, i);
            if (*found != wanted) intend(false, "word %d of block %d is %x and not %x", i, block, *found, wanted);
            attempt->before[found - attempt->memory] = *found;
        }
}

void judge(struct attempt *attempt) {
    size_t area = attempt->words / 2;
    check_blocks(attempt);
    note_liberty(CHANGES_INPUT, memcmp(attempt->memory, attempt->before, area * sizeof(unsigned)));
    note_liberty(WRITES_ELSEWHERE, memcmp(attempt->memory + area, attempt->before + area, area * sizeof(unsigned)));
    if (attempt->form == PERSISTENT_FORM && attempt->request != MPI_REQUEST_NULL) MPI_Request_free(&attempt->request);
    discard(&attempt->plain);
    free(attempt->memory), free(attempt->before), free(attempt);
}

void finish(struct attempt *attempt) { await(attempt), judge(attempt); }

void carry_out(struct attempt *attempt) { start(attempt), finish(attempt); }
