//! The formats that can be read.

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Dialect {
    /// A tuning file, or its JSON dump
    Colltune,
    /// I_MPI_ADJUST_* settings in a script, or mpitune's text output
    Intel,
    /// Open MPI's classic or JSON rules
    Openmpi,
    /// MPICH's selection JSON
    Mpich,
}
