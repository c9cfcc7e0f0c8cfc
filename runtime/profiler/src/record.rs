//! What the exported functions call, around the host's own.

use crate::event::{Event, Function};
use crate::profiler::Profiler;
use crate::recorder::Recorder;
use colltune_host::{Comm, InCall, Request, RequestArray};
use smallvec::SmallVec;
use std::cell::Cell;

thread_local! {
    /// Hosts build some calls from others, which must not count again.
    static IS_INSIDE: Cell<bool> = const { Cell::new(false) };
}

/// The profiler, unless this thread is inside a recorded call.
#[inline(always)]
fn outermost() -> Option<&'static Profiler> {
    let profiler = Profiler::running()?;
    if IS_INSIDE.get() { None } else { Some(profiler) }
}

/// Runs a call, and gives its entry and exit unless it is inside another. `call` is named once, so that it is inlined.
#[inline(always)]
fn time(call: impl FnOnce() -> i32) -> (i32, Option<(&'static Profiler, [u64; 2])>) {
    let entered = outermost().map(|profiler| {
        IS_INSIDE.set(true);
        (profiler, profiler.clock.now_ns())
    });
    let code = call();
    let Some((profiler, entry_ns)) = entered else { return (code, None) };
    let exit_ns = profiler.clock.now_ns();
    IS_INSIDE.set(false);
    (code, Some((profiler, [entry_ns, exit_ns.max(entry_ns)])))
}

/// Records a call. Its arguments are only known to be valid, and so described, if it succeeds.
#[inline(always)]
pub fn record(
    in_call: InCall<'_>,
    function: &'static Function,
    call: impl FnOnce() -> i32,
    describe: impl FnOnce() -> Event,
) -> i32 {
    let (code, timed) = time(call);
    if let Some((profiler, [entry_ns, exit_ns])) = timed {
        note(in_call, profiler, function, entry_ns, exit_ns, &if code == 0 { describe() } else { Event::default() });
    }
    code
}

#[inline(never)]
fn note(
    in_call: InCall<'_>,
    profiler: &Profiler,
    function: &'static Function,
    entry_ns: u64,
    exit_ns: u64,
    event: &Event,
) {
    profiler.with_posting(in_call, event.comm, |recorder, posting| {
        recorder.note(function, [entry_ns, exit_ns], posting, event)
    });
}

/// Records a wait or a test.
#[inline(always)]
pub fn record_completion(
    in_call: InCall<'_>,
    function: &'static Function,
    requests: RequestArray<'_>,
    call: impl FnOnce() -> i32,
) -> i32 {
    if requests.len() != 1 {
        return record_completion_of_many(in_call, function, requests, call);
    }
    complete(in_call, function, requests, &[requests.get(0)], call)
}

#[inline(never)]
fn record_completion_of_many(
    in_call: InCall<'_>,
    function: &'static Function,
    requests: RequestArray<'_>,
    call: impl FnOnce() -> i32,
) -> i32 {
    let mut before = SmallVec::<[Request; 32]>::new();
    for index in 0..requests.len() {
        before.push(requests.get(index));
    }
    complete(in_call, function, requests, &before, call)
}

#[inline(always)]
fn complete(
    in_call: InCall<'_>,
    function: &'static Function,
    requests: RequestArray<'_>,
    before: &[Request],
    call: impl FnOnce() -> i32,
) -> i32 {
    let (code, timed) = time(call);
    if let Some((profiler, span)) = timed {
        profiler.recorder.lock(in_call).note_completion(function, span, before, requests);
    }
    code
}

/// Remembers what each start of a new persistent request will do.
pub fn note_persistent(in_call: InCall<'_>, event: &Event) {
    if let Some(profiler) = outermost() {
        profiler.with_posting(in_call, event.comm, |recorder, posting| recorder.note_persistent(posting, event));
    }
}

/// Records `MPI_Start` or `MPI_Startall`.
pub fn record_start(
    in_call: InCall<'_>,
    function: &'static Function,
    requests: RequestArray<'_>,
    call: impl FnOnce() -> i32,
) -> i32 {
    let (code, timed) = time(call);
    let Some((profiler, span)) = timed else { return code };
    let started = (0..if code == 0 { requests.len() } else { 0 }).map(|index| requests.get(index));
    profiler.recorder.lock(in_call).note_start(function, span, started);
    code
}

fn update(in_call: InCall<'_>, change: impl FnOnce(&mut Recorder, u64)) {
    if let Some(profiler) = outermost() {
        change(&mut profiler.recorder.lock(in_call), profiler.clock.now_ns());
    }
}

pub fn note_freed_request(in_call: InCall<'_>, request: Request) {
    update(in_call, |recorder, _| recorder.note_freed(request));
}

pub fn note_cancel(in_call: InCall<'_>) {
    update(in_call, |recorder, _| recorder.phases.traffic().cancels += 1);
}

/// Closes a communicator's account. Calls from its attributes' callbacks go unrecorded, or they would open it again.
pub fn freeing(in_call: InCall<'_>, comm: Comm, free: impl FnOnce() -> i32) -> i32 {
    if let Some(profiler) = Profiler::running() {
        profiler.close_account(in_call, comm);
    }
    time(free).0
}

/// `MPI_Pcontrol`.
pub fn control(in_call: InCall<'_>, level: i32) {
    if let 0 | 1 = level {
        update(in_call, |recorder, now_ns| recorder.phases.set_recording(level == 1, now_ns));
    }
}
