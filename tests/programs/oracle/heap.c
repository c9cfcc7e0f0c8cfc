/* Watches who asks the C library for memory. */
#include "calls.h"
#include <dlfcn.h>

enum { CALLERS = 1 << 14 };
static void *callers[CALLERS];
void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t);

#define NOTE_CALLER() (callers[(uintptr_t)__builtin_return_address(0) % CALLERS] = __builtin_return_address(0))
void *malloc(size_t bytes) { return NOTE_CALLER(), __libc_malloc(bytes); }
void *calloc(size_t count, size_t bytes) { return NOTE_CALLER(), __libc_calloc(count, bytes); }

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    walk(MPI_COMM_WORLD, 0, 4 * KINDS, true);
    int seen = 0;
    for (int i = 0; i < CALLERS; i++) {
        Dl_info found;
        if (!callers[i] || !dladdr(callers[i], &found)) continue;
        REQUIRE(!strstr(found.dli_fname, "libcolltune"), "colltune allocates from the program's heap");
        seen++;
    }
    REQUIRE(seen > 1, "no allocation was seen");
    return pass();
}
