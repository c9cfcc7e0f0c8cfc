/* Process topologies of every kind, and which block of a neighbourhood collective meets which. */
#include "random.h"

enum { MOST_DIMENSIONS = 3, MOST_REPEATS = 3, USUAL_DEGREE = 3 };

/* On a few ranks most dimensions have the size 1 or 2. */
static void make_grid(struct member *member, dice *d) {
    int dimensions = 1 + roll(d, MOST_DIMENSIONS), sizes[MOST_DIMENSIONS], periodic[MOST_DIMENSIONS], kept[MOST_DIMENSIONS];
    for (int i = 0, left = world_size; i < dimensions; left /= sizes[i++]) {
        sizes[i] = i == dimensions - 1 ? left : roll_divisor(d, left);
        periodic[i] = one_in(d, 2);
        kept[i] = i == dimensions - 1 || one_in(d, 2);
    }
    MPI_Cart_create(MPI_COMM_WORLD, dimensions, sizes, periodic, one_in(d, 2), &member->comm);
    if (!one_in(d, 4)) return;
    MPI_Comm whole = member->comm;
    MPI_Cart_sub(whole, kept, &member->comm);
    MPI_Comm_free(&whole);
}

struct graph {
    uint64_t seed;
    bool symmetric, complete, repeats;
};

/* A rank may be its own neighbour, or have none. */
static int edges_between(const struct graph *graph, int from, int to) {
    if (graph->complete) return 1;
    bool mirrored = graph->symmetric && from > to;
    dice d = blend(graph->seed, mirrored ? to * MOST_RANKS + from : from * MOST_RANKS + to);
    if (roll(&d, world_size + 2) >= USUAL_DEGREE) return 0;
    return graph->repeats ? 1 + roll(&d, MOST_REPEATS) : 1;
}

/* Lists a rank's sources or destinations in some order, and returns their number. */
static int list_neighbours(const struct graph *graph, int rank, bool sources, int *neighbours) {
    int sorted[MOST_RANKS], order[MOST_RANKS], degree = 0;
    for (int other = 0; other < world_size; other++)
        for (int i = sources ? edges_between(graph, other, rank) : edges_between(graph, rank, other); i > 0; i--)
            sorted[degree++] = other;
    dice d = blend(graph->seed + sources, rank);
    shuffle(&d, order, degree);
    for (int i = 0; i < degree; i++) neighbours[i] = sorted[order[i]];
    return degree;
}

static void make_graph(struct member *member, const struct graph *graph) {
    static int ends[MOST_RANKS], edges[MOST_RANKS * MOST_RANKS];
    for (int rank = 0, total = 0; rank < world_size; rank++)
        ends[rank] = total += list_neighbours(graph, rank, false, edges + total);
    MPI_Graph_create(MPI_COMM_WORLD, world_size, ends, edges, false, &member->comm);
}

static void make_distributed_graph(struct member *member, const struct graph *graph, bool adjacent) {
    int sources[MOST_RANKS], destinations[MOST_RANKS], weights[MOST_RANKS];
    for (int i = 0; i < MOST_RANKS; i++) weights[i] = 1;
    if (adjacent) {
        int in = list_neighbours(graph, world_rank, true, sources), out = list_neighbours(graph, world_rank, false, destinations);
        MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, in, sources, weights, out, destinations, weights, MPI_INFO_NULL,
                                       false, &member->comm);
    } else { /* Each rank declares the edges of the next. */
        int next = (world_rank + 1) % world_size, out = list_neighbours(graph, next, false, destinations);
        MPI_Dist_graph_create(MPI_COMM_WORLD, 1, &next, &out, destinations, weights, MPI_INFO_NULL, false, &member->comm);
    }
}

void make_topology(struct member *member, dice *d) {
    enum { GRAPH, ADJACENT, DECLARED, GRID, WAYS = GRID + 2 } way = roll(d, WAYS);
    if (way >= GRID) {
        make_grid(member, d);
        return;
    }
    struct graph graph = {.seed = blend(*d, 1), .symmetric = way == GRAPH, .complete = one_in(d, 5)};
    member->repeats_edges = graph.repeats = !graph.complete && one_in(d, 2) && builds_repeated_edges();
    if (way == GRAPH) make_graph(member, &graph);
    else make_distributed_graph(member, &graph, way == ADJACENT || !builds_declared_graphs());
}

/* What a rank sends downwards in a dimension arrives from above, even if one rank is both neighbours (MPI 4.1, 8.6). */
static void find_grid_edges(struct member *member) {
    int dimensions, sizes[MOST_DIMENSIONS], periodic[MOST_DIMENSIONS], coordinates[MOST_DIMENSIONS];
    MPI_Cartdim_get(member->comm, &dimensions);
    MPI_Cart_get(member->comm, dimensions, sizes, periodic, coordinates);
    for (int i = 0; i < dimensions; i++) {
        int below, above;
        MPI_Cart_shift(member->comm, i, 1, &below, &above);
        member->out[2 * i] = (struct edge){below, 2 * i};
        member->out[2 * i + 1] = (struct edge){above, 2 * i + 1};
        member->in[2 * i] = (struct edge){below, 2 * i + 1};
        member->in[2 * i + 1] = (struct edge){above, 2 * i};
        member->has_short_period |= periodic[i] && sizes[i] <= 2;
    }
    member->in_degree = member->out_degree = 2 * dimensions;
}

/* Repeated edges match in order, as messages with one tag do. */
static void number_edges(const struct member *member, const int *peers, int degree, struct edge *edges) {
    for (int i = 0; i < degree; i++) {
        edges[i] = (struct edge){peers[i], edges == member->in ? member->rank : peers[i]};
        for (int earlier = 0; earlier < i; earlier++)
            if (peers[earlier] == peers[i]) edges[i].number += member->size;
    }
}

void find_edges(struct member *member) {
    int topology, sources[MOST_RANKS], destinations[MOST_RANKS], weights[2][MOST_RANKS], weighted;
    MPI_Topo_test(member->comm, &topology);
    member->has_topology = topology != MPI_UNDEFINED && HAS_MPI_3;
    member->is_directed = topology == MPI_DIST_GRAPH;
    member->has_short_period = false;
    if (!member->has_topology) return;
    if (topology == MPI_CART) {
        find_grid_edges(member);
        return;
    }
    if (topology == MPI_GRAPH) {
        MPI_Graph_neighbors_count(member->comm, member->rank, &member->in_degree);
        MPI_Graph_neighbors(member->comm, member->rank, member->in_degree, sources);
        member->out_degree = member->in_degree;
        memcpy(destinations, sources, member->in_degree * sizeof *sources);
    } else {
        MPI_Dist_graph_neighbors_count(member->comm, &member->in_degree, &member->out_degree, &weighted);
        MPI_Dist_graph_neighbors(member->comm, member->in_degree, sources, weights[0], member->out_degree, destinations,
                                 weights[1]);
    }
    number_edges(member, sources, member->in_degree, member->in);
    number_edges(member, destinations, member->out_degree, member->out);
}
