/* Writes tables through parallel HDF5, by rows, and reads them back by columns. Some are contiguous, some in chunks and
   some compressed, and in each round one rank writes nothing. Rank 0 prints their checksums. */
#include "common.h"
#include "dice.h"
#include <hdf5.h>

enum { ROWS = 120, COLUMNS = 60, LAYOUTS = 3 };
static int rank, size;

#define CHECKED(call) checked(call, #call)
static hid_t checked(hid_t result, const char *call) {
    REQUIRE(result >= 0, "%s failed", call);
    return result;
}

static int value(int round, int row, int column) { return blend(round, row * COLUMNS + column) % 100; }

/* Moves every `step`th row or column from `first` on, or nothing. Both spaces have the table's shape. */
static void transfer(hid_t table, int (*cells)[COLUMNS], bool writes, int first, int step) {
    hid_t space = CHECKED(H5Dget_space(table)), how = H5Pcreate(H5P_DATASET_XFER);
    hsize_t start[] = {0, 0}, stride[] = {1, 1}, count[] = {ROWS, COLUMNS};
    start[!writes] = first, stride[!writes] = step, count[!writes] /= step;
    CHECKED(first < step ? H5Sselect_hyperslab(space, H5S_SELECT_SET, start, stride, count, NULL) : H5Sselect_none(space));
    H5Pset_dxpl_mpio(how, H5FD_MPIO_COLLECTIVE);
    if (writes) CHECKED(H5Dwrite(table, H5T_NATIVE_INT, space, space, how, cells));
    else CHECKED(H5Dread(table, H5T_NATIVE_INT, space, space, how, cells));
    H5Pclose(how), H5Sclose(space);
}

static void write_table(hid_t file, const char *name, int layout, int round) {
    static int cells[ROWS][COLUMNS];
    hid_t shape = H5Screate_simple(2, (hsize_t[]){ROWS, COLUMNS}, NULL), storage = H5Pcreate(H5P_DATASET_CREATE);
    if (layout > 0) H5Pset_chunk(storage, 2, (hsize_t[]){25, 16});
    if (layout > 1) H5Pset_deflate(storage, 1);
    hid_t table = CHECKED(H5Dcreate2(file, name, H5T_NATIVE_INT, shape, H5P_DEFAULT, storage, H5P_DEFAULT));
    for (int row = 0; row < ROWS; row++)
        for (int column = 0; column < COLUMNS; column++) cells[row][column] = value(round, row, column);
    transfer(table, cells, true, (rank + round) % size, size - 1);
    CHECKED(H5Dclose(table)), H5Pclose(storage), H5Sclose(shape);
}

static void read_table(hid_t file, const char *name, int round) {
    int cells[ROWS][COLUMNS] = {{0}};
    long sum = 0;
    hid_t table = CHECKED(H5Dopen2(file, name, H5P_DEFAULT));
    transfer(table, cells, false, rank, size);
    for (int row = 0; row < ROWS; row++)
        for (int column = rank; column < COLUMNS; column += size) {
            REQUIRE(cells[row][column] == value(round, row, column), "%s is wrong at %d, %d", name, row, column);
            sum += cells[row][column];
        }
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0) printf("result of %s: %ld\n", name, sum);
    CHECKED(H5Dclose(table));
}

int main(int argc, char **argv) {
    static const char *const names[LAYOUTS] = {"contiguous", "chunked", "compressed"};
    REQUIRE(argc == 2, "usage: hdf5 ROUNDS");
    MPI_Init(&argc, &argv);
    rank = rank_in(MPI_COMM_WORLD), size = size_of(MPI_COMM_WORLD);
    REQUIRE(size > 1 && COLUMNS % size == 0 && ROWS % (size - 1) == 0, "the ranks must divide the table");
    for (int round = 0; round < atoi(argv[1]); round++) {
        hid_t access = H5Pcreate(H5P_FILE_ACCESS);
        H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL);
        H5Pset_all_coll_metadata_ops(access, round % 2), H5Pset_coll_metadata_write(access, round % 4 > 1);
        hid_t file = CHECKED(H5Fcreate("tables.h5", H5F_ACC_TRUNC, H5P_DEFAULT, access));
        for (int layout = 0; layout < LAYOUTS; layout++) write_table(file, names[layout], layout, round);
        CHECKED(H5Fclose(file));
        file = CHECKED(H5Fopen("tables.h5", H5F_ACC_RDONLY, access));
        for (int layout = 0; layout < LAYOUTS; layout++) read_table(file, names[layout], round);
        CHECKED(H5Fclose(file)), H5Pclose(access);
    }
    return pass();
}
