//! MPI as an application calls it, for the ranks of `colltune bench` and `colltune doctor`.
//!
//! What is measured goes through the `MPI_` names, and so through a preloaded colltune. What only keeps the ranks in
//! step goes straight to the host, so that it never becomes evidence.

mod exercise;
mod image;

pub use exercise::Exercise;
pub use image::{Access, Image};

use crate::functions::must;
use crate::{Comm, Host, abi};
use colltune_platform::loader::{self, SharedLibrary};
use std::{
    ffi::OsStr,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
    time::Duration,
};

/// Calls the function at an address. The default error handler ends the job before a failure could come back.
macro_rules! invoke {
    ($address:expr $(, $argument:expr)* $(,)?) => {{
        let code = $crate::functions::call!($address $(, $argument)*);
        assert!(code == 0, "an MPI call failed with code {code}");
    }};
}
use invoke;

const TAG: i32 = 1;

/// Loads a libmpi as if the program had been linked to it. A bare name is left to the loader's search.
pub fn load(libmpi: &OsStr) -> Result<(), String> {
    // SAFETY: the library is one that the user would link to.
    unsafe { SharedLibrary::load(libmpi) }.map(drop)
}

/// MPI between `MPI_Init` and `MPI_Finalize`.
pub struct Mpi {
    pub host: &'static Host,
}

impl Mpi {
    /// None unless [`load`] brought a known host. Only a process's first call can succeed.
    pub fn start() -> Option<Self> {
        static STARTED: AtomicBool = AtomicBool::new(false);
        let mpi = Self { host: Host::find().filter(|_| !STARTED.swap(true, Relaxed))? };
        // SAFETY: both arguments may be null.
        unsafe { invoke!(mpi.public("Init"), 0, 0) };
        Some(mpi)
    }

    pub fn finish(self) {
        // SAFETY: it takes no arguments, and everything that could call MPI later borrowed `self`.
        unsafe { invoke!(self.public("Finalize")) };
    }

    pub fn world(&self) -> Team<'_> {
        Team::new(self, self.host.world())
    }

    /// What a program linked to this host would call.
    fn public(&self, name: &str) -> usize {
        self.host.library.data(&format!("MPI_{name}")).unwrap_or_else(|| panic!("the host lacks MPI_{name}"))
    }

    fn direct(&self, name: &str) -> usize {
        self.host.library.function(&format!("PMPI_{name}")).unwrap_or_else(|| panic!("the host lacks PMPI_{name}"))
    }

    /// A predefined datatype or operation, by its name in C.
    fn predefined(&self, name: &str) -> usize {
        let datatypes = abi::DATATYPES.iter().map(|(_, handle)| handle);
        let mut handles = datatypes.chain(abi::OPERATORS.iter().map(|(_, handle)| handle));
        let handle = handles.find(|handle| handle.0 == name);
        handle.and_then(|handle| handle.resolve(self.host.abi, self.host.library)).expect("every host has it")
    }
}

/// The ranks of one communicator. All of them make the same calls in the same order.
pub struct Team<'a> {
    mpi: &'a Mpi,
    pub comm: Comm,
    pub rank: u32,
    pub size: u32,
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
    pub fn among<T>(&self, members: &[u32], work: impl FnOnce(&Team) -> T) -> Option<T> {
        let is_member = members.contains(&self.rank);
        let (colour, mut comm) = (if is_member { 0 } else { self.mpi.host.constants.undefined }, 0usize);
        // SAFETY: a word has room for any handle.
        unsafe { invoke!(self.mpi.public("Comm_split"), self.comm.0, colour, self.rank, &raw mut comm) };
        let result = is_member.then(|| {
            let result = work(&Team::new(self.mpi, Comm(comm)));
            // SAFETY: the handle is ours.
            unsafe { invoke!(self.mpi.public("Comm_free"), &raw mut comm) };
            result
        });
        self.sleep_until_all_are_here();
        result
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
        for stroke in 0..2 * u64::from(round_trips) {
            // SAFETY: the buffer is one word.
            unsafe {
                if stroke % 2 == self.rank.into() {
                    invoke!(send, &raw const ball, 1, constants.int64_t, peer, TAG, comm);
                } else {
                    invoke!(receive, &raw mut ball, 1, constants.int64_t, peer, TAG, comm, constants.status_ignore);
                }
            }
        }
    }
}

/// Words that read as ordinary numbers of any type, on pages that are really there.
fn filled(bytes: usize) -> Vec<u64> {
    vec![0x3f3f_3f3f_3f3f_3f3f; bytes.div_ceil(8).max(1)]
}

/// Whether a library that takes MPI's collectives is in this process. Ask before [`load`].
pub fn is_preloaded() -> bool {
    loader::global_symbol("PMPI_Allreduce").is_some()
}
