//! Copies between two processes' own memories, in one step, through the kernel.

use super::calls::owned;
use crate::extent::{Extent, Remainder};
use std::collections::BTreeMap;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::ptr::null_mut;
use std::sync::{PoisonError, RwLock};
use windows_sys::Win32::Foundation::HANDLE;
use windows_sys::Win32::System::Diagnostics::Debug::{ReadProcessMemory, WriteProcessMemory};
use windows_sys::Win32::System::Threading::{
    OpenProcess, PROCESS_QUERY_INFORMATION, PROCESS_VM_OPERATION, PROCESS_VM_READ, PROCESS_VM_WRITE,
};

/// Wine sends the data down a pipe of 64 KiB, and kills the thread if a peer's copy interrupts a write that has to wait.
const LONGEST_PUSH: usize = 56 << 10;

/// Names a process to the others of its node, in one word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ProcessId(pub u64);

impl ProcessId {
    pub fn current() -> Self {
        Self(std::process::id().into())
    }

    /// The handle stays open, which also keeps the number from passing to another process.
    fn handle(self) -> Option<HANDLE> {
        static OPEN: RwLock<BTreeMap<u64, OwnedHandle>> = RwLock::new(BTreeMap::new());
        if let Some(process) = OPEN.read().unwrap_or_else(PoisonError::into_inner).get(&self.0) {
            return Some(process.as_raw_handle());
        }
        let access = PROCESS_VM_READ | PROCESS_VM_WRITE | PROCESS_VM_OPERATION | PROCESS_QUERY_INFORMATION;
        // SAFETY: the handle is new.
        let process = unsafe { owned(OpenProcess(access, 0, self.0 as u32)) }.ok()?;
        Some(OPEN.write().unwrap_or_else(PoisonError::into_inner).entry(self.0).or_insert(process).as_raw_handle())
    }
}

/// Fills `local` from the process's `remote`. The lists may be cut differently, and be of any length. Says whether
/// both were used up.
///
/// # Safety
/// `local` must be valid for writes, with no other access meanwhile.
pub unsafe fn pull(process: ProcessId, remote: &[Extent], local: &[Extent]) -> bool {
    // SAFETY: only `local` is written, and the kernel checks the remote ranges.
    let read =
        |process, there, here, len| unsafe { ReadProcessMemory(process, there as _, here as _, len, null_mut()) };
    copy(read, usize::MAX, process, remote, local)
}

/// Writes `local` to the process's `remote`, as [`pull`] reads.
///
/// # Safety
/// `local` must be valid for reads. The process must have offered `remote`, and wait for the push to end.
pub unsafe fn push(process: ProcessId, remote: &[Extent], local: &[Extent]) -> bool {
    // SAFETY: `local` is only read, and the caller answers for the remote ranges.
    let write =
        |process, there, here, len| unsafe { WriteProcessMemory(process, there as _, here as _, len, null_mut()) };
    copy(write, LONGEST_PUSH, process, remote, local)
}

/// Windows takes one range a call.
fn copy(
    call: impl Fn(HANDLE, usize, usize, usize) -> i32,
    longest: usize,
    process: ProcessId,
    remote: &[Extent],
    local: &[Extent],
) -> bool {
    let Some(process) = process.handle() else { return false };
    let (mut remote, mut local) = (Remainder::new(remote), Remainder::new(local));
    while let (Some(there), Some(here)) = (remote.first(), local.first()) {
        let len = there.len.min(here.len).min(longest);
        if call(process, there.address, here.address, len) == 0 {
            return false;
        }
        remote.advance(len);
        local.advance(len);
    }
    remote.first().is_none() && local.first().is_none()
}
