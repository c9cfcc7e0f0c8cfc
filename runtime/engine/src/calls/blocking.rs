//! Blocking collectives.

use super::served::{PresetOutcome, Served, leave_to_host};
use crate::call_log::LogEntry;
use crate::communicator::LiveCommunicator;
use crate::peers::Peers;
use crate::slot::{Slot, SlotState};
use crate::stream::LoadedCall;
use crate::tuning::{BoundPreset, CallDecision, TimedCall};
use crate::waiter::Waiter;
use colltune_algorithms::{Composition, Transport};
use colltune_host::{Buffers, DenseCall, Invocation, RECEIVE, SEND};
use colltune_platform::BiasedGuard;
use colltune_shm::Delivery;
use colltune_tunefmt::{Collective, coverage::Reason};

#[inline(always)]
pub fn blocking(slot: &'static Slot, call: &impl Invocation) -> Served {
    let collective = Collective::blocking(call.kind());
    if let Some(reason) = slot.dormancy.reason_for_host(collective, call) {
        return Served::by_host(call, reason);
    }
    let mut state = slot.lock();
    let communicator = match state.serving(slot.job) {
        Ok(communicator) => communicator,
        Err(reason) => return leave_to_host(state, call, reason),
    };
    communicator.prefetch_first_message(call.kind());
    let dense = communicator.dense(call);
    let size = match dense.as_ref().map_or_else(|| communicator.size_of(collective, call), |dense| Ok(dense.size())) {
        Ok(size) => size,
        Err(reason) => return leave_to_host(state, call, reason),
    };
    let LiveCommunicator { peers, cells, .. } = communicator;
    let position = cells.find(peers, collective, size);
    let quick =
        if cells.has_pending_exchange(collective) { None } else { cells.cell(position).decide_quickly(peers, call) };
    let Some((choice, mut reason)) = quick else { return with_planning(slot, state, position, size, call) };

    peers.log.note(LogEntry::new(collective, size, choice.protocol.is_some()));
    let mut outcome = PresetOutcome::Declined;
    if choice.protocol.is_none() {
        peers.log.check_before_host(slot.job, call, true);
    } else {
        outcome = run_preset(communicator, position, choice, size, call, dense.as_ref());
        if outcome == PresetOutcome::Declined {
            communicator.cells.cell(position).note_refused_call();
            reason = Reason::Unsupported;
        }
    }
    drop(state);
    Served::after(outcome, call, reason)
}

#[inline(always)]
fn run_preset(
    communicator: &mut LiveCommunicator,
    position: usize,
    choice: BoundPreset,
    size: u64,
    call: &dyn Invocation,
    dense: Option<&DenseCall<'_>>,
) -> PresetOutcome {
    let polls = Waiter::quiet_polls(communicator.peers.job);
    let delivery = match dense {
        Some(dense) => communicator.run_dense(position, choice.preset.id, call.kind(), dense, polls),
        None => Delivery::InPieces,
    };
    if delivery == Delivery::Done {
        return PresetOutcome::Taken;
    }
    load_and_run(communicator, position, choice, size, call, delivery == Delivery::Absent)
}

#[inline(never)]
fn load_and_run(
    communicator: &mut LiveCommunicator,
    position: usize,
    choice: BoundPreset,
    size: u64,
    call: &dyn Invocation,
    has_polled: bool,
) -> PresetOutcome {
    let Some((program, buffers, peers)) = communicator.load(position, choice, size, call) else {
        return PresetOutcome::Declined;
    };
    if let Transport::Composition(composition) = choice.preset.transport {
        compose(peers, composition, buffers);
    } else {
        let (stream, log) = peers.stream_for(choice.preset.kind);
        let run = LoadedCall::new(program, buffers, log.number);
        if has_polled { stream.run_in_pieces(log, run, true) } else { stream.run(log, run) }
    }
    let outcome = PresetOutcome::of_loaded(buffers);
    buffers.deliver();
    buffers.unload();
    outcome
}

#[inline(never)]
fn compose(peers: &mut Peers, composition: Composition, buffers: &Buffers) {
    let host = peers.job.extras.host.expect("only a real host has compositions");
    let (operands, comm, output) = (buffers.operands(), peers.lineage.comm, buffers.whole(RECEIVE));
    match (composition, &operands.reduction) {
        (Composition::ReduceScatterAllgather, Some(reduction)) => {
            let input = if operands.in_place { output } else { buffers.whole(SEND) };
            host.allreduce_by_reduce_scatter(comm, reduction, input, output);
        }
        _ => host.broadcast_by_scatter(comm, operands.root, output),
    }
}

/// A call that is timed, is subject to a rule, or ends a plan.
#[inline(never)]
fn with_planning(
    slot: &Slot,
    mut state: BiasedGuard<'_, SlotState>,
    position: usize,
    size: u64,
    call: &dyn Invocation,
) -> Served {
    let SlotState::Awake(communicator) = &mut *state else { unreachable!("it has a cell") };
    let LiveCommunicator { peers, cells, .. } = &mut **communicator;
    let CallDecision { choice, reason, timed } = cells.decide(peers, position, call, size);
    let needs_peers = choice.protocol.is_some() || timed.is_some() || cells.cell(position).needs_a_plan();
    peers.log.note(LogEntry::new(Collective::blocking(call.kind()), size, needs_peers));
    if choice.protocol.is_none() {
        peers.log.check_before_host(slot.job, call, false);
    }
    if timed.as_ref().is_some_and(|timed| timed.lines_up) {
        peers.line_up();
    }
    drop(state);

    let run = |choice: BoundPreset, call: &dyn Invocation| run_choice(slot, position, choice, reason, size, call);
    let time = |timed: &TimedCall, choice: BoundPreset, call: &dyn Invocation| {
        let entry_ns = slot.job.outside.now_ns();
        let served = run(choice, call);
        let exit_ns = slot.job.outside.now_ns();
        timed.stopwatch.start(entry_ns, exit_ns);
        timed.stopwatch.stop(exit_ns);
        served
    };
    let served = match &timed {
        None => run(choice, call),
        Some(timed @ TimedCall { dry_run: None, .. }) => time(timed, choice, call),
        Some(timed @ TimedCall { dry_run: Some(rival), .. }) => {
            call.with_spare_output(size, &mut |copy| _ = time(timed, *rival, copy));
            run(choice, call)
        }
    };
    if let SlotState::Awake(communicator) = &mut *slot.lock() {
        communicator.cells.after_call(&mut communicator.peers, position);
    }
    served
}

fn run_choice(
    slot: &Slot,
    position: usize,
    choice: BoundPreset,
    reason: Reason,
    size: u64,
    call: &dyn Invocation,
) -> Served {
    // A settled call is locked and looked at whoever serves it, so a trial of `native` must pay for that too.
    let mut outcome = PresetOutcome::Declined;
    if let SlotState::Awake(communicator) = &mut *slot.lock() {
        let dense = communicator.dense(call);
        if choice.protocol.is_some() {
            outcome = run_preset(communicator, position, choice, size, call, dense.as_ref());
        }
    }
    Served::after(outcome, call, if choice.protocol.is_some() { Reason::Unsupported } else { reason })
}
