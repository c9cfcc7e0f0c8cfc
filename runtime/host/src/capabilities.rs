//! What the host can do, judged by what it exports and not by its version text.

use crate::Host;
use crate::abi::MpichDialect;
use crate::functions::call;
use crate::library::is_loaded;
use std::ffi::CString;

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

    /// One of Open MPI's parameters that is a number or one of a list, wherever the user has set it. Ask after `MPI_Init`.
    pub fn open_mpi_number(&self, name: &str) -> Option<i32> {
        // SAFETY: such a parameter is an `int`.
        self.open_mpi_parameter(name).map(|address| unsafe { (address as *const i32).read_unaligned() })
    }

    /// The same for one that is true or false.
    pub fn open_mpi_flag(&self, name: &str) -> Option<bool> {
        // SAFETY: such a parameter is a C `bool`.
        self.open_mpi_parameter(name).map(|address| unsafe { *(address as *const u8) } != 0)
    }

    /// Where its value lies. The tool interface would load every component first.
    fn open_mpi_parameter(&self, name: &str) -> Option<usize> {
        let (find, get) =
            (self.library.function("mca_base_var_find_by_name")?, self.library.function("mca_base_var_get_value")?);
        let (name, mut index, mut address) = (CString::new(name).ok()?, 0i32, 0usize);
        // SAFETY: the first takes a C string and a place for an index, and the second that index and three optional places.
        let is_found = unsafe {
            call!(find, name.as_ptr(), &raw mut index) == 0 && call!(get, index, &raw mut address, 0, 0) == 0
        };
        (is_found && address != 0).then_some(address)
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
