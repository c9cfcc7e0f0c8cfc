/* Bends of the process round a call: threads, children, signals and errno. */
#include "differential.h"
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>

static void *start_there(void *attempt) { return start(attempt), NULL; }
static void *await_there(void *attempt) { return await(attempt), NULL; }

static void on_a_new_thread(void *(*step)(void *), struct attempt *attempt) {
    enum { STACK_BYTES = 256 << 10 }; /* Less than thread pools and fibres usually give. */
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    REQUIRE(!pthread_create(&thread, &attributes, step, attempt) && !pthread_join(thread, NULL), "cannot run a thread");
    pthread_attr_destroy(&attributes);
}

/* After a plain MPI_Init, short-lived threads call MPI one at a time, as in an OpenMP `single`. */
static void any_thread_calls(void) {
    struct attempt *attempt = set_up();
    if (bends_here() && now.way != 1) on_a_new_thread(start_there, attempt);
    else start(attempt);
    if (bends_here() && now.way != 0) on_a_new_thread(await_there, attempt);
    else await(attempt);
    judge(attempt);
}

/* While the child lives, the pages of the pending call are copied on writing. */
static void child_lives_under_the_call(void) {
    struct attempt *attempt = set_up();
    start(attempt);
    pid_t child = bends_here() && now.round % 8 == 1 ? fork() : -1;
    if (child == 0) _exit(usleep(500));
    finish(attempt);
    if (child > 0) waitpid(child, NULL, 0);
}

static void ignore(int number) { (void)number; }

/* A sampling profiler's signal interrupts system calls. */
static void signals_interrupt_the_call(void) {
    struct attempt *attempt = set_up();
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore}, NULL);
    if (bends_here()) setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 20}}, NULL);
    start(attempt);
    await(attempt);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 0}}, NULL);
    judge(attempt);
}

/* The ranks agree that a file could not be opened, and then one prints why. */
static void errno_outlives_the_call(void) {
    struct attempt *attempt = set_up();
    errno = EXDEV;
    start(attempt);
    await(attempt);
    note_liberty(CHANGES_ERRNO, errno != EXDEV);
    judge(attempt);
}

const struct bend process_bends[] = {
    BEND(any_thread_calls, EVERY_KIND, 3, 0),
    BEND(child_lives_under_the_call, EVERY_KIND, 1, REQUESTS),
    BEND(signals_interrupt_the_call, EVERY_KIND, 1, 0),
    BEND(errno_outlives_the_call, EVERY_KIND, 1, SHORT),
    {0},
};
