//! Blocking collectives.

use super::outcome::{CallOutcome, ComposedCall, Served};
use super::prologue::{Admission, Epilogue, serve, visit_other_lane};
use crate::communicator::LiveCommunicator;
use crate::slot::{Slot, SlotState};
use crate::stream::LoadedCall;
use crate::waiter::Waiter;
use colltune_algorithms::Transport;
use colltune_host::Invocation;
use colltune_shm::Delivery;
use colltune_tunefmt::Collective;

#[inline(always)]
pub fn blocking(slot: &'static Slot, call: &impl Invocation) -> Served {
    let mut epilogue = Epilogue::default();
    let outcome = serve(
        slot,
        Collective::blocking(call.kind()),
        call,
        &mut epilogue,
        #[inline(always)]
        |communicator, admission, preset, epilogue| {
            let (position, polls) = (admission.position, Waiter::quiet_polls(slot.job));
            let delivery = match admission.dense {
                Some(dense) => communicator.run_dense(position, preset, call.kind(), dense, polls),
                None => Delivery::InPieces,
            };
            match delivery {
                Delivery::Done => Some(CallOutcome::Taken),
                _ => load_and_run(communicator, admission, call, epilogue),
            }
        },
    );
    let served = outcome.conclude(call);
    if epilogue.stopwatch.is_some() || epilogue.finishes_step || epilogue.composed.is_some() {
        finish(slot, epilogue);
    }
    served
}

#[inline(never)]
fn load_and_run(
    communicator: &mut LiveCommunicator,
    admission: &Admission<'_>,
    call: &dyn Invocation,
    epilogue: &mut Epilogue,
) -> Option<CallOutcome> {
    let choice = communicator.steering.cells.cell(admission.position).assigned(admission.is_quick).choice;
    let (program, buffers, peers) = communicator.load(admission.position, choice, admission.size, call)?;
    if let Transport::Composition(composition) = choice.preset.transport {
        let (host, comm) = (peers.job.extras.host.expect("only a real host has compositions"), peers.lineage.comm);
        epilogue.composed = Some(Box::new(ComposedCall { host, comm, composition, buffers: std::mem::take(buffers) }));
        return Some(CallOutcome::Taken);
    }
    let (stream, log) = peers.stream_for(choice.preset.kind);
    let run = LoadedCall::new(program, buffers, log.number);
    stream.run(log, run);
    let outcome = CallOutcome::of_loaded(buffers);
    buffers.deliver();
    buffers.unload();
    Some(outcome)
}

#[inline(never)]
fn finish(slot: &Slot, epilogue: Epilogue) {
    if let Some(composed) = epilogue.composed {
        composed.run();
    }
    if let Some((stopwatch, entry_ns)) = epilogue.stopwatch {
        let exit_ns = slot.job.outside.now_ns();
        stopwatch.start(entry_ns, exit_ns);
        stopwatch.stop(exit_ns);
    }
    if epilogue.finishes_step
        && let SlotState::Awake(communicator) = &mut *slot.lock()
    {
        communicator.steering.finish_step(&communicator.peers, &|work| visit_other_lane(slot, work));
    }
}
