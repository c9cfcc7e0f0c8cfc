//! Where the loaded libraries lie in memory.

use super::mapping::start_of_page;
use std::ffi::{CStr, c_int, c_void};
use std::ops::Range;

pub(super) struct LoadedSegment {
    /// The address of its library's program headers, which tells one library from another.
    pub library: usize,
    /// Its library's path, and how far the loader has moved that library.
    pub name: Vec<u8>,
    pub base: usize,
    addresses: Range<usize>,
}

/// `dladdr` would also search the library's symbols, which takes tens of microseconds.
pub(super) fn segment_at(address: usize) -> Option<LoadedSegment> {
    type Search = (usize, Option<LoadedSegment>);
    unsafe extern "C" fn visit(library: *mut libc::dl_phdr_info, _: usize, search: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid description with this many headers, and `search` is the one below.
        let (name, base, headers, (address, found)) = unsafe {
            let library = &*library;
            let headers = std::slice::from_raw_parts(library.dlpi_phdr, library.dlpi_phnum.into());
            (CStr::from_ptr(library.dlpi_name), library.dlpi_addr as usize, headers, &mut *search.cast::<Search>())
        };
        for header in headers.iter().filter(|header| header.p_type == libc::PT_LOAD) {
            let start = base.wrapping_add(header.p_vaddr as usize);
            let addresses = start..start + header.p_memsz as usize;
            if addresses.contains(address) {
                *found = Some(LoadedSegment {
                    library: headers.as_ptr().addr(),
                    name: name.to_bytes().into(),
                    base,
                    addresses,
                });
                return 1;
            }
        }
        0
    }
    let mut search: Search = (address, None);
    // SAFETY: `search` outlives the iteration.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) };
    search.1
}

/// Maps all the pages of this library's code now. One call for all of them is quicker than the faults of the few dozen
/// that a program will touch, and the pages are shared by a node's ranks.
pub fn populate_own_code() {
    let Some(LoadedSegment { addresses, .. }) = segment_at((populate_own_code as *const ()).addr()) else { return };
    let start = start_of_page(addresses.start);
    // SAFETY: the advice changes nothing in the range. It may fail.
    unsafe { libc::madvise(start as *mut c_void, addresses.end - start, libc::MADV_POPULATE_READ) };
}
