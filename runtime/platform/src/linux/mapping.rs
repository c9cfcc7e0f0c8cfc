//! Memory that is mapped into this process.

use std::ffi::c_int;
use std::io::{Error, Result};
use std::ops::Range;
use std::os::fd::{AsRawFd, BorrowedFd};

pub(super) fn start_of_page(address: usize) -> usize {
    // SAFETY: `sysconf` takes any name.
    address - address % unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize
}

/// Page-aligned memory that starts as zeros, and is unmapped on drop.
pub struct Mapping {
    start: usize,
    len: usize,
}

impl Mapping {
    /// Memory of this process alone. A page costs nothing until it is touched.
    pub fn anonymous(len: usize) -> Result<Self> {
        Self::new(len, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE, -1)
    }

    pub(crate) fn of_file(file: BorrowedFd<'_>, len: usize) -> Result<Self> {
        let mapping = Self::new(len, libc::MAP_SHARED, file.as_raw_fd())?;
        // A child that outlives the job must not keep the memory alive.
        mapping.advise(0..len, libc::MADV_DONTFORK);
        Ok(mapping)
    }

    fn new(len: usize, flags: c_int, descriptor: c_int) -> Result<Self> {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: the kernel picks the address, so no existing mapping is touched.
        let start = unsafe { libc::mmap(std::ptr::null_mut(), len, access, flags, descriptor, 0) };
        if start == libc::MAP_FAILED {
            return Err(Error::last_os_error());
        }
        Ok(Self { start: start.expose_provenance(), len })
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

    /// Takes the page faults of a reserved range now, where the system can.
    pub fn populate(&self, range: Range<usize>) {
        self.advise(start_of_page(range.start)..range.end, libc::MADV_POPULATE_WRITE);
    }

    fn advise(&self, range: Range<usize>, advice: c_int) {
        assert!(range.start <= range.end && range.end <= self.len);
        // SAFETY: the range is ours, and neither advice changes its contents. Both are optional, so may fail.
        unsafe { libc::madvise(self.as_ptr().add(range.start).cast(), range.len(), advice) };
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the range is this mapping, to which only raw pointers were given out.
        unsafe { libc::munmap(self.as_ptr().cast(), self.len) };
    }
}
