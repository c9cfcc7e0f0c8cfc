/*
 * The hosts get some legal calls wrong. Such a call is drawn only when a preset of colltune is sure to serve it.
 * docs/testing.md lists these faults.
 */
#include "random.h"

static enum { MPICH_4 = 1, MPICH_5 = 2, INTEL = 4, OPEN_MPI_4 = 8, OPEN_MPI_5 = 16, MICROSOFT = 32 } host;
enum { MPICH_FAMILY = MPICH_4 | MPICH_5 | INTEL | MICROSOFT, ANY_OPEN_MPI = OPEN_MPI_4 | OPEN_MPI_5 };

/* It has MPICH 4's faults, and the datatypes of a later MPICH. */
static bool is_mvapich;

void identify_host(void) {
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    MPI_Get_library_version(version, &length);
    is_mvapich = strstr(version, "MVAPICH");
    if (strstr(version, "Open MPI")) host = strstr(version, "Open MPI v4") ? OPEN_MPI_4 : OPEN_MPI_5;
    else if (strstr(version, "Intel")) host = INTEL;
    else if (strstr(version, "Microsoft")) host = MICROSOFT;
    else host = MPI_VERSION < 5 ? MPICH_4 : MPICH_5;
}

static bool is_empty(const struct plan *plan) {
    for (int rank = 0; rank < plan->size; rank++)
        if (elements_sent(plan, rank, rank)) return false;
    return true;
}

/* Under COLLTUNE_SHUFFLE, only the calls that no preset takes. */
bool may_reach_host(const struct plan *plan) {
    if (!options.shuffled || plan->size == 1 || is_extended(plan->element) || is_empty(plan)) return true;
    /* Open MPI checks a persistent call's arguments, even if it never runs it. */
    bool is_odd = plan->roomy || plan->aliased || (plan->in_place && AMONG(plan->kind, ALLTOALLS));
    if (host & ANY_OPEN_MPI && plan->mode == PERSISTS && is_odd) return true;
    /* A preset hands a message for another node to the host with the program's datatype, unless its elements have holes. */
    const struct element *element = plan->element;
    bool is_dense_pair = element->fields > 1 && element->field[0].size + element->field[1].size == element->extent;
    if (plan->member->spans_nodes && is_dense_pair) return true;
    bool user_operation = plan->operation == USER || plan->operation == ORDERED;
    return plan->mode != BLOCKS && (user_operation || (plan->member->spans_nodes && !options.asynchronous));
}

static bool trips_operation(const struct plan *plan) {
    const struct field *field = &plan->element->field[0];
    MPI_Datatype type = plan->element->type;
    if (host == MICROSOFT && type == MPI_COUNT) return plan->operation < USER;
    if (plan->operation == MAX || plan->operation == MIN) {
        if (host == MPICH_4) return field->form == UNSIGNED;
        return (host & ANY_OPEN_MPI && type == MPI_OFFSET) || (host == OPEN_MPI_4 && type == MPI_UNSIGNED_LONG);
    }
    return host & ANY_OPEN_MPI && plan->operation == SUM && field->form == UNSIGNED && field->size <= 2;
}

/* Blocks for a neighbour with several edges arrive swapped. colltune does as its host does, which the differential test checks. */
bool swaps_blocks(const struct plan *plan) {
    if (!AMONG(plan->kind, NEIGHBOR_ALLTOALLS)) return false;
    if (plan->member->repeats_edges) return host == MPICH_4 && plan->kind == NEIGHBOR_ALLTOALL;
    return plan->member->has_short_period && (host & ANY_OPEN_MPI ? plan->mode != BLOCKS : host != MPICH_5);
}

/* The standard forbids both, so these are no faults. */
static bool refuses_leniency(const struct plan *plan) {
    if (plan->roomy && plan->kind == GATHER) return host & ANY_OPEN_MPI || !plan->only_own_block_roomy;
    if (plan->roomy && plan->kind == SCATTER) return !plan->only_own_block_roomy;
    if (!plan->aliased) return false;
    return !(host & ANY_OPEN_MPI) || (plan->kind == ALLREDUCE && (plan->granule * plan->granules > 1 || plan->mode != BLOCKS));
}

