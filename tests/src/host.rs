//! The MPI libraries that the tests run on.

use std::fmt;

/// A host as `scripts/mpi` knows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Host {
    Mpich,
    OpenMpi,
    Intel,
    Mpich5,
    OpenMpi5,
    /// MPICH 5 through the MPI 5 standard ABI.
    Abi,
    /// It is so close to MPICH that it has tests of its own, and is not in [`Host::ALL`].
    Mvapich,
}

impl Host {
    pub const ALL: [Host; 6] = [Host::Mpich, Host::OpenMpi, Host::Intel, Host::Mpich5, Host::OpenMpi5, Host::Abi];
    pub const MAIN: [Host; 3] = [Host::Mpich, Host::OpenMpi, Host::Intel];

    pub fn name(self) -> &'static str {
        ["mpich", "openmpi", "intel", "mpich5", "openmpi5", "abi", "mvapich"][self as usize]
    }

    /// How many of `mpif.h`, `use mpi` and `use mpi_f08` it has for Debian's compiler.
    pub fn fortran_bindings(self) -> usize {
        match self {
            Self::Abi => 0,
            Self::Mpich5 | Self::Mvapich => 1,
            Self::Intel => 2,
            Self::Mpich | Self::OpenMpi | Self::OpenMpi5 => 3,
        }
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
