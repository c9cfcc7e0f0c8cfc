/* The parts of the random test; main.c describes the whole. */
#pragma once
#include "common.h"
#include "dice.h"
#include "kinds.h"
#include <stddef.h>

enum { MOST_IN_BATCH = 40, MOST_COMPANIONS = 8, MOST_REQUESTS = MOST_IN_BATCH + MOST_COMPANIONS };
enum { MOST_RUNS = 48, MOST_LAYOUTS = 3, LARGEST_ELEMENT = 32 };

/* elements.c: the predefined types, and the operations computed without MPI */

enum group { C_INTEGER, OTHER_INTEGER, FLOATING, LOGICAL, COMPLEX, BYTE, PAIR, OPAQUE };
enum operation { SUM, PROD, MAX, MIN, LAND, LOR, LXOR, BAND, BOR, BXOR, MAXLOC, MINLOC, USER, ORDERED, MOVE };

struct field {
    enum { SIGNED, UNSIGNED, REAL } form;
    int size, offset;
};

struct element {
    const char *name;
    MPI_Datatype type;
    enum group group;
    int extent, fields;
    struct field field[3];
    bool derived;
};

extern const char *const operation_names[];
void list_elements(void);
const struct element *draw_element(dice *d, enum operation operation);
bool is_extended(const struct element *element);
MPI_Op built_in(enum operation operation);
void generate(const struct element *element, enum operation operation, uint64_t place, int rank, int size, char *out);
void combine(const struct element *element, enum operation operation, const char *left, char *right);
bool same_value(const struct element *element, const char *a, const char *b);

/* layouts.c and nested.c: datatypes made of one element */

/* An instance of the type has `runs` stretches of `run` elements, each from one of the offsets on. */
struct layout {
    char name[64];
    MPI_Datatype type;
    bool owned;
    int runs, run;
    MPI_Aint offsets[MOST_RUNS], element_extent, extent;
};

static inline int elements_in(const struct layout *layout) { return layout->runs * layout->run; }

/* Where an element lies, counted through as many instances as it takes. */
static inline ptrdiff_t offset_of(const struct layout *layout, long index) {
    if (elements_in(layout) == 1) return index * layout->extent + layout->offsets[0];
    int within = index % elements_in(layout);
    ptrdiff_t instance = index / elements_in(layout);
    return instance * layout->extent + layout->offsets[within / layout->run] + within % layout->run * layout->element_extent;
}

struct plan;
struct layout plain_layout(const struct element *element);
struct layout draw_layout(dice *d, const struct plan *plan);
struct layout draw_nested(dice *d, const struct layout *run, int runs);
void replace_type(struct layout *layout, MPI_Datatype type);
void free_type(struct layout *layout);

/* communicators.c: the pool that calls are made on */

/* A block's other end, and a number for its way there, which both ends agree on and no other block of the sender has. */
struct edge {
    int peer, number;
};

struct member {
    MPI_Comm comm;
    int rank, size;
    bool spans_nodes;
    /* These hold for all its ranks. A short period is a periodic dimension of size 1 or 2. */
    bool has_topology, is_directed, has_short_period, repeats_edges;
    int in_degree, out_degree;
    struct edge in[MOST_RANKS], out[MOST_RANKS];
};

enum { POOL = 8 };
extern struct member pool[POOL];
extern int world_rank, world_size;
void make_pool(dice *d);
void make_member(struct member *member, dice *d);

/* topologies.c */

void make_topology(struct member *member, dice *d);
void find_edges(struct member *member);

/* draw.c: what all ranks agree on about a call */

enum mode { BLOCKS, STARTS, PERSISTS };

struct plan {
    enum kind kind;
    enum mode mode;
    const struct member *member;
    MPI_Comm comm;
    int rank, size, root;
    bool on_host;
    const struct element *element;
    enum operation operation;
    enum { PLAIN, DENSE, SAME_HOLES, OWN_HOLES } layouts;
    enum { EVEN, UNEVEN, SPARSE, ONE_LARGE } raggedness;
    /* A block is a number of granules, and a granule is `runs` runs of `run` elements. */
    int run, runs, granule, granules;
    bool in_place, from_bottom, unaligned, garbage_where_ignored;
    /* Against the standard: receivers name more room than is filled, or a rank's own block is named twice. */
    bool roomy, aliased;
    bool only_own_block_roomy; /* In a gather or scatter. Otherwise all their blocks have the same room. */
    uint64_t seed;
};

