/* The sequences of MPI calls that three applications make. The code and the sizes are ours. */
#include "habits.h"
#include <stdbool.h>

enum { LENGTH_TAG = 1000, DATA_TAG, DISCOVERY_TAG, MOST_PARTNERS = 4 };

/* The ranks that one rank has something for in a step: each of the next few, three times in four. */
static int draw_partners(unsigned step, int *partners) {
    int count = 0;
    for (int distance = 1; distance <= MOST_PARTNERS && distance < ranks; distance++)
        if (draw(step, rank, distance, 4)) partners[count++] = (rank + distance) % ranks;
    return count;
}

struct spike {
    int cell;
    double time;
};

static MPI_Datatype spike_type;

void set_up_applications(void) {
    MPI_Aint offsets[] = {offsetof(struct spike, cell), offsetof(struct spike, time)};
    MPI_Type_create_struct(2, (int[]){1, 1}, offsets, (MPI_Datatype[]){MPI_INT, MPI_DOUBLE}, &spike_type);
    MPI_Type_commit(&spike_type);
}

void tear_down_applications(void) { MPI_Type_free(&spike_type); }

/*
 * NEURON, src/nrnmpi/mpispike.cpp, nrnmpi_spike_exchange: an allgather of how many cells fired, then, unless none did,
 * an allgatherv of records with a hole. Activity comes in bursts, so the total wanders over many size classes.
 */
static void neuron_spikes(const struct functions *mpi, unsigned number, int burstiness) {
    int counts[MOST_RANKS], offsets[MOST_RANKS];
    for (unsigned step = 200 * number; step < 200 * (number + 1); step++) {
        int fired = draw(step, rank, 1, 1 << draw(step, 0, 0, burstiness));
        mpi->Allgather(&fired, 1, MPI_INT, counts, 1, MPI_INT, WORLD);
        if (pack_offsets(counts, offsets))
            mpi->Allgatherv(outgoing, fired, spike_type, incoming, counts, offsets, spike_type, WORLD);
    }
}

/*
 * PETSc, src/sys/utils/mpits.c, PetscCommBuildTwoSided_Ibarrier: ranks find out who has something for them. Each polls
 * for messages, starts a barrier once its own synchronous sends were taken, and polls that too.
 */
static void petsc_discovery(const struct functions *mpi, unsigned number, int steps) {
    for (unsigned step = steps * number; step < steps * (number + 1); step++) {
        MPI_Request sends[MOST_PARTNERS], barrier = MPI_REQUEST_NULL;
        int partners[MOST_PARTNERS], count = draw_partners(step, partners);
        int tag = DISCOVERY_TAG + step % 2, all_taken = 0, finished = 0;
        for (int i = 0; i < count; i++) mpi->Issend(outgoing, 2, MPI_INT, partners[i], tag, WORLD, &sends[i]);
        while (!finished) {
            MPI_Status status;
            int arrived;
            mpi->Iprobe(MPI_ANY_SOURCE, tag, WORLD, &arrived, &status);
            if (arrived) mpi->Recv(incoming, 2, MPI_INT, status.MPI_SOURCE, tag, WORLD, MPI_STATUS_IGNORE);
            if (all_taken) {
                mpi->Test(&barrier, &finished, MPI_STATUS_IGNORE);
                continue;
            }
            mpi->Testall(count, sends, &all_taken, MPI_STATUSES_IGNORE);
            if (all_taken) mpi->Ibarrier(WORLD, &barrier);
        }
    }
}

/*
 * LAMMPS, src/irregular.cpp, migrate_check, create_atom and exchange_atom: a reduce_scatter of flags counts a rank's
 * senders, lengths go by sends whose requests are freed, a barrier fences the wildcard receives, and the atoms follow.
 */
static void migrate_atoms(const struct functions *mpi, unsigned step, int most_doubles) {
    int partners[MOST_PARTNERS], count = draw_partners(step, partners), anyone_moves;
    mpi->Allreduce(&count, &anyone_moves, 1, MPI_INT, MPI_MAX, WORLD);
    if (!anyone_moves) return;

    int flags[MOST_RANKS] = {0}, ones[MOST_RANKS], senders;
    for (int peer = 0; peer < ranks; peer++) ones[peer] = 1;
    for (int i = 0; i < count; i++) flags[partners[i]] = 1;
    mpi->Reduce_scatter(flags, &senders, ones, MPI_INT, MPI_SUM, WORLD);

    int sent[MOST_PARTNERS], received[MOST_PARTNERS];
    MPI_Request requests[MOST_PARTNERS];
    MPI_Status sources[MOST_PARTNERS];
    for (int i = 0; i < count; i++) {
        sent[i] = 1 + draw(step, rank, partners[i], most_doubles);
        mpi->Isend(&sent[i], 1, MPI_INT, partners[i], LENGTH_TAG, WORLD, &requests[i]);
        mpi->Request_free(&requests[i]);
    }
    for (int i = 0; i < senders; i++) mpi->Recv(&received[i], 1, MPI_INT, MPI_ANY_SOURCE, LENGTH_TAG, WORLD, &sources[i]);
    mpi->Barrier(WORLD);

    for (int i = 0; i < senders; i++) {
        double *atoms = (double *)incoming + i * most_doubles;
        mpi->Irecv(atoms, received[i], MPI_DOUBLE, sources[i].MPI_SOURCE, DATA_TAG, WORLD, &requests[i]);
    }
    for (int i = 0; i < count; i++) mpi->Send(outgoing, sent[i], MPI_DOUBLE, partners[i], DATA_TAG, WORLD);
    mpi->Waitall(senders, requests, sources);
}

static void lammps_migration(const struct functions *mpi, unsigned number, int most_doubles) {
    for (unsigned step = 100 * number; step < 100 * (number + 1); step++) migrate_atoms(mpi, step, most_doubles);
}

const struct habit applications[] = {
    {"app-neuron-spikes", neuron_spikes, 10},
    {"app-petsc-discovery", petsc_discovery, 200},
    {"app-lammps-migration", lammps_migration, 2000},
    {NULL, NULL, 0},
};
