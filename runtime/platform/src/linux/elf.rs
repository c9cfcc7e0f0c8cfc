//! Reads what a loaded library takes from others, as the System V ABI's chapter on dynamic linking describes it.

use super::mapping::start_of_page;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ops::Range;
use std::sync::Mutex;

const DT_NULL: usize = 0;
const DT_NEEDED: usize = 1;
const DT_PLTRELSZ: usize = 2;
const DT_STRTAB: usize = 5;
const DT_SYMTAB: usize = 6;
const DT_RELA: usize = 7;
const DT_RELASZ: usize = 8;
const DT_SONAME: usize = 14;
const DT_JMPREL: usize = 23;
/// So many relocations at the front of `DT_RELA` name no symbol.
const DT_RELACOUNT: usize = 0x6fff_fff9;
const SHN_UNDEF: u16 = 0;

/// The program or a library, as it was when it was listed. Another thread may have unloaded it since.
pub struct ElfObject {
    base: usize,
    /// The address of its dynamic section, which tells it from the others.
    pub dynamic: usize,
    pub addresses: Range<usize>,
    /// The pages that the loader has made read-only after relocating them.
    sealed: Range<usize>,
    /// Empty for the program.
    pub path: CString,
    soname: Option<CString>,
}

/// A word in which the loader puts the address of another library's symbol.
pub struct ElfImport<'a> {
    pub name: &'a CStr,
    place: usize,
    may_be_lazy: bool,
}

impl ElfObject {
    /// In the order of loading.
    pub fn all() -> Vec<Self> {
        unsafe extern "C" fn note(object: *mut libc::dl_phdr_info, _: usize, all: *mut c_void) -> c_int {
            // SAFETY: the loader passes a valid description and unloads nothing meanwhile. `all` is the vector below.
            unsafe { (*all.cast::<Vec<ElfObject>>()).extend(ElfObject::new(&*object)) };
            0
        }
        let mut all = Vec::<Self>::new();
        // SAFETY: `all` outlives the iteration.
        unsafe { libc::dl_iterate_phdr(Some(note), (&raw mut all).cast()) };
        all
    }

    unsafe fn new(described: &libc::dl_phdr_info) -> Option<Self> {
        // SAFETY: the caller's promise that the description is the loader's.
        let (headers, path) = unsafe {
            (
                std::slice::from_raw_parts(described.dlpi_phdr, described.dlpi_phnum.into()),
                CStr::from_ptr(described.dlpi_name),
            )
        };
        let base = described.dlpi_addr as usize;
        let segments = |kind| {
            headers.iter().filter(move |header| header.p_type == kind).map(|header| {
                let start = base.wrapping_add(header.p_vaddr as usize);
                start..start + header.p_memsz as usize
            })
        };
        let sealed = segments(libc::PT_GNU_RELRO).next().unwrap_or(0..0);
        let mut object = Self {
            base,
            dynamic: segments(libc::PT_DYNAMIC).next()?.start,
            addresses: segments(libc::PT_LOAD).next()?.start..segments(libc::PT_LOAD).next_back()?.end,
            sealed: start_of_page(sealed.start)..start_of_page(sealed.end),
            path: path.into(),
            soname: None,
        };
        // SAFETY: as above.
        object.soname = unsafe { object.names(DT_SONAME).next().map(CString::from) };
        Some(object)
    }

    /// Whether another object that needs this name means this one.
    pub fn is_named(&self, name: &CStr) -> bool {
        let file = self.path.as_bytes().rsplit(|&byte| byte == b'/').next();
        self.soname.as_deref() == Some(name) || *self.path == *name || file == Some(name.to_bytes())
    }

    unsafe fn values(&self, tag: usize) -> impl Iterator<Item = usize> {
        // SAFETY: the caller's promise that the object is loaded. The section is pairs of a tag and a value.
        let entries = (0..).map(|index| unsafe { *(self.dynamic as *const [usize; 2]).add(index) });
        entries.take_while(|entry| entry[0] != DT_NULL).filter(move |entry| entry[0] == tag).map(|entry| entry[1])
    }

    unsafe fn table(&self, tag: usize) -> usize {
        // SAFETY: the caller's promise.
        let address = unsafe { self.values(tag) }.next().unwrap_or(0);
        // On most processors, the loader has already made these addresses absolute.
        if self.addresses.contains(&address) { address } else { address.wrapping_add(self.base) }
    }

    unsafe fn names(&self, tag: usize) -> impl Iterator<Item = &CStr> {
        // SAFETY: the caller's promise; these tags' values are offsets in the table of strings.
        unsafe { self.values(tag).map(|offset| CStr::from_ptr((self.table(DT_STRTAB) + offset) as *const c_char)) }
    }

    /// # Safety
    /// The object stays loaded while the result is in use.
    pub unsafe fn needed(&self) -> impl Iterator<Item = &CStr> {
        // SAFETY: the caller's promise.
        unsafe { self.names(DT_NEEDED) }
    }

    /// # Safety
    /// As for [`Self::needed`].
    pub unsafe fn imports(&self) -> impl Iterator<Item = ElfImport<'_>> {
        // SAFETY: the loader has itself relocated the object by these tables, so they are valid and well formed.
        unsafe {
            let value = move |tag| self.values(tag).next().unwrap_or(0);
            let (symbols, strings) = (self.table(DT_SYMTAB) as *const libc::Elf64_Sym, self.table(DT_STRTAB));
            let lists = [(DT_JMPREL, 0, DT_PLTRELSZ), (DT_RELA, value(DT_RELACOUNT), DT_RELASZ)];
            lists.into_iter().flat_map(move |(tag, first, bytes)| {
                let relocations = self.table(tag) as *const libc::Elf64_Rela;
                (first..value(bytes) / size_of::<libc::Elf64_Rela>()).filter_map(move |index| {
                    let relocation = &*relocations.add(index);
                    let symbol = &*symbols.add((relocation.r_info >> 32) as usize);
                    (symbol.st_shndx == SHN_UNDEF).then(|| ElfImport {
                        name: CStr::from_ptr((strings + symbol.st_name as usize) as *const c_char),
                        place: self.base.wrapping_add(relocation.r_offset as usize),
                        may_be_lazy: tag == DT_JMPREL,
                    })
                })
            })
        }
    }

    /// Binds an import to `new`, if it is bound to `old` or not yet at all.
    ///
    /// # Safety
    /// The import is this object's, which is loaded and relocated, and `new` will do for the symbol.
    pub unsafe fn rebind(&self, import: &ElfImport<'_>, old: usize, new: usize) {
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        let (_alone, place) = (ONE_AT_A_TIME.lock(), import.place as *mut usize);
        // SAFETY: the caller's promise. The loader has written the word, and only sealing keeps us from doing so.
        unsafe {
            let bound = place.read_unaligned();
            // Until its first call, a lazy import leads to the object's own code.
            if bound != old && !(import.may_be_lazy && self.addresses.contains(&bound)) {
                return;
            }
            let protect = |access| libc::mprotect(self.sealed.start as *mut c_void, self.sealed.len(), access) == 0;
            if !self.sealed.contains(&import.place) {
                place.write_unaligned(new);
            } else if protect(libc::PROT_READ | libc::PROT_WRITE) {
                place.write_unaligned(new);
                protect(libc::PROT_READ);
            }
        }
    }
}
