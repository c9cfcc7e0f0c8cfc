//! What every call begins with: from its communicator to its cell, and from there to its preset.

use super::outcome::{CallOutcome, ComposedCall};
use crate::call_log::LogEntry;
use crate::communicator::LiveCommunicator;
use crate::machine::GpuMemory;
use crate::peers::Peers;
use crate::slot::{Slot, SlotState};
use crate::tuning::{CallFacts, LaneWork, Stopwatch};
use colltune_algorithms::PresetId;
use colltune_host::{DenseCall, Invocation};
use colltune_tunefmt::{Collective, Variant, coverage::Reason};
use std::sync::Arc;

/// A call that has found its cell.
pub(super) struct Admission<'a> {
    pub position: usize,
    pub size: u64,
    pub dense: Option<&'a DenseCall<'a>>,
    pub entry: LogEntry,
    /// Whether it has got its preset the quick way.
    pub is_quick: bool,
}

/// What an unusual call has to do once its lane is unlocked.
#[derive(Default)]
pub(super) struct Epilogue {
    /// With the call's entry.
    pub stopwatch: Option<(Arc<Stopwatch>, u64)>,
    pub finishes_step: bool,
    pub composed: Option<Box<ComposedCall>>,
}

/// A call that is the host's for a reason leaves no trace, since the other ranks may make no such call.
#[inline(always)]
pub(super) fn admit<'a>(
    communicator: &mut LiveCommunicator,
    collective: Collective,
    call: &(impl Invocation + ?Sized),
    dense: Option<&'a DenseCall<'a>>,
) -> Result<Admission<'a>, Reason> {
    let size = dense.map_or_else(|| communicator.size_of(collective, call), |dense| Ok(dense.size()))?;
    let user_operation = call.kind().reduces()
        && match dense.and_then(DenseCall::reduction) {
            Some(reduction) => !reduction.is_builtin(),
            None => call.has_user_operation().ok_or(Reason::Unsupported)?,
        };
    let may_have_gpu_memory = communicator.peers.job.machine.gpu_memory != GpuMemory::Absent;
    let gpu_memory = may_have_gpu_memory && {
        let has_own = dense.is_none() && call.has_gpu_memory(&communicator.peers.lineage.membership);
        communicator.steering.census.get_or_insert_default().classify(
            &mut communicator.peers,
            collective,
            size,
            has_own,
        )?
    };
    // Another rank's GPU memory takes the same call to another cell.
    let note = dense.filter(|_| !gpu_memory).map(|view| &view.note);
    if let Some((position, entry)) = note.and_then(|note| note.get()) {
        return Ok(Admission { position, size, dense, entry: LogEntry(entry), is_quick: false });
    }
    let variant = Variant { user_operation, gpu_memory };
    let position = communicator.steering.cells.find(&communicator.peers, collective, variant, size);
    let entry = LogEntry::new(collective, variant, size);
    if let Some(note) = note {
        note.set(Some((position, entry.0)));
    }
    Ok(Admission { position, size, dense, entry, is_quick: false })
}

