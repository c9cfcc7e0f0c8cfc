//! Hands the application's collectives to the engine, and gives it requests for those that the engine takes.

use super::process::Process;
use super::requests::{open_persistent, open_request, watch};
use crate::calls::{self, MadeRequest, Served};
use crate::slot::Slot;
use colltune_host::{Comm, Invocation, RequestArray};
use colltune_tunefmt::coverage::Reason;

/// `serve` is named once, so that it is inlined.
#[inline(always)]
fn dispatch(
    process: &Process,
    comm: Comm,
    call: &(impl Invocation + ?Sized),
    serve: impl FnOnce(&'static Slot) -> Served,
) -> i32 {
    let sampled = process.coverage.as_ref().and_then(|coverage| coverage.before_call());
    let served = match process.registry.find(comm) {
        Some(slot) if process.refusal.is_none() => serve(slot),
        _ => Served::by_host(call, Reason::UnknownCommunicator),
    };
    if let Some(coverage) = &process.coverage {
        let reason = match served.reason {
            Reason::UnknownCommunicator => process.refusal.unwrap_or_else(|| process.why_unknown(comm)),
            reason => reason,
        };
        coverage.after_call(reason, sampled);
    }
    served.code
}

#[inline(always)]
pub fn blocking(process: &Process, comm: Comm, call: &impl Invocation) -> i32 {
    dispatch(
        process,
        comm,
        call,
        #[inline(always)]
        |slot| calls::blocking(slot, call),
    )
}

/// `place` is where the application wants its request.
#[inline(always)]
pub fn nonblocking(process: &Process, comm: Comm, call: &impl Invocation, place: RequestArray<'_>) -> i32 {
    if place.is_empty() {
        return call.native();
    }
    dispatch(
        process,
        comm,
        call,
        #[inline(always)]
        |slot| {
            let (served, stopwatch) =
                calls::nonblocking(slot, call, &mut |stopwatch| open_request(process, slot, place, stopwatch));
            if let Some(stopwatch) = stopwatch {
                watch(place.get(0), stopwatch);
            }
            served
        },
    )
}

/// The request is a handle of the host's, which the host starts only in a trial of `native`, or once `native` has won.
pub fn persistent(process: &Process, comm: Comm, call: &dyn Invocation, place: RequestArray<'_>) -> i32 {
    if place.is_empty() {
        return call.native();
    }
    dispatch(process, comm, call, |slot| {
        let has_hosts_request = process.host.must_make_persistent_requests();
        let MadeRequest { slot, task } = match calls::make_persistent(&process.registry, slot, call, has_hosts_request)
        {
            Ok(made) => made,
            Err(reason) => return Served::by_host(call, reason),
        };
        let mut code = 0;
        if has_hosts_request {
            code = call.native();
        } else {
            place.set(0, process.host.placeholder_request(process.private));
        }
        if code == 0 {
            open_persistent(place.get(0), slot, task);
        } else {
            process.registry.release(slot);
        }
        Served { code, reason: Reason::Tuned }
    })
}
