//! Takes a round's steps whole and one after another, which is the quickest way for short messages on one node.

use super::program::{Program, Round, Way};
use colltune_host::{BufferPart, CallMemory};
use colltune_shm::{Channel, Delivery};

/// How many of a round's steps of each sort have been taken.
#[derive(Clone, Copy, Default)]
pub struct TakenSteps {
    pub sends: usize,
    pub locals: usize,
    pub receives: usize,
}

#[inline(always)]
fn is_short(program: &Program, memory: &impl CallMemory, part: BufferPart) -> bool {
    memory.whole_len(part).is_some_and(|len| len <= program.whole_bytes)
}

/// Takes a near round's sends from the `taken` on, and says whether all have gone.
#[inline(always)]
pub fn take_whole_sends(
    (program, round): (&Program, &Round),
    taken: &mut usize,
    memory: &impl CallMemory,
    channel: &mut Channel,
) -> bool {
    while let Some(send) = round.near_sends.get(*taken) {
        if !(program.skips(memory, send.data)
            || is_short(program, memory, send.data) && memory.send_whole(channel, &send.readers, send.data))
        {
            return false;
        }
        *taken += 1;
    }
    true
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
    if !take_whole_sends((program, round), &mut taken.sends, memory, channel) {
        return Delivery::InPieces;
    }
    while let Some(local) = round.locals.get(taken.locals) {
        let len = local.bytes(memory);
        if len > program.whole_bytes {
            return Delivery::InPieces;
        }
        local.work_on(memory, 0, len);
        taken.locals += 1;
    }
    while let Some(step) = round.receives.get(taken.receives) {
        let (Way::Near(writer), true) = (step.way, is_short(program, memory, step.into)) else {
            return Delivery::InPieces;
        };
        if !program.skips(memory, step.into) {
            match memory.receive_whole(channel, writer, step.into, step.with, polls) {
                Delivery::Done => {}
                unfinished => return unfinished,
            }
        }
        taken.receives += 1;
    }
    Delivery::Done
}
