//! The text forms of tuning rules: Intel MPI's, Open MPI's and MPICH's, and colltune's own JSON.
//!
//! [`Imported::read`] takes any of them. [`export()`] writes one, by way of `bands`, which is all that the vendors share.

mod bands;
mod diagnostics;
mod dialect;
mod export;
mod import;
mod intel;
mod json;
mod mpich;
mod openmpi;
mod origin;
mod reading;
mod recognise;
mod release;

pub use diagnostics::{Diagnostic, Diagnostics, Severity};
pub use dialect::Dialect;
pub use export::{ExportOptions, ExportedRules};
pub use import::{Imported, MAX_VENDOR_BYTES};
pub use release::{Release, parse_release};

use colltune_algorithms::vendor::Vendor;
use colltune_tunefmt::TuningFile;

pub fn export(file: &TuningFile, vendor: Vendor, options: &ExportOptions) -> anyhow::Result<ExportedRules> {
    match vendor {
        Vendor::Intel => Ok(intel::write(file, options)),
        Vendor::OpenMpi => openmpi::write(file, options),
        Vendor::Mpich => mpich::write(file, options),
    }
}
