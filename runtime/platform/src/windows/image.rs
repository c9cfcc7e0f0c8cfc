//! The export and import tables of a loaded program or DLL, as Microsoft's "PE Format" describes them.

use std::ffi::{CStr, OsString};
use std::os::windows::ffi::OsStringExt;
use std::path::PathBuf;
use std::ptr::null_mut;
use windows_sys::Win32::System::LibraryLoader::{
    GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, GET_MODULE_HANDLE_EX_FLAG_PIN,
    GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT, GetModuleFileNameW, GetModuleHandleExW,
};
use windows_sys::Win32::System::Memory::{
    MEMORY_BASIC_INFORMATION, PAGE_EXECUTE_READ, PAGE_EXECUTE_READWRITE, PAGE_EXECUTE_WRITECOPY, PAGE_READWRITE,
    VirtualProtect, VirtualQuery,
};
use windows_sys::Win32::System::ProcessStatus::K32EnumProcessModules;
use windows_sys::Win32::System::Threading::GetCurrentProcess;

const EXPORT_DIRECTORY: usize = 0;
const IMPORT_DIRECTORY: usize = 1;

/// The address at which a module lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LoadedModule(pub usize);

pub struct ExportedSymbol {
    pub name: &'static str,
    pub ordinal: usize,
    /// Of the table's entry, which is a 32-bit distance from the module's start.
    pub entry: usize,
    pub address: usize,
}

pub struct ImportedSymbol {
    /// None if it is imported by ordinal, or the linker has kept no names.
    pub name: Option<&'static str>,
    pub ordinal: Option<usize>,
    /// Of the word in which the loader has put the address.
    pub entry: usize,
    pub address: usize,
}

impl LoadedModule {
    /// In the order of loading, the program first. Another thread may unload one at any time.
    pub fn all() -> Vec<Self> {
        let mut modules = vec![null_mut(); 256];
        loop {
            let (room, mut needed) = (size_of_val(&modules[..]) as u32, 0);
            // SAFETY: the size given is the vector's.
            unsafe { K32EnumProcessModules(GetCurrentProcess(), modules.as_mut_ptr(), room, &mut needed) };
            modules.resize(needed as usize / size_of::<usize>(), null_mut());
            if needed <= room {
                return modules.into_iter().map(|module| Self(module as usize)).collect();
            }
        }
    }

    pub fn containing(address: usize) -> Option<Self> {
        Self::find(address, GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT)
    }

    /// The module in which an address lies, which from now on stays loaded.
    pub fn pinned(address: usize) -> Option<Self> {
        Self::find(address, GET_MODULE_HANDLE_EX_FLAG_PIN)
    }

