//! Starting a non-blocking collective. Nothing here waits for another rank.

use super::served::{PresetOutcome, Served, leave_to_host};
use crate::call_log::LogEntry;
use crate::communicator::LiveCommunicator;
use crate::slot::Slot;
use crate::stream::{LoadedCall, Task};
use crate::tuning::{BoundPreset, Stopwatch};
use colltune_host::Invocation;
use colltune_shm::Delivery;
use colltune_tunefmt::{Collective, coverage::Reason};
use std::sync::Arc;

/// If a preset serves the call, `open_request` gives the application a request and returns its idle task.
///
/// A timed call has a stopwatch, to which the waits and tests on its request must add their time, and which the one that
/// ends it must stop. It goes to `open_request`, or comes back if the host serves the call.
#[inline(always)]
pub fn nonblocking(
    slot: &'static Slot,
    call: &impl Invocation,
    open_request: &mut dyn FnMut(Option<Arc<Stopwatch>>) -> Arc<Task>,
) -> (Served, Option<Arc<Stopwatch>>) {
    let (slot, collective) = (slot.nonblocking_lane(), Collective { nonblocking: true, kind: call.kind() });
    if let Some(reason) = slot.dormancy.reason_for_host(collective, call) {
        return (Served::by_host(call, reason), None);
    }
    let mut state = slot.lock();
    let communicator = match state.serving(slot.job) {
        Ok(communicator) => communicator,
        Err(reason) => return (leave_to_host(state, call, reason), None),
    };
    communicator.prefetch_first_message(call.kind());
    let dense = communicator.dense(call);
    let size = match dense.as_ref().map_or_else(|| communicator.size_of(collective, call), |dense| Ok(dense.size())) {
        Ok(size) => size,
        Err(reason) => return (leave_to_host(state, call, reason), None),
    };
    let LiveCommunicator { peers, cells, .. } = communicator;
    let position = cells.find(peers, collective, size);
    let quick =
        if cells.has_pending_exchange(collective) { None } else { cells.cell(position).decide_quickly(peers, call) };
    let (choice, mut reason, stopwatch) = match quick {
        Some((choice, reason)) => (choice, reason, None),
        None => {
            let decision = cells.decide(peers, position, call, size);
            cells.after_call(peers, position);
            (decision.choice, decision.reason, decision.timed.map(|timed| timed.stopwatch))
        }
    };
    peers.log.note(LogEntry::new(collective, size, choice.protocol.is_some()));
    if choice.protocol.is_none() {
        peers.log.check_before_host(slot.job, call, quick.is_some());
    }

    let entry_ns = if stopwatch.is_some() { slot.job.outside.now_ns() } else { 0 };
    let mut outcome = PresetOutcome::Declined;
    if choice.protocol.is_some() {
        let mut open_request = |is_done: bool| {
            let needs_no_task = is_done && stopwatch.is_none() && call.give_complete_request();
            if needs_no_task { None } else { Some(open_request(stopwatch.clone())) }
        };
        if let Some(dense) = &dense
            && communicator.run_dense(position, choice.preset.id, call.kind(), dense, 0) == Delivery::Done
        {
            open_request(true);
            outcome = PresetOutcome::Taken;
        } else {
            outcome = load_and_start(slot, communicator, position, choice, size, call, &mut open_request);
        }
    }
    if outcome == PresetOutcome::Declined && choice.protocol.is_some() {
        reason = Reason::Unsupported;
        if quick.is_some() {
            communicator.cells.cell(position).note_refused_call();
        }
    }
    drop(state);
    let served = Served::after(outcome, call, reason);
    let Some(stopwatch) = stopwatch else { return (served, None) };
    let now_ns = slot.job.outside.now_ns();
    stopwatch.start(entry_ns, now_ns);
    if served.code != 0 {
        stopwatch.stop(now_ns);
    }
    (served, if outcome == PresetOutcome::Declined && served.code == 0 { Some(stopwatch) } else { None })
}

/// `open_request` hears whether the call is done, and gives a task unless it is.
#[inline(never)]
fn load_and_start(
    slot: &'static Slot,
    communicator: &mut LiveCommunicator,
    position: usize,
    choice: BoundPreset,
    size: u64,
    call: &dyn Invocation,
    open_request: &mut dyn FnMut(bool) -> Option<Arc<Task>>,
) -> PresetOutcome {
    let Some((program, buffers, peers)) = communicator.load(position, choice, size, call) else {
        return PresetOutcome::Declined;
    };
    let (outcome, (stream, log)) = (PresetOutcome::of_loaded(buffers), peers.stream_for(choice.preset.kind));
    // The first messages go out before any bookkeeping.
    let run = LoadedCall::new(program, buffers, log.number);
    let label = run.label;
    let is_done = stream.begin(log, run);
    let (Some(task), false) = (open_request(is_done), is_done) else {
        buffers.deliver();
        buffers.unload();
        return outcome;
    };
    let mut work = task.work();
    std::mem::swap(&mut work.buffers, buffers);
    (work.program, work.label) = (Some(program.clone()), label);
    drop(work);
    stream.enqueue(task);
    slot.note_unfinished_call(program.calls_host);
    outcome
}