bool trips_host(const struct plan *plan) {
    if (refuses_leniency(plan)) return true;
    const struct element *element = plan->element;
    bool padded = element->fields > 1 && element->field[0].size + element->field[1].size != element->extent;
    bool holes = plan->layouts >= SAME_HOLES || (padded && plan->operation >= USER);
    if (host & MPICH_FAMILY && plan->kind == ALLGATHERV && plan->size == 1) return true;
    if (host & MPICH_FAMILY && plan->mode == PERSISTS && AMONG(plan->kind, 1 << GATHER | 1 << SCATTER | 1 << ALLGATHER))
        return true;
    if (host & ANY_OPEN_MPI && AMONG(plan->kind, ALLTOALLS & RAGGED) && plan->mode != BLOCKS && plan->in_place) return true;
    if (host & ANY_OPEN_MPI && plan->kind == ALLTOALLW && plan->size == 1) return true;
    if (host & MPICH_FAMILY && plan->kind == ALLTOALLW && plan->mode != BLOCKS && plan->in_place) return true;
    if (host == OPEN_MPI_4 && plan->kind == ALLTOALLW && plan->mode != BLOCKS && plan->member->has_topology) return true;
    if (host == MPICH_4 && plan->kind == NEIGHBOR_ALLTOALLW && plan->member->is_directed) return true;
    if (host == MICROSOFT && plan->kind == SCATTER && plan->size == 1 && plan->in_place) return true;
    bool scatters_a_sum = AMONG(plan->kind, 1 << REDUCE_SCATTER | 1 << REDUCE_SCATTER_BLOCK);
    if (host == MICROSOFT && scatters_a_sum && plan->mode != BLOCKS && plan->size > 2) return true;
    if (host == MPICH_5 && plan->member->spans_nodes && element->fields > 1) return true;
    if (plan->from_bottom && (plan->in_place || host == INTEL)) return true;
    bool is_long = plan->granules * plan->granule * element->extent > 2048;
    bool sent_as_it_is = AMONG(plan->kind, LENGTH_PER_PAIR | NEIGHBORHOOD);
    if (holes && is_long && !(host & MPICH_FAMILY && sent_as_it_is && element->fields == 1)) return true;
    if (AMONG(plan->kind, REDUCTIONS)) {
        if (host == MPICH_4 && plan->kind == REDUCE && plan->in_place && plan->root != 0) return true;
        if (host & MPICH_FAMILY && holes) return true;
        if (host == OPEN_MPI_4 && !strncmp(element->name, "f90", 3)) return true;
        if (host == INTEL && element->type == MPI_LONG_DOUBLE_INT && is_long) return true;
        if (host & ANY_OPEN_MPI && plan->mode != BLOCKS && (holes || padded)) return true;
        return trips_operation(plan);
    }
    if (host == INTEL && AMONG(plan->kind, 1 << GATHER | 1 << ALLGATHER) && holes) return true;
    if (host & MPICH_FAMILY && plan->in_place && holes) return true;
    return host & ANY_OPEN_MPI && plan->kind == ALLGATHERV && plan->layouts == OWN_HOLES;
}

/*
 * Open MPI takes a stride of -1 byte for +1, Intel MPI misplaces some distributed arrays, and MPICH 5 a few structs.
 * MPICH 4 is not asked, so there a mistake in nested.c would show.
 */
bool misreads_type(const struct layout *layout, MPI_Aint lower_bound) {
    enum { INSTANCES = 2 };
    if (host == MPICH_4 && !is_mvapich) return false;
    int bytes, position = 0;
    MPI_Type_size(layout->type, &bytes);
    char *memory = allocate((INSTANCES + 2) * layout->extent), *packed = allocate(INSTANCES * bytes);
    char *origin = memory + layout->extent - lower_bound;
    for (int i = 0; i < INSTANCES * layout->runs; i++) origin[offset_of(layout, (long)i * layout->run)] = i + 1;
    MPI_Pack(origin, INSTANCES, layout->type, packed, INSTANCES * bytes, &position, MPI_COMM_SELF);
    bool wrong = false;
    for (int i = 0; i < INSTANCES * layout->runs; i++) wrong |= packed[i * (bytes / layout->runs)] != i + 1;
    free(memory);
    free(packed);
    return wrong;
}

bool tolerates_room_for_own_block(const struct plan *plan) {
    if (!plan->on_host) return true;
    return !AMONG(plan->kind, ALLTOALLS) && (plan->layouts == PLAIN || !(host & ANY_OPEN_MPI));
}

bool tolerates_null_type_in_empty_block(void) { return host & MPICH_FAMILY; }

/* Across nodes, MPICH 5's MPI_Dist_graph_create makes up neighbours. MVAPICH's hangs. */
bool builds_declared_graphs(void) { return !is_mvapich && (host != MPICH_5 || !pool[0].spans_nodes); }

/* Microsoft MPI gives a real of 15 digits 4 bytes. */
bool sizes_fortran_kinds(void) { return host != MICROSOFT; }

/* Under Wine at least, Microsoft MPI loses some of them. */
bool keeps_interleaved_writes(void) { return host != MICROSOFT; }

/* Microsoft MPI refuses a rank with more edges than the communicator has ranks. */
bool builds_repeated_edges(void) { return host != MICROSOFT; }

/* Open MPI makes the duplicate by non-blocking collectives on the parent, and mixes them up with the program's. */
bool may_follow_idup(void) { return !(host & ANY_OPEN_MPI); }

bool advances_file_access_in_every_form(void) { return host != MPICH_4; }

bool may_outlive_handles(const struct plan *plan) { return !plan->on_host || host & MPICH_FAMILY; }

bool may_be_waited_on_while_inactive(const struct plan *plan) { return !plan->on_host || host != MPICH_4; }

bool may_be_in_testall(const struct plan *plan) {
    /* Microsoft MPI's MPI_Testall fails on any non-blocking collective of its own. */
    if (host == MICROSOFT) return false;
    return !plan->on_host || plan->mode != PERSISTS || host & ANY_OPEN_MPI;
}
