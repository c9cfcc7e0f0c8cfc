//! Memory that the processes of a node share: a section, which has no name and dies with its last user.

use super::calls::{checked, owned};
use super::mapping::Mapping;
use std::io::{Error, Result};
use std::ops::Range;
use std::os::windows::io::{AsHandle, AsRawHandle, OwnedHandle};
use std::ptr::{null, null_mut};
use windows_sys::Win32::Foundation::{DuplicateHandle, HANDLE, INVALID_HANDLE_VALUE};
use windows_sys::Win32::System::Memory::{CreateFileMappingW, FILE_MAP_READ, FILE_MAP_WRITE, PAGE_READWRITE};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcess, PROCESS_DUP_HANDLE};

/// What another process of the same user needs to open the memory. All zeros invite to nothing.
pub type Invitation = [u64; 8];

/// Shared memory that is open, but not mapped. Only a process that may open the creator can get at it.
///
/// One process creates it and sends the [`Invitation`] to the others, which open it. The creator keeps its own until
/// all have done so. Then each reserves its part and maps the whole. A [`Mapping`] outlives this value.
pub struct SharedMemory {
    section: OwnedHandle,
    len: usize,
}

impl SharedMemory {
    pub fn create(len: usize) -> Result<(Self, Invitation)> {
        let (high, low) = ((len >> 32) as u32, len as u32);
        // SAFETY: it is given no pointers, and the handle is new.
        let section =
            unsafe { owned(CreateFileMappingW(INVALID_HANDLE_VALUE, null(), PAGE_READWRITE, high, low, null())) }?;
        let invitation = [len as u64, std::process::id().into(), section.as_raw_handle() as u64, 0, 0, 0, 0, 0];
        Ok((Self { section, len }, invitation))
    }

    pub fn open([len, process, handle, ..]: Invitation) -> Result<Self> {
        if len == 0 {
            return Err(Error::other("the node's first rank could not create it"));
        }
        let (mut copy, access) = (null_mut(), FILE_MAP_READ | FILE_MAP_WRITE);
        // SAFETY: the system checks the creator's handle, and both of ours are new.
        let section = unsafe {
            let creator = owned(OpenProcess(PROCESS_DUP_HANDLE, 0, process as u32))?;
            checked(DuplicateHandle(
                creator.as_raw_handle(),
                handle as HANDLE,
                GetCurrentProcess(),
                &mut copy,
                access,
                0,
                0,
            ))?;
            owned(copy)?
        };
        Ok(Self { section, len: len as usize })
    }

    /// Makes sure that touching the range cannot fail. Windows has committed the whole section at its creation.
    pub fn reserve(&self, range: Range<usize>) -> Result<()> {
        assert!(range.end <= self.len);
        Ok(())
    }

    pub fn map(&self) -> Result<Mapping> {
        Mapping::of_section(self.section.as_handle(), self.len)
    }
}
