"""Transforms a 3-D field with mpi4py-fft, forwards and back, and checks both ways against NumPy's serial FFT."""

import sys

import numpy as np
from mpi4py import MPI
from mpi4py_fft import PFFT, newDistArray

SHAPE = (48, 40, 36)


def transform(steps: int) -> float:
    """Returns the largest error that this rank saw."""
    fft = PFFT(MPI.COMM_WORLD, SHAPE, dtype=np.complex128)
    field = newDistArray(fft, False)
    random = np.random.default_rng(1)
    whole = random.random(SHAPE) + 1j * random.random(SHAPE)
    own_field = whole[fft.local_slice(False)]
    own_spectrum = (np.fft.fftn(whole) / whole.size)[fft.local_slice(True)]
    errors = []
    for step in range(1, steps + 1):
        # Other data in each step, so that a block left over from the last one shows.
        field[...] = step * own_field
        spectrum = fft.forward(field)
        errors.append(np.abs(spectrum / step - own_spectrum).max())
        errors.append(np.abs(fft.backward(spectrum) / step - own_field).max())
    return float(np.max(errors))


def main() -> None:
    error = transform(int(sys.argv[1]))
    if not error < 1e-12:
        print(f"FAILED on rank {MPI.COMM_WORLD.rank}: the transform is off by {error}", file=sys.stderr, flush=True)
        MPI.COMM_WORLD.Abort(1)
    if MPI.COMM_WORLD.rank == 0:
        print("passed")


if __name__ == "__main__":
    main()
