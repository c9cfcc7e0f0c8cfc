//! Persistent collectives. Each takes the choice of its non-blocking cell when it is made. One at a time has trials, as that
//! cell's calls would, and the others keep their choice.

use super::prologue::{admit, with_facts};
use crate::communicator::LiveCommunicator;
use crate::key::Branch;
use crate::peers::Peers;
use crate::persistent_call::{PersistentCall, RequestTrials};
use crate::registry::Registry;
use crate::slot::{Slot, SlotState};
use crate::stream::{LoadedCall, Task};
use crate::tuning::{LaneSteering, Stopwatch};
use colltune_host::Invocation;
use colltune_tunefmt::{Collective, coverage::Reason};
use std::sync::Arc;

pub struct MadeRequest {
    pub slot: &'static Slot,
    pub task: &'static Task,
}

pub struct StartedRequest {
    /// If not, the caller has the host start it.
    pub is_ours: bool,
    /// For a timed start, with its entry.
    pub stopwatch: Option<(Arc<Stopwatch>, u64)>,
}

/// An error is why the host is to serve it. A trial of `native` needs the handle to be the host's own request for the call.
pub fn make_persistent(
    registry: &Registry,
    slot: &'static Slot,
    call: &dyn Invocation,
    has_hosts_request: bool,
) -> Result<MadeRequest, Reason> {
    let slot = slot.nonblocking_lane();
    let (job, collective) = (slot.job, Collective { nonblocking: true, kind: call.kind() });
    if slot.dormancy.has_one_rank() {
        return Err(Reason::OneRank);
    }
    let mut state = slot.lock();
    // A request is made to be used many times.
    slot.dormancy.end();
    let communicator = state.serving(job)?;
    let admission = admit(communicator, collective, call, None)?;
    let LiveCommunicator { peers, steering, .. } = communicator;
    let (assignment, amount, volume) = with_facts(peers, &admission, call, |peers, facts| {
        let volume = if collective.kind.has_size() { 0 } else { (facts.volume)() };
        (steering.assign_for_good(peers, admission.position, facts), facts.amount, volume)
    });
    let (choice, cell) = (assignment.choice, steering.cells.cell(admission.position));
    let (turn, cell) = (has_hosts_request.then(|| cell.take_turn()).flatten(), cell.key);
    peers.log.note(admission.entry.served_by_us(choice.protocol.is_some()));
    let reason = if choice.protocol.is_some() { Reason::Unsupported } else { assignment.reason };
    let (program, buffers, parent) =
        communicator.load(admission.position, choice, admission.size, call).ok_or(reason)?;

    let task = registry.tasks.take();
    let mut work = task.work();
    std::mem::swap(&mut work.buffers, buffers);
    (work.program, work.is_persistent) = (Some(program.clone()), true);
    work.buffers.rest();
    drop(work);

    let mut lineage = parent.lineage.clone();
    lineage.key = lineage.key.branch(Branch::Persistent(parent.log.number));
    let peers = Peers::new(job, lineage);
    let trials = turn.map(|_turn| {
        let (mut steering, neighbors) = (LaneSteering::new(&peers), parent.neighbors().cloned());
        let position = steering.cells.find(&peers, collective, cell.variant, admission.size);
        Box::new(RequestTrials { steering, position, amount, volume, neighbors, _turn })
    });
    drop(state);
    let persistent = Box::new(PersistentCall { peers, cell, assignment, trials });
    Ok(MadeRequest { slot: registry.add_unnamed(SlotState::Persistent(persistent)), task })
}

/// `None` if it is still running.
pub fn start_persistent(slot: &'static Slot, task: &'static Task) -> Option<StartedRequest> {
    let mut state = slot.lock();
    let (SlotState::Persistent(persistent), false) = (&mut *state, task.is_running()) else { return None };
    let mut guard = task.work();
    let (is_ours, stopwatch) = persistent.choose(&mut guard);
    let started =
        StartedRequest { is_ours, stopwatch: stopwatch.map(|stopwatch| (stopwatch, slot.job.outside.now_ns())) };
    if !is_ours {
        return Some(started);
    }
    let (Peers { stream, log, .. }, work) = (&mut persistent.peers, &mut *guard);
    let program = work.program.as_ref().expect("a persistent task keeps it");
    work.buffers.prepare(&program.needs, true, program.calls_host);
    let (calls_host, run) = (program.calls_host, LoadedCall::new(program, &mut work.buffers, log.number));
    work.label = run.label;
    let begun = stream.begin(log, run);
    drop(guard);
    if let Some(begun) = begun {
        stream.enqueue(task, begun);
        slot.note_unfinished_call(calls_host);
    }
    Some(started)
}
