"""Solves a Poisson problem with several of PETSc's solvers and ways of communicating. usage: petsc.py ROUNDS

Rank 0 prints what any correct MPI gives: each solution's norm to six digits, and where its largest entry is.
"""

import itertools
import sys

from petsc4py import PETSc

SIDE = 25
SOLVERS = [
    "-ksp_type cg -pc_type gamg",
    "-ksp_type pipecg -pc_type jacobi",
    "-ksp_type gmres -pc_type asm",
    "-ksp_type bcgs -pc_type hypre",
    "-ksp_type groppcg -pc_type bjacobi",
    "-ksp_type preonly -pc_type lu -pc_factor_mat_solver_type mumps",
    "-ksp_type ibcgs -pc_type jacobi",
    "-ksp_type preonly -pc_type lu -pc_factor_mat_solver_type superlu_dist",
    "-ksp_type preonly -pc_type redundant",
]
TRANSPORTS = ["-sf_type basic -build_twosided ibarrier", "-sf_type neighbor -build_twosided redscatter"]


def assemble() -> PETSc.Mat:
    """The ranks deal the grid's edges out like cards, so most entries belong to another rank."""
    world = PETSc.COMM_WORLD
    matrix = PETSc.Mat().createAIJ([SIDE**2] * 2, nnz=(5, 4))
    for point in range(world.rank, SIDE**2, world.size):
        matrix.setValue(point, point, 0.05, addv=True)
        right, below = point + 1, point + SIDE
        for other in [right] * (right % SIDE > 0) + [below] * (below < SIDE**2):
            matrix.setValues([point, other], [point, other], [1, -1, -1, 1], addv=True)
    matrix.assemble()
    return matrix


def solve(options: str) -> None:
    PETSc.Options().insertString(options)
    matrix = assemble()
    solution, load = matrix.createVecs()
    load.array[:] = [(row * row) % 11 for row in range(*load.getOwnershipRange())]
    solver = PETSc.KSP().create()
    solver.setOperators(matrix)
    solver.setTolerances(rtol=1e-10)
    solver.setFromOptions()
    solver.solve(load, solution)
    to_all, whole = PETSc.Scatter.toAll(solution)
    to_all.scatter(solution, whole)
    verdict = "converged" if solver.converged and abs(whole.norm() / solution.norm() - 1) < 1e-12 else "FAILED"
    PETSc.Sys.Print(f"result of {options}: {verdict}, {solution.norm():.6g}, largest at {solution.max()[0]}")
    for used in (to_all, whole, solver, solution, load, matrix):
        used.destroy()


def main() -> None:
    choices = zip(itertools.cycle(SOLVERS), itertools.cycle(TRANSPORTS))
    for solver, transport in itertools.islice(choices, int(sys.argv[1])):
        solve(f"{solver} {transport}")
    PETSc.Sys.Print("passed")


if __name__ == "__main__":
    main()
