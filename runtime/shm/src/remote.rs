//! Copies between this process's data and dense bytes of another process, in one step, through the kernel.

use crate::data::Data;
use colltune_platform::{Extent, ProcessId};

/// Below this, the kernel spends more on each run than a copy through the ring would.
const LEAST_RUN: usize = 1 << 10;
const RUNS_IN_A_CALL: usize = 64;

/// Each of its tools preloads this library into the program.
pub fn is_under_valgrind() -> bool {
    colltune_platform::loader::loaded_paths().iter().any(|path| path.to_string_lossy().contains("vgpreload_core"))
}

pub fn is_worth_copying_once(data: Data<'_>) -> bool {
    data.dense().is_some() || (data.typical_run() >= LEAST_RUN && data.first_run().is_some())
}

/// Says whether all of `into` was filled.
pub fn pull(process: ProcessId, address: u64, into: Data<'_>) -> bool {
    // SAFETY: the local runs are those of `into`, which may be written.
    by_runs(address, into, |remote, local| unsafe { colltune_platform::pull(process, remote, local) })
}

/// Says whether all of `data` was written.
///
/// # Safety
/// The process must have offered that range, and wait for the push to end.
pub unsafe fn push(process: ProcessId, address: u64, data: Data<'_>) -> bool {
    // SAFETY: the local runs are those of `data`, and the caller answers for the remote range.
    by_runs(address, data, |remote, local| unsafe { colltune_platform::push(process, remote, local) })
}

fn by_runs(address: u64, data: Data<'_>, copy: impl Fn(&[Extent], &[Extent]) -> bool) -> bool {
    let mut runs = [Extent::default(); RUNS_IN_A_CALL];
    let mut done = 0;
    while done < data.len() {
        let (start, mut count) = (done, 0);
        while done < data.len() && count < runs.len() {
            let rest = data.slice(done, data.len() - done);
            let Some(run) = rest.first_run().filter(|run| !run.is_empty()) else { return false };
            runs[count] = Extent { address: run.address(), len: run.len() };
            count += 1;
            done += run.len();
        }
        if !copy(&[Extent { address: address as usize + start, len: done - start }], &runs[..count]) {
            return false;
        }
    }
    true
}
