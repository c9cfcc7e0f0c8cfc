//! Takes the host's place on Windows, where nothing is preloaded: `colltune rank-start` loads this library into the
//! rank, and it then replaces the host's functions with those that it exports itself.

mod fortran;
mod signatures;

use colltune_host::{environment, library::own_function};
use colltune_platform::interpose::{Interposer, Replacement};
use colltune_platform::loader;
use std::ffi::c_void;
use std::sync::LazyLock;

#[unsafe(no_mangle)]
unsafe extern "system" fn DllMain(_module: *mut c_void, reason: u32, _: *mut c_void) -> i32 {
    const PROCESS_ATTACH: u32 = 1;
    if reason == PROCESS_ATTACH {
        // SAFETY: this is `DllMain`, and each of our functions stands in for the host's of that name.
        unsafe { Interposer { marks: &["PMPI_Get_library_version", "PMPI_Comm_rank"], replacement }.install() };
    }
    1
}

fn replacement(name: &str) -> Option<Replacement> {
    // Calls through `use mpi_f08` would pass us by, and miss those of other ranks that do not.
    // SAFETY: this runs under the loader's lock.
    static USES_MPI_F08: LazyLock<bool> = LazyLock::new(|| unsafe { loader::any_imports(is_of_mpi_f08) });
    if *USES_MPI_F08 {
        return None;
    }
    match own_function(name) {
        Some(function) if name.contains("MPI_") => Some(Replacement::Direct(function)),
        _ => fortran::replacement(name),
    }
}

fn is_of_mpi_f08(symbol: &str) -> bool {
    let symbol = symbol.trim_end_matches('_').to_ascii_lowercase();
    symbol.contains("mpi") && (symbol.ends_with("_f08") || symbol.ends_with("_f08ts"))
}

/// For the starter, which calls it before it starts the rank.
#[unsafe(no_mangle)]
extern "C" fn colltune_set_variables_aside() {
    // SAFETY: on Windows, any thread may change the environment.
    unsafe { environment::set_aside(&colltune_engine::hosted::variables_hidden_from_intel()) };
}
