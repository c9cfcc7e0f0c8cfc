/* Preloaded into the ranks of the emulated cluster, so that many fit on few cores. The hosts wait for the network by
   polling it without a pause; here a rank whose polls keep finding nothing sleeps in the next, until a packet comes. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <poll.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/epoll.h>

enum { POLLS_AWAKE = 3 };
/* A rank may be waiting for its own node instead, so a nap is short beside the network's latency. */
static const struct timespec NAP = {.tv_nsec = 150000};
static _Thread_local int empty_polls;

static bool is_drowsy(int timeout) { return timeout == 0 && empty_polls >= POLLS_AWAKE; }

static int tally(int events) {
    if (events) empty_polls = 0;
    else if (empty_polls < POLLS_AWAKE) empty_polls++;
    return events;
}

int poll(struct pollfd *sockets, nfds_t count, int timeout) {
    static __typeof__(poll) *next;
    if (!next) next = dlsym(RTLD_NEXT, "poll");
    return tally(is_drowsy(timeout) ? ppoll(sockets, count, &NAP, NULL) : next(sockets, count, timeout));
}

int epoll_wait(int set, struct epoll_event *events, int most, int timeout) {
    return tally(is_drowsy(timeout) ? epoll_pwait2(set, events, most, &NAP, NULL) : epoll_pwait(set, events, most, timeout, NULL));
}
