// An MPI program for SimGrid's SMPI that times one collective call after another, each from a common starting time.
//
// It reads 64-bit words from standard input and answers each request with a line on standard output:
//
//     CALL collective bytes           the selector's collective; answers the seconds until the last rank has left it
//     COUNTS length collective words...  the same, with the bytes that each rank has for each
//     SCHEDULES length limit words... for each rank the offset of its steps, then the steps; answers likewise, or
//                                     answers "inf" and ends once `limit` nanoseconds have passed
//
// It must run with privatization off, since the ranks share its globals. No data is looked at. A reduction costs time
// by the byte, through one operation that both kinds of request use.

#include <mpi.h>
#include <simgrid/actor.h>
#include <simgrid/engine.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum request { CALL, SCHEDULES, COUNTS };
enum collective { ALLGATHER, ALLREDUCE, ALLTOALL, BARRIER, BCAST, GATHER, REDUCE, REDUCE_SCATTER, SCATTER };
enum irregular { ALLTOALLV, GATHERV, SCATTERV };
// A step is three words: one of these, a peer and a length.
enum action { SEND, RECEIVE, RECEIVE_REDUCE, CHAINED_RECEIVE_REDUCE, LOCAL_REDUCE, END_ROUND, END, HANDLE_SLOTS };
struct step {
  uint64_t action, peer, bytes;
};

// Calls start at whole multiples of this, which no call outlasts.
static const double PERIOD_SECONDS = 2;
static const size_t BUFFER_BYTES = 64 << 20;

static double reduce_seconds_per_byte, slot_seconds;
static uint64_t eager_bytes;
static int ranks, ranks_done;
static char *input, *output;
static int *counts;

static long period_read;
static uint64_t request[3], *words;

static void fail(const char *why) {
  fprintf(stderr, "%s\n", why);
  _Exit(1);
}

static void charge_reduction(uint64_t bytes) { sg_actor_sleep_for((double)bytes * reduce_seconds_per_byte); }

static void reduce(void *left, void *right, int *count, MPI_Datatype *type) {
  (void)left, (void)right, (void)type;
  charge_reduction((uint64_t)*count * sizeof(double));
}

static void call(enum collective collective, int count, MPI_Op op) {
  MPI_Comm world = MPI_COMM_WORLD;
  MPI_Datatype type = MPI_DOUBLE;
  switch (collective) {
    case ALLGATHER: MPI_Allgather(input, count, type, output, count, type, world); break;
    case ALLREDUCE: MPI_Allreduce(input, output, count, type, op, world); break;
    case ALLTOALL: MPI_Alltoall(input, count, type, output, count, type, world); break;
    case BARRIER: MPI_Barrier(world); break;
    case BCAST: MPI_Bcast(output, count * (int)sizeof(double), MPI_BYTE, 0, world); break;
    case GATHER: MPI_Gather(input, count, type, output, count, type, 0, world); break;
    case REDUCE: MPI_Reduce(input, output, count, type, op, 0, world); break;
    case REDUCE_SCATTER: MPI_Reduce_scatter(input, output, counts, type, op, world); break;
    case SCATTER: MPI_Scatter(input, count, type, output, count, type, 0, world); break;
  }
}

static void call_with_counts(enum irregular collective, int rank) {
  int *sent = calloc(4 * (size_t)ranks, sizeof *sent);
  if (!sent) fail("out of memory");
  int *received = sent + ranks, *sent_at = received + ranks, *received_at = sent_at + ranks;
  for (int peer = 0; peer < ranks; peer++) {
    sent[peer] = (int)words[rank * ranks + peer];
    received[peer] = (int)words[peer * ranks + rank];
    sent_at[peer] = peer ? sent_at[peer - 1] + sent[peer - 1] : 0;
    received_at[peer] = peer ? received_at[peer - 1] + received[peer - 1] : 0;
  }
  MPI_Comm world = MPI_COMM_WORLD;
  MPI_Datatype type = MPI_BYTE;
  switch (collective) {
    case ALLTOALLV: MPI_Alltoallv(input, sent, sent_at, type, output, received, received_at, type, world); break;
    case GATHERV: MPI_Gatherv(input, sent[0], type, output, received, received_at, type, 0, world); break;
    case SCATTERV: MPI_Scatterv(input, sent, sent_at, type, output, received[0], type, 0, world); break;
  }
  free(sent);
}

