/* Requests that only the host can advance. They are completed by the same calls as the collectives. */
#include "random.h"

enum companion { RECEIVE, SEND, PERSISTENT_RECEIVE, PERSISTENT_SEND, GENERALIZED, FILE_ACCESS, IDUP, COMPANIONS };
enum { FILE_WORDS = 64 };

static MPI_Comm messages, duplicate;
static MPI_Request persistent[2], held = MPI_REQUEST_NULL, idup = MPI_REQUEST_NULL;
static MPI_File file;
static int next, previous, round, frees;
static int outgoing, incoming, persistent_incoming, words[FILE_WORDS], written_in_round;
static bool accessing, reading;

const char *companion_name(int index) {
    static const char *const names[] = {"receive",     "send",        "persistent receive", "persistent send",
                                        "generalized", "file access", "idup"};
    return names[index];
}

static int on_query(void *state, MPI_Status *status) {
    (void)state;
    status->MPI_SOURCE = status->MPI_TAG = MPI_UNDEFINED;
    MPI_Status_set_cancelled(status, false);
    return MPI_Status_set_elements(status, MPI_BYTE, 0);
}

static int on_free(void *state) {
    ++*(int *)state;
    return MPI_SUCCESS;
}

static int on_cancel(void *state, int complete) {
    (void)state, (void)complete;
    fail(NULL, "a generalized request was cancelled");
}

void prepare_companions(void) {
    next = (world_rank + 1) % world_size, previous = (world_rank + world_size - 1) % world_size;
    MPI_Comm_dup(MPI_COMM_WORLD, &messages);
    MPI_Recv_init(&persistent_incoming, 1, MPI_INT, previous, 0, messages, &persistent[0]);
    MPI_Send_init(&outgoing, 1, MPI_INT, next, 0, messages, &persistent[1]);

    char name[512];
    int job = getpid();
    MPI_Bcast(&job, 1, MPI_INT, 0, messages);
    MPI_Datatype interleaved;
    snprintf(name, sizeof name, "%s/colltune-random-%d", scratch_directory(), job);
    int code = MPI_File_open(MPI_COMM_WORLD, name, MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file);
    REQUIRE(code == MPI_SUCCESS, "cannot create %s", name);
    MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);
    MPI_Type_vector(FILE_WORDS / 16, 16, 16 * world_size, MPI_INT, &interleaved);
    MPI_Type_commit(&interleaved);
    MPI_File_set_view(file, 16 * world_rank * sizeof(int), MPI_INT, interleaved, "native", MPI_INFO_NULL);
    MPI_Type_free(&interleaved);
}

void put_companions_away(void) {
    MPI_File_close(&file);
    MPI_Request_free(&persistent[0]);
    MPI_Request_free(&persistent[1]);
    MPI_Comm_free(&messages);
}

void begin_idup(const struct member *parent) {
#if HAS_MPI_3
    MPI_Comm_idup(parent->comm, &duplicate, &idup);
#else
    REQUIRE(!parent, "this host has no MPI_Comm_idup");
#endif
}

MPI_Comm take_duplicate(void) { return duplicate; }

static int word_in_file(int index) { return written_in_round + index * world_size + world_rank; }

/* Writes this rank's part of the file, or reads back what it wrote. */
static void access_file(bool collective, MPI_Request *request) {
    static int accesses;
    accessing = true;
    reading = accesses++ % 2;
    if (reading) {
        MPI_File_sync(file); /* In a collective write, another rank may have written this one's part. */
        MPI_Barrier(messages);
        MPI_File_sync(file);
    } else {
        MPI_Barrier(messages);
        written_in_round = round;
    }
    for (int i = 0; i < FILE_WORDS; i++) words[i] = reading ? -1 : word_in_file(i);
    if (!collective && reading) MPI_File_iread_at(file, 0, words, FILE_WORDS, MPI_INT, request);
    if (!collective && !reading) MPI_File_iwrite_at(file, 0, words, FILE_WORDS, MPI_INT, request);
#if HAS_MPI_3
    if (collective && reading) MPI_File_iread_at_all(file, 0, words, FILE_WORDS, MPI_INT, request);
    if (collective && !reading) MPI_File_iwrite_at_all(file, 0, words, FILE_WORDS, MPI_INT, request);
#endif
}

/* Starts some of them, the same on all ranks. Returns how much of the array is in use. */
int start_companions(dice *shared, MPI_Request *requests) {
    for (int i = 0; i < COMPANIONS; i++) requests[i] = MPI_REQUEST_NULL;
    outgoing = ++round + world_rank;
    if (one_in(shared, 100) && keeps_interleaved_writes()) access_file(one_in(shared, 2) && HAS_MPI_3, &requests[FILE_ACCESS]);
    if (one_in(shared, 3)) {
        MPI_Irecv(&incoming, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &requests[RECEIVE]);
        MPI_Isend(&outgoing, 1, MPI_INT, next, 0, MPI_COMM_WORLD, &requests[SEND]);
    }
    if (one_in(shared, 6)) {
        MPI_Startall(2, persistent);
        requests[PERSISTENT_RECEIVE] = persistent[0], requests[PERSISTENT_SEND] = persistent[1];
    }
    if (one_in(shared, 6)) {
        frees = 0;
        MPI_Grequest_start(on_query, on_free, on_cancel, &frees, &held);
        requests[GENERALIZED] = held;
    }
    requests[IDUP] = idup;
    idup = MPI_REQUEST_NULL;
    int length = COMPANIONS;
    while (length && requests[length - 1] == MPI_REQUEST_NULL) length--;
    return length;
}

bool is_accessing_file(void) { return accessing; }

/* The generalized request stays incomplete until this rank releases it. */
bool is_held_back(MPI_Request request) { return held != MPI_REQUEST_NULL && request == held; }

void release_held_request(void) {
    if (held != MPI_REQUEST_NULL) MPI_Grequest_complete(held);
    held = MPI_REQUEST_NULL;
}

void check_companion(int index, MPI_Request *request) {
    bool persists = index == PERSISTENT_RECEIVE || index == PERSISTENT_SEND;
    if (persists == (*request == MPI_REQUEST_NULL)) fail(NULL, "a companion's handle is wrong after completion");
    if (index == RECEIVE && incoming != round + previous) fail(NULL, "a point-to-point message is wrong");
    if (index == PERSISTENT_RECEIVE && persistent_incoming != round + previous) fail(NULL, "a persistent message is wrong");
    if (index == GENERALIZED && held != MPI_REQUEST_NULL) fail(NULL, "a generalized request completed by itself");
    if (index == GENERALIZED && frees != 1) fail(NULL, "a generalized request was not freed once");
    if (index == FILE_ACCESS) accessing = false;
    for (int i = 0; index == FILE_ACCESS && reading && i < FILE_WORDS; i++)
        if (words[i] != word_in_file(i)) fail(NULL, "the file holds other data than was written");
}
