/* What a program expects to move on while it is in a collective, and where it expects a collective to move on. */
#include "differential.h"

enum { LONG_WORDS = 1 << 16, DATA_TAG = 1 };
static unsigned message[2 * LONG_WORDS];

static int after(int rank) { return (rank + 1) % now.size; }
static int before(int rank) { return (rank + now.size - 1) % now.size; }

static MPI_Datatype every_other_word(void) {
    static MPI_Datatype type = MPI_DATATYPE_NULL;
    if (type != MPI_DATATYPE_NULL) return type;
    MPI_Type_vector(LONG_WORDS, 1, 2, MPI_UNSIGNED, &type);
    MPI_Type_commit(&type);
    return type;
}

/* Completes the call in the round's form of Wait or Test. */
static void finish_in_some_form(struct attempt *attempt) {
    MPI_Request *request = &attempt->request;
    MPI_Status status;
    for (int done = attempt->form == BLOCKING_FORM, index; !done;) {
        switch (now.round % 9) {
        case 0: MPI_Test(request, &done, &status); break;
        case 1: MPI_Testany(1, request, &index, &done, &status); break;
        case 2: MPI_Testsome(1, request, &done, &index, &status); break;
        case 3: MPI_Testall(1, request, &done, &status); break;
        case 4: MPI_Waitany(1, request, &index, &status), done = true; break;
        case 5: MPI_Waitsome(1, request, &done, &index, &status); break;
        case 6: MPI_Waitall(1, request, &status), done = true; break;
        case 7:
            MPI_Request_get_status(*request, &done, &status);
            if (done) await(attempt);
            break;
        default: await(attempt), done = true;
        }
    }
    judge(attempt);
}

/* The odd rank enters only when it has a long message from a rank that is already inside. */
static void message_passes_under_the_call(void) {
    static char attached[2 * sizeof message];
    struct attempt *attempt = set_up();
    MPI_Request request = MPI_REQUEST_NULL;
    if (now.rank == before(now.odd_rank)) {
        if (now.way == 0) MPI_Isend(message, 1, every_other_word(), now.odd_rank, DATA_TAG, now.comm, &request);
        if (now.way == 1) MPI_Irecv(message, 1, every_other_word(), now.odd_rank, DATA_TAG, now.comm, &request);
        if (now.way == 2) MPI_Buffer_attach(attached, sizeof attached), MPI_Bsend(message, LONG_WORDS, MPI_UNSIGNED, now.odd_rank, DATA_TAG, now.comm);
    } else if (now.rank == now.odd_rank) {
        if (now.way == 1) MPI_Ssend(message, LONG_WORDS, MPI_UNSIGNED, before(now.rank), DATA_TAG, now.comm);
        else MPI_Recv(message, 1, every_other_word(), before(now.rank), DATA_TAG, now.comm, MPI_STATUS_IGNORE);
    }
    start(attempt);
    finish_in_some_form(attempt);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (now.rank == before(now.odd_rank) && now.way == 2) MPI_Buffer_detach(&(void *){NULL}, &(int){0});
}

/* The odd rank first adds to a counter in the window of a rank that is already inside. */
static void window_is_served_under_the_call(void) {
    static MPI_Win window;
    static int counter;
    static int target;
    if (now.round == 0) {
        MPI_Win_create(&counter, sizeof counter, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
        target = rank_in(MPI_COMM_WORLD);
        MPI_Sendrecv_replace(&target, 1, MPI_INT, before(now.rank), DATA_TAG, after(now.rank), DATA_TAG, now.comm, MPI_STATUS_IGNORE);
    }
    if (now.rank == now.odd_rank) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, window);
        MPI_Fetch_and_op(&(int){1}, &(int){0}, MPI_INT, target, 0, MPI_SUM, window);
        MPI_Win_unlock(target, window);
    }
    struct attempt *attempt = set_up();
    start(attempt);
    finish_in_some_form(attempt);
    if (now.round == now.rounds - 1) MPI_Win_free(&window);
}

/* The odd rank completes the collective before it joins the others in some other call. */
static void call_passes_under_another(void) {
    struct attempt *attempt = set_up();
    MPI_Comm copy;
    start(attempt);
    if (now.rank == now.odd_rank) await(attempt);
    if (now.way == 0) carry_out(set_up_on(now.comm, ALLREDUCE, BLOCKING_FORM));
    if (now.way == 1) carry_out(set_up_on(now.twin, ALLGATHER, NONBLOCKING_FORM));
    if (now.way == 2) MPI_Comm_split(now.twin, 0, 0, &copy), MPI_Comm_free(&copy);
    for (int rank = 0; now.way > 2 && now.rank == now.odd_rank && rank < now.size; rank++)
        if (rank != now.rank) tell(rank);
    if (now.way > 2 && now.rank != now.odd_rank) {
        if (now.way == 3) MPI_Probe(now.odd_rank, WORD_TAG, now.comm, MPI_STATUS_IGNORE);
        for (int found = now.way != 4; !found;) MPI_Iprobe(now.odd_rank, WORD_TAG, now.comm, &found, MPI_STATUS_IGNORE);
        hear_from(now.odd_rank);
    }
    if (now.rank != now.odd_rank) await(attempt);
    judge(attempt);
}

