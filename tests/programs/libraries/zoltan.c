/* Partitions a grid of weighted points by each of Zoltan's methods. Rank 0 prints a checksum of the parts where the
   method has only one answer, and every method must balance them. */
#include "common.h"
#include "dice.h"
#include <zoltan.h>

enum { SIDE = 30, POINTS = SIDE * SIDE, MOST_NEIGHBOURS = 4 };
static int rank, size, round_now;

static int owner(int point) { return blend(point, round_now) % size; }
static int weight(int point) { return 1 + (point + round_now) % 3; }

static int count_points(void *data, int *error) {
    int count = 0;
    for (int point = 0; point < POINTS; point++) count += owner(point) == rank;
    return (void)data, *error = ZOLTAN_OK, count;
}

static int neighbours_of(int point, ZOLTAN_ID_PTR neighbours) {
    int count = 0;
    if (point % SIDE > 0) neighbours[count++] = point - 1;
    if (point % SIDE < SIDE - 1) neighbours[count++] = point + 1;
    if (point >= SIDE) neighbours[count++] = point - SIDE;
    if (point + SIDE < POINTS) neighbours[count++] = point + SIDE;
    return count;
}

/* Zoltan's callbacks have many arguments that a problem this simple does not need. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

static void list_points(void *data, int id_words, int local_words, ZOLTAN_ID_PTR ids, ZOLTAN_ID_PTR locals, int weights_each,
                        float *weights, int *error) {
    for (int point = 0; point < POINTS; point++)
        if (owner(point) == rank) *ids++ = *locals++ = point, *weights++ = weight(point);
    *error = ZOLTAN_OK;
}

static int count_dimensions(void *data, int *error) { return *error = ZOLTAN_OK, 2; }

static void locate(void *data, int id_words, int local_words, ZOLTAN_ID_PTR id, ZOLTAN_ID_PTR local, double *place, int *error) {
    place[0] = *id % SIDE + blend(*id, 1) % 512 / 1024.0, place[1] = *id / SIDE + blend(*id, 2) % 512 / 1024.0;
    *error = ZOLTAN_OK;
}

static int count_edges(void *data, int id_words, int local_words, ZOLTAN_ID_PTR id, ZOLTAN_ID_PTR local, int *error) {
    return *error = ZOLTAN_OK, neighbours_of(*id, (ZOLTAN_ID_TYPE[MOST_NEIGHBOURS]){0});
}

static void list_edges(void *data, int id_words, int local_words, ZOLTAN_ID_PTR id, ZOLTAN_ID_PTR local, ZOLTAN_ID_PTR neighbours,
                       int *owners, int weights_each, float *weights, int *error) {
    for (int i = neighbours_of(*id, neighbours) - 1; i >= 0; i--) owners[i] = owner(neighbours[i]);
    *error = ZOLTAN_OK;
}

static struct Zoltan_Struct *make_balancer(const char *method) {
    struct Zoltan_Struct *balancer = Zoltan_Create(MPI_COMM_WORLD);
    const char *settings[][2] = {
        {"DEBUG_LEVEL", "0"}, {"LB_METHOD", method}, {"LB_APPROACH", "PARTITION"}, {"OBJ_WEIGHT_DIM", "1"}, {"RETURN_LISTS", "PARTS"},
    };
    for (int i = 0; i < COUNT_OF(settings); i++) Zoltan_Set_Param(balancer, settings[i][0], settings[i][1]);
    Zoltan_Set_Num_Obj_Fn(balancer, count_points, NULL);
    Zoltan_Set_Obj_List_Fn(balancer, list_points, NULL);
    Zoltan_Set_Num_Geom_Fn(balancer, count_dimensions, NULL);
    Zoltan_Set_Geom_Fn(balancer, locate, NULL);
    Zoltan_Set_Num_Edges_Fn(balancer, count_edges, NULL);
    Zoltan_Set_Edge_List_Fn(balancer, list_edges, NULL);
    return balancer;
}

struct list {
    int length, *ranks, *parts;
    ZOLTAN_ID_PTR ids, locals;
};

static void partition(const char *method, bool has_one_answer) {
    struct Zoltan_Struct *balancer = make_balancer(method);
    struct list in, out;
    int has_changed, id_words, local_words;
    int code = Zoltan_LB_Partition(balancer, &has_changed, &id_words, &local_words, &in.length, &in.ids, &in.locals, &in.ranks,
                                   &in.parts, &out.length, &out.ids, &out.locals, &out.ranks, &out.parts);
    REQUIRE(code == ZOLTAN_OK, "%s gave the code %d", method, code);
    unsigned long sums[size + 1], total = 0; /* Each part's weight, and then the checksum. */
    memset(sums, 0, sizeof sums);
    for (int i = 0; i < out.length; i++) sums[out.parts[i]] += weight(out.ids[i]), sums[size] += blend(out.ids[i], out.parts[i]) >> 32;
    MPI_Allreduce(MPI_IN_PLACE, sums, size + 1, MPI_UNSIGNED_LONG, MPI_SUM, MPI_COMM_WORLD);
    for (int part = 0; part < size; part++) total += sums[part];
    for (int part = 0; part < size; part++) REQUIRE(sums[part] * size < 1.15 * total, "%s overloads part %d", method, part);
    if (rank == 0) printf("result of %s: weight %lu, checksum %lu\n", method, total, has_one_answer ? sums[size] : 0);
    Zoltan_LB_Free_Part(&in.ids, &in.locals, &in.ranks, &in.parts);
    Zoltan_LB_Free_Part(&out.ids, &out.locals, &out.ranks, &out.parts);
    Zoltan_Destroy(&balancer);
}

int main(int argc, char **argv) {
    REQUIRE(argc == 2, "usage: zoltan ROUNDS");
    MPI_Init(&argc, &argv);
    rank = rank_in(MPI_COMM_WORLD), size = size_of(MPI_COMM_WORLD);
    Zoltan_Initialize(argc, argv, &(float){0});
    for (; round_now < atoi(argv[1]); round_now++) {
        partition("BLOCK", true), partition("RCB", true), partition("HSFC", true);
        /* One cuts by sums that round, and the others by the order in which messages come. */
        partition("RIB", false), partition("GRAPH", false), partition("HYPERGRAPH", false);
    }
    return pass();
}
