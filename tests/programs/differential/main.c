/*
 * usage: differential record|compare FILE SEED ROUNDS FIRST END [BEND... | -BEND...]
 *
 * Runs the episodes from FIRST up to END, or those among them with or without the named bends. An episode bends one kind of
 * call in one way, for some rounds. `record` runs on the host alone, and keeps in FILE the episodes that the host runs as they
 * are meant. `compare` repeats those. Both tell the file `log` how each episode goes. If one crashes or stalls, the job
 * ends there, and the caller starts another at the next.
 */
#include "differential.h"
#include <malloc.h>

enum { MOST_BENDS = 100 };

struct episode now;
static const struct bend *bends[MOST_BENDS];
static int bend_count;

bool bends_here(void) {
    if (now.benders == ODD_RANK) return now.rank == now.odd_rank;
    return now.benders == ALL_RANKS || (now.rank == now.root) == (now.benders == THE_ROOT);
}

static void list_bends(void) {
    const struct bend *lists[] = {argument_bends, operation_bends, order_bends, progress_bends, handle_bends, process_bends};
    for (int list = 0; list < COUNT_OF(lists); list++)
        for (const struct bend *bend = lists[list]; bend->name; bend++) bends[bend_count++] = bend;
}

static bool is_named(const struct bend *bend, char **names) {
    for (char **name = names; *name; name++)
        if (!strcmp(*name + (**name == '-'), bend->name)) return **name != '-';
    return !*names || **names == '-';
}

/* The dice depend on the bend's name, so that a new bend leaves the others' episodes as they were. */
static dice dice_for(uint64_t seed, int number) {
    for (const char *letter = bends[number % bend_count]->name; *letter; letter++) seed = blend(seed, *letter);
    return blend(seed, number / bend_count);
}

static void draw_episode(int number, dice *d) {
    static const int counts[] = {1, 1, 3, 14, 100, 500, 1000, 1000, 3000, 3000, 9000, 40001};
    enum { SHORT_COUNTS = 6 };
    const struct bend *bend = bends[number % bend_count];
    now = (struct episode){.number = number, .bend = bend, .way = roll(d, bend->ways), .seed = blend(*d, 1)};
    do now.kind = roll(d, ALL_KINDS);
    while (!AMONG(now.kind, bend->kinds));
    bool blocks = bend->traits & BLOCKS || (one_in(d, 2) && !(bend->traits & REQUESTS));
    now.form = blocks ? BLOCKING_FORM : one_in(d, 4) && HAS_MPI_4 ? PERSISTENT_FORM : NONBLOCKING_FORM;
    now.count = counts[roll(d, bend->traits & SHORT || one_in(d, 2) ? SHORT_COUNTS : COUNT_OF(counts))];
    now.lengths = bend->traits & EVEN ? ALL_FULL : roll(d, SPARSE + 1);
    now.benders = roll(d, ALL_RANKS + 1);
    now.has_late_rank = one_in(d, 3);
}

static MPI_Comm merge_halves(MPI_Comm parent) {
    MPI_Comm half, both, merged;
    int side = rank_in(parent) % 2;
    MPI_Comm_split(parent, side, 0, &half);
    MPI_Intercomm_create(half, 0, parent, !side, WORD_TAG, &both);
    MPI_Intercomm_merge(both, !side, &merged);
    MPI_Comm_free(&both);
    MPI_Comm_free(&half);
    return merged;
}

static MPI_Comm derive(MPI_Comm parent, dice *d) {
    int rank = rank_in(parent), size = size_of(parent), order[MOST_IN_JOB];
    MPI_Comm comm;
    shuffle(d, order, size);
    switch (roll(d, 12)) {
    case 0: return merge_halves(parent);
    case 1: MPI_Comm_split_type(parent, MPI_COMM_TYPE_SHARED, order[rank], MPI_INFO_NULL, &comm); break;
    case 2: MPI_Comm_split(parent, size >= 4 && order[rank] < 2, 0, &comm); break;
    case 3:
    case 4: MPI_Comm_split(parent, 0, order[rank], &comm); break;
    default: MPI_Comm_dup(parent, &comm);
    }
    return comm;
}

/* Each episode has communicators of its own, since a bend may leave messages behind. Their parent is new as well, since
   the late children of one parent start out with the host. */
static void make_communicators(dice *d) {
    static MPI_Comm parent = MPI_COMM_NULL;
    MPI_Comm older = parent;
    MPI_Comm_dup(older == MPI_COMM_NULL ? MPI_COMM_WORLD : older, &parent);
    if (older != MPI_COMM_NULL) MPI_Comm_free(&older);
    MPI_Comm plain = now.comm = derive(parent, d);
    if (AMONG(now.kind, NEIGHBORHOOD)) {
        now.comm = with_neighbours(plain);
        MPI_Comm_free(&plain);
    }
    MPI_Comm_set_errhandler(now.comm, MPI_ERRORS_RETURN);
    MPI_Comm_dup(now.comm, &now.twin);
    now.rank = rank_in(now.comm), now.size = size_of(now.comm);
    now.root = one_in(d, 2) ? 0 : roll(d, now.size);
    now.odd_rank = roll(d, now.size);
}

static void run_episode(uint64_t seed, int number, int rounds) {
    static const char *const forms[] = {"blocking", "non-blocking", "persistent"}, *const lengths[] = {"even", "uneven", "sparse"};
    static const char *const benders[] = {"one rank", "the root", "all but the root", "all ranks"};
    /* Each variant follows each other one, so that bytes left over from the last round do not pass for a result. */
    static const int variants[] = {0, 1, 2, 0, 2, 1};
    char description[200];
    dice d = dice_for(seed, number);
    draw_episode(number, &d);
    snprintf(description, sizeof description, "%s way %d, by %s: %s %s of %d words, %s%s", now.bend->name, now.way,
             benders[now.benders], forms[now.form], kind_name(now.kind), now.count, lengths[now.lengths],
             now.bend->traits & DISAGREES ? ", in disagreement" : "");
    begin_episode(description);
    make_communicators(&d);
    for (now.rounds = rounds; now.round < rounds; now.round++) {
        now.variant = variants[now.round % COUNT_OF(variants)];
        begin_round();
        if (now.has_late_rank && now.rank == now.round % (2 * now.size)) usleep(200);
        now.bend->round();
    }
    end_episode();
    if (now.bend->traits & LITTERS || !is_kept(number)) return;
    MPI_Comm_free(&now.twin);
    MPI_Comm_free(&now.comm);
}

int main(int argc, char **argv) {
    REQUIRE(argc >= 7, "usage: differential record|compare FILE SEED ROUNDS FIRST END [BEND... | -BEND...]");
    bool is_recording = !strcmp(argv[1], "record");
    int end = atoi(argv[6]);
    /* Page faults would take most of the time if each round had fresh memory. */
    mallopt(M_MMAP_THRESHOLD, 32 << 20), mallopt(M_TRIM_THRESHOLD, 256 << 20);
    MPI_Init(NULL, NULL);
    REQUIRE(size_of(MPI_COMM_WORLD) <= MOST_IN_JOB && end <= MOST_EPISODES, "too many ranks or episodes");
    list_bends();
    open_record(argv[2], is_recording);
    for (int number = atoi(argv[5]); number < end; number++)
        if (is_named(bends[number % bend_count], argv + 7) && (is_recording || is_kept(number)))
            run_episode(strtoull(argv[3], NULL, 10), number, atoi(argv[4]));
    return pass();
}
