//! Puts our functions in front of another DLL's, as `LD_PRELOAD` does on Linux.
//!
//! Modules that are loaded already have the DLL's addresses in their import tables, so those are changed. Modules that
//! come later, and `GetProcAddress`, read the DLL's export table, so that is changed too. The DLL may itself come
//! later, as under Python. All of this runs under the loader's lock.

use super::calls::wide;
use super::image::{LoadedModule, overwrite};
use super::inject;
pub use super::thunks::Replacement;
use super::thunks::place_above;
use std::collections::HashMap;
use std::ffi::c_void;
use std::sync::OnceLock;
use windows_sys::Win32::System::LibraryLoader::{GetModuleHandleW, GetProcAddress};

/// What to replace.
pub struct Interposer {
    /// The first DLL that exports all of these is the one.
    pub marks: &'static [&'static str],
    /// Is asked about each name that the DLL exports. It must not load a library.
    pub replacement: fn(name: &str) -> Option<Replacement>,
}

struct Patch {
    name: &'static str,
    ordinal: usize,
    replacement: usize,
}

static INTERPOSER: OnceLock<Interposer> = OnceLock::new();
/// By the original address, which several names may share.
static PATCHES: OnceLock<HashMap<usize, Vec<Patch>>> = OnceLock::new();

impl Interposer {
    /// From now on, this library also goes into every process that the program starts.
    ///
    /// # Safety
    /// Call it from `DllMain`. Each replacement must do for the function that it replaces.
    pub unsafe fn install(self) {
        if INTERPOSER.set(self).is_err() || LoadedModule::pinned(notice_library as *const () as usize).is_none() {
            return;
        }
        let images = LoadedModule::all();
        // SAFETY: the loader's lock keeps the modules loaded. The types are those of LdrRegisterDllNotification.
        unsafe {
            for &image in &images {
                patch_exports(image);
            }
            for &image in &images {
                patch_imports(image);
            }
            type Callback = unsafe extern "system" fn(u32, *const [usize; 4], *mut c_void);
            type Register = unsafe extern "system" fn(u32, Callback, *mut c_void, *mut usize) -> i32;
            let ntdll = GetModuleHandleW(wide("ntdll.dll").as_ptr());
            if let Some(register) = GetProcAddress(ntdll, c"LdrRegisterDllNotification".as_ptr().cast()) {
                let register = std::mem::transmute::<unsafe extern "system" fn() -> isize, Register>(register);
                register(0, notice_library, std::ptr::null_mut(), &mut 0);
            }
        }
    }
}

fn ours() -> Option<LoadedModule> {
    LoadedModule::containing(notice_library as *const () as usize)
}

/// The loader calls this before a new module's own code runs. The fourth word of the description is its address.
unsafe extern "system" fn notice_library(reason: u32, description: *const [usize; 4], _: *mut c_void) {
    const LOADED: u32 = 1;
    if reason != LOADED {
        return;
    }
    // SAFETY: the loader gives a valid description, and holds its lock.
    unsafe {
        let image = LoadedModule((*description)[3]);
        // The module that has brought the DLL in may be bound to it already.
        for importer in if patch_exports(image) { LoadedModule::all() } else { vec![image] } {
            patch_imports(importer);
        }
    }
}

/// Says whether this is the DLL.
unsafe fn patch_exports(image: LoadedModule) -> bool {
    let Some(interposer) = INTERPOSER.get() else { return false };
    // SAFETY: the caller's promise, until the module is pinned.
    let exports = || unsafe { image.exports() };
    let is_marked = || interposer.marks.iter().all(|&mark| exports().any(|symbol| symbol.name == mark));
    if PATCHES.get().is_some() || Some(image) == ours() || !is_marked() || LoadedModule::pinned(image.0).is_none() {
        return false;
    }
    let (mut symbols, mut replacements) = (Vec::new(), Vec::new());
    for symbol in exports() {
        if let Some(replacement) = (interposer.replacement)(symbol.name) {
            replacements.push((symbol.address, replacement));
            symbols.push(symbol);
        }
    }
    // Replacing only some ways in would be worse than replacing none.
    let Some(thunks) = place_above(image.0, &replacements) else { return false };
    let mut patches = HashMap::<_, Vec<_>>::new();
    for ((symbol, (original, replacement)), &thunk) in symbols.iter().zip(replacements).zip(&thunks) {
        let replacement = if let Replacement::Direct(function) = replacement { function } else { thunk };
        patches.entry(original).or_default().push(Patch { name: symbol.name, ordinal: symbol.ordinal, replacement });
    }
    _ = PATCHES.set(patches);
    for (symbol, thunk) in symbols.iter().zip(thunks) {
        // SAFETY: the thunk is in reach, and leads to a replacement that the installer has answered for.
        unsafe { overwrite(symbol.entry, (thunk - image.0) as u32) };
    }
    true
}

unsafe fn patch_imports(image: LoadedModule) {
    if Some(image) == ours() {
        return;
    }
    // SAFETY: the caller's promise.
    for import in unsafe { image.imports() } {
        let patches = PATCHES.get().and_then(|patches| patches.get(&import.address));
        let patch = patches.into_iter().flatten().find(|patch| {
            import.name.is_none_or(|name| name == patch.name)
                && import.ordinal.is_none_or(|ordinal| ordinal == patch.ordinal)
        });
        let replacement = patch.map(|patch| patch.replacement).or_else(|| inject::replacement(image, import.name?));
        if let Some(replacement) = replacement {
            // SAFETY: as for exports.
            unsafe { overwrite(import.entry, replacement) };
        }
    }
}
