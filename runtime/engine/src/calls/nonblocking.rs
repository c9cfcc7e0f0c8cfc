//! Starting a non-blocking collective. Nothing here waits for another rank.

use super::outcome::{CallOutcome, Served};
use super::prologue::{Admission, Epilogue, serve};
use crate::communicator::LiveCommunicator;
use crate::slot::Slot;
use crate::stream::{LoadedCall, Task};
use crate::tuning::Stopwatch;
use colltune_host::Invocation;
use colltune_shm::Delivery;
use colltune_tunefmt::Collective;
use std::sync::Arc;

/// If a preset serves the call, `open_request` gives the application a request and returns its idle task.
///
/// A timed call has a stopwatch, to which the waits and tests on its request must add their time, and which the one that
/// ends it must stop. It goes to `open_request`, or comes back if the host serves the call.
#[inline(always)]
pub fn nonblocking(
    slot: &'static Slot,
    call: &impl Invocation,
    open_request: &mut dyn FnMut(Option<Arc<Stopwatch>>) -> &'static Task,
) -> (Served, Option<Arc<Stopwatch>>) {
    let (slot, mut epilogue) = (slot.nonblocking_lane(), Epilogue::default());
    let outcome = serve(
        slot,
        Collective { nonblocking: true, kind: call.kind() },
        call,
        &mut epilogue,
        #[inline(always)]
        |communicator, admission, preset, epilogue| {
            let mut open_request = |is_done: bool| {
                let stopwatch = epilogue.stopwatch.as_ref().map(|(stopwatch, _)| stopwatch.clone());
                let needs_no_task = is_done && stopwatch.is_none() && call.give_complete_request();
                if needs_no_task { None } else { Some(open_request(stopwatch)) }
            };
            if let Some(dense) = admission.dense
                && communicator.run_dense(admission.position, preset, call.kind(), dense, 0) == Delivery::Done
            {
                open_request(true);
                return Some(CallOutcome::Taken);
            }
            load_and_start(slot, communicator, admission, call, &mut open_request)
        },
    );
    let is_the_hosts = matches!(outcome, CallOutcome::LeftToHost(_));
    let served = outcome.conclude(call);
    let Some((stopwatch, entry_ns)) = epilogue.stopwatch else { return (served, None) };
    let now_ns = slot.job.outside.now_ns();
    stopwatch.start(entry_ns, now_ns);
    if served.code != 0 {
        stopwatch.stop(now_ns);
    }
    (served, if is_the_hosts && served.code == 0 { Some(stopwatch) } else { None })
}

/// `open_request` hears whether the call is done, and gives a task unless it is.
#[inline(never)]
fn load_and_start(
    slot: &'static Slot,
    communicator: &mut LiveCommunicator,
    admission: &Admission<'_>,
    call: &dyn Invocation,
    open_request: &mut dyn FnMut(bool) -> Option<&'static Task>,
) -> Option<CallOutcome> {
    let choice = communicator.steering.cells.cell(admission.position).assigned(admission.is_quick).choice;
    let (program, buffers, peers) = communicator.load(admission.position, choice, admission.size, call)?;
    let (outcome, (stream, log)) = (CallOutcome::of_loaded(buffers), peers.stream_for(choice.preset.kind));
    // The first messages go out before any bookkeeping.
    let run = LoadedCall::new(program, buffers, log.number);
    let label = run.label;
    let begun = stream.begin(log, run);
    let (Some(task), Some(begun)) = (open_request(begun.is_none()), begun) else {
        buffers.deliver();
        buffers.unload();
        return Some(outcome);
    };
    let mut work = task.work();
    std::mem::swap(&mut work.buffers, buffers);
    if !work.program.as_ref().is_some_and(|latest| Arc::ptr_eq(latest, program)) {
        work.program = Some(program.clone());
    }
    work.label = label;
    drop(work);
    stream.enqueue(task, begun);
    slot.note_unfinished_call(program.calls_host);
    Some(outcome)
}
