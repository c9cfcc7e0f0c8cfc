/* Datatypes nested from every combiner, with the place of each run worked out here and not asked of MPI. */
#include "random.h"

/* clang-format off */
enum combiner {
    CONTIGUOUS, VECTOR, HVECTOR, INDEXED, HINDEXED, INDEXED_BLOCK, HINDEXED_BLOCK, SUBARRAY, DARRAY, OF_COPIES,
    STRUCT = OF_COPIES, RESIZED, DUP, COMBINERS
};
static const char *const names[] = {
    "contig", "vector", "hvector", "indexed", "hindexed", "iblock", "hblock", "subarray", "darray", "struct", "resized", "dup",
};
/* clang-format on */

enum { DEEPEST = 3, DIMENSIONS = 3, MOST_FIELDS = 3, SPARSEST = 12 };

/* All its data lies within `layout.extent` bytes from `lower`, so that copies of it side by side never overlap. */
struct part {
    struct layout layout;
    MPI_Aint lower;
};

/* Where a constructor puts the copies of its old type, in the order of the type map. */
struct copies {
    int count;
    MPI_Aint at[MOST_RUNS];
};

static void add_copies(struct copies *copies, MPI_Aint first, int length, MPI_Aint extent) {
    for (int i = 0; i < length; i++) copies->at[copies->count++] = first + i * extent;
}

/* MPI 4's constructors for large counts make types that only the large-count queries will describe. */
#if HAS_LARGE_COUNTS
#define CONSTRUCT(d, name, ...) (one_in(d, 4) ? name##_c(__VA_ARGS__) : name(__VA_ARGS__))
#else
#define CONSTRUCT(d, name, ...) name(__VA_ARGS__)
#endif

static MPI_Datatype strided(dice *d, enum combiner combiner, const struct layout *old, int count, struct copies *copies) {
    MPI_Datatype type;
    int length = roll_divisor(d, count), blocks = count / length, sign = one_in(d, 5) ? -1 : 1, gap = roll(d, 3);
    MPI_Aint stride = sign * (length * old->extent + gap * (combiner == VECTOR ? old->extent : old->element_extent));
    for (int block = 0; block < blocks; block++) add_copies(copies, block * stride, length, old->extent);
    if (combiner == VECTOR) CONSTRUCT(d, MPI_Type_vector, blocks, length, sign * (length + gap), old->type, &type);
    else CONSTRUCT(d, MPI_Type_create_hvector, blocks, length, stride, old->type, &type);
    return type;
}

static MPI_Datatype listed(dice *d, enum combiner combiner, const struct layout *old, int count, struct copies *copies) {
    int lengths[MOST_RUNS + 1], order[MOST_RUNS], indices[MOST_RUNS + 1], blocks = 0, even = roll_divisor(d, count);
    MPI_Aint starts[MOST_RUNS + 1];
    for (int left = count; left; left -= lengths[blocks++])
        lengths[blocks] = combiner >= INDEXED_BLOCK ? even : 1 + roll(d, left);
    shuffle(d, order, blocks);
    bool ascending = one_in(d, 2), in_bytes = combiner == HINDEXED || combiner == HINDEXED_BLOCK;
    MPI_Aint gap = in_bytes ? old->element_extent : old->extent, next = (roll(d, 3) - 1) * gap;
    for (int i = 0; i < blocks; i++) {
        int block = ascending ? i : order[i];
        starts[block] = next;
        indices[block] = next / old->extent;
        next += lengths[block] * old->extent + roll(d, 2) * gap;
    }
    for (int block = 0; block < blocks; block++) add_copies(copies, starts[block], lengths[block], old->extent);
    if (combiner < INDEXED_BLOCK && one_in(d, 4)) { /* An empty block. */
        lengths[blocks] = 0, starts[blocks] = starts[0], indices[blocks] = indices[0];
        blocks++;
    }

    MPI_Datatype type;
    switch (combiner) {
    case INDEXED: MPI_Type_indexed(blocks, lengths, indices, old->type, &type); break;
    case HINDEXED: MPI_Type_create_hindexed(blocks, lengths, starts, old->type, &type); break;
    case INDEXED_BLOCK: MPI_Type_create_indexed_block(blocks, even, indices, old->type, &type); break;
    default: MPI_Type_create_hindexed_block(blocks, even, starts, old->type, &type);
    }
    return type;
}

