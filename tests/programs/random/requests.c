/* Makes a call in any of its forms, and completes requests in any of the ways. */
#include "random.h"

struct call batch[MOST_IN_BATCH];
int batch_length;

static void apply(enum operation operation, char *in, char *inout, int count, MPI_Datatype type) {
    for (struct call *call = batch; call < batch + batch_length; call++) {
        if (call->plan.operation != operation || call->receive_type != type) continue;
        if (!call->sent.memory && !call->received.memory) continue;
        const struct buffer *input = call->sent.memory ? &call->sent : &call->received;
        const struct layout *layout = &input->layouts[0];
        ptrdiff_t base = call->plan.from_bottom ? (ptrdiff_t)(input->memory + input->origin) : 0;
        for (long i = 0; i < (long)count * elements_in(layout); i++) {
            ptrdiff_t at = base + offset_of(layout, i);
            combine(call->plan.element, operation, in + at, inout + at);
        }
        return;
    }
    fail(NULL, "a user operation was handed a datatype that is not the caller's");
}

static void user(void *in, void *inout, int *count, MPI_Datatype *type) { apply(USER, in, inout, *count, *type); }
static void ordered(void *in, void *inout, int *count, MPI_Datatype *type) { apply(ORDERED, in, inout, *count, *type); }

#if HAS_LARGE_COUNTS
#define LARGE_BLOCKING(name, iname, ...) code = MPI_##name##_c(__VA_ARGS__)
#define LARGE_NONBLOCKING(name, iname, ...) code = MPI_##iname##_c(__VA_ARGS__, request)
#define LARGE_PERSISTENT(name, iname, ...) code = MPI_##name##_init_c(__VA_ARGS__, MPI_INFO_NULL, request)
#define LARGE_BLOCKING_BARRIER BLOCKING_BARRIER
#define LARGE_NONBLOCKING_BARRIER NONBLOCKING_BARRIER
#define LARGE_PERSISTENT_BARRIER PERSISTENT_BARRIER

static int issue_large(struct call *call, MPI_Request *request) {
    for (int i = 0; call->kind != BARRIER && i < MOST_RANKS; i++) {
        call->large.send_counts[i] = call->send_counts ? call->send_counts[i] : -7;
        call->large.send_offsets[i] = call->send_offsets ? call->send_offsets[i] : -7;
        call->large.receive_counts[i] = call->receive_counts ? call->receive_counts[i] : -7;
        call->large.receive_offsets[i] = call->receive_offsets ? call->receive_offsets[i] : -7;
    }
    int code;
    if (call->plan.mode == BLOCKS) CALL_COLLECTIVE(LARGE_BLOCKING, *call, call->large)
    else if (call->plan.mode == STARTS) CALL_COLLECTIVE(LARGE_NONBLOCKING, *call, call->large)
    else CALL_COLLECTIVE(LARGE_PERSISTENT, *call, call->large)
    return code;
}
#endif

static int issue_in_some_form(struct call *call, MPI_Request *request) {
#if HAS_LARGE_COUNTS
    if (one_in(&call->own, 4)) return issue_large(call, request);
#endif
    int code = MPI_ERR_OTHER;
    if (call->plan.mode == BLOCKS) CALL_COLLECTIVE(BLOCKING, *call, *call)
    else if (call->plan.mode == STARTS) CALL_COLLECTIVE(NONBLOCKING, *call, *call)
#if HAS_MPI_4
    else CALL_COLLECTIVE(PERSISTENT, *call, *call)
#endif
    return code;
}

static void require_success(const struct call *call, int code) {
    if (code == MPI_SUCCESS) return;
    char message[MPI_MAX_ERROR_STRING];
    MPI_Error_string(code, message, &(int){0});
    fail(call, message);
}

void issue(struct call *call, MPI_Request *request) {
    enum operation operation = call->plan.operation;
    if (operation < USER) call->op = built_in(operation);
    else if (operation == MOVE) call->op = MPI_OP_NULL;
    else MPI_Op_create(operation == USER ? user : ordered, operation == USER, &call->op);

    require_success(call, issue_in_some_form(call, request));
}

/* Legal while the call is pending, and it puts the handles back in use. */
void free_handles(struct call *call) {
    for (int i = 0; i < call->sent.layout_count; i++) free_type(&call->sent.layouts[i]);
    for (int i = 0; i < call->received.layout_count; i++) free_type(&call->received.layouts[i]);
    if (call->plan.operation >= USER && call->op != MPI_OP_NULL) MPI_Op_free(&call->op);
}

enum form { WAIT, TEST, GET_STATUS, WAITANY, TESTANY, WAITSOME, TESTSOME, WAITALL, TESTALL, FORMS };

