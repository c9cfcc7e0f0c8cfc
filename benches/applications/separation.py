"""Separates a mixture into two phases by the Cahn-Hilliard equation, spectrally. usage: separation.py STEPS"""

import sys

import numpy as np
from mpi4py import MPI
from mpi4py_fft import PFFT

SHAPE = (40, 36, 32)
TIME_STEP = 0.05


def main() -> None:
    transform = PFFT(MPI.COMM_WORLD, SHAPE, dtype=float, planner_effort="FFTW_ESTIMATE")
    frequencies = [np.fft.fftfreq(SHAPE[0], 1), np.fft.fftfreq(SHAPE[1], 1), np.fft.rfftfreq(SHAPE[2], 1)]
    own = [2 * np.pi * axis[part] for axis, part in zip(frequencies, transform.local_slice(True))]
    laplacian = -sum(axis**2 for axis in np.ix_(*own))
    implicit = 1 / (1 + TIME_STEP * laplacian**2)

    field = np.random.default_rng(5).uniform(-0.1, 0.1, SHAPE)[transform.local_slice(False)].copy()
    spectrum = transform.forward(field).copy()
    for _ in range(int(sys.argv[1])):
        spectrum += TIME_STEP * laplacian * transform.forward(field * (field * field - 1))
        spectrum *= implicit
        transform.backward(spectrum, field)
    contrast = MPI.COMM_WORLD.allreduce(float(np.square(field).sum()))
    if MPI.COMM_WORLD.rank == 0:
        print("result", contrast)


if __name__ == "__main__":
    main()
