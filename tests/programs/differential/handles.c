/* Bends of the lives of requests, communicators and datatypes. */
#include "differential.h"

/* The type is freed under the call, and its handle goes to one with another layout. */
static void type_is_freed_under_the_call(void) {
    struct attempt *attempt = set_up();
    MPI_Datatype type, successor;
    MPI_Type_contiguous(1, MPI_UNSIGNED, &type);
    MPI_Type_commit(&type);
    if (bends_here()) set_type(&attempt->call, type);
    submit(attempt);
    MPI_Type_free(&type);
    MPI_Type_vector(2, 1, 3, MPI_SHORT, &successor);
    MPI_Type_commit(&successor);
    if (now.form == PERSISTENT_FORM) MPI_Start(&attempt->request);
    finish(attempt);
    MPI_Type_free(&successor);
}

/* Hosts free a communicator without waiting, so ranks do it when their objects go: in turn, or only some of them. */
static void communicator_is_freed_alone(void) {
    MPI_Comm comm;
    if (now.round % 4) return;
    MPI_Comm_dup(now.comm, &comm);
    for (int call = 0; call < 4; call++) carry_out(set_up_on(comm, now.kind, now.form));
    if (now.rank > 0) hear_from(now.rank - 1);
    if (now.way == 0 || bends_here()) MPI_Comm_free(&comm);
    if (now.rank < now.size - 1) tell(now.rank + 1);
}

/* The root has sent and has freed the communicator before the others come. */
static void root_is_gone_before_the_call(void) {
    MPI_Comm comm;
    if (now.round % 4) return;
    MPI_Comm_dup(now.comm, &comm);
    if (now.way) carry_out(set_up_on(comm, ALLREDUCE, BLOCKING_FORM));
    if (now.rank != now.root) hear_from(now.root);
    carry_out(set_up_on(comm, now.kind, now.form));
    MPI_Comm_free(&comm);
    for (int rank = 0; now.rank == now.root && rank < now.size; rank++)
        if (rank != now.root) tell(rank);
}

/* A sender takes its short message for sent. It never waits for the request. */
static void sender_forgets_its_request(void) {
    now.form = NONBLOCKING_FORM;
    struct attempt *attempt = set_up();
    start(attempt);
    if (!is_sender(now.rank)) finish(attempt);
}

/* Handles pass through Fortran's integers, and a copy of the request is what is waited for. */
static void handles_are_converted(void) {
    struct attempt *attempt = set_up();
    attempt->call.comm = MPI_Comm_f2c(MPI_Comm_c2f(now.comm));
    start(attempt);
    attempt->request = MPI_Request_f2c(MPI_Request_c2f(attempt->request));
    MPI_Status status = {.MPI_ERROR = 77};
    int seen[2];
    MPI_Wait(&attempt->request, &status);
    MPI_Test_cancelled(&status, &seen[0]);
    seen[1] = attempt->request == MPI_REQUEST_NULL;
    observe("what the wait reports", seen, sizeof seen);
    intend(status.MPI_ERROR == 77 || status.MPI_ERROR == MPI_SUCCESS, "the status holds an error");
    judge(attempt);
}

static int callbacks;

static int count_copy(MPI_Comm comm, int key, void *state, void *value, void *copy, int *is_copied) {
    (void)comm, (void)key, (void)state;
    callbacks++, *(void **)copy = value, *is_copied = true;
    return MPI_SUCCESS;
}

static int count_deletion(MPI_Comm comm, int key, void *value, void *state) {
    (void)comm, (void)key, (void)value, (void)state;
    callbacks += 1000;
    return MPI_SUCCESS;
}

/* Only some ranks name the communicator, give it hints, or cache something on it. */
static void some_ranks_label_the_communicator(void) {
    int key;
    MPI_Info hints;
    callbacks = 0;
    MPI_Comm_create_keyval(count_copy, count_deletion, &key, NULL);
    MPI_Info_create(&hints);
    MPI_Info_set(hints, "mpi_assert_no_any_tag", "true");
    if (bends_here()) MPI_Comm_set_attr(now.comm, key, &callbacks);
    if (bends_here() && now.way == 1) MPI_Comm_set_name(now.comm, now.variant ? "solver" : "output");
    if (bends_here() && now.way == 2) MPI_Comm_set_info(now.comm, hints);
    carry_out(set_up());
    if (bends_here()) MPI_Comm_delete_attr(now.comm, key);
    observe("the number of callbacks", &callbacks, sizeof callbacks);
    MPI_Info_free(&hints);
    MPI_Comm_free_keyval(&key);
}

/* Every rank makes a persistent call that none starts, at its own place among the other calls. */
static void request_is_never_started(void) {
    if (!HAS_MPI_4) return;
    struct attempt *unused = set_up_on(now.comm, now.kind, PERSISTENT_FORM);
    if (bends_here()) submit(unused);
    carry_out(set_up());
    if (!bends_here()) submit(unused);
    unused->blocks = 0;
    judge(unused);
}

const struct bend handle_bends[] = {
    BEND(type_is_freed_under_the_call, MOVERS, 1, REQUESTS),
    BEND(communicator_is_freed_alone, EVERY_KIND, 2, 0),
    BEND(root_is_gone_before_the_call, FROM_ROOT, 2, SHORT | BLOCKS),
    BEND(sender_forgets_its_request, ROOTED & MOVERS, 1, SHORT | REQUESTS | LITTERS),
    BEND(handles_are_converted, EVERY_KIND, 1, SHORT | REQUESTS),
    BEND(some_ranks_label_the_communicator, EVERY_KIND, 3, SHORT),
    BEND(request_is_never_started, EVERY_KIND, 1, SHORT | BLOCKS),
    {0},
};
