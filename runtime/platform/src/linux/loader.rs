//! The shared libraries of this process, and their symbols.

use super::code::segment_at;
pub use super::elf::imports;
use std::ffi::{CStr, CString, OsStr, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// A loaded shared library. It stays loaded for the life of the process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SharedLibrary(usize);

impl SharedLibrary {
    /// Loads a library, and makes its symbols visible to those that are loaded later.
    ///
    /// # Safety
    /// This runs the library's initialisers, which may do anything.
    pub unsafe fn load(name: &OsStr) -> Result<Self, String> {
        let name = CString::new(name.as_bytes()).map_err(|error| error.to_string())?;
        // SAFETY: the name is a C string, a failure leaves a message, and the caller answers for the rest.
        unsafe {
            match libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_GLOBAL) as usize {
                0 => Err(CStr::from_ptr(libc::dlerror()).to_string_lossy().into()),
                handle => Ok(Self(handle)),
            }
        }
    }

    /// The library in which an address lies.
    pub fn containing(address: usize) -> Option<Self> {
        // SAFETY: the loader gave the name as a C string.
        Self::already_loaded(unsafe { CStr::from_ptr(describe(address)?.dli_fname) })
    }

    fn already_loaded(path: &CStr) -> Option<Self> {
        // SAFETY: `RTLD_NOLOAD` runs no code.
        let handle = unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
        if handle.is_null() { None } else { Some(Self(handle as usize)) }
    }

    /// A symbol of this library, or else of one that it depends on.
    pub fn symbol(self, name: &str) -> Option<usize> {
        lookup(self.0 as *mut c_void, name)
    }
}

/// The definition that the program itself is bound to.
pub fn global_symbol(name: &str) -> Option<usize> {
    lookup(libc::RTLD_DEFAULT, name)
}

/// The definition that the program would be bound to if ours were not in front of it.
pub fn next_symbol(name: &str) -> Option<usize> {
    lookup(libc::RTLD_NEXT, name)
}

/// What each loaded library has under this name, in the order of loading. This sees into `RTLD_LOCAL` ones too.
pub fn definitions(name: &str) -> Vec<usize> {
    let mut addresses = Vec::new();
    for path in loaded_names() {
        if let Some(library) = SharedLibrary::already_loaded(&path) {
            addresses.extend(library.symbol(name).filter(|address| !addresses.contains(address)));
            // SAFETY: the library was open before, so closing our handle does not unload it.
            unsafe { libc::dlclose(library.0 as *mut c_void) };
        }
    }
    addresses
}

pub fn in_same_library(one: usize, other: usize) -> bool {
    segment_at(one).map(|segment| segment.library) == segment_at(other).map(|segment| segment.library)
}

pub fn loaded_paths() -> Vec<PathBuf> {
    loaded_names().iter().map(|name| Path::new(OsStr::from_bytes(name.to_bytes())).into()).collect()
}

fn lookup(handle: *mut c_void, name: &str) -> Option<usize> {
    let name = CString::new(name).ok()?;
    // SAFETY: the handle is open or a pseudo-handle, and the name is a C string.
    let address = unsafe { libc::dlsym(handle, name.as_ptr()) };
    if address.is_null() {
        // The program's next `dlerror` must not report our failure.
        // SAFETY: it takes no arguments.
        unsafe { libc::dlerror() };
        return None;
    }
    Some(address as usize)
}

fn describe(address: usize) -> Option<libc::Dl_info> {
    // SAFETY: `Dl_info` is plain data, and `dladdr` takes any address.
    unsafe {
        let mut library = std::mem::zeroed();
        if libc::dladdr(address as *const c_void, &mut library) == 0 { None } else { Some(library) }
    }
}

fn loaded_names() -> Vec<CString> {
    unsafe extern "C" fn note(library: *mut libc::dl_phdr_info, _: usize, names: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid description, and `names` is the vector below.
        unsafe { (*names.cast::<Vec<CString>>()).push(CStr::from_ptr((*library).dlpi_name).into()) };
        0
    }
    let mut names: Vec<CString> = Vec::new();
    // SAFETY: `names` outlives the iteration.
    unsafe { libc::dl_iterate_phdr(Some(note), (&raw mut names).cast()) };
    // The program itself has no name.
    names.retain(|name| !name.is_empty());
    names
}