/* One dimension of an array, of which a type takes `taken` indices: from `first` on, `chunk` of every `period`. */
struct axis {
    int size, taken, first, chunk, period;
};

/* Returns the length of the whole array. */
static int add_array(struct copies *copies, const struct axis *axes, int dimensions, int order, int count, MPI_Aint extent) {
    int stride = 1;
    for (int copy = 0; copy < count; copy++) {
        int index = 0, rest = copy;
        stride = 1;
        for (int i = 0; i < dimensions; i++) {
            const struct axis *axis = &axes[order == MPI_ORDER_C ? dimensions - 1 - i : i];
            int local = rest % axis->taken;
            index += stride * (axis->first + local / axis->chunk * axis->period + local % axis->chunk);
            rest /= axis->taken;
            stride *= axis->size;
        }
        add_copies(copies, index * extent, 1, extent);
    }
    return stride;
}

static MPI_Datatype array(dice *d, enum combiner combiner, const struct layout *old, int count, struct copies *copies,
                          MPI_Aint *extent) {
    int dimensions = 1 + roll(d, DIMENSIONS), order = one_in(d, 2) ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
    int sizes[DIMENSIONS], taken[DIMENSIONS], firsts[DIMENSIONS], ways[DIMENSIONS], chunks[DIMENSIONS], grid[DIMENSIONS];
    int processes = 1, process = 0;
    struct axis axes[DIMENSIONS];
    for (int i = 0, left = count; i < dimensions; left /= taken[i++]) {
        taken[i] = i == dimensions - 1 ? left : roll_divisor(d, left);
        if (combiner == SUBARRAY) {
            int spare = roll(d, 3);
            axes[i] = (struct axis){taken[i] + spare, taken[i], roll(d, spare + 1), 1, 1};
        } else {
            grid[i] = 1 + roll(d, 2);
            ways[i] = grid[i] == 1 && one_in(d, 2) ? MPI_DISTRIBUTE_NONE : one_in(d, 2) ? MPI_DISTRIBUTE_BLOCK : MPI_DISTRIBUTE_CYCLIC;
            int coordinate = roll(d, grid[i]), chunk = ways[i] == MPI_DISTRIBUTE_CYCLIC ? roll_divisor(d, taken[i]) : taken[i];
            chunks[i] = ways[i] == MPI_DISTRIBUTE_CYCLIC ? chunk : MPI_DISTRIBUTE_DFLT_DARG;
            axes[i] = (struct axis){taken[i] * grid[i], taken[i], coordinate * chunk, chunk, chunk * grid[i]};
            processes *= grid[i];
            process = process * grid[i] + coordinate;
        }
        sizes[i] = axes[i].size, firsts[i] = axes[i].first;
    }
    *extent = add_array(copies, axes, dimensions, order, count, old->extent) * old->extent;

    MPI_Datatype type;
    if (combiner == SUBARRAY) MPI_Type_create_subarray(dimensions, sizes, taken, firsts, order, old->type, &type);
    else MPI_Type_create_darray(processes, process, dimensions, sizes, ways, chunks, grid, order, old->type, &type);
    return type;
}

static void adopt(struct part *part, enum combiner combiner, MPI_Datatype type) {
    char inner[sizeof part->layout.name];
    strcpy(inner, part->layout.name);
    snprintf(part->layout.name, sizeof inner, "%s(%.50s)", names[combiner], inner);
    free_type(&part->layout);
    part->layout.type = type; /* Only the outermost type is committed. */
    part->layout.owned = true;
}

static void append_runs(struct layout *layout, const struct layout *from, MPI_Aint shift) {
    for (int i = 0; i < from->runs; i++) layout->offsets[layout->runs++] = shift + from->offsets[i];
}

