//! What the host can do, judged by what it exports and not by its version text.

use crate::Host;
use crate::abi::MpichDialect;
use crate::functions::call;
use crate::library::is_loaded;

impl Host {
    /// Whether the host may accept GPU buffers. One that cannot be asked is taken to.
    pub fn accepts_gpu_buffers(&self) -> bool {
        if self.is_intel() {
            return std::env::var("I_MPI_OFFLOAD").is_ok_and(|level| !matches!(level.trim(), "" | "0"));
        }
        if MpichDialect::of(self.library) == MpichDialect::Microsoft {
            return false;
        }
        // UCX may carry GPU buffers under a host that was built without them, and Open MPI 4 answers for CUDA alone.
        let has_gpu_transport = is_loaded(&["libuct_cuda", "libuct_rocm", "libuct_ze", "libmpi_gtl"]);
        // Open MPI 6 has no query for Intel's GPUs. Its component for them is a plug-in or is built in.
        let has_level_zero =
            is_loaded(&["mca_accelerator_ze"]) || self.library.data("mca_accelerator_ze_component").is_some();
        let queries =
            ["MPIX_Query_cuda_support", "MPIX_Query_hip_support", "MPIX_Query_rocm_support", "MPIX_Query_ze_support"];
        let queries: Vec<_> = queries.into_iter().filter_map(|name| self.library.function(name)).collect();
        // SAFETY: these functions take no arguments.
        let says_yes = |&query: &usize| unsafe { call!(query) } != 0;
        has_gpu_transport || has_level_zero || queries.is_empty() || queries.iter().any(says_yes)
    }

    /// Whether the job is meant to survive the death of a rank. Ask after `MPI_Init`.
    pub fn is_fault_tolerant(&self) -> bool {
        if let Some(flag) = self.library.data("ompi_ftmpi_enabled") {
            // SAFETY: it is a C `bool`, which Open MPI sets in `MPI_Init` from its options, variables and files.
            return unsafe { *(flag as *const u8) } != 0;
        }
        // MPICH reads each of its variables under three prefixes. `mpiexec -disable-auto-cleanup` sets the first.
        let is_on = |value: String| ["1", "yes", "true", "on"].contains(&value.trim().to_ascii_lowercase().as_str());
        ["MPIR_CVAR_ENABLE_FT", "MPIR_PARAM_ENABLE_FT", "MPICH_ENABLE_FT"]
            .into_iter()
            .any(|name| std::env::var(name).is_ok_and(is_on))
    }
}
