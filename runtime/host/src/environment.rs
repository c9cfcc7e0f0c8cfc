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

/// What [`set_aside`] puts before a name.
const ASIDE: &str = "COLLTUNE_ASIDE_";

/// Hides these variables from a program that is about to be started, until its `MPI_Init` takes them back. On Windows
/// the host copies the environment as soon as it is loaded, when [`hiding`] cannot run yet.
///
/// # Safety
/// No other thread may use the environment meanwhile.
pub unsafe fn set_aside(names: &[String]) {
    for name in names {
        // SAFETY: the caller's promise.
        unsafe { rename(name, &format!("{ASIDE}{name}")) };
    }
}

/// Undoes [`set_aside`], but for a variable that has been set anew.
///
/// # Safety
/// As for [`set_aside`].
pub unsafe fn take_back() {
    for (aside, _) in std::env::vars_os() {
        if let Some(aside) = aside.to_str()
            && let Some(name) = aside.strip_prefix(ASIDE).filter(|name| !name.is_empty())
        {
            // SAFETY: the caller's promise.
            unsafe { if is_set(name) { std::env::remove_var(aside) } else { rename(aside, name) } };
        }
    }
}

unsafe fn rename(from: &str, to: &str) {
    if let Some(value) = std::env::var_os(from) {
        // SAFETY: the caller's promise.
        unsafe {
            std::env::remove_var(from);
            std::env::set_var(to, value);
        }
    }
}

/// Whether this process could have a GPU's memory: a device file is there, or a GPU runtime is loaded.
pub fn has_gpu() -> bool {
    colltune_platform::kinds_of_gpu_device() > 0
        || crate::library::is_loaded(&[
            "libcuda.so",
            "libamdhip64",
            "libhsa-runtime64",
            "libze_loader",
            "nvcuda.dll",
            "ze_loader.dll",
        ])
        || may_offload_to_intel_gpu()
}

fn may_offload_to_intel_gpu() -> bool {
    is_set("I_MPI_OFFLOAD") && std::path::Path::new("/dev/dri").exists()
}

pub(crate) fn may_have_gpus_of_several_makers() -> bool {
    colltune_platform::kinds_of_gpu_device() > 1 || may_offload_to_intel_gpu()
}
