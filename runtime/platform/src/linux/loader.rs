//! The shared libraries of this process, and their symbols.

use super::code::segment_at;
use super::elf::ElfObject;
use std::ffi::{CStr, CString, OsStr, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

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

    /// For one of [`loaded_paths`].
    pub fn at(path: &Path) -> Option<Self> {
        Self::already_loaded(&CString::new(path.as_os_str().as_bytes()).ok()?)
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

/// Whether the library in which `address` lies leaves `name` for the loader to find in another.
pub fn imports(address: usize, name: &str) -> bool {
    let Some(_pinned) = SharedLibrary::containing(address) else { return false };
    let object = ElfObject::all().into_iter().find(|object| object.addresses.contains(&address));
    // SAFETY: the library is pinned.
    object.is_some_and(|object| unsafe { object.imports() }.any(|import| import.name.to_bytes() == name.as_bytes()))
}

/// How many libraries have been loaded so far, and how many unloaded.
pub fn count_of_changes() -> (u64, u64) {
    unsafe extern "C" fn read(object: *mut libc::dl_phdr_info, _: usize, counts: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid description, and `counts` is the pair below.
        unsafe { *counts.cast::<(u64, u64)>() = ((*object).dlpi_adds, (*object).dlpi_subs) };
        1
    }
    let mut counts = (0u64, 0u64);
    // SAFETY: `counts` outlives the iteration.
    unsafe { libc::dl_iterate_phdr(Some(read), (&raw mut counts).cast()) };
    counts
}

pub type Dlsym = unsafe extern "C" fn(handle: *mut c_void, name: *const c_char) -> *mut c_void;

/// The `dlsym` that lies behind any that this library exports. It neither allocates nor locks, since allocators call it.
pub fn next_dlsym() -> Dlsym {
    static FOUND: AtomicUsize = AtomicUsize::new(0);
    let first_version = match std::env::consts::ARCH {
        "x86_64" => c"GLIBC_2.2.5",
        "aarch64" => c"GLIBC_2.17",
        _ => return libc::dlsym,
    };
    // SAFETY: every glibc for the processor has this version, and whatever has this name has this signature.
    unsafe {
        if FOUND.load(Relaxed) == 0 {
            let glibcs = libc::dlvsym(libc::RTLD_NEXT, c"dlsym".as_ptr(), first_version.as_ptr());
            // Another tool's, which has no version, may lie between.
            let next = std::mem::transmute::<*mut c_void, Dlsym>(glibcs)(libc::RTLD_NEXT, c"dlsym".as_ptr());
            FOUND.store(next as usize, Relaxed);
        }
        std::mem::transmute::<usize, Dlsym>(FOUND.load(Relaxed))
    }
}

pub(super) fn lookup(handle: *mut c_void, name: &str) -> Option<usize> {
    let name = CString::new(name).ok()?;
    // SAFETY: the handle is open or a pseudo-handle, and the name is a C string.
    let address = unsafe { next_dlsym()(handle, name.as_ptr()) };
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
    // The program itself has no name.
    ElfObject::all().into_iter().map(|object| object.path).filter(|path| !path.is_empty()).collect()
}