/* Makes `part` a type of `count` copies of itself. */
static void repeat(dice *d, enum combiner combiner, struct part *part, int count) {
    const struct layout old = part->layout;
    struct copies copies = {0};
    MPI_Datatype type;
    MPI_Aint array_extent = 0;
    if (combiner >= SUBARRAY && part->lower) combiner = HINDEXED; /* An array's bounds would not hold its data. */
    if (combiner == CONTIGUOUS) {
        add_copies(&copies, 0, count, old.extent);
        CONSTRUCT(d, MPI_Type_contiguous, count, old.type, &type);
    } else if (combiner <= HVECTOR) {
        type = strided(d, combiner, &old, count, &copies);
    } else if (combiner <= HINDEXED_BLOCK) {
        type = listed(d, combiner, &old, count, &copies);
    } else {
        type = array(d, combiner, &old, count, &copies, &array_extent);
    }

    MPI_Aint lowest = copies.at[0], highest = copies.at[0];
    part->layout.runs = 0;
    for (int i = 0; i < count; i++) {
        append_runs(&part->layout, &old, copies.at[i]);
        if (copies.at[i] < lowest) lowest = copies.at[i];
        if (copies.at[i] > highest) highest = copies.at[i];
    }
    part->lower += array_extent ? 0 : lowest;
    part->layout.extent = array_extent ? array_extent : highest - lowest + old.extent;
    adopt(part, combiner, type);
}

static void resize(dice *d, struct part *part, int before, int after) {
    MPI_Datatype type;
    (void)d;
    part->lower -= before * part->layout.element_extent;
    part->layout.extent += (before + after) * part->layout.element_extent;
    CONSTRUCT(d, MPI_Type_create_resized, part->layout.type, part->lower, part->layout.extent, &type);
    adopt(part, RESIZED, type);
}

static struct part nest(dice *d, const struct part *run, int runs, int depth);

/* Fields of different types, from the last to the first in memory if `backwards`. */
static struct part record(dice *d, const struct part *run, int runs, int depth) {
    struct part fields[MOST_FIELDS], whole = *run;
    MPI_Datatype types[MOST_FIELDS] = {0}, type;
    MPI_Aint starts[MOST_FIELDS] = {0};
    int lengths[MOST_FIELDS] = {0}, count = 0;
    for (int left = runs; left; count++) {
        int share = count == MOST_FIELDS - 1 ? left : 1 + roll(d, left);
        lengths[count] = roll_divisor(d, share);
        fields[count] = nest(d, run, share / lengths[count], depth - 1);
        types[count] = fields[count].layout.type;
        left -= share;
    }
    bool backwards = one_in(d, 3);
    whole.layout.extent = whole.layout.runs = 0;
    for (int i = 0; i < count; i++) {
        int field = backwards ? count - 1 - i : i;
        starts[field] = whole.layout.extent - fields[field].lower;
        whole.layout.extent += lengths[field] * fields[field].layout.extent + roll(d, 2) * run->layout.element_extent;
    }
    MPI_Type_create_struct(count, lengths, starts, types, &type);
    strcpy(whole.layout.name, fields[0].layout.name);
    for (int field = 0; field < count; field++) {
        for (int i = 0; i < lengths[field]; i++)
            append_runs(&whole.layout, &fields[field].layout, starts[field] + i * fields[field].layout.extent);
        free_type(&fields[field].layout);
    }
    adopt(&whole, STRUCT, type);
    resize(d, &whole, 0, 0); /* The hosts disagree on the bounds of a struct in which only some fields were resized. */
    return whole;
}

static struct part nest(dice *d, const struct part *run, int runs, int depth) {
    if (depth <= 0 && runs == 1) return *run;
    enum combiner combiner = roll(d, depth > 0 ? COMBINERS : OF_COPIES);
    if (combiner == STRUCT) return record(d, run, runs, depth);
    int copies = combiner >= OF_COPIES ? 1 : depth > 0 ? roll_divisor(d, runs) : runs;
    struct part part = nest(d, run, runs / copies, depth - 1);
    if (combiner == RESIZED) {
        int before = roll(d, 2);
        resize(d, &part, before, roll(d, 3));
    } else if (combiner == DUP) {
        MPI_Datatype type;
        MPI_Type_dup(part.layout.type, &type);
        adopt(&part, DUP, type);
    } else {
        repeat(d, combiner, &part, copies);
    }
    return part;
}

struct layout draw_nested(dice *d, const struct layout *run, int runs) {
    struct part borrowed = {*run, 0};
    borrowed.layout.owned = false;
    for (;;) {
        struct part part = nest(d, &borrowed, runs, 1 + roll(d, DEEPEST));
        MPI_Type_commit(&part.layout.type);
        if (part.layout.extent <= SPARSEST * runs * run->extent && !misreads_type(&part.layout, part.lower)) return part.layout;
        free_type(&part.layout);
    }
}
