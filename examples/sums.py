"""Sums an array over all ranks again and again with mpi4py, and checks each sum.

colltune run -- mpiexec -n 2 python examples/sums.py
"""

from array import array

from mpi4py import MPI

LENGTH = 16
STEPS = 5000


def main() -> None:
    world = MPI.COMM_WORLD
    ranks = world.Get_size()
    sums = array("d", [0.0] * LENGTH)
    for step in range(STEPS):
        world.Allreduce(array("d", [world.Get_rank() + step] * LENGTH), sums)
        expected = ranks * (ranks - 1) / 2 + ranks * step
        if any(value != expected for value in sums):
            print(f"step {step}: expected {expected}, got {list(sums)}", flush=True)
            world.Abort(1)
    if world.Get_rank() == 0:
        print("passed")


if __name__ == "__main__":
    main()
