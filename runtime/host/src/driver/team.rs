//! A communicator, and what keeps its ranks in step.

use super::mpi::{Mpi, invoke};
use crate::{Comm, functions::must};
use std::{thread, time::Duration};

const TAG: i32 = 1;

/// The ranks of one communicator. All of them make the same calls in the same order.
pub struct Team<'a> {
    pub(super) mpi: &'a Mpi,
    pub comm: Comm,
    pub rank: u32,
    pub size: u32,
}

impl Mpi {
    pub fn world(&self) -> Team<'_> {
        Team::new(self, self.host.world())
    }
}

impl<'a> Team<'a> {
    fn new(mpi: &'a Mpi, comm: Comm) -> Self {
        Self { mpi, comm, rank: mpi.host.rank(comm), size: mpi.host.size(comm) }
    }

    /// The ranks of each node, in the order of their lowest.
    pub fn nodes(&self) -> Vec<Vec<u32>> {
        let (host, mut lowest) = (self.mpi.host, [self.rank.into()]);
        host.with_node_comm(self.comm, |node| host.broadcast(node, &mut lowest));
        let mut nodes = std::collections::BTreeMap::<_, Vec<u32>>::new();
        for (rank, [lowest]) in (0..).zip(host.allgather(self.comm, lowest)) {
            nodes.entry(lowest).or_default().push(rank);
        }
        nodes.into_values().collect()
    }

    /// Runs `work` on these ranks, in a communicator of their own. The others sleep until it is done.
    pub fn among(&self, members: &[u32], work: impl FnOnce(&Team)) {
        let is_member = members.contains(&self.rank);
        let (colour, mut comm) = (if is_member { 0 } else { self.mpi.host.constants.undefined }, 0usize);
        // SAFETY: a word has room for any handle.
        unsafe { invoke!(self.mpi.public("Comm_split"), self.comm.0, colour, self.rank, &raw mut comm) };
        if is_member {
            work(&Team::new(self.mpi, Comm(comm)));
            // SAFETY: the handle is ours.
            unsafe { invoke!(self.mpi.public("Comm_free"), &raw mut comm) };
        }
        self.sleep_until_all_are_here();
    }

    /// A rank that spun in a barrier would take memory bandwidth, or a core, from those being timed.
    fn sleep_until_all_are_here(&self) {
        let (host, mut request, mut is_done) = (self.mpi.host, 0usize, 0i32);
        // SAFETY: a word has room for any handle.
        unsafe { invoke!(self.mpi.direct("Ibarrier"), self.comm.0, &raw mut request) };
        while is_done == 0 {
            thread::sleep(Duration::from_millis(2));
            // SAFETY: the request is pending.
            unsafe { must!(host, Test, &raw mut request, &raw mut is_done, host.constants.status_ignore) };
        }
    }

    /// Waits for all ranks and gives the greatest of their values. It uses no collective, so it is the same whichever
    /// algorithms are forced on the host.
    pub fn line_up(&self, mut value: u64) -> u64 {
        let (host, size) = (self.mpi.host, u64::from(self.size));
        let (word, ignore) = (host.constants.int64_t, host.constants.status_ignore);
        for distance in (0..).map(|round| 1 << round).take_while(|&distance| distance < size) {
            let [to, from] = [distance, size - distance].map(|step| (u64::from(self.rank) + step) % size);
            let mut theirs = 0u64;
            let (out, back) = (&raw const value, &raw mut theirs);
            // SAFETY: each buffer is one word.
            unsafe { must!(host, Sendrecv, out, 1, word, to, TAG, back, 1, word, from, TAG, self.comm.0, ignore) };
            value = value.max(theirs);
        }
        value
    }

    /// Sends 8 bytes from rank 0 to rank 1 and back, this many times.
    pub fn ping_pong(&self, round_trips: u32) {
        assert!(self.size == 2);
        let (constants, comm, peer) = (&self.mpi.host.constants, self.comm.0, 1 - self.rank);
        let (send, receive, mut ball) = (self.mpi.public("Send"), self.mpi.public("Recv"), 0u64);
        for message in 0..2 * u64::from(round_trips) {
            // SAFETY: the buffer is one word.
            unsafe {
                if message % 2 == self.rank.into() {
                    invoke!(send, &raw const ball, 1, constants.int64_t, peer, TAG, comm);
                } else {
                    invoke!(receive, &raw mut ball, 1, constants.int64_t, peer, TAG, comm, constants.status_ignore);
                }
            }
        }
    }
}
