/* The parts of the differential test; main.c describes the whole. */
#pragma once
#include "calls.h"
#include "dice.h"

enum { MOST_IN_JOB = 8, MOST_EPISODES = 1 << 14, VARIANTS = 3 };

enum {
    EVERY_KIND = (1 << ALL_KINDS) - 1,
    WITH_DATA = EVERY_KIND & ~(1 << BARRIER),
    MOVERS = WITH_DATA & ~REDUCTIONS,
    RAGGED_MOVERS = RAGGED & MOVERS,
    ROOTED = TO_ROOT | FROM_ROOT,
    SCANS = 1 << SCAN | 1 << EXSCAN,
    /* No rank can leave these before every other has entered. */
    SYNCHRONISING = 1 << BARRIER | 1 << ALLREDUCE | 1 << ALLGATHER | 1 << ALLTOALL | 1 << REDUCE_SCATTER_BLOCK,
};

/* One thing that real programs do and the standard does not promise, or that only some ranks can see. */
struct bend {
    const char *name;
    void (*round)(void);
    int kinds;
    int ways; /* How many variations `round` tells apart. */
    enum {
        SHORT = 1,     /* Blocks of up to 2,000 bytes. */
        BLOCKS = 2,    /* Only the blocking form. */
        REQUESTS = 4,  /* Only the forms that have a request. */
        EVEN = 8,      /* All blocks are equally long. */
        LITTERS = 16,  /* Messages or requests may be left over, so the communicator is never freed. */
        DISAGREES = 32 /* The ranks disagree about the call, so the library may end the job and say so. */
    } traits;
};
#define BEND(function, ...) {#function, function, __VA_ARGS__}

/* Each list ends with an entry that has no name. */
extern const struct bend argument_bends[], operation_bends[], order_bends[], progress_bends[], handle_bends[], process_bends[];

/* main.c: the episode under way, which is one bend of one call, made for some rounds */

enum form { BLOCKING_FORM, NONBLOCKING_FORM, PERSISTENT_FORM };

struct episode {
    int number;
    const struct bend *bend;
    int way;
    enum kind kind;
    enum form form;
    int count;
    enum { ALL_FULL, UNEVEN, SPARSE } lengths;
    MPI_Comm comm, twin; /* The twin is a duplicate. */
    int rank, size, root, odd_rank;
    enum { ODD_RANK, THE_ROOT, ALL_BUT_ROOT, ALL_RANKS } benders;
    bool has_late_rank;
    uint64_t seed;
    /* Rounds of one variant have the same data, and so must have the same results. */
    int round, rounds, variant;
};

extern struct episode now;
bool bends_here(void);

/* record.c: what the host did, and the comparison with it */

void open_record(const char *path, bool is_recording);
bool is_kept(int episode);
void begin_episode(const char *description);
void begin_round(void);
void end_episode(void);
/* Waits for all ranks of the job, without a message. Some MPI call is made meanwhile if `polling`. */
void meet(bool polling);
/* What the program means its calls to do. A host that does otherwise has refused the bend. */
__attribute__((format(printf, 2, 3))) void intend(bool holds, const char *otherwise, ...);
/* Bytes that must be the host's, whatever they are. */
void observe(const char *what, const void *bytes, size_t length);
/* Something that may happen only if it also happens on the host. */
enum liberty { WRITES_ELSEWHERE, CHANGES_INPUT, CHANGES_ERRNO, OTHER_THREAD, OTHER_TYPE, NO_ELEMENTS, MISALIGNS, SAME_OPERANDS };
void note_liberty(enum liberty liberty, bool is_taken);

/* attempt.c: one call, which a bend alters between its steps */

struct attempt {
    struct call plain, call; /* A legal form, and the arguments that are passed. */
    enum form form;
    MPI_Request request;
    /* Both buffers lie in `memory`, with room around them. */
    unsigned *memory, *before;
    size_t words;
    /* Where the received blocks belong. */
    int blocks, length[MOST_IN_JOB], stride;
    unsigned *place[MOST_IN_JOB];
    unsigned (*due)(const struct call *call, int block, int index);
};

int source_of(const struct call *call, int block);
int length_between(enum kind kind, int from, int to);
struct attempt *set_up_on(MPI_Comm comm, enum kind kind, enum form form);
struct attempt *set_up(void);
void put_block(struct attempt *attempt, int block, long offset, int room);
/* Gives a persistent request that is not yet started, and otherwise does the same as `start`. */
void submit(struct attempt *attempt);
void start(struct attempt *attempt);
int call_in_form(struct call *call, enum form form, MPI_Request *request);
void await(struct attempt *attempt);
/* Checks all memory, and frees the attempt. */
void judge(struct attempt *attempt);
void finish(struct attempt *attempt);
void carry_out(struct attempt *attempt);

/* In a call with a root. */
static inline bool is_sender(int rank) { return (rank == now.root) == AMONG(now.kind, FROM_ROOT); }

/* Empty messages on the episode's communicator, by which ranks wait for each other. */
enum { WORD_TAG = 7 };
static inline void tell(int rank) { MPI_Send(NULL, 0, MPI_INT, rank, WORD_TAG, now.comm); }
static inline void hear_from(int rank) { MPI_Recv(NULL, 0, MPI_INT, rank, WORD_TAG, now.comm, MPI_STATUS_IGNORE); }
