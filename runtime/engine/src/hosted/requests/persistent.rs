//! Starting and freeing requests, some of which may be colltune's.

use super::table::{OpenRequest, Owner, table};
use crate::calls::start_persistent;
use crate::hosted::process::Process;
use colltune_host::{Request, RequestArray};
use colltune_platform::now_ns;

/// `MPI_Start` and `MPI_Startall`. `native` is the host's own call.
pub fn start_all(requests: RequestArray<'_>, native: impl FnOnce() -> i32) -> i32 {
    let mut has_own = false;
    table().visit(requests, |_, _, entry| {
        has_own |= entry.task().is_some();
        !has_own
    });
    let (Some(process), true) = (Process::active(), has_own) else { return native() };
    for index in 0..requests.len() {
        let owner = table().get(requests.get(index)).map(|entry| {
            entry.is_active = true;
            entry.owner.clone()
        });
        let code = match owner {
            Some(Owner::Colltune { slot, task, .. }) if start_persistent(slot, &task) => 0,
            Some(Owner::Colltune { .. }) => process.host.constants.err_other,
            _ => process.host.start(requests, index),
        };
        if code != 0 {
            return code;
        }
    }
    0
}

/// Comes before the host's `MPI_Request_free`.
pub fn forget_request(request: Request) {
    let Some(OpenRequest { owner, stopwatch, .. }) = table().remove(request) else { return };
    if let Some(stopwatch) = stopwatch {
        stopwatch.stop(now_ns());
    }
    let Owner::Colltune { slot, task, is_persistent } = owner else { return };
    if task.is_running() && task.calls_host_when_dropped() {
        // Any thread may be the one to end it, and not all may call MPI.
        std::mem::forget(task);
    }
    if is_persistent && let Some(process) = Process::active() {
        process.registry.release(slot);
    }
}
