/* Derived datatypes, each with the place of every element worked out here and not asked of MPI. */
#include "random.h"

enum way {
    CONTIGUOUS, DUPLICATE, DENSE_WAYS,
    STRIDED = DENSE_WAYS, PERMUTED, SUBARRAY, PADDED, USUAL_WAYS,
    REVERSED = USUAL_WAYS, SHIFTED, INTERLEAVED, DESCENDING, WAYS
};

struct layout plain_layout(const struct element *element) {
    return (struct layout){"plain", element->type, false, 1, 1, {0}, element->extent, element->extent};
}

void free_type(struct layout *layout) {
    if (layout->owned) MPI_Type_free(&layout->type);
    layout->owned = false;
}

void replace_type(struct layout *layout, MPI_Datatype type) {
    free_type(layout);
    MPI_Type_commit(&type);
    layout->type = type;
    layout->owned = true;
}

static void resize(struct layout *layout, MPI_Datatype *type, MPI_Aint lower_bound, MPI_Aint extent) {
    MPI_Datatype inner = *type;
    MPI_Type_create_resized(inner, lower_bound, extent, type);
    MPI_Type_free(&inner);
    layout->extent = extent;
}

static void space(struct layout *layout, MPI_Aint first, MPI_Aint step) {
    for (int i = 0; i < layout->runs; i++) layout->offsets[i] = first + i * step;
}

/* A type of `n` runs, made in one of the ways that are apt to be mistaken for something simpler. */
static struct layout arrange(dice *d, enum way way, const struct layout *run, int n) {
    static const char *const names[] = {"contiguous", "duplicate", "strided", "permuted",    "subarray",
                                        "padded",     "reversed",  "shifted", "interleaved", "descending"};
    int order[MOST_RUNS];
    MPI_Aint unit = run->extent;
    MPI_Datatype base = run->type, type;
    struct layout layout = {"", base, false, n, run->run, {0}, run->element_extent, n * unit};
    strcpy(layout.name, names[way]);
    space(&layout, 0, unit);
    switch (way) {
    case CONTIGUOUS: MPI_Type_contiguous(n, base, &type); break;
    case DUPLICATE: MPI_Type_dup(base, &type); break;
    case STRIDED: {
        int stride = 2 + roll(d, 2);
        space(&layout, 0, stride * unit);
        layout.extent = ((n - 1) * stride + 1) * unit;
        MPI_Type_vector(n, 1, stride, base, &type);
        break;
    }
    case REVERSED: /* As large as its extent, with a negative lower bound. */
        space(&layout, 0, -unit);
        MPI_Type_create_hindexed_block(n, 1, layout.offsets, base, &type);
        break;
    case PERMUTED: /* As large as its extent, from 0, and still not in order. */
        shuffle(d, order, n);
        for (int i = 0; i < n; i++) layout.offsets[i] = order[i] * unit;
        MPI_Type_create_indexed_block(n, 1, order, base, &type);
        break;
    case SHIFTED: {
        MPI_Aint lower_bound, extent;
        space(&layout, (roll(d, 9) - 4) * unit, unit);
        MPI_Type_create_struct(1, &n, layout.offsets, &base, &type);
        /* On Windows, Intel MPI pads a struct of longs as if they had 8 bytes. */
        MPI_Type_get_extent(type, &lower_bound, &extent);
        if (extent != n * unit) resize(&layout, &type, lower_bound, n * unit);
        break;
    }
    case PADDED: {
        int before = roll(d, 3);
        MPI_Type_contiguous(n, base, &type);
        resize(&layout, &type, -before * unit, (before + n + roll(d, 3)) * unit);
        break;
    }
    case INTERLEAVED: /* Successive instances reach into each other, as the columns of a matrix do. */
        space(&layout, 0, (n + 1) * unit);
        MPI_Type_vector(n, 1, n + 1, base, &type);
        resize(&layout, &type, 0, n * unit);
        break;
    case SUBARRAY:
        space(&layout, unit, 3 * unit);
        layout.extent = 3 * n * unit;
        MPI_Type_create_subarray(2, (int[]){n, 3}, (int[]){n, 1}, (int[]){0, 1}, MPI_ORDER_C, base, &type);
        break;
    default:
        MPI_Type_contiguous(n, base, &type);
        resize(&layout, &type, 0, -n * unit);
    }
    replace_type(&layout, type);
    return layout;
}

/* A type whose number of elements divides the granule. */
struct layout draw_layout(dice *d, const struct plan *plan) {
    struct layout run = plain_layout(plan->element), layout;
    if (plan->run > 1) {
        MPI_Datatype type;
        MPI_Type_contiguous(plan->run, run.type, &type);
        replace_type(&run, type);
        run.run = plan->run, run.extent *= plan->run;
    }
    if (plan->layouts != DENSE && one_in(d, 2)) {
        layout = draw_nested(d, &run, one_in(d, 2) ? plan->runs : roll_divisor(d, plan->runs));
    } else {
        /* The hosts' collectives expect the data to lie within a positive extent. */
        enum way way = roll(d, plan->layouts == DENSE ? DENSE_WAYS : plan->on_host ? USUAL_WAYS : WAYS);
        layout = arrange(d, way, &run, way == DUPLICATE ? 1 : roll_divisor(d, plan->runs));
    }
    free_type(&run);
    return layout;
}
