//! Tells launchers apart by their installation, without running them.

use super::executable::{base_name, find_program};
use super::system::files::NEEDS_STARTER;
use std::{env::consts::EXE_SUFFIX, ffi::OsStr, fs, path::Path};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Launcher {
    /// Of MPICH, Intel MPI and MVAPICH.
    Hydra,
    OpenMpi,
    Srun,
    Microsoft,
}

impl Launcher {
    /// Whether a word has the name of a launcher, installed or not.
    pub fn is_name(word: &OsStr) -> bool {
        let stem = base_name(word).split('.').next().unwrap_or_default();
        ["mpiexec", "mpirun", "orterun", "prterun", "oshrun", "srun"].contains(&stem)
    }

    /// The launcher that a word of a launch line names.
    pub fn named(word: &OsStr) -> Option<Self> {
        if !Self::is_name(word) {
            return None;
        }
        Self::installed_at(&fs::canonicalize(find_program(word)?).ok()?)
    }

    /// The launcher to which an executable belongs, be it the command or one of its daemons.
    pub fn installed_at(executable: &Path) -> Option<Self> {
        let beside = |name| executable.with_file_name(format!("{name}{EXE_SUFFIX}")).exists();
        match base_name(executable.as_os_str()) {
            "mpiexec.hydra" | "hydra_pmi_proxy" | "hydra_bstrap_proxy" => Some(Self::Hydra),
            "orterun" | "orted" | "prterun" | "prted" | "prte" => Some(Self::OpenMpi),
            "srun" => Some(Self::Srun),
            "mpiexec" | "mpirun" => match (beside("hydra_pmi_proxy"), beside("ompi_info")) {
                (true, false) => Some(Self::Hydra),
                (false, true) => Some(Self::OpenMpi),
                (false, false) if NEEDS_STARTER && beside("smpd") => Some(Self::Microsoft),
                _ => None,
            },
            _ => None,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Hydra => "Hydra",
            Self::OpenMpi => "Open MPI's mpirun",
            Self::Microsoft => "Microsoft MPI's mpiexec",
            Self::Srun => "Slurm's srun",
        }
    }
}
