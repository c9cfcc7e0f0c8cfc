//! The first exchange of a job, which shows that every rank has the library.
//!
//! A rank that lacks it runs the program instead, so whatever is sent here must match nothing that a program can post on
//! the world. Making a communicator from a group does that, since its messages carry a tag of the caller's choice.

use crate::abi::Abi;
use crate::functions::{call, must};
use crate::host::Host;
use crate::outside::Comm;

/// MPICH's family sends it where no point-to-point call can receive.
const RARE_TAG: i32 = 32749;
/// Open MPI sends the caller's tag as it is, where `MPI_ANY_TAG` would take it. That passes over negative tags, which only
/// its inner function accepts. Its own collectives use those from -7 down.
const NEGATIVE_TAG: i32 = -3;

impl Host {
    /// Returns once all ranks of the world have called it, and never if one does not. Every release must begin with it.
    pub fn roll_call(&self) {
        let inner = if self.abi == Abi::OpenMpi { self.library.function("ompi_comm_create_group") } else { None };
        let (function, tag) = match (inner, self.library.function("PMPI_Comm_create_group")) {
            (Some(function), _) => (function, NEGATIVE_TAG),
            (None, Some(function)) => (function, RARE_TAG),
            // A barrier that meets the program's own at least carries no data.
            (None, None) => return self.barrier(self.world()),
        };
        let (world, mut group, mut comm) = (self.constants.comm_world, 0usize, 0usize);
        // SAFETY: both functions take a communicator, a group, a tag and a place for a handle.
        unsafe {
            must!(self, Comm_group, world, &raw mut group);
            let code = call!(function, world, group, tag, &raw mut comm);
            assert!(code == 0, "the host could not make a communicator, with code {code}");
            must!(self, Group_free, &raw mut group);
        }
        self.free_comm(Comm(comm));
    }
}
