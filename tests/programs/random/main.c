/*
 * usage: random SEED CALLS [LARGEST_BYTES]
 *
 * Makes random collective calls that the host runs, and checks each against serial code. Calls come in batches, on a
 * changing pool of communicators: the blocking ones are checked at once, the others are all outstanding together.
 * The same arguments, ranks and environment repeat the same calls.
 */
#include "random.h"

struct options options;
static long calls_made;
static MPI_Request requests[MOST_REQUESTS];

static const char *type_name(const struct buffer *buffer) { return buffer->layout_count ? buffer->layouts[0].name : "-"; }

static void print_call(const struct call *call) {
    static const char *const modes[] = {"blocking", "non-blocking", "persistent"};
    const struct plan *plan = &call->plan;
    const struct {
        bool holds;
        const char *words;
    } traits[] = {
        {plan->raggedness != EVEN, "ragged"},
        {plan->in_place, "in place"},
        {plan->from_bottom, "from MPI_BOTTOM"},
        {plan->unaligned, "unaligned"},
        {plan->garbage_where_ignored, "garbage where ignored"},
        {plan->roomy, "roomy"},
        {plan->aliased, "aliased"},
        {plan->member->has_short_period, "a short period"},
        {plan->member->repeats_edges, "repeated edges"},
        {plan->on_host, "perhaps native"},
    };
    char listed[200] = "";
    for (int i = 0; i < COUNT_OF(traits); i++)
        if (traits[i].holds) strcat(strcat(listed, ", "), traits[i].words);
    fprintf(stderr, "  call %ld: %s %s, rank %d of %d, root %d, %d x %d x %d %s, operation %s, sent as %s, received as %s%s\n",
            call->number, modes[plan->mode], kind_name(plan->kind), plan->rank, plan->size, plan->root, plan->granules,
            plan->runs, plan->run, plan->element->name, operation_names[plan->operation], type_name(&call->sent),
            type_name(&call->received), listed);
}

/* Without a call, any pending one may be to blame. */
static void report(const struct call *call, const char *why) {
    fprintf(stderr, "FAILED on world rank %d: %s\n", world_rank, why);
    for (const struct call *other = batch; other < batch + batch_length; other++)
        if (call ? other == call : other->number >= 0) print_call(other);
    print_wait();
    fprintf(stderr, "  replay on %d ranks with the arguments: %llu %ld %ld\n", world_size,
            (unsigned long long)options.seed, options.calls, options.largest);
}

void fail(const struct call *call, const char *why) {
    report(call, why);
    give_up(__FILE__, __LINE__, "see above");
}

static void retire(struct call *call) {
    free_handles(call);
    release(call);
    call->number = -1;
}

static void on_completion(int index) {
    if (index >= batch_length) {
        check_companion(index - batch_length, &requests[index]);
        return;
    }
    struct call *call = &batch[index];
    verify(call);
    bool persistent = call->plan.mode == PERSISTS;
    if (persistent == (requests[index] == MPI_REQUEST_NULL)) fail(call, "the request handle is wrong after completion");
    if (!persistent) retire(call);
    else if (!may_be_waited_on_while_inactive(&call->plan)) requests[index] = MPI_REQUEST_NULL;
}

static void make_call(const struct member *member, enum mode mode, dice d) {
    MPI_Request *request = &requests[batch_length];
    struct call *call = &batch[batch_length];
    call->plan = (struct plan){.mode = mode, .member = member};
    call->number = calls_made++;
    draw_plan(&call->plan, &d);
    call->own = blend(d, world_rank);
    batch_length++;
    lay_out(call);
    if (mode != PERSISTS) fill(call, 0);
    *request = MPI_REQUEST_NULL;
    issue(call, request);
    call->persistent = *request;
    if (mode == BLOCKS) {
        verify(call);
        retire(call);
        /* The root reads a peer's size from its log, which a long batch of later calls could overwrite. */
        if (call->plan.roomy && call->plan.only_own_block_roomy && AMONG(call->plan.kind, 1 << GATHER | 1 << SCATTER))
            MPI_Barrier(call->plan.comm);
    } else if (call->plan.operation == MOVE && may_outlive_handles(&call->plan) && one_in(&call->own, 2)) {
        free_handles(call);
    }
}