struct options {
    uint64_t seed;
    long calls, largest;
    bool shuffled, asynchronous;
};

extern struct options options;
void draw_plan(struct plan *plan, dice *d);
int elements_sent(const struct plan *plan, int from, int to);
int elements_of_room(const struct plan *plan, int from, int to);

/* host_faults.c */

void identify_host(void);
bool may_reach_host(const struct plan *plan);
bool swaps_blocks(const struct plan *plan);
bool trips_host(const struct plan *plan);
bool misreads_type(const struct layout *layout, MPI_Aint lower_bound);
bool tolerates_room_for_own_block(const struct plan *plan);
bool tolerates_null_type_in_empty_block(void);
bool may_outlive_handles(const struct plan *plan);
bool may_be_waited_on_while_inactive(const struct plan *plan);
bool may_be_in_testall(const struct plan *plan);
bool builds_declared_graphs(void);
bool builds_repeated_edges(void);
bool keeps_interleaved_writes(void);
bool sizes_fortran_kinds(void);
bool may_follow_idup(void);
bool advances_file_access_in_every_form(void);

/* buffers.c and contents.c: one rank's memory for a call */

/* `from` and `to` are as `elements_sent` takes them. `start` is in bytes from the buffer's address. */
struct block {
    const struct layout *layout;
    int from, to;
    long length, room;
    ptrdiff_t start;
};

struct buffer {
    int layout_count, blocks;
    char *memory, *expected;
    size_t bytes;
    ptrdiff_t origin;
    struct layout layouts[MOST_LAYOUTS];
    struct block block[MOST_RANKS];
    int counts[MOST_RANKS], offsets[MOST_RANKS];
    MPI_Aint starts[MOST_RANKS];
    MPI_Datatype types[MOST_RANKS];
};

struct call {
    struct plan plan;
    long number;
    dice own;
    struct buffer sent, received;
    /* The arguments, as CALL_COLLECTIVE wants them. */
    enum kind kind;
    MPI_Comm comm;
    int root, send_count, receive_count;
    void *send, *receive;
    MPI_Datatype send_type, receive_type, *send_types, *receive_types;
    MPI_Op op;
    MPI_Request persistent;
    int *send_counts, *send_offsets, *receive_counts, *receive_offsets;
    MPI_Aint *send_starts, *receive_starts;
#if HAS_LARGE_COUNTS
    struct {
        MPI_Count send_counts[MOST_RANKS], receive_counts[MOST_RANKS];
        MPI_Aint send_offsets[MOST_RANKS], receive_offsets[MOST_RANKS];
    } large;
#endif
};

static inline ptrdiff_t position(const struct buffer *buffer, int block, long index) {
    return buffer->origin + buffer->block[block].start + offset_of(buffer->block[block].layout, index);
}

bool has_input(const struct plan *plan);
bool input_in_receive(const struct plan *plan);
void lay_out(struct call *call);
void release(struct call *call);
void fill(struct call *call, int round);
void verify(struct call *call);

/* requests.c: making and completing calls */

extern struct call batch[MOST_IN_BATCH];
extern int batch_length;
void issue(struct call *call, MPI_Request *request);
void free_handles(struct call *call);
void print_wait(void);
void complete(dice *d, MPI_Request *requests, int length, void (*on_completion)(int index));

/* companions.c: requests of other kinds, which share the array with the collectives' */

const char *companion_name(int index);
void prepare_companions(void);
void begin_idup(const struct member *parent);
int start_companions(dice *shared, MPI_Request *requests);
void check_companion(int index, MPI_Request *request);
bool is_accessing_file(void);
bool is_held_back(MPI_Request request);
void release_held_request(void);
MPI_Comm take_duplicate(void);
void put_companions_away(void);

/* process.c: what differs between operating systems */

const char *scratch_directory(void);
void report_signals(void);
void expect_progress_within(int seconds);
void watch_floating_point(bool trapping);
void check_floating_point(void);

/* main.c */

__attribute__((noreturn)) void fail(const struct call *call, const char *why);