/// Gives the call to `run` if one of colltune's presets is to serve it. `run` says `None` if the call does not allow that.
#[inline(always)]
pub(super) fn serve(
    slot: &Slot,
    collective: Collective,
    call: &impl Invocation,
    epilogue: &mut Epilogue,
    run: impl FnOnce(&mut LiveCommunicator, &Admission<'_>, PresetId, &mut Epilogue) -> Option<CallOutcome>,
) -> CallOutcome {
    if let Some(reason) = slot.dormancy.reason_for_host(collective, call) {
        return CallOutcome::LeftToHost(reason);
    }
    let mut state = slot.lock();
    let communicator = match state.serving(slot.job) {
        Ok(communicator) => communicator,
        Err(reason) => return CallOutcome::LeftToHost(reason),
    };
    communicator.prefetch_first_message(call.kind());
    let mut recent = communicator.recent.take().unwrap_or_default();
    let dense = communicator.dense(call, &mut recent);
    let outcome = match admit(communicator, collective, call, dense) {
        Ok(admission) => assign_and_run(slot, communicator, collective, admission, call, epilogue, run),
        Err(reason) => CallOutcome::LeftToHost(reason),
    };
    communicator.recent = Some(recent);
    outcome
}

#[inline(always)]
fn assign_and_run(
    slot: &Slot,
    communicator: &mut LiveCommunicator,
    collective: Collective,
    mut admission: Admission<'_>,
    call: &impl Invocation,
    epilogue: &mut Epilogue,
    run: impl FnOnce(&mut LiveCommunicator, &Admission<'_>, PresetId, &mut Epilogue) -> Option<CallOutcome>,
) -> CallOutcome {
    let LiveCommunicator { peers, steering, .. } = communicator;
    let volume = || call.volume(&peers.lineage.membership);
    let is_quick = steering.assign_quickly(peers, admission.position, call.kind().has_size(), volume);
    admission.is_quick = is_quick;
    if !is_quick {
        the_long_way(slot, communicator, collective, &admission, call, epilogue);
    }

    let assigned = communicator.steering.cells.cell(admission.position).assigned(is_quick);
    let (preset, is_ours, reason) = (assigned.choice.preset.id, assigned.choice.protocol.is_some(), assigned.reason);
    communicator.peers.log.note(admission.entry.served_by_us(is_ours));
    if !is_ours {
        communicator.peers.log.check_before_host(slot.job, call, is_quick);
        return CallOutcome::LeftToHost(reason);
    }
    call.note_preset(preset.0);
    if let Some(outcome) = run(communicator, &admission, preset, epilogue) {
        return outcome;
    }
    if is_quick {
        communicator.steering.cells.cell(admission.position).note_refused_call();
    }
    CallOutcome::LeftToHost(Reason::Unsupported)
}

/// For a call that is timed, is subject to a rule, ends a plan, or carries an exchange.
#[inline(never)]
fn the_long_way(
    slot: &Slot,
    communicator: &mut LiveCommunicator,
    collective: Collective,
    admission: &Admission<'_>,
    call: &dyn Invocation,
    epilogue: &mut Epilogue,
) {
    let LiveCommunicator { peers, steering, .. } = communicator;
    // A plan that ends with this very call has its last reading only afterwards.
    let carries_a_round = collective.synchronises() && steering.needs_attention(peers);
    let stopwatch =
        with_facts(peers, admission, call, |peers, facts| steering.assign(peers, admission.position, facts));
    // Where ranks move different amounts, each picks the call that it times.
    let has_own_volumes = collective.kind.has_mixed_sizes();
    if stopwatch.is_some() && slot.job.settings.lines_up && !collective.nonblocking && !has_own_volumes {
        steering.line_up(peers);
    }
    epilogue.finishes_step = carries_a_round && steering.start_step(peers, &|work| visit_other_lane(slot, work));
    epilogue.stopwatch = stopwatch.map(|stopwatch| (stopwatch, slot.job.outside.now_ns()));
}

pub(super) fn with_facts<T>(
    peers: &mut Peers,
    admission: &Admission<'_>,
    call: &dyn Invocation,
    work: impl FnOnce(&mut Peers, &CallFacts<'_>) -> T,
) -> T {
    let amount = peers.lineage.class_amount(call.kind(), admission.size);
    let membership = std::mem::take(&mut peers.lineage.membership);
    let result = work(peers, &CallFacts { amount, reduction: call.reduction(), volume: &|| call.volume(&membership) });
    peers.lineage.membership = membership;
    result
}

/// For the holder of the blocking lane's lock. Nobody takes the two the other way round.
pub(super) fn visit_other_lane(slot: &Slot, work: LaneWork<'_>) {
    match &mut *slot.nonblocking_lane().lock() {
        SlotState::Awake(lane) => work(Some((&lane.peers, &mut lane.steering.cells))),
        _ => work(None),
    }
}
