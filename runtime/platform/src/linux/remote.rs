//! Copies between two processes' own memories, in one step, through the kernel.

use crate::extent::{Extent, Remainder};
use std::os::unix::fs::MetadataExt;
use std::sync::LazyLock;

/// The kernel's limit on the extents of one call.
const MOST_EXTENTS: usize = 1024;

static PID_NAMESPACE: LazyLock<u32> =
    LazyLock::new(|| std::fs::metadata("/proc/self/ns/pid").map_or(0, |namespace| namespace.ino() as u32));

/// Names a process to the others of its node, in one word.
///
/// It holds the PID namespace too: in another one, the same number means some other process, and copies fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ProcessId(pub u64);

impl ProcessId {
    pub fn current() -> Self {
        Self(u64::from(*PID_NAMESPACE) << 32 | u64::from(std::process::id()))
    }
}

/// Fills `local` from the process's `remote`. The lists may be cut differently, and be of any length. Says whether
/// both were used up.
///
/// # Safety
/// `local` must be valid for writes, with no other access meanwhile.
pub unsafe fn pull(process: ProcessId, remote: &[Extent], local: &[Extent]) -> bool {
    // SAFETY: only `local` is written, and the kernel checks the remote ranges.
    unsafe { copy(libc::process_vm_readv, process, remote, local) }
}

/// Writes `local` to the process's `remote`, as [`pull`] reads.
///
/// # Safety
/// `local` must be valid for reads. The process must have offered `remote`, and wait for the push to end.
pub unsafe fn push(process: ProcessId, remote: &[Extent], local: &[Extent]) -> bool {
    // SAFETY: `local` is only read, and the caller answers for the remote ranges.
    unsafe { copy(libc::process_vm_writev, process, remote, local) }
}

type SystemCopy = unsafe extern "C" fn(libc::pid_t, *const libc::iovec, u64, *const libc::iovec, u64, u64) -> isize;

/// One call moves at most 2 GiB, in a limited number of extents, so it may take several.
unsafe fn copy(call: SystemCopy, process: ProcessId, remote: &[Extent], local: &[Extent]) -> bool {
    if (process.0 >> 32) as u32 != *PID_NAMESPACE {
        return false;
    }
    let (mut remote, mut local) = (Remainder::new(remote), Remainder::new(local));
    loop {
        let (first_remote, first_local) = match (remote.first(), local.first()) {
            (Some(remote), Some(local)) => ([remote], [local]),
            (None, None) => return true,
            _ => return false,
        };
        let there = remote.whole(MOST_EXTENTS).unwrap_or(&first_remote);
        let here = local.whole(MOST_EXTENTS).unwrap_or(&first_local);
        let pid = process.0 as libc::pid_t;
        // SAFETY: an `Extent` is an `iovec`, and the caller answers for the memory.
        let copied =
            unsafe { call(pid, here.as_ptr().cast(), here.len() as u64, there.as_ptr().cast(), there.len() as u64, 0) };
        if copied <= 0 {
            return false;
        }
        remote.advance(copied as usize);
        local.advance(copied as usize);
    }
}