/* Each rank starts the persistent calls in an order of its own, except the host's: MPICH mixes those up. */
static void start_persistent(dice *own, int round) {
    int order[MOST_IN_BATCH], count = 0;
    MPI_Request chosen[MOST_IN_BATCH];
    shuffle(own, order, batch_length);
    for (int i = 0; i < 2 * batch_length; i++) {
        bool hosts_turn = i >= batch_length;
        int index = hosts_turn ? i - batch_length : order[i];
        if (batch[index].plan.mode != PERSISTS || batch[index].plan.on_host != hosts_turn) continue;
        fill(&batch[index], round);
        chosen[count++] = requests[index] = batch[index].persistent;
    }
    if (count && one_in(own, 2)) MPI_Startall(count, chosen);
    else for (int i = 0; i < count; i++) MPI_Start(&chosen[i]);
}

static bool may_free_early(MPI_Comm comm) {
    for (const struct call *call = batch; call < batch + batch_length; call++) {
        if (call->plan.comm != comm || call->plan.mode == BLOCKS) continue;
        if (call->plan.mode == PERSISTS || !may_outlive_handles(&call->plan)) return false;
    }
    return true;
}

/* A duplicate of `parent`, if there is one, is begun somewhere among the calls. */
static void make_calls(dice *d, bool persistent, const struct member *parent) {
    int length = 1 + roll(d, one_in(d, 30) ? MOST_IN_BATCH : 6), idup_after = 1 + roll(d, length);
    bool all_block = !persistent && one_in(d, 3);
    for (batch_length = 0; batch_length < length;) {
        enum mode mode = all_block || one_in(d, 4) ? BLOCKS : persistent && !one_in(d, 3) ? PERSISTS : STARTS;
        const struct member *member = &pool[roll(d, POOL)];
        if (member == parent && batch_length >= idup_after && !may_follow_idup()) continue;
        make_call(member, mode, blend(*d, batch_length));
        if (parent && batch_length == idup_after) begin_idup(parent);
    }
}

static void replace(struct member *member, const struct member *parent, dice *d) {
    if (member->comm != MPI_COMM_NULL) MPI_Comm_free(&member->comm);
    if (!parent) {
        make_member(member, d);
        return;
    }
    *member = *parent;
    member->comm = take_duplicate();
}

static void run_batch(dice d) {
    dice own = blend(d, world_rank);
    bool persistent = one_in(&d, 6) && HAS_MPI_4;
    struct member *replaced = one_in(&d, 20) ? &pool[1 + roll(&d, POOL - 1)] : NULL;
    const struct member *parent = &pool[roll(&d, POOL)];
    if (!replaced || replaced == parent || !HAS_MPI_3 || one_in(&d, 2)) parent = NULL;

    watch_floating_point(one_in(&own, 2));
    make_calls(&d, persistent, parent);
    if (replaced && may_free_early(replaced->comm)) MPI_Comm_free(&replaced->comm);
    for (int round = persistent ? roll(&d, 3) : 0; round >= 0; round--) {
        start_persistent(&own, round);
        int companions = start_companions(&d, requests + batch_length);
        complete(&own, requests, batch_length + companions, on_completion);
    }
    for (int i = 0; i < batch_length; i++) {
        if (batch[i].plan.mode != PERSISTS) continue;
        MPI_Request_free(&batch[i].persistent);
        retire(&batch[i]);
    }
    if (replaced) replace(replaced, parent, &d);
    check_floating_point();
}

int main(int argc, char **argv) {
    REQUIRE(argc == 3 || argc == 4, "usage: random SEED CALLS [LARGEST_BYTES]");
    options = (struct options){.seed = strtoull(argv[1], NULL, 10), .calls = atol(argv[2])};
    options.largest = argc > 3 ? atol(argv[3]) : 8 << 20;
    options.shuffled = getenv("COLLTUNE_SHUFFLE");
    options.asynchronous = getenv("I_MPI_ASYNC_PROGRESS");
    MPI_Init(&argc, &argv);
    world_rank = rank_in(MPI_COMM_WORLD), world_size = size_of(MPI_COMM_WORLD);
    REQUIRE(world_size <= MOST_RANKS && options.largest > 0, "takes up to %d ranks and a size above 0", MOST_RANKS);
    report_signals();
    int patience_seconds = 30 + 3 * world_size;
    expect_progress_within(POOL * patience_seconds);

    identify_host();
    list_elements();
    dice d = options.seed;
    make_pool(&d);
    prepare_companions();
    for (long number = 0; calls_made < options.calls; number++) {
        expect_progress_within(patience_seconds);
        run_batch(blend(options.seed, number));
    }
    put_companions_away();
    return pass();
}
