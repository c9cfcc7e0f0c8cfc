//! Starting and freeing requests, some of which may be colltune's.

use super::table::{OpenRequest, Owner, RequestTable, table, watch};
use crate::calls::{StartedRequest, start_persistent};
use crate::hosted::process::Process;
use colltune_host::{Request, RequestArray};
use colltune_platform::{BiasedGuard, now_ns};

/// `MPI_Start` and `MPI_Startall`. `native` is the host's own call.
pub fn start_all(requests: RequestArray<'_>, native: impl FnOnce() -> i32) -> i32 {
    let has_own =
        |mut table: BiasedGuard<'_, RequestTable>| (0..requests.len()).any(|index| table.is_own(requests.get(index)));
    let Some(process) = Process::active().filter(|_| has_own(table())) else { return native() };
    for index in 0..requests.len() {
        let request = requests.get(index);
        let own = table().activate(request);
        let code = match own.and_then(|(slot, task)| start_persistent(slot, task)) {
            Some(StartedRequest { is_ours: true, stopwatch: None }) => 0,
            Some(started) => finish_start(process, requests, index, started),
            None if table().is_own(request) => process.host.constants.err_other,
            None => process.host.start(requests, index),
        };
        if code != 0 {
            return code;
        }
    }
    0
}

/// For a start that is timed, or that the host is to serve. Waits leave an idle request to the host.
#[inline(never)]
fn finish_start(process: &Process, requests: RequestArray<'_>, index: usize, started: StartedRequest) -> i32 {
    let (request, mut code) = (requests.get(index), 0);
    if !started.is_ours {
        table().close(request);
        code = process.host.start(requests, index);
    }
    let Some((stopwatch, entry_ns)) = started.stopwatch else { return code };
    stopwatch.start(entry_ns, now_ns());
    if !started.is_ours {
        watch(request, stopwatch);
    } else if let Some(open) = table().get(request) {
        open.stopwatch = Some(stopwatch);
    }
    code
}

/// Comes before the host's `MPI_Request_free`.
pub fn forget_request(request: Request) {
    let Some(OpenRequest { owner, stopwatch, .. }) = table().forget(request) else { return };
    if let Some(stopwatch) = stopwatch {
        stopwatch.stop(now_ns());
    }
    let Owner::Colltune { slot, task, is_persistent } = owner else { return };
    let Some(process) = Process::active() else { return };
    process.registry.tasks.give_back(task);
    if is_persistent {
        process.registry.release(slot);
    } else {
        _ = process.link.disown(request);
    }
}
