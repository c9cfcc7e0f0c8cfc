/* Stands in for a GPU's driver, NVIDIA's or with -DAMD AMD's, and for an MPI that accepts its memory.
   Device memory faults when the CPU touches it; its bytes lie ARENA further on. The MPI is a layer over MPICH that knows
   this in a send to oneself and in the collectives that `mixed.c` leaves to the host. */
#include "common.h"
#include "stand_in.h"
#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>

enum { ARENA = 1 << 28 };
static char *device, *pinned;
static size_t used;
static pthread_t owner;

static int is_within(const char *arena, const void *address) { return arena && (uintptr_t)address - (uintptr_t)arena < ARENA; }

void *stand_in_allocate(size_t bytes, int is_pinned) {
    if (!device) {
        device = mmap(NULL, 4L * ARENA, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        REQUIRE(device != MAP_FAILED && !mprotect(device, ARENA, PROT_NONE), "no room for a device");
        pinned = device + 2L * ARENA, owner = pthread_self();
    }
    bytes = (bytes + 64) & ~(size_t)63;
    if (used + bytes > ARENA / 16) used = 0;
    used += bytes;
    return (is_pinned ? pinned : device) + used - bytes;
}

void stand_in_free_all(void) {
    char *was_pinned = pinned;
    pinned = device, device = was_pinned, used = 0;
    REQUIRE(!mprotect(device, ARENA, PROT_NONE) && !mprotect(pinned, ARENA, PROT_READ | PROT_WRITE), "the kinds cannot trade");
}

void *stand_in_view(const void *address) {
    if (!is_within(device, address)) return (void *)address;
    REQUIRE(pthread_equal(owner, pthread_self()), "another thread has reached device memory");
    return (char *)address + ARENA;
}

#ifdef AMD
struct pointer_info { uint32_t size, type; void *unused[4]; uint64_t owner; };
enum { CPU_AGENT = 7, GPU_AGENT };

int hsa_amd_pointer_info(const void *address, struct pointer_info *info) {
    if (!device) return 0x100b;
    info->type = is_within(device, address) || is_within(pinned, address);
    info->owner = is_within(device, address) ? GPU_AGENT : CPU_AGENT;
    return 0;
}

int hsa_agent_get_info(uint64_t agent, int attribute, int *answer) { return *answer = agent == GPU_AGENT, attribute != 17; }
#else
int cuPointerGetAttributes(unsigned count, const int *attributes, void **answers, const void *address) {
    if (!device) return 3;
    unsigned type = is_within(device, address) ? 2 : is_within(pinned, address);
    for (unsigned i = 0; i < count; i++) {
        if (attributes[i] == 1) *(void **)answers[i] = type ? &device : NULL;
        else *(unsigned *)answers[i] = attributes[i] == 2 ? type : 0;
    }
    return 0;
}
#endif

#define NEXT(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))
#define VIEW stand_in_view

int MPIX_Query_cuda_support(void) { return 1; }
int PMPI_Get_library_version(char *text, int *len) { return NEXT(PMPI_Get_library_version)(text, len); }

int PMPI_Sendrecv(const void *from, int sent, MPI_Datatype send_type, int to, int send_tag, void *into, int room, MPI_Datatype receive_type,
                  int source, int receive_tag, MPI_Comm comm, MPI_Status *status) {
    if (getenv("STAND_IN_SLOW_COPIES") && (is_within(device, from) || is_within(device, into))) usleep(1000);
    return NEXT(PMPI_Sendrecv)(VIEW(from), sent, send_type, to, send_tag, VIEW(into), room, receive_type, source, receive_tag, comm, status);
}

int PMPI_Allreduce(const void *from, void *into, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
    return NEXT(PMPI_Allreduce)(VIEW(from), VIEW(into), count, type, op, comm);
}
__typeof__(MPI_Allreduce) MPI_Allreduce __attribute__((alias("PMPI_Allreduce")));
