//! The pages of this library's own code.

use std::ffi::{c_int, c_void};

/// Maps them all now. One call for all of them is quicker than the faults of the few dozen that a program will touch, and
/// the pages are shared by a node's ranks.
pub fn populate_own_code() {
    unsafe extern "C" fn visit(library: *mut libc::dl_phdr_info, _: usize, _: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid description, with this many headers.
        let (base, headers) = unsafe {
            let library = &*library;
            (library.dlpi_addr as usize, std::slice::from_raw_parts(library.dlpi_phdr, library.dlpi_phnum.into()))
        };
        for header in headers.iter().filter(|header| header.p_type == libc::PT_LOAD) {
            let start = base + header.p_vaddr as usize;
            let end = start + header.p_memsz as usize;
            if (start..end).contains(&(populate_own_code as *const ()).addr()) {
                // SAFETY: `sysconf` takes any name, and the advice changes nothing in the range. It may fail.
                unsafe {
                    let start = start - start % libc::sysconf(libc::_SC_PAGESIZE) as usize;
                    libc::madvise(start as *mut c_void, end - start, libc::MADV_POPULATE_READ);
                }
                return 1;
            }
        }
        0
    }
    // SAFETY: `visit` has the signature that the loader expects.
    unsafe { libc::dl_iterate_phdr(Some(visit), std::ptr::null_mut()) };
}
