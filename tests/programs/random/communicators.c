/* The pool of communicators. Its first member is the world, and every rank has a communicator in each place. */
#include "random.h"

enum constructor { DUPLICATE, CREATE, CREATE_GROUP, SPLIT, REORDER, TOPOLOGY, CONSTRUCTORS = TOPOLOGY + 4 };

struct member pool[POOL];
int world_rank, world_size;
static int node_of[MOST_RANKS];

/* The world's numbers for the first `count` ranks of a communicator. */
static void translate(MPI_Comm comm, int count, int *in_world) {
    MPI_Group group, world;
    int ranks[MOST_RANKS] = {0};
    for (int rank = 0; rank < count; rank++) ranks[rank] = rank;
    MPI_Comm_group(comm, &group);
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_translate_ranks(group, count, ranks, world, in_world);
    MPI_Group_free(&group);
    MPI_Group_free(&world);
}

static void find_nodes(void) {
    MPI_Comm node;
    int first;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    translate(node, 1, &first);
    MPI_Allgather(&first, 1, MPI_INT, node_of, 1, MPI_INT, MPI_COMM_WORLD);
    MPI_Comm_free(&node);
}

static void describe(struct member *member) {
    int in_world[MOST_RANKS];
    MPI_Comm_set_errhandler(member->comm, MPI_ERRORS_RETURN);
    member->rank = rank_in(member->comm), member->size = size_of(member->comm);
    translate(member->comm, member->size, in_world);
    member->spans_nodes = false;
    for (int rank = 0; rank < member->size; rank++) member->spans_nodes |= node_of[in_world[rank]] != node_of[world_rank];
    find_edges(member);
}

static void create_from_group(struct member *member, const int *order, enum constructor constructor) {
    MPI_Group world, reordered;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, world_size, order, &reordered);
    if (constructor == CREATE || !HAS_MPI_3) MPI_Comm_create(MPI_COMM_WORLD, reordered, &member->comm);
#if HAS_MPI_3
    else MPI_Comm_create_group(MPI_COMM_WORLD, reordered, 0, &member->comm);
#endif
    MPI_Group_free(&world);
    MPI_Group_free(&reordered);
}

void make_member(struct member *member, dice *d) {
    int colours[MOST_RANKS], order[MOST_RANKS];
    shuffle(d, order, world_size);
    for (int rank = 0; rank < world_size; rank++) colours[rank] = one_in(d, 3);
    /* Children of the others too, so that there are grandchildren. */
    const struct member *parent = &pool[one_in(d, 2) ? 0 : roll(d, member - pool)];
    enum constructor constructor = roll(d, CONSTRUCTORS);
    member->repeats_edges = constructor == DUPLICATE && parent->repeats_edges;
    /* Open MPI 4 lets a wildcard receive take the messages of some constructors. */
    if (constructor >= CREATE_GROUP) MPI_Barrier(MPI_COMM_WORLD);
    switch (constructor) {
    case DUPLICATE: MPI_Comm_dup(parent->comm, &member->comm); break;
    case CREATE:
    case CREATE_GROUP: create_from_group(member, order, constructor); break;
    case SPLIT: MPI_Comm_split(MPI_COMM_WORLD, colours[world_rank], order[world_rank], &member->comm); break;
    case REORDER: MPI_Comm_split(parent->comm, 0, order[world_rank], &member->comm); break;
    default: make_topology(member, d);
    }
    describe(member);
}

void make_pool(dice *d) {
    find_nodes();
    pool[0].comm = MPI_COMM_WORLD;
    describe(&pool[0]);
    for (int i = 1; i < POOL; i++) make_member(&pool[i], d);
}
