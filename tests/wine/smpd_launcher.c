/* mpiexec.exe -n RANKS PROGRAM... starts ranks of Microsoft MPI, with the variables that its smpd would set. */
#include "child.h"
#include "smpd.h"
#include <string.h>

int main(int argc, char **argv) {
    int count = argc > 3 && !strcmp(argv[1], "-n") ? atoi(argv[2]) : 0;
    if (count < 1 || count > MOST_RANKS) {
        fputs("usage: mpiexec -n RANKS PROGRAM...\n", stderr);
        return 2;
    }
    unsigned job = GetCurrentProcessId();
    char name[32];
    snprintf(name, sizeof name, "smpd-%u", job);
    CreateFileMappingA(INVALID_HANDLE_VALUE, NULL, PAGE_READWRITE, 0, sizeof(struct shared), name);
    SetEnvironmentVariableA("PMI_NODE_IDS", name);
    SetEnvironmentVariableA("PMI_PORT", name);
    set_variable("PMI_SMPD_ID", "%u", 1);
    set_variable("PMI_SIZE", "%u", count);
    set_variable("PMI_KVS", "%08x-0000-0000-0000-00000000000a", job);
    set_variable("PMI_DOMAIN", "%08x-0000-0000-0000-00000000000b", job);

    HANDLE ranks[MOST_RANKS];
    for (int rank = 0; rank < count; rank++) {
        set_variable("PMI_RANK", "%u", rank);
        ranks[rank] = start_child(3);
    }
    while (count) {
        DWORD ended = WaitForMultipleObjects(count, ranks, FALSE, INFINITE), code = await_child(ranks[ended]);
        ranks[ended] = ranks[--count];
        if (code == 0) continue;
        for (int rank = 0; rank < count; rank++) TerminateProcess(ranks[rank], 1);
        return code;
    }
    return 0;
}
