/* Solves a Poisson problem with hypre's algebraic multigrid, under each way of coarsening, and with its structured
   solvers. Rank 0 prints what any correct MPI gives: the solutions' sums to six digits. */
#include "common.h"
#include <HYPRE.h>
#include <HYPRE_parcsr_ls.h>
#include <HYPRE_struct_ls.h>

/* Each rank has some lines of a grid that is SIDE points wide, and no two have as many. */
enum { SIDE = 24, LINES = 8 };
static const double TOLERANCE = 1e-10;
static int rank, size;

static int first_line(int of) { return of * LINES + of * (of - 1) / 2; }
static int first_row(int of) { return SIDE * first_line(of); }

static void report(const char *solver, int variation, double own_sum) {
    double sum;
    MPI_Reduce(&own_sum, &sum, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    REQUIRE(!HYPRE_GetError(), "%s %d failed with the code %d", solver, variation, (int)HYPRE_GetError());
    if (rank == 0) printf("result of %s %d: %.6g\n", solver, variation, sum);
}

/* Each rank fills the next one's rows, so that hypre must find their owner. */
static HYPRE_IJMatrix make_matrix(void) {
    HYPRE_IJMatrix matrix;
    int low = first_row(rank), high = first_row(rank + 1) - 1, next = (rank + 1) % size;
    HYPRE_IJMatrixCreate(MPI_COMM_WORLD, low, high, low, high, &matrix);
    HYPRE_IJMatrixSetObjectType(matrix, HYPRE_PARCSR);
    HYPRE_IJMatrixInitialize(matrix);
    for (int row = first_row(next); row < first_row(next + 1); row++) {
        int columns[5] = {row}, count = 1;
        if (row % SIDE > 0) columns[count++] = row - 1;
        if (row % SIDE < SIDE - 1) columns[count++] = row + 1;
        if (row >= SIDE) columns[count++] = row - SIDE;
        if (row + SIDE < first_row(size)) columns[count++] = row + SIDE;
        HYPRE_IJMatrixAddToValues(matrix, 1, &count, &row, columns, (double[]){4, -1, -1, -1, -1});
    }
    HYPRE_IJMatrixAssemble(matrix);
    return matrix;
}

static HYPRE_IJVector make_vector(double value, HYPRE_ParVector *object) {
    HYPRE_IJVector vector;
    HYPRE_IJVectorCreate(MPI_COMM_WORLD, first_row(rank), first_row(rank + 1) - 1, &vector);
    HYPRE_IJVectorSetObjectType(vector, HYPRE_PARCSR);
    HYPRE_IJVectorInitialize(vector);
    HYPRE_IJVectorAssemble(vector);
    HYPRE_IJVectorGetObject(vector, (void **)object);
    HYPRE_ParVectorSetConstantValues(*object, value);
    return vector;
}

static void solve_algebraically(int coarsening, int redundant_rows) {
    HYPRE_ParCSRMatrix a;
    HYPRE_ParVector b, x;
    HYPRE_Solver gmres, multigrid;
    HYPRE_IJMatrix matrix = make_matrix();
    HYPRE_IJVector load = make_vector(1, &b), solution = make_vector(0, &x);
    HYPRE_IJMatrixGetObject(matrix, (void **)&a);
    HYPRE_BoomerAMGCreate(&multigrid);
    HYPRE_BoomerAMGSetCoarsenType(multigrid, coarsening);
    HYPRE_BoomerAMGSetSeqThreshold(multigrid, redundant_rows);
    HYPRE_BoomerAMGSetMaxIter(multigrid, 1);
    HYPRE_BoomerAMGSetTol(multigrid, 0);
    HYPRE_ParCSRGMRESCreate(MPI_COMM_WORLD, &gmres);
    HYPRE_ParCSRGMRESSetTol(gmres, TOLERANCE);
    HYPRE_ParCSRGMRESSetPrecond(gmres, HYPRE_BoomerAMGSolve, HYPRE_BoomerAMGSetup, multigrid);
    HYPRE_ParCSRGMRESSetup(gmres, a, b, x);
    HYPRE_ParCSRGMRESSolve(gmres, a, b, x);
    double sum = 0, value;
    for (int row = first_row(rank); row < first_row(rank + 1); row++) HYPRE_IJVectorGetValues(solution, 1, &row, &value), sum += value;
    report("BoomerAMG", coarsening, sum);
    HYPRE_ParCSRGMRESDestroy(gmres), HYPRE_BoomerAMGDestroy(multigrid);
    HYPRE_IJMatrixDestroy(matrix), HYPRE_IJVectorDestroy(load), HYPRE_IJVectorDestroy(solution);
}

static HYPRE_StructVector make_field(HYPRE_StructGrid grid, double value) {
    HYPRE_StructVector field;
    HYPRE_StructVectorCreate(MPI_COMM_WORLD, grid, &field);
    HYPRE_StructVectorInitialize(field);
    HYPRE_StructVectorAssemble(field);
    HYPRE_StructVectorSetConstantValues(field, value);
    return field;
}

static void solve_on_the_grid(int relaxation) {
    int low[] = {0, first_line(rank)}, high[] = {SIDE - 1, first_line(rank + 1) - 1};
    int offsets[][2] = {{0, 0}, {-1, 0}, {1, 0}, {0, -1}, {0, 1}};
    HYPRE_StructGrid grid;
    HYPRE_StructStencil stencil;
    HYPRE_StructMatrix a;
    HYPRE_StructSolver solver;
    HYPRE_StructGridCreate(MPI_COMM_WORLD, 2, &grid);
    HYPRE_StructGridSetExtents(grid, low, high);
    HYPRE_StructGridAssemble(grid);
    HYPRE_StructStencilCreate(2, COUNT_OF(offsets), &stencil);
    for (int entry = 0; entry < COUNT_OF(offsets); entry++) HYPRE_StructStencilSetElement(stencil, entry, offsets[entry]);
    HYPRE_StructMatrixCreate(MPI_COMM_WORLD, grid, stencil, &a);
    HYPRE_StructMatrixInitialize(a);
    for (int line = low[1]; line <= high[1]; line++)
        for (int x = 0; x < SIDE; x++) {
            double values[] = {4, -(x > 0), -(x < SIDE - 1), -(line > 0), -(line < first_line(size) - 1)};
            HYPRE_StructMatrixSetValues(a, (int[]){x, line}, COUNT_OF(values), (int[]){0, 1, 2, 3, 4}, values);
        }
    HYPRE_StructMatrixAssemble(a);
    HYPRE_StructVector b = make_field(grid, 1), solution = make_field(grid, 0);
    HYPRE_StructPFMGCreate(MPI_COMM_WORLD, &solver);
    HYPRE_StructPFMGSetTol(solver, TOLERANCE);
    HYPRE_StructPFMGSetRelaxType(solver, relaxation);
    HYPRE_StructPFMGSetup(solver, a, b, solution);
    HYPRE_StructPFMGSolve(solver, a, b, solution);
    double sum = 0, value;
    for (int line = low[1]; line <= high[1]; line++)
        for (int x = 0; x < SIDE; x++) HYPRE_StructVectorGetValues(solution, (int[]){x, line}, &value), sum += value;
    report("PFMG", relaxation, sum);
    HYPRE_StructPFMGDestroy(solver), HYPRE_StructVectorDestroy(b), HYPRE_StructVectorDestroy(solution);
    HYPRE_StructMatrixDestroy(a), HYPRE_StructStencilDestroy(stencil), HYPRE_StructGridDestroy(grid);
}

int main(int argc, char **argv) {
    enum { CLJP = 0, FALGOUT = 6, PMIS = 8, HMIS = 10, CGC = 21 };
    const int coarsenings[] = {HMIS, PMIS, FALGOUT, CLJP, CGC};
    REQUIRE(argc == 2, "usage: hypre ROUNDS");
    MPI_Init(&argc, &argv);
    rank = rank_in(MPI_COMM_WORLD), size = size_of(MPI_COMM_WORLD);
    HYPRE_Init();
    for (int round = 0; round < atoi(argv[1]); round++) {
        solve_algebraically(coarsenings[round % COUNT_OF(coarsenings)], round % 3 ? 0 : 60);
        solve_on_the_grid(1 + round % 2);
    }
    HYPRE_Finalize();
    return pass();
}
