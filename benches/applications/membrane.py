"""Follows a plucked membrane by implicit steps, each solved by PETSc's conjugate gradients. usage: membrane.py STEPS"""

import sys

import numpy as np
from petsc4py import PETSc

SIDE = 80
# The square of the cells that a wave crosses in one step.
STIFFNESS = 50.0


def main() -> None:
    grid = PETSc.DMDA().create([SIDE, SIDE], stencil_width=1)
    matrix = grid.createMatrix()
    (left, right), (bottom, top) = grid.getRanges()
    here, there = PETSc.Mat.Stencil(), PETSc.Mat.Stencil()
    for y in range(bottom, top):
        for x in range(left, right):
            here.index = (x, y)
            matrix.setValueStencil(here, here, 1 + 4 * STIFFNESS)
            for neighbour in ((x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1)):
                if 0 <= min(neighbour) and max(neighbour) < SIDE:
                    there.index = neighbour
                    matrix.setValueStencil(here, there, -STIFFNESS)
    matrix.assemble()
    solver = PETSc.KSP().create()
    solver.setOperators(matrix)
    solver.setType("cg")
    solver.getPC().setType("jacobi")
    solver.setTolerances(rtol=1e-10)

    height, earlier, load = (grid.createGlobalVector() for _ in range(3))
    plucked = np.exp(-np.add.outer((np.arange(bottom, top) - 30) ** 2, (np.arange(left, right) - 50) ** 2) / 20).ravel()
    for step in range(int(sys.argv[1])):
        load.array[:] = 2 * height.array_r - earlier.array_r + np.sin(0.7 * step) * plucked
        height.copy(earlier)
        solver.solve(load, height)
    PETSc.Sys.Print("result", height.norm())


if __name__ == "__main__":
    main()
