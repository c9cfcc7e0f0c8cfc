//! Loads, starts and ends MPI.

use crate::{Host, abi};
use colltune_platform::loader::{self, SharedLibrary};
use std::{
    ffi::OsStr,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

/// Calls the function at an address. The default error handler ends the job before a failure could come back.
macro_rules! invoke {
    ($address:expr $(, $argument:expr)* $(,)?) => {{
        let code = $crate::functions::call!($address $(, $argument)*);
        assert!(code == 0, "an MPI call failed with code {code}");
    }};
}
pub(super) use invoke;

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

    /// What a program linked to this host would call.
    pub(super) fn public(&self, name: &str) -> usize {
        self.host.library.data(&format!("MPI_{name}")).unwrap_or_else(|| panic!("the host lacks MPI_{name}"))
    }

    pub(super) fn direct(&self, name: &str) -> usize {
        self.host.library.function(&format!("PMPI_{name}")).unwrap_or_else(|| panic!("the host lacks PMPI_{name}"))
    }

    /// A predefined datatype or operation, by its name in C.
    pub(super) fn predefined(&self, name: &str) -> usize {
        let datatypes = abi::DATATYPES.iter().map(|(_, handle)| handle);
        let mut handles = datatypes.chain(abi::OPERATORS.iter().map(|(_, handle)| handle));
        let handle = handles.find(|handle| handle.0 == name);
        handle.and_then(|handle| handle.resolve(self.host.abi, self.host.library)).expect("every host has it")
    }
}

/// Words that read as ordinary numbers of any type, on pages that are really there.
pub(super) fn filled(bytes: usize) -> Vec<u64> {
    vec![0x3f3f_3f3f_3f3f_3f3f; bytes.div_ceil(8).max(1)]
}

/// Whether a library that takes MPI's collectives is in this process. Ask before [`load`].
pub fn is_preloaded() -> bool {
    loader::global_symbol("PMPI_Allreduce").is_some()
}
