//! Persistent collectives. Each takes the choice of its non-blocking cell when it is made, keeps it, and is never timed.

use super::prologue::{admit, with_facts};
use crate::call_log::LogEntry;
use crate::communicator::LiveCommunicator;
use crate::key::Branch;
use crate::peers::Peers;
use crate::registry::Registry;
use crate::slot::{PersistentCall, Slot, SlotState};
use crate::stream::{LoadedCall, Task};
use crate::tuning::Assignment;
use colltune_host::Invocation;
use colltune_tunefmt::{Collective, coverage::Reason};
use std::sync::Arc;

/// Gives the request's slot and task, or why the host is to serve it.
pub fn make_persistent(
    registry: &Registry,
    slot: &'static Slot,
    call: &dyn Invocation,
) -> Result<(&'static Slot, Arc<Task>), Reason> {
    let slot = slot.nonblocking_lane();
    let (job, collective) = (slot.job, Collective { nonblocking: true, kind: call.kind() });
    if slot.dormancy.has_one_rank() {
        return Err(Reason::OneRank);
    }
    let mut state = slot.lock();
    // A request is made to be used many times.
    slot.dormancy.end();
    let communicator = state.serving(job)?;
    let admission = admit(communicator, collective, call)?;
    let LiveCommunicator { peers, steering, .. } = communicator;
    let Assignment { choice, source, reason } =
        with_facts(peers, &admission, call, |peers, facts| steering.assign_for_good(peers, admission.position, facts));
    peers.log.note(admission.entry.served_by_us(choice.protocol.is_some()));
    let cell = steering.cells.cell(admission.position).key;
    let reason = if choice.protocol.is_some() { Reason::Unsupported } else { reason };
    let (program, buffers, parent) =
        communicator.load(admission.position, choice, admission.size, call).ok_or(reason)?;

    let task = Arc::new(Task::default());
    let mut work = task.work();
    std::mem::swap(&mut work.buffers, buffers);
    (work.program, work.is_persistent) = (Some(program.clone()), true);
    work.buffers.rest();
    drop(work);

    let mut lineage = parent.lineage.clone();
    lineage.key = lineage.key.branch(Branch::Persistent(parent.log.number));
    drop(state);
    let persistent = PersistentCall { peers: Peers::new(job, lineage), cell, preset: choice.preset, source };
    Ok((registry.add_unnamed(SlotState::Persistent(Box::new(persistent))), task))
}

/// Says whether it has started, which it has not if it is still running.
pub fn start_persistent(slot: &'static Slot, task: &Arc<Task>) -> bool {
    let mut state = slot.lock();
    let SlotState::Persistent(persistent) = &mut *state else { return false };
    if task.is_running() {
        return false;
    }
    let (cell, mut guard) = (persistent.cell, task.work());
    let (Peers { stream, log, .. }, work) = (&mut persistent.peers, &mut *guard);
    let program = work.program.as_ref().expect("a persistent task keeps it");
    log.note(LogEntry::new(cell.collective, cell.variant, work.buffers.operands().size).served_by_us(true));
    work.buffers.prepare(&program.needs, true, program.calls_host);
    let (calls_host, run) = (program.calls_host, LoadedCall::new(program, &mut work.buffers, log.number));
    work.label = run.label;
    let is_done = stream.begin(log, run);
    drop(guard);
    if !is_done {
        stream.enqueue(task.clone());
        slot.note_unfinished_call(calls_host);
    }
    true
}