// SMPI keeps eager messages in a queue of their own, so only messages on one side of the limit stay in order.
static int tag(const struct step *step) { return step->bytes < eager_bytes; }

static void post_receive(const struct step *step, MPI_Request *pending) {
  MPI_Irecv(output, (int)step->bytes, MPI_BYTE, (int)step->peer, tag(step), MPI_COMM_WORLD, pending);
}

static void await(MPI_Request *pending) {
  MPI_Wait(pending, MPI_STATUS_IGNORE);
  if (simgrid_get_clock() - (double)period_read * PERIOD_SECONDS > (double)request[2] * 1e-9) {
    printf("inf\n");
    fflush(stdout);
    _Exit(0);
  }
}

static void run_round(const struct step *steps, size_t count) {
  MPI_Request *requests = malloc(count * sizeof *requests);
  if (!requests) fail("out of memory");
  for (size_t i = 0; i < count; i++)
    if (steps[i].action == RECEIVE || steps[i].action == RECEIVE_REDUCE) post_receive(&steps[i], &requests[i]);
  for (size_t i = 0; i < count; i++) {
    const struct step *step = &steps[i];
    if (step->action == HANDLE_SLOTS) {
      sg_actor_sleep_for((double)step->bytes * slot_seconds);
      continue;
    }
    if (step->action == SEND) {
      MPI_Isend(input, (int)step->bytes, MPI_BYTE, (int)step->peer, tag(step), MPI_COMM_WORLD, &requests[i]);
      continue;
    }
    if (step->action == CHAINED_RECEIVE_REDUCE) post_receive(step, &requests[i]);
    if (step->action != LOCAL_REDUCE) await(&requests[i]);
    if (step->action != RECEIVE) charge_reduction(step->bytes);
  }
  for (size_t i = 0; i < count; i++)
    if (steps[i].action == SEND) await(&requests[i]);
  free(requests);
}

static void run_schedule(const struct step *steps) {
  while (steps->action != END) {
    size_t count = 0;
    while (steps[count].action != END_ROUND) count++;
    run_round(steps, count);
    steps += count + 1;
  }
}

static void read_request(void) {
  if (fread(request, sizeof request, 1, stdin) != 1) _Exit(0);
  if (request[0] != CALL) {
    words = realloc(words, request[1] * sizeof *words);
    if (!words || fread(words, sizeof *words, request[1], stdin) != request[1]) fail("a request is cut short");
  } else {
    for (int rank = 0; rank < ranks; rank++) counts[rank] = (int)(request[2] / sizeof(double));
  }
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  if (argc != 4) fail("usage: job REDUCE_SECONDS_PER_BYTE EAGER_BYTES SLOT_SECONDS");
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (!counts) {
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    reduce_seconds_per_byte = strtod(argv[1], NULL);
    eager_bytes = strtoull(argv[2], NULL, 10);
    slot_seconds = strtod(argv[3], NULL);
    counts = calloc((size_t)ranks, sizeof *counts);
    input = SMPI_SHARED_MALLOC(BUFFER_BYTES);
    output = SMPI_SHARED_MALLOC(BUFFER_BYTES);
    if (!counts || !input || !output) fail("out of memory");
  }
  MPI_Op op;
  MPI_Op_create(reduce, 1, &op);
  for (long period = 1;; period++) {
    double start = (double)period * PERIOD_SECONDS;
    sg_actor_sleep_until(start);
    if (period_read < period) {
      if (period > 1 && ranks_done < ranks) fail("a call has hung");
      period_read = period;
      ranks_done = 0;
      read_request();
    }
    if (request[0] == CALL) {
      call((enum collective)request[1], (int)(request[2] / sizeof(double)), op);
    } else if (request[0] == COUNTS) {
      call_with_counts((enum irregular)request[2], rank);
    } else {
      run_schedule((const struct step *)&words[words[rank]]);
    }
    if (++ranks_done == ranks) {
      printf("%.6e\n", simgrid_get_clock() - start);
      fflush(stdout);
    }
  }
}
