/* Scratch files, signals, the watchdog and the floating-point environment, as far as the operating system has them. */
#include "floating_point.h"
#include "random.h"
#include <signal.h>

/* A job that fails leaves its file behind, and one that is started by hand often runs in the checkout. */
const char *scratch_directory(void) {
#ifdef _WIN32
    return ".";
#else
    return getenv("TMPDIR") ? getenv("TMPDIR") : P_tmpdir;
#endif
}

static void on_signal(int number) {
#ifdef SIGALRM
    if (number == SIGALRM) fail(NULL, "no progress");
#endif
    fail(NULL, number == SIGFPE ? "an arithmetic exception was trapped" : number == SIGABRT ? "aborted" : "bad memory access");
}

void report_signals(void) {
    signal(SIGSEGV, on_signal);
    signal(SIGFPE, on_signal);
    signal(SIGABRT, on_signal);
#ifdef SIGALRM
    signal(SIGBUS, on_signal);
    signal(SIGALRM, on_signal);
#endif
}

void expect_progress_within(int seconds) {
#ifdef SIGALRM
    alarm(seconds);
#else
    (void)seconds;
#endif
}

static int traps;

/* All the test's own arithmetic is exact, so whatever is raised comes from MPI. The hosts themselves raise inexact. */
void watch_floating_point(bool trapping) {
    feclearexcept(FE_ALL_EXCEPT);
    traps = set_traps(trapping ? SERIOUS_EXCEPTIONS : 0);
}

void check_floating_point(void) {
    if (fetestexcept(SERIOUS_EXCEPTIONS)) fail(NULL, "a floating-point flag was left set");
    if (current_traps() != traps) fail(NULL, "the floating-point traps were changed");
    set_traps(0);
}
