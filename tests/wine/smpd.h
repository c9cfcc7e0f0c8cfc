/* The memory that the stand-ins for Microsoft's process manager share. PMI_NODE_IDS names it. */
#pragma once
#include <windows.h>

enum { MOST_RANKS = MAXIMUM_WAIT_OBJECTS, ADDRESS_BYTES = 512 };

struct shared {
    UINT16 node_of_rank[MOST_RANKS]; /* msmpi.dll reads this itself: all are on node 0. */
    volatile LONG barrier_entries;
    char addresses[MOST_RANKS][ADDRESS_BYTES];
};
