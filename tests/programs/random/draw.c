/* Draws what the ranks of a communicator must agree on about a call. */
#include "random.h"

enum {
    ROOTED_BLOCKS = 1 << GATHER | 1 << GATHERV | 1 << SCATTER | 1 << SCATTERV,
    MAY_BE_ROOMY = ROOTED_BLOCKS | LENGTH_PER_PAIR | 1 << NEIGHBOR_ALLGATHERV,
    MAY_ALIAS = ROOTED_BLOCKS | 1 << ALLGATHER | 1 << ALLGATHERV | 1 << ALLREDUCE,
};

/* Mostly small, so that the test makes many calls; often next to a power of two, where protocols change. */
static long draw_bytes(dice *d) {
    int odds = roll(d, 4000);
    int magnitude = odds < 3 ? 17 + roll(d, 6) : odds < 60 ? 13 + roll(d, 4) : odds < 700 ? 8 + roll(d, 5) : roll(d, 8);
    long least = 1L << magnitude;
    long bytes = one_in(d, 4) ? least + 8 * (roll(d, 3) - 1) : least + roll(d, least);
    return bytes < 1 ? 1 : 1 + (bytes - 1) % options.largest;
}

/* A root whose own block differs from the others' learns their size from a peer on its node, if that is not far ahead. */
static bool root_can_ask(const struct plan *plan) {
    for (int i = 0; i < batch_length; i++)
        if (batch[i].plan.mode != BLOCKS) return false;
    return plan->mode == BLOCKS && !plan->member->spans_nodes;
}

static void draw_once(struct plan *plan, dice *d) {
    static const int runs[] = {1, 2, 3, 4, 6, 12, 12, MOST_RUNS};
    bool among_neighbours = plan->member->has_topology && one_in(d, 2);
    enum kind kind = plan->kind = among_neighbours ? KINDS + roll(d, ALL_KINDS - KINDS) : roll(d, KINDS);
    bool reduces = AMONG(kind, REDUCTIONS);
    plan->root = roll(d, plan->size);
    plan->operation = !reduces ? MOVE : one_in(d, 4) ? USER + roll(d, 2) : roll(d, USER);
    plan->element = draw_element(d, plan->operation);

    /* Built-in operations take predefined types only, and all ranks of a reduction name the same type. */
    plan->layouts = PLAIN;
    if (plan->operation >= USER && plan->element->type != MPI_PACKED && !one_in(d, AMONG(kind, TYPE_PER_BLOCK) ? 6 : 2))
        plan->layouts = one_in(d, 4) ? DENSE : reduces || one_in(d, 4) ? SAME_HOLES : OWN_HOLES;
    long bytes = draw_bytes(d);
    plan->runs = plan->layouts == PLAIN ? 1 : runs[roll(d, COUNT_OF(runs))];
    plan->run = plan->layouts == PLAIN || !one_in(d, 3) ? 1 : 1 + roll(d, 1 + bytes / plan->runs / plan->element->extent);
    plan->granule = plan->runs * plan->run;
    long granule_bytes = plan->granule * plan->element->extent;
    plan->granules = one_in(d, 40) ? 0 : (bytes + granule_bytes - 1) / granule_bytes;
    plan->raggedness = AMONG(kind, RAGGED) ? roll(d, ONE_LARGE + 1) : EVEN;

    plan->in_place = kind != BCAST && !among_neighbours && one_in(d, 4);
    plan->from_bottom = plan->layouts >= SAME_HOLES && (plan->in_place || !reduces) && one_in(d, 4);
    plan->unaligned = one_in(d, 6);
    plan->garbage_where_ignored = one_in(d, 2);
    plan->roomy = one_in(d, 4) && !plan->in_place && AMONG(kind, MAY_BE_ROOMY);
    plan->only_own_block_roomy = one_in(d, 2) && root_can_ask(plan);
    plan->aliased = one_in(d, 4) && !plan->in_place && !plan->roomy && !plan->from_bottom && AMONG(kind, MAY_ALIAS);
    plan->seed = blend(*d, 1);
}

/* The caller has set the member and the mode. */
void draw_plan(struct plan *plan, dice *d) {
    plan->comm = plan->member->comm, plan->rank = plan->member->rank, plan->size = plan->member->size;
    do {
        draw_once(plan, d);
        plan->on_host = may_reach_host(plan);
    } while (swaps_blocks(plan) || (plan->on_host && trips_host(plan)));
}

/* The length of the block that one rank sends to another, or among neighbours along the edge of that number. */
int elements_sent(const struct plan *plan, int from, int to) {
    int pair = AMONG(plan->kind, SENDS_BLOCKS) ? to : from, pairs = plan->size;
    if (AMONG(plan->kind, LENGTH_PER_PAIR)) {
        bool mirrored = plan->in_place && from > to;
        pair = mirrored ? from * plan->size + to : to * plan->size + from;
        pairs *= plan->size;
    }
    bool is_short = plan->kind == GATHER && plan->roomy && (from == plan->root || !plan->only_own_block_roomy);
    if (is_short) return plan->granule * ((plan->granules + 1) / 2);
    dice d = blend(plan->seed, pair);
    switch (plan->raggedness) {
    case EVEN: return plan->granule * plan->granules;
    case UNEVEN: return plan->granule * roll(&d, plan->granules + 1);
    case SPARSE: return plan->granule * plan->granules * roll(&d, 2);
    default: return plan->granule * (plan->seed % pairs == (unsigned)pair ? plan->granules : roll(&d, 3));
    }
}

/* What the receiver of that block says that it takes. Hosts wait for ever for an empty block that has room. */
int elements_of_room(const struct plan *plan, int from, int to) {
    if (plan->kind == GATHER) return plan->granule * plan->granules;
    int sent = elements_sent(plan, from, to);
    bool own_block = from == to && !AMONG(plan->kind, NEIGHBORHOOD);
    if (!plan->roomy || !sent) return sent;
    if (own_block ? !tolerates_room_for_own_block(plan) : plan->kind == SCATTER && plan->only_own_block_roomy) return sent;
    dice d = blend(blend(plan->seed, from), plan->kind == SCATTER ? 0 : to);
    /* Now and then so much that the two ends would think of different protocols. */
    int spare = one_in(&d, 8) && options.largest > 40000 ? 40000 / plan->element->extent / plan->granule : 3;
    return sent + plan->granule * roll(&d, spare + 1);
}
