//! Memory that is mapped into this process.

use std::io::{Error, Result};
use std::ops::Range;
use std::os::windows::io::{AsRawHandle, BorrowedHandle};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use windows_sys::Win32::System::Memory::{
    FILE_MAP_WRITE, MEM_COMMIT, MEM_RELEASE, MEM_RESERVE, MEMORY_MAPPED_VIEW_ADDRESS, MapViewOfFile, PAGE_READWRITE,
    UnmapViewOfFile, VirtualAlloc, VirtualFree,
};

const PAGE_BYTES: usize = 4096;

/// Page-aligned memory that starts as zeros, and is unmapped on drop.
pub struct Mapping {
    start: usize,
    len: usize,
    is_shared: bool,
}

impl Mapping {
    /// Memory of this process alone. A page takes no physical memory until it is touched.
    pub fn anonymous(len: usize) -> Result<Self> {
        // SAFETY: the system picks the address, so no existing mapping is touched.
        let start = unsafe { VirtualAlloc(std::ptr::null(), len, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE) };
        Self::new(start.expose_provenance(), len, false)
    }

    pub(crate) fn of_section(section: BorrowedHandle<'_>, len: usize) -> Result<Self> {
        // SAFETY: as above.
        let view = unsafe { MapViewOfFile(section.as_raw_handle(), FILE_MAP_WRITE, 0, 0, len) };
        Self::new(view.Value.expose_provenance(), len, true)
    }

    fn new(start: usize, len: usize, is_shared: bool) -> Result<Self> {
        if start == 0 { Err(Error::last_os_error()) } else { Ok(Self { start, len, is_shared }) }
    }

    #[inline]
    pub fn as_ptr(&self) -> *mut u8 {
        std::ptr::with_exposed_provenance_mut(self.start)
    }

    /// In bytes.
    #[inline]
    pub fn size(&self) -> usize {
        self.len
    }

    /// Takes the page faults of a reserved range now.
    pub fn populate(&self, range: Range<usize>) {
        assert!(range.end <= self.len);
        for offset in (range.start - range.start % PAGE_BYTES..range.end).step_by(PAGE_BYTES) {
            // SAFETY: the word is mapped and aligned, and what is read is not used.
            std::hint::black_box(unsafe { AtomicU64::from_ptr(self.as_ptr().add(offset & !7).cast()) }.load(Relaxed));
        }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        let start = self.as_ptr().cast();
        // SAFETY: the range is this mapping, to which only raw pointers were given out.
        unsafe {
            if self.is_shared {
                UnmapViewOfFile(MEMORY_MAPPED_VIEW_ADDRESS { Value: start });
            } else {
                VirtualFree(start, 0, MEM_RELEASE);
            }
        }
    }
}
