"""Passes spikes round rings of point neurons in NEURON. usage: rings.py MILLISECONDS"""

import sys

from neuron import h

RINGS = 40
LENGTH = 15
# The ranks exchange their spikes once in each shortest delay.
SHORTEST_DELAY_MS = 0.2


def main() -> None:
    h.nrnmpi_init()
    job = h.ParallelContext()
    cells = {number: h.IntFire1() for number in range(job.id(), RINGS * LENGTH, job.nhost())}
    for number, cell in cells.items():
        job.set_gid2node(number, job.id())
        job.cell(number, h.NetCon(cell, None))

    synapses = {}
    for number, cell in cells.items():
        ring, place = divmod(number, LENGTH)
        synapse = synapses[number] = job.gid_connect(ring * LENGTH + (place - 1) % LENGTH, cell)
        synapse.weight[0] = 2
        synapse.delay = SHORTEST_DELAY_MS + number % 7 * 0.31
    times, senders = h.Vector(), h.Vector()
    job.spike_record(-1, times, senders)
    job.set_maxstep(1)
    h.finitialize()
    for number, synapse in synapses.items():
        if number % LENGTH == 0:
            synapse.event(1)

    job.psolve(float(sys.argv[1]))
    total = job.allreduce(times.sum(), 1)
    if job.id() == 0:
        print("result", total, flush=True)
    job.barrier()
    h.quit()


if __name__ == "__main__":
    main()
