//! The shared libraries of this process, and their symbols. Where we have replaced a symbol, these give the original.

use super::calls::wide;
use super::image::LoadedModule;
use super::thunks::original;
use std::ffi::{CString, OsStr};
use std::path::{Path, PathBuf};
use windows_sys::Win32::System::LibraryLoader::{GetProcAddress, LOAD_WITH_ALTERED_SEARCH_PATH, LoadLibraryExW};

/// A loaded shared library. It stays loaded for the life of the process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SharedLibrary(LoadedModule);

impl SharedLibrary {
    /// Loads a library. Those that it needs are also looked for beside it.
    ///
    /// # Safety
    /// This runs the library's initialisers, which may do anything.
    pub unsafe fn load(name: &OsStr) -> Result<Self, String> {
        let flags = if Path::new(name).is_absolute() { LOAD_WITH_ALTERED_SEARCH_PATH } else { 0 };
        // SAFETY: the name ends with a zero, and the caller answers for the rest.
        match unsafe { LoadLibraryExW(wide(name).as_ptr(), std::ptr::null_mut(), flags) } as usize {
            0 => Err(format!("{}: {}", name.display(), std::io::Error::last_os_error())),
            address => Ok(Self(LoadedModule(address))),
        }
    }

    /// The library in which an address lies.
    pub fn containing(address: usize) -> Option<Self> {
        LoadedModule::pinned(address).map(Self)
    }

    /// For one of [`loaded_paths`].
    pub fn at(path: &Path) -> Option<Self> {
        Self::containing(LoadedModule::all().into_iter().find(|image| image.path() == path)?.0)
    }

    pub fn symbol(self, name: &str) -> Option<usize> {
        exported(self.0, name).map(original)
    }
}

fn exported(image: LoadedModule, name: &str) -> Option<usize> {
    let name = CString::new(name).ok()?;
    // SAFETY: the name is a C string, and the system checks the module.
    unsafe { GetProcAddress(image.0 as _, name.as_ptr().cast()) }.map(|function| function as usize)
}

/// The first definition in the order of loading, or what we have put in its place.
pub fn global_symbol(name: &str) -> Option<usize> {
    LoadedModule::all().into_iter().find_map(|image| exported(image, name))
}

/// Windows binds each import to one DLL, so no definition stands behind another.
pub fn next_symbol(_name: &str) -> Option<usize> {
    None
}

/// What each loaded library has under this name, in the order of loading.
pub fn definitions(name: &str) -> Vec<usize> {
    LoadedModule::all().into_iter().filter_map(|image| SharedLibrary(image).symbol(name)).collect()
}

/// Whether the library in which `address` lies leaves `name` for the loader to find in another.
pub fn imports(address: usize, name: &str) -> bool {
    // SAFETY: the module is pinned.
    LoadedModule::pinned(address)
        .is_some_and(|image| unsafe { image.imports() }.iter().any(|import| import.name == Some(name)))
}

/// Whether any loaded module imports such a name.
///
/// # Safety
/// No other thread may unload a library meanwhile.
pub unsafe fn any_imports(is_wanted: impl Fn(&str) -> bool) -> bool {
    // SAFETY: the caller's promise.
    let mut imports = LoadedModule::all().into_iter().flat_map(|image| unsafe { image.imports() });
    imports.any(|import| import.name.is_some_and(&is_wanted))
}

pub fn in_same_library(one: usize, other: usize) -> bool {
    LoadedModule::containing(one) == LoadedModule::containing(other)
}

pub fn loaded_paths() -> Vec<PathBuf> {
    LoadedModule::all().into_iter().map(LoadedModule::path).collect()
}

/// Windows counts neither loads nor unloads, so this gives the libraries that are loaded now, and 0.
pub fn count_of_changes() -> (u64, u64) {
    (LoadedModule::all().len() as u64, 0)
}
