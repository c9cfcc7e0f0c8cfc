/* Requests that only the host can advance, beside colltune's, and the hosts' other functions that take requests. */
#include "calls.h"
#include <pthread.h>

enum form { WAITALL, TESTALL, WAITANY, TESTANY, WAITSOME, TESTSOME, TEST_EACH, FORMS };
enum { STEPS = 12 * FORMS };
static int rank, size;

/* Uses one form until both requests are done. */
static void complete_both(enum form form, MPI_Request *requests) {
    MPI_Status statuses[2];
    int done, indices[2];
    while (requests[0] != MPI_REQUEST_NULL || requests[1] != MPI_REQUEST_NULL) {
        switch (form) {
        case WAITALL: MPI_Waitall(2, requests, statuses); break;
        case TESTALL: MPI_Testall(2, requests, &done, statuses); break;
        case WAITANY: MPI_Waitany(2, requests, indices, statuses); break;
        case TESTANY: MPI_Testany(2, requests, indices, &done, statuses); break;
        case WAITSOME: MPI_Waitsome(2, requests, &done, indices, statuses); break;
        case TESTSOME: MPI_Testsome(2, requests, &done, indices, statuses); break;
        default:
            MPI_Test(&requests[0], &done, statuses);
            MPI_Test(&requests[1], &done, statuses);
        }
    }
}

/* MPICH 4.0's MPI_Waitsome polls such requests only once, by itself. */
static enum form form_for_polled_request(int step) { return step % FORMS == WAITSOME ? TESTSOME : step % FORMS; }

