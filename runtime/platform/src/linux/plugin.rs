//! A library that the program has opened with `dlopen`, together with those that it needs.

use super::elf::ElfObject;
use super::loader::{count_of_changes, lookup};
use std::ffi::{c_char, c_void};
use std::sync::{Mutex, PoisonError};

/// The public start of the loader's `struct link_map`.
#[repr(C)]
struct LinkMap {
    base: usize,
    name: *const c_char,
    dynamic: usize,
}

#[derive(Clone, Copy)]
pub struct Plugin(*mut c_void);

/// The libraries that were loaded at some moment.
pub struct LoadedLibraries(Vec<usize>);

impl LoadedLibraries {
    pub fn now() -> Self {
        Self(ElfObject::all().iter().map(|object| object.dynamic).collect())
    }
}

impl Plugin {
    /// # Safety
    /// The handle is from `dlopen`, and stays open while the plug-in is used.
    pub unsafe fn from_handle(handle: *mut c_void) -> Self {
        Self(handle)
    }

    /// The first definition in the plug-in or the libraries that it needs.
    pub fn symbol(self, name: &str) -> Option<usize> {
        lookup(self.0, name)
    }

    fn dynamic_section(self) -> Option<usize> {
        let mut map = std::ptr::null::<LinkMap>();
        // SAFETY: the handle is open, and this request takes a place for a pointer.
        unsafe { (libc::dlinfo(self.0, libc::RTLD_DI_LINKMAP, (&raw mut map).cast()) == 0).then(|| (*map).dynamic) }
    }

    pub fn is_among(self, libraries: &LoadedLibraries) -> bool {
        self.dynamic_section().is_some_and(|dynamic| libraries.0.contains(&dynamic))
    }

    /// Whether it has not been noted since a library was last unloaded, after which its handle might be another's.
    pub fn is_new(self) -> bool {
        self.with_noted(|noted| !noted.contains(&self.0.addr()))
    }

    pub fn note(self) {
        self.with_noted(|noted| noted.push(self.0.addr()));
    }

    fn with_noted<T>(self, work: impl FnOnce(&mut Vec<usize>) -> T) -> T {
        static NOTED: Mutex<(u64, Vec<usize>)> = Mutex::new((0, Vec::new()));
        let unloads = count_of_changes().1;
        let (as_of, noted) = &mut *NOTED.lock().unwrap_or_else(PoisonError::into_inner);
        if std::mem::replace(as_of, unloads) != unloads {
            noted.clear();
        }
        work(noted)
    }

    /// Asks `change` about each name that the plug-in or a library that it needs imports. Given an old and a new address,
    /// it binds the import to the new one, unless it is bound to a third. It stays out of the library at `spared`.
    ///
    /// # Safety
    /// Each new address must do for its name.
    pub unsafe fn rebind(self, spared: Option<usize>, mut change: impl FnMut(&str) -> Option<(usize, usize)>) {
        let (mut unvisited, own) = (ElfObject::all(), self.dynamic_section());
        unvisited.retain(|object| !spared.is_some_and(|address| object.addresses.contains(&address)));
        let mut due = Vec::from_iter(unvisited.extract_if(.., |object| Some(object.dynamic) == own));
        while let Some(object) = due.pop() {
            // SAFETY: the open handle keeps all that it needs loaded, and the caller answers for the addresses.
            unsafe {
                for name in object.needed() {
                    due.extend(unvisited.extract_if(.., |other| other.is_named(name)).take(1));
                }
                for import in object.imports() {
                    if let Some((old, new)) = import.name.to_str().ok().and_then(&mut change) {
                        object.rebind(&import, old, new);
                    }
                }
            }
        }
    }
}
