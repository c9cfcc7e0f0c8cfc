//! The process's environment, as far as it concerns the host.

pub use colltune_platform::process_space;

pub fn is_set(name: &str) -> bool {
    std::env::var_os(name).is_some_and(|value| !value.is_empty())
}

/// Runs the host's initialisation without these variables, which Intel MPI would otherwise act on too.
pub fn hiding<T>(names: &[String], initialise: impl FnOnce() -> T) -> T {
    let hidden: Vec<_> = names.iter().filter_map(|name| Some((name, std::env::var_os(name)?))).collect();
    for (name, _) in &hidden {
        // SAFETY: hosts change the environment in `MPI_Init` themselves, so no correct program reads it meanwhile.
        unsafe { std::env::remove_var(name) };
    }
    let result = initialise();
    for (name, value) in &hidden {
        // SAFETY: as above.
        unsafe { std::env::set_var(name, value) };
    }
    result
}

/// Whether this process could have a GPU's memory: a device file is there, or a GPU runtime is loaded.
pub fn has_gpu() -> bool {
    colltune_platform::has_gpu_device()
        || crate::library::is_loaded(&["libcuda.so", "libamdhip64", "libze_loader", "nvcuda.dll", "ze_loader.dll"])
        || is_set("I_MPI_OFFLOAD") && std::path::Path::new("/dev/dri").exists()
}
