/* Makes the same wrong calls on every rank, and prints what the error handler saw, to compare with the host alone. */
#include "calls.h"

enum mistake { NEGATIVE_COUNT, NULL_TYPE, UNCOMMITTED_TYPE, NULL_OPERATION, UNFIT_OPERATION, BAD_ROOT, NULL_COMM, MISTAKES };

static MPI_Comm comm;
static int handled, handled_elsewhere;

static void on_error(MPI_Comm *where, int *code, ...) {
    (void)code;
    *(*where == comm ? &handled : &handled_elsewhere) += 1;
}

/* False if the collective has no such argument. */
static bool spoil(struct call *call, enum mistake mistake, MPI_Datatype uncommitted) {
    switch (mistake) {
    case NEGATIVE_COUNT:
        call->send_count = call->receive_count = call->send_counts[0] = call->receive_counts[0] = -1;
        return call->kind != BARRIER;
    case NULL_TYPE: set_type(call, MPI_DATATYPE_NULL); return call->kind != BARRIER;
    case UNCOMMITTED_TYPE: set_type(call, uncommitted); return AMONG(call->kind, 1 << BCAST | 1 << ALLTOALL);
    case NULL_OPERATION: call->op = MPI_OP_NULL; return AMONG(call->kind, REDUCTIONS);
    case UNFIT_OPERATION: call->op = MPI_MAXLOC; return AMONG(call->kind, REDUCTIONS);
    case BAD_ROOT: call->root = call->size; return AMONG(call->kind, TO_ROOT | FROM_ROOT);
    default: call->comm = MPI_COMM_NULL; return true;
    }
}

/* Mistakes that a host does not check for, and dies of. */
static bool kills_host(enum kind kind, enum mistake mistake) {
#ifdef OPEN_MPI
    return mistake == NULL_COMM && kind != BARRIER && kind != BCAST;
#else
    return mistake == NEGATIVE_COUNT && AMONG(kind, REDUCTIONS);
#endif
}

int main(int argc, char **argv) {
    MPI_Errhandler handler;
    MPI_Datatype uncommitted;
    MPI_Init(&argc, &argv);
    MPI_Type_contiguous(1, MPI_UNSIGNED, &uncommitted);
    MPI_Comm_create_errhandler(on_error, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    for (int step = 0; step < 2 * KINDS; step++) {
        bool nonblocking = step >= KINDS;
        for (enum mistake mistake = 0; mistake < MISTAKES; mistake++) {
            struct call call;
            MPI_Request request;
            prepare(&call, kind_at(step), comm, 4, step);
            if (!kills_host(call.kind, mistake) && spoil(&call, mistake, uncommitted)) {
                int class;
                handled = handled_elsewhere = 0;
                MPI_Error_class(issue(&call, nonblocking ? &request : NULL), &class);
                REQUIRE(class != MPI_SUCCESS, "%s took mistake %d", kind_name(call.kind), mistake);
                if (call.rank == 0)
                    printf("%s%s, mistake %d: class %d, handled %d times here and %d elsewhere\n", nonblocking ? "i" : "",
                           kind_name(call.kind), mistake, class, handled, handled_elsewhere);
            }
            discard(&call);
            walk(comm, step, 1, nonblocking);
        }
    }
    MPI_Type_free(&uncommitted);
    return pass();
}
