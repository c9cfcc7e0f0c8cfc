//! Gives every caller the MPI that it would have had, and comes between it and the host wherever that is the one.
//!
//! Preloading gets both wrong. It misses calls through libmpi's own handle, and those of a plug-in that was opened with
//! `RTLD_DEEPBIND`. And it takes the calls of a plug-in that brings a serial stand-in for MPI. A program enters a plug-in by
//! `dlsym`, so that is when its imports are put right.

use colltune_host::library::{Library, own_function};
use colltune_platform::loader::{global_symbol, next_dlsym, next_symbol};
use colltune_platform::plugin::{LoadedLibraries, Plugin};
use std::ffi::{CStr, c_char, c_void};
use std::sync::OnceLock;

/// Those that were loaded while no MPI was visible to all.
static BEFORE_ANY_GLOBAL_MPI: OnceLock<LoadedLibraries> = OnceLock::new();

fn has_global_mpi() -> bool {
    next_symbol("MPI_Init").is_some()
}

/// Open MPI makes itself visible to all in `MPI_Init`, which does not change what is bound by then.
pub fn before_init() {
    if !has_global_mpi() {
        BEFORE_ANY_GLOBAL_MPI.get_or_init(LoadedLibraries::now);
    }
}

/// `dlsym` for a handle from `dlopen`. A `PMPI_` name gives the host's own function, as tools and benchmarks expect.
#[cfg_attr(not(any(target_arch = "x86_64", target_arch = "aarch64")), expect(dead_code))]
pub unsafe extern "C" fn look_up(handle: *mut c_void, name: *const c_char) -> *mut c_void {
    // SAFETY: the arguments are those of a correct call of `dlsym`.
    let (plugin, text) = unsafe { (Plugin::from_handle(handle), CStr::from_ptr(name).to_str().unwrap_or_default()) };
    if plugin.symbol("MPI_Init").is_some_and(|own| Some(own) != global_symbol("MPI_Init")) {
        let host = plugin.symbol("PMPI_Comm_rank").map(|_| Library::find());
        if plugin.is_new() {
            match host {
                Some(Some(host)) => bind_to_us(plugin, host),
                Some(None) => {}
                None => bind_to_its_stand_in(plugin),
            }
            plugin.note();
        }
        let is_the_hosts = || host.flatten().zip(plugin.symbol(text)).is_some_and(|(host, found)| host.holds(found));
        // By our `PMPI_` name, since without us the call would have passed any profiling tool by.
        if text.starts_with("MPI")
            && is_the_hosts()
            && let Some(ours) = own_function(&format!("P{text}")).or_else(|| own_function(text))
        {
            return ours as *mut c_void;
        }
    }
    // SAFETY: as above. It comes last, so that it sets `dlerror`.
    unsafe { next_dlsym()(handle, name) }
}

/// Where a plug-in's own libraries define a name that we export: their definition, and the one that is visible to all.
fn rivals(plugin: Plugin, name: &str) -> Option<(usize, usize)> {
    if !name.starts_with("MPI") && !name.starts_with("PMPI") {
        return None;
    }
    own_function(name).and_then(|_| plugin.symbol(name).zip(global_symbol(name)))
}

fn bind_to_us(plugin: Plugin, host: Library) {
    // SAFETY: ours stands in for the host's.
    unsafe { plugin.rebind(Some(host.mark()), |name| rivals(plugin, name).filter(|&(own, _)| host.holds(own))) }
}

fn bind_to_its_stand_in(plugin: Plugin) {
    if !has_global_mpi() || BEFORE_ANY_GLOBAL_MPI.get().is_some_and(|libraries| plugin.is_among(libraries)) {
        // SAFETY: it is what the loader would have chosen without us.
        unsafe { plugin.rebind(None, |name| rivals(plugin, name).map(|(own, global)| (global, own))) }
    }
}
