/* The state of the process is the program's: floating-point flags, traps and rounding, and signals. */
#include "calls.h"
#include "floating_point.h"
#include <signal.h>

enum { STEPS = 60 * ALL_KINDS };
static int rank, traps_in_operation, rounding_in_operation;

/* Long enough for races to begin and end, and with communicators that come and go. */
static void work(void) {
    MPI_Comm graph = with_neighbours(MPI_COMM_WORLD);
    walk(graph, 0, STEPS / 6, false);
    walk(graph, 0, STEPS / 6, true);
    for (int step = 0; step < STEPS; step++) run(step % 2 ? ALLREDUCE : BCAST, MPI_COMM_WORLD, 2, step, step % 3 == 0);
    MPI_Comm_free(&graph);
}

/* The traps stay on through MPI_Finalize, where the evidence is weighed and written. */
static void traps(void) {
    int wanted = set_traps(SERIOUS_EXCEPTIONS);
    feclearexcept(FE_ALL_EXCEPT);
    work();
    REQUIRE(current_traps() == wanted, "the traps are %x, not %x", current_traps(), wanted);
}

static void flags(void) {
    feclearexcept(FE_ALL_EXCEPT);
    work();
    REQUIRE(!fetestexcept(SERIOUS_EXCEPTIONS), "the flags %x were left set", fetestexcept(SERIOUS_EXCEPTIONS));
    feraiseexcept(SERIOUS_EXCEPTIONS);
    work();
    REQUIRE(fetestexcept(SERIOUS_EXCEPTIONS) == SERIOUS_EXCEPTIONS, "the program's flags were cleared");
    feclearexcept(FE_ALL_EXCEPT);
}

/* Interval arithmetic sums with directed rounding. Only two ranks contribute, so any order gives one result. */
static void rounding(void) {
    enum { COUNT = 64 };
    double own[COUNT], sums[COUNT];
    for (int i = 0; i < COUNT; i++) own[i] = rank == 0 ? 1 : rank == 1 ? 0x1p-60 : 0;
    fesetround(FE_UPWARD);
    for (int step = 0; step < STEPS; step++) {
        MPI_Allreduce(own, sums, COUNT, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        REQUIRE(fegetround() == FE_UPWARD, "the rounding mode was changed");
        for (int i = 0; i < COUNT; i++) REQUIRE(sums[i] == 1 + 0x1p-52, "sum %d was rounded to %a", step, sums[i]);
    }
    fesetround(FE_TONEAREST);
}

static void add_and_look(void *in, void *inout, int *count, MPI_Datatype *type) {
    (void)type;
    REQUIRE(current_traps() == traps_in_operation && fegetround() == rounding_in_operation,
            "an operation ran with the traps %x and the rounding %x", current_traps(), fegetround());
    for (int i = 0; i < *count; i++) ((unsigned *)inout)[i] += ((unsigned *)in)[i];
}

static void user_operation(void) {
    MPI_Op op;
    MPI_Op_create(add_and_look, true, &op);
    traps_in_operation = set_traps(FE_DIVBYZERO);
    fesetround(rounding_in_operation = FE_DOWNWARD);
    for (int step = 0; step < STEPS; step++) {
        struct call call;
        prepare(&call, ALLREDUCE, MPI_COMM_WORLD, 3, step);
        call.op = op;
        issue(&call, NULL);
        check(&call);
    }
    fesetround(FE_TONEAREST);
    set_traps(0);
    MPI_Op_free(&op);
}

/* Prints what becomes of each signal, to compare with the host alone. */
static void signals(void) {
    sigset_t blocked;
    work();
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    for (int number = 1; rank == 0 && number < 32; number++) {
        struct sigaction action;
        sigaction(number, NULL, &action);
        const char *fate = action.sa_handler == SIG_DFL ? "default" : action.sa_handler == SIG_IGN ? "ignored" : "handled";
        printf("signal %d: %s%s\n", number, fate, sigismember(&blocked, number) ? ", blocked" : "");
    }
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        SCENARIO(traps), SCENARIO(flags), SCENARIO(rounding), SCENARIO(signals), SCENARIO(user_operation),
    };
    MPI_Init(&argc, &argv);
    rank = rank_in(MPI_COMM_WORLD);
    run_scenarios(argv, scenarios, COUNT_OF(scenarios));
    pass();
    REQUIRE(!fetestexcept(FE_INVALID | FE_OVERFLOW), "a flag is set after MPI_Finalize");
    return 0;
}