    fn find(address: usize, flags: u32) -> Option<Self> {
        let mut module = null_mut();
        // SAFETY: with this flag, the name is any address.
        unsafe { GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | flags, address as _, &mut module) };
        if module.is_null() { None } else { Some(Self(module as usize)) }
    }

    pub fn path(self) -> PathBuf {
        let mut path = vec![0; 1 << 15];
        // SAFETY: the size given is the vector's, and the system checks the module.
        let len = unsafe { GetModuleFileNameW(self.0 as _, path.as_mut_ptr(), path.len() as u32) };
        OsString::from_wide(&path[..len as usize]).into()
    }

    unsafe fn read<T>(self, offset: usize) -> T {
        // SAFETY: the caller's promise.
        unsafe { ((self.0 + offset) as *const T).read_unaligned() }
    }

    unsafe fn number(self, offset: usize) -> usize {
        // SAFETY: the caller's promise.
        unsafe { self.read::<u32>(offset) as usize }
    }

    unsafe fn text(self, offset: usize) -> &'static str {
        // SAFETY: the caller's promise.
        unsafe { CStr::from_ptr((self.0 + offset) as _) }.to_str().unwrap_or_default()
    }

    /// Where a table lies. A .NET assembly may have 32-bit headers, and then has no table that concerns us.
    unsafe fn directory(self, index: usize) -> std::ops::Range<usize> {
        const SIXTY_FOUR_BITS: u16 = 0x20b;
        // SAFETY: the caller's promise.
        unsafe {
            let optional_header = self.number(0x3c) + 24;
            if self.read::<u16>(optional_header) != SIXTY_FOUR_BITS {
                return 0..0;
            }
            let entry = optional_header + 112 + 8 * index;
            self.number(entry)..self.number(entry) + self.number(entry + 4)
        }
    }

    /// Those with names that the module itself defines.
    ///
    /// # Safety
    /// The module must stay loaded while the result is in use.
    pub unsafe fn exports(self) -> impl Iterator<Item = ExportedSymbol> {
        // SAFETY: the loader resolves names by these tables, so they are well formed.
        unsafe {
            let directory = self.directory(EXPORT_DIRECTORY);
            let field = |offset| if directory.is_empty() { 0 } else { self.number(directory.start + offset) };
            let [first_ordinal, count, addresses, names, indices] = [16, 24, 28, 32, 36].map(field);
            (0..count).filter_map(move |position| {
                let index = usize::from(self.read::<u16>(indices + 2 * position));
                let (entry, name) = (addresses + 4 * index, self.text(self.number(names + 4 * position)));
                let (ordinal, offset) = (first_ordinal + index, self.number(entry));
                // An offset inside the directory forwards to another module.
                let symbol = ExportedSymbol { name, ordinal, entry: self.0 + entry, address: self.0 + offset };
                if directory.contains(&offset) { None } else { Some(symbol) }
            })
        }
    }

    /// # Safety
    /// As for [`Self::exports`].
    pub unsafe fn imports(self) -> Vec<ImportedSymbol> {
        const BY_ORDINAL: usize = 1 << 63;
        let mut symbols = Vec::new();
        // SAFETY: as for exports. Each of the tables ends with zeros.
        unsafe {
            for descriptor in self.directory(IMPORT_DIRECTORY).step_by(20) {
                let (lookups, entries) = (self.number(descriptor), self.number(descriptor + 16));
                if entries == 0 {
                    break;
                }
                for offset in (0..).step_by(8).take_while(|offset| self.read::<usize>(entries + offset) != 0) {
                    let (name, ordinal) = match if lookups == 0 { 0 } else { self.read(lookups + offset) } {
                        0 => (None, None),
                        lookup @ BY_ORDINAL.. => (None, Some(lookup & 0xffff)),
                        lookup => (Some(self.text(lookup + 2)), None),
                    };
                    let (entry, address) = (self.0 + entries + offset, self.read(entries + offset));
                    symbols.push(ImportedSymbol { name, ordinal, entry, address });
                }
            }
        }
        symbols
    }
}

pub fn region_at(address: usize) -> Option<MEMORY_BASIC_INFORMATION> {
    let mut region = MEMORY_BASIC_INFORMATION::default();
    // SAFETY: the size given is the result's, and any address may be asked about.
    if unsafe { VirtualQuery(address as _, &mut region, size_of_val(&region)) } == 0 { None } else { Some(region) }
}

/// Changes an entry of a table, which is usually write-protected.
///
/// # Safety
/// The entry must be of this type, and whoever reads it must do as well with the new value.
pub unsafe fn overwrite<T>(entry: usize, value: T) {
    // Another thread may be running code in the same page.
    let code = PAGE_EXECUTE_READ | PAGE_EXECUTE_READWRITE | PAGE_EXECUTE_WRITECOPY;
    let is_code = region_at(entry).is_some_and(|region| region.Protect & code != 0);
    let (writable, mut before) = (if is_code { PAGE_EXECUTE_READWRITE } else { PAGE_READWRITE }, 0);
    // SAFETY: the caller's promise.
    unsafe {
        if VirtualProtect(entry as _, size_of::<T>(), writable, &mut before) != 0 {
            (entry as *mut T).write_unaligned(value);
            VirtualProtect(entry as _, size_of::<T>(), before, &mut before);
        }
    }
}
