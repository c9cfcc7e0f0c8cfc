/* Watches who asks the C library for memory. */
#include "calls.h"
#include <dlfcn.h>

enum { CALLERS = 1 << 14 };
static struct { void *address; size_t bytes; } callers[CALLERS];
void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t);

static void note(void *address, size_t bytes) {
    size_t at = (uintptr_t)address % CALLERS;
    while (callers[at].address && callers[at].address != address) at = (at + 1) % CALLERS;
    callers[at].address = address, callers[at].bytes += bytes;
}

void *malloc(size_t bytes) { return note(__builtin_return_address(0), bytes), __libc_malloc(bytes); }
void *calloc(size_t count, size_t bytes) { return note(__builtin_return_address(0), count * bytes), __libc_calloc(count, bytes); }

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    walk(MPI_COMM_WORLD, 0, 4 * KINDS, true);
    size_t ours = 0, others = 0;
    for (int i = 0; i < CALLERS; i++) {
        Dl_info found;
        if (dladdr(callers[i].address, &found)) *(strstr(found.dli_fname, "libcolltune") ? &ours : &others) += callers[i].bytes;
    }
    /* Rust takes a few words for each thread from the C library, whatever the allocator. */
    REQUIRE(ours < 4096 && others > 4096, "colltune took %zu bytes of the program's heap, and others %zu", ours, others);
    return pass();
}