static const char *const form_names[] = {"Wait",     "Test",     "Request_get_status", "Waitany", "Testany",
                                         "Waitsome", "Testsome", "Waitall",            "Testall"};
static struct {
    const bool *pending; /* Null outside `complete`. */
    int length, chosen;
    enum form form;
} waiting;

void print_wait(void) {
    if (!waiting.pending) return;
    char listed[200] = "";
    for (int i = batch_length; i < waiting.length; i++)
        if (waiting.pending[i]) strcat(strcat(listed, ", "), companion_name(i - batch_length));
    const char *chosen = waiting.chosen < batch_length ? kind_name(batch[waiting.chosen].kind) : companion_name(waiting.chosen - batch_length);
    fprintf(stderr, "  in MPI_%s on %s%s%s\n", form_names[waiting.form], waiting.form <= GET_STATUS ? chosen : "the array",
            *listed ? "; also pending" : "", listed);
}

/* One call of a Wait or Test form. Returns how many requests it reports complete, and their indices. */
static int try_form(enum form form, MPI_Request *requests, int length, int chosen, MPI_Status *statuses, int *indices) {
    MPI_Status *status = statuses == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE : statuses;
    int count = 1, code;
    indices[0] = chosen;
    switch (form) {
    case WAIT: code = MPI_Wait(&requests[chosen], status); break;
    case TEST: code = MPI_Test(&requests[chosen], &count, status); break;
    case GET_STATUS:
        code = MPI_Request_get_status(requests[chosen], &count, status);
        if (count) code = MPI_Wait(&requests[chosen], status);
        break;
    case WAITANY: code = MPI_Waitany(length, requests, indices, status); break;
    case TESTANY: code = MPI_Testany(length, requests, indices, &count, status); break;
    case WAITSOME: code = MPI_Waitsome(length, requests, &count, indices, statuses); break;
    case TESTSOME: code = MPI_Testsome(length, requests, &count, indices, statuses); break;
    default:
        code = form == WAITALL ? MPI_Waitall(length, requests, statuses) : MPI_Testall(length, requests, &count, statuses);
        count = count ? length : 0;
        for (int i = 0; i < count; i++) indices[i] = i;
    }
    require_success(NULL, code);
    if (count == MPI_UNDEFINED || (count && indices[0] == MPI_UNDEFINED)) fail(NULL, "an active request went unseen");
    return count;
}

/* Draws a form and a request for it. Nothing may block on a request that this rank itself has yet to complete. */
static enum form draw_form(dice *d, const MPI_Request *requests, const bool *pending, int length, int *chosen) {
    enum form form = roll(d, FORMS);
    for (int i = 0; i < batch_length && form == TESTALL; i++)
        if (!may_be_in_testall(&batch[i].plan)) form = TESTSOME;
    for (int i = 0; i < length && form >= WAITALL; i++)
        if (is_held_back(requests[i])) form = form == WAITALL ? WAITSOME : TESTSOME;
    bool polls_less = form == WAITSOME || form == GET_STATUS;
    if (polls_less && is_accessing_file() && !advances_file_access_in_every_form()) form = TESTSOME;
    *chosen = roll(d, length);
    while (!pending[*chosen] || is_held_back(requests[*chosen])) *chosen = (*chosen + 1) % length;
    return form;
}

/* Completes the requests that are not null, and reports each at the moment when MPI says that it is complete. */
void complete(dice *d, MPI_Request *requests, int length, void (*on_completion)(int index)) {
    bool pending[MOST_REQUESTS];
    int left = 0, indices[MOST_REQUESTS];
    MPI_Status statuses[MOST_REQUESTS];
    for (int i = 0; i < length; i++) left += pending[i] = requests[i] != MPI_REQUEST_NULL;
    while (left) {
        /* The dice are rolled per completion, not per poll, so that a replay uses the same forms. */
        if (one_in(d, 3) || left == 1) release_held_request();
        int chosen, count;
        enum form form = draw_form(d, requests, pending, length, &chosen);
        waiting.pending = pending, waiting.length = length, waiting.chosen = chosen, waiting.form = form;
        MPI_Status *wanted = one_in(d, 2) ? statuses : MPI_STATUSES_IGNORE;
        while (!(count = try_form(form, requests, length, chosen, wanted, indices))) continue;
        for (int i = 0; i < count; i++) {
            if (!pending[indices[i]] && form < WAITALL) fail(NULL, "a request completed twice");
            if (!pending[indices[i]]) continue;
            pending[indices[i]] = false;
            left--;
            on_completion(indices[i]);
        }
    }
    waiting.pending = NULL;
}