/* The other ranks begin their sum only when the file access is done, which needs rank 0 to advance its own. */
static void file_access_first(void) {
    enum { WORDS = 512 };
    int words[WORDS];
    MPI_File file;
    MPI_Datatype share;
    MPI_Type_vector(WORDS / 4, 4, 4 * size, MPI_INT, &share);
    MPI_Type_commit(&share);
    MPI_File_open(MPI_COMM_WORLD, "shares", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);
    MPI_File_set_view(file, 4 * rank * sizeof(int), MPI_INT, share, "native", MPI_INFO_NULL);
    for (int step = 0; step < STEPS; step++) {
        struct call call;
        MPI_Request requests[2];
        int access = step / FORMS % 2, reads = step % 2;
        for (int i = 0; i < WORDS; i++) words[i] = reads ? -1 : step + i + rank;
        if (reads) MPI_File_iread_at_all(file, 0, words, WORDS, MPI_INT, &requests[access]);
        else MPI_File_iwrite_at_all(file, 0, words, WORDS, MPI_INT, &requests[access]);
        if (rank > 0) MPI_Wait(&requests[access], MPI_STATUS_IGNORE);
        begin(&call, ALLREDUCE, MPI_COMM_WORLD, 2, step, &requests[!access]);
        complete_both(form_for_polled_request(step), requests);
        check(&call);
        for (int i = 0; i < WORDS; i++) REQUIRE(words[i] == step - reads + i + rank, "step %d: word %d is wrong", step, i);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_File_close(&file);
    MPI_Type_free(&share);
}

struct errand {
    MPI_Request request;
    int polls, frees;
};

static int on_query(void *errand, MPI_Status *status) {
    (void)errand;
    MPI_Status_set_cancelled(status, false);
    return MPI_Status_set_elements(status, MPI_BYTE, 0);
}

static int on_free(void *errand) {
    ((struct errand *)errand)->frees++;
    return MPI_SUCCESS;
}

static int on_cancel(void *errand, int complete) {
    (void)errand, (void)complete;
    return MPI_SUCCESS;
}

static void *complete_later(void *errand) {
    usleep(300);
    MPI_Grequest_complete(((struct errand *)errand)->request);
    return NULL;
}

static void completed_by_a_thread(void) {
    for (int step = 0; step < STEPS; step++) {
        struct call call;
        struct errand errand = {0};
        pthread_t thread;
        MPI_Request requests[2];
        MPI_Grequest_start(on_query, on_free, on_cancel, &errand, &errand.request);
        requests[step % 2] = errand.request;
        begin(&call, ALLGATHER, MPI_COMM_WORLD, 2, step, &requests[!(step % 2)]);
        REQUIRE(!pthread_create(&thread, NULL, complete_later, &errand), "no thread");
        complete_both(step % FORMS, requests);
        pthread_join(thread, NULL);
        check(&call);
        REQUIRE(errand.frees == 1, "the request was freed %d times", errand.frees);
    }
}

#if defined(MPICH_NUMVERSION) && !defined(MPI_ABI)
static int errands_done;

static int on_poll(void *state, MPI_Status *status) {
    struct errand *errand = state;
    (void)status;
    if (++errand->polls != 20) return MPI_SUCCESS;
    raise_flag("polled", errands_done++);
    return MPI_Grequest_complete(errand->request);
}

static int on_wait(int count, void **errands, double timeout, MPI_Status *status) {
    (void)timeout;
    for (int i = 0; i < count; i++)
        while (((struct errand *)errands[i])->polls < 20) on_poll(errands[i], status);
    return MPI_SUCCESS;
}

/* MPICH's generalized request with a poll function. The others begin only when rank 0 has polled it to its end. */
static void polled_request(void) {
    for (int step = 0; step < STEPS; step++) {
        struct call call;
        struct errand errand = {.request = MPI_REQUEST_NULL};
        MPI_Request requests[2];
        if (rank == 0) MPIX_Grequest_start(on_query, on_free, on_cancel, on_poll, on_wait, &errand, &errand.request);
        else await_flag("polled", step);
        requests[0] = errand.request;
        begin(&call, ALLREDUCE, MPI_COMM_WORLD, 2, step, &requests[1]);
        complete_both(form_for_polled_request(step), requests);
        check(&call);
    }
}
#endif

/* Rank 0 asks while the others cannot have begun, and then until the answer is yes. It must then have the result. */
static void ask_without_completing(bool (*is_complete)(MPI_Request)) {
    for (int step = 0; step < STEPS; step++) {
        struct call call;
        MPI_Request request;
        int early;
        if (rank > 0) MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        begin(&call, step % 2 ? ALLREDUCE : ALLTOALLV, MPI_COMM_WORLD, step % 3 ? 2 : 9000, step, &request);
        REQUIRE(rank > 0 || !is_complete(request), "call %d is complete before the others have begun", step);
        for (int other = 1; rank == 0 && other < size; other++) MPI_Send(NULL, 0, MPI_INT, other, 0, MPI_COMM_WORLD);
        while (!is_complete(request)) MPI_Iprobe(MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &early, MPI_STATUS_IGNORE);
        check(&call);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

static bool by_status(MPI_Request request) {
    int done;
    MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
    return done;
}

static void get_status(void) { ask_without_completing(by_status); }

#if MPI_VERSION >= 5
static bool by_status_of_all(MPI_Request request) {
    int done;
    MPI_Request_get_status_all(2, (MPI_Request[]){MPI_REQUEST_NULL, request}, &done, MPI_STATUSES_IGNORE);
    return done;
}

static bool by_status_of_any(MPI_Request request) {
    int index, done;
    MPI_Request_get_status_any(2, (MPI_Request[]){MPI_REQUEST_NULL, request}, &index, &done, MPI_STATUS_IGNORE);
    REQUIRE(!done || index == 1, "request %d is the complete one", index);
    return done;
}

static bool by_status_of_some(MPI_Request request) {
    int count, indices[2];
    MPI_Request_get_status_some(2, (MPI_Request[]){MPI_REQUEST_NULL, request}, &count, indices, MPI_STATUSES_IGNORE);
    REQUIRE(count == 0 || (count == 1 && indices[0] == 1), "%d requests are complete", count);
    return count;
}

static void get_status_of_many(void) {
    ask_without_completing(by_status_of_all);
    ask_without_completing(by_status_of_any);
    ask_without_completing(by_status_of_some);
}
#endif

#if MPI_VERSION >= 5 && !defined(MPI_ABI)
static bool by_extension(MPI_Request request) { return MPIX_Request_is_complete(request); }
static void request_is_complete(void) { ask_without_completing(by_extension); }
#endif

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        SCENARIO(file_access_first), SCENARIO(completed_by_a_thread), SCENARIO(get_status),
#if defined(MPICH_NUMVERSION) && !defined(MPI_ABI)
        SCENARIO(polled_request),
#endif
#if MPI_VERSION >= 5
        SCENARIO(get_status_of_many),
#endif
#if MPI_VERSION >= 5 && !defined(MPI_ABI)
        SCENARIO(request_is_complete),
#endif
    };
    int provided;
    bool threads = argc > 1 && !strcmp(argv[1], "completed_by_a_thread");
    MPI_Init_thread(&argc, &argv, threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
    rank = rank_in(MPI_COMM_WORLD), size = size_of(MPI_COMM_WORLD);
    run_scenarios(argv, scenarios, COUNT_OF(scenarios));
    return pass();
}