/* A short message that was sent before all met has come when they part. */
static void probe_after_the_call(void) {
    int has_come;
    tell(after(now.rank));
    carry_out(set_up());
    MPI_Iprobe(before(now.rank), WORD_TAG, now.comm, &has_come, MPI_STATUS_IGNORE);
    intend(has_come, "a message that was sent before the call has not come");
    hear_from(before(now.rank));
}

/* The sender's only MPI calls are collectives, and it is always the last to enter them. */
static void calls_alone_deliver_a_message(void) {
    enum { MOST_CALLS = 500 };
    if (now.round % 8) return;
    MPI_Request request = MPI_REQUEST_NULL;
    bool sends = now.rank == now.odd_rank, receives = now.rank == after(now.odd_rank);
    if (sends) MPI_Isend(message, 1, every_other_word(), after(now.rank), DATA_TAG, now.comm, &request);
    if (receives) MPI_Irecv(message, 1, every_other_word(), now.odd_rank, DATA_TAG, now.comm, &request);
    int has_come = false;
    for (int call = 0; !has_come && call < MOST_CALLS; call++) {
        if (receives) MPI_Test(&request, &has_come, MPI_STATUS_IGNORE);
        if (sends) usleep(200);
        MPI_Allreduce(MPI_IN_PLACE, &has_come, 1, MPI_INT, MPI_MAX, now.comm);
    }
    intend(has_come, "the message has not come after %d calls", MOST_CALLS);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* A rank that has left the call computes, and makes no MPI call until all have left. */
static void no_call_after_the_call(void) {
    struct attempt *attempt = set_up();
    start(attempt);
    await(attempt);
    meet(false);
    judge(attempt);
}

/* Sparse exchange by consensus: synchronous sends, and then a barrier that is polled while messages are taken. */
static void barrier_ends_an_exchange(void) {
    MPI_Request sent, barrier = MPI_REQUEST_NULL;
    int taken = 0, tag = DATA_TAG + now.round % 2;
    MPI_Issend(NULL, 0, MPI_INT, now.way ? after(now.rank) : now.root, tag, now.comm, &sent);
    for (int is_over = false, flag; !is_over;) {
        MPI_Iprobe(MPI_ANY_SOURCE, tag, now.comm, &flag, MPI_STATUS_IGNORE);
        if (flag) MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, tag, now.comm, MPI_STATUS_IGNORE), taken++;
        if (barrier != MPI_REQUEST_NULL) MPI_Test(&barrier, &is_over, MPI_STATUS_IGNORE);
        else if (MPI_Test(&sent, &flag, MPI_STATUS_IGNORE), flag) MPI_Ibarrier(now.comm, &barrier);
    }
    observe("the number of messages", &taken, sizeof taken);
}

/* A receive for anything stays posted on the communicator and on the world, as a listener's does. */
static void wildcards_stay_unmatched(void) {
    MPI_Request requests[2];
    MPI_Irecv(message, LONG_WORDS, MPI_UNSIGNED, MPI_ANY_SOURCE, MPI_ANY_TAG, now.comm, &requests[0]);
    MPI_Irecv(message + LONG_WORDS, LONG_WORDS, MPI_UNSIGNED, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &requests[1]);
    carry_out(set_up());
    for (int i = 0, is_cancelled; i < COUNT_OF(requests); i++) {
        MPI_Status status;
        MPI_Cancel(&requests[i]);
        MPI_Wait(&requests[i], &status);
        MPI_Test_cancelled(&status, &is_cancelled);
        intend(is_cancelled, "a wildcard receive took a message");
    }
}

const struct bend progress_bends[] = {
    BEND(message_passes_under_the_call, EVERY_KIND, 3, 0),
    BEND(window_is_served_under_the_call, SYNCHRONISING, 1, SHORT),
    BEND(call_passes_under_another, EVERY_KIND, 6, REQUESTS),
    BEND(probe_after_the_call, SYNCHRONISING, 1, SHORT),
    BEND(calls_alone_deliver_a_message, 1 << ALLREDUCE, 1, BLOCKS),
    BEND(no_call_after_the_call, EVERY_KIND, 1, 0),
    BEND(barrier_ends_an_exchange, 1 << BARRIER, 2, REQUESTS),
    BEND(wildcards_stay_unmatched, EVERY_KIND, 1, 0),
    {0},
};
