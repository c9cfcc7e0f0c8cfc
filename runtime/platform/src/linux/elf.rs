//! Reads which symbols a loaded library takes from others.

use std::ffi::{CStr, c_char, c_int, c_void};

const RTLD_DL_LINKMAP: c_int = 2;
const DT_NULL: usize = 0;
const DT_PLTRELSZ: usize = 2;
const DT_STRTAB: usize = 5;
const DT_SYMTAB: usize = 6;
const DT_RELA: usize = 7;
const DT_RELASZ: usize = 8;
const DT_JMPREL: usize = 23;
const SHN_UNDEF: u16 = 0;

/// The public start of the loader's `struct link_map`.
#[repr(C)]
struct LinkMap {
    base: usize,
    name: *const c_char,
    /// Pairs of a tag and a value.
    dynamic: *const [usize; 2],
}

/// Whether the library in which `address` lies leaves `name` for the loader to find in another.
pub fn imports(address: usize, name: &str) -> bool {
    let mut map: *mut c_void = std::ptr::null_mut();
    // SAFETY: `Dl_info` is plain data, and `dladdr1` takes any address.
    if unsafe { libc::dladdr1(address as *const c_void, &mut std::mem::zeroed(), &mut map, RTLD_DL_LINKMAP) } == 0 {
        return false;
    }
    // SAFETY: the loader has itself relocated the library by these tables, so they are valid and well formed.
    unsafe {
        let map = &*map.cast::<LinkMap>();
        let entries = || (0..).map(|index| *map.dynamic.add(index)).take_while(|entry| entry[0] != DT_NULL);
        let value = |tag| entries().find(|entry| entry[0] == tag).map_or(0, |entry| entry[1]);
        // On most processors, the loader has already made these addresses absolute.
        let table = |tag| if value(tag) < map.base { value(tag) + map.base } else { value(tag) };
        let (symbols, strings) = (table(DT_SYMTAB) as *const libc::Elf64_Sym, table(DT_STRTAB) as *const c_char);
        for (relocations, bytes) in [(table(DT_JMPREL), value(DT_PLTRELSZ)), (table(DT_RELA), value(DT_RELASZ))] {
            for index in 0..bytes / size_of::<libc::Elf64_Rela>() {
                let relocation = &*(relocations as *const libc::Elf64_Rela).add(index);
                let symbol = &*symbols.add((relocation.r_info >> 32) as usize);
                if symbol.st_shndx == SHN_UNDEF
                    && CStr::from_ptr(strings.add(symbol.st_name as usize)).to_bytes() == name.as_bytes()
                {
                    return true;
                }
            }
        }
    }
    false
}
