/* late_loader.exe DLL loads its MPI as Python does, by name and after its start, and makes 300 allreduces. */
#include <mpi.h>
#include <stdio.h>
#include <windows.h>

#define FOUND(name) ((__typeof__(name) *)(void *)GetProcAddress(library, #name))

int main(int argc, char **argv) {
    HMODULE library = argc == 2 ? LoadLibraryA(argv[1]) : NULL;
    if (!library) return 2;
    int ranks;
    FOUND(MPI_Init)(&argc, &argv);
    FOUND(MPI_Comm_size)(MPI_COMM_WORLD, &ranks);
    for (long term = 0, sum; term < 300; term++) {
        FOUND(MPI_Allreduce)(&term, &sum, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
        if (sum != term * ranks) return 1;
    }
    FOUND(MPI_Finalize)();
    puts("passed");
    return 0;
}
