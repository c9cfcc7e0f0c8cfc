//! Takes a round's steps whole and one after another, which is the quickest way for short messages on one node.

use super::memory::CallMemory;
use super::program::{Program, Round, Way};
use colltune_shm::{Channel, Delivery, SpanSink};

/// How many of a round's steps of each sort have been taken.
#[derive(Clone, Copy, Default)]
pub struct TakenSteps {
    pub sends: usize,
    pub locals: usize,
    pub receives: usize,
}

/// For a near round. It stops at the first step that is too long or would have to wait for more than `polls` looks.
#[inline(always)]
pub fn take_whole_round(
    (program, round): (&Program, &Round),
    taken: &mut TakenSteps,
    memory: &impl CallMemory,
    channel: &mut Channel,
    polls: u32,
) -> Delivery {
    let short = |part| memory.span(part).filter(|span| span.len() <= program.whole_bytes);
    while let Some(send) = round.near_sends.get(taken.sends) {
        let Some(data) = short(send.data) else { return Delivery::InPieces };
        if !program.skips(memory, send.data) && !channel.send_whole(&send.readers, data) {
            return Delivery::InPieces;
        }
        taken.sends += 1;
    }
    while let Some(local) = round.locals.get(taken.locals) {
        let len = memory.local_len(local);
        if len > program.whole_bytes {
            return Delivery::InPieces;
        }
        memory.work_on(local, 0, len);
        taken.locals += 1;
    }
    while let Some(step) = round.receives.get(taken.receives) {
        let (Way::Near(writer), Some(into)) = (step.way, short(step.into)) else { return Delivery::InPieces };
        let mut sink = SpanSink { into, reduction: None, incoming_is_left: false };
        if let Some((with, is_left)) = step.with {
            (sink.reduction, sink.incoming_is_left) = (memory.streaming_kernel().zip(memory.span(with)), is_left);
        }
        if !program.skips(memory, step.into) {
            match channel.receive_whole(writer, sink, polls) {
                Delivery::Done => {}
                unfinished => return unfinished,
            }
        }
        taken.receives += 1;
    }
    Delivery::Done
}
