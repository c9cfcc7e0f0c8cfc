//! Advances one call through its program, round by round.

use super::far::FarSends;
use super::links::{Links, StrayMessage};
use super::memory::CallMemory;
use super::program::{Program, Round, Way};
use super::receives::Receives;
use super::sends::{Idleness, NearSends};
use colltune_host::Buffers;
use colltune_shm::{Channel, Delivery, Progress, SpanSink};

/// Local work is done this much at a time, so that messages keep flowing beside it.
const LOCAL_BYTES: usize = 128 << 10;

/// It is back at the start once a program is done.
#[derive(Default)]
pub struct Cursor {
    round: usize,
    /// Whether the round's steps are under way side by side.
    is_round_open: bool,
    was_stalled: bool,
    near_sends: NearSends,
    far_sends: FarSends,
    next_local: usize,
    local_offset: usize,
    receives: Receives,
}

impl Cursor {
    /// The quick way, for short messages of dense data on this node: it takes the steps whole, one after another, and
    /// looks for each message `polls` times. Unless that is all of the program, [`Cursor::advance`] must follow sooner or
    /// later, since a sender that is held up may depend on it.
    #[inline(always)]
    pub fn take_whole_steps(
        &mut self,
        program: &Program,
        memory: &impl CallMemory,
        channel: &mut Channel,
        polls: u32,
    ) -> Delivery {
        let short = |part| memory.span(part).filter(|span| span.len() <= program.whole_bytes);
        while let Some(round) = program.rounds.get(self.round) {
            if self.is_round_open || !round.is_near {
                return Delivery::InPieces;
            }
            while let Some(send) = round.near_sends.get(self.near_sends.next) {
                let Some(data) = short(send.data) else { return Delivery::InPieces };
                if !program.skips(memory, send.data) && !channel.send_whole(&send.readers, data) {
                    return Delivery::InPieces;
                }
                self.near_sends.next += 1;
            }
            while let Some(local) = round.locals.get(self.next_local) {
                let len = memory.local_len(local);
                if len > program.whole_bytes {
                    return Delivery::InPieces;
                }
                memory.work_on(local, 0, len);
                self.next_local += 1;
            }
            while let Some(step) = round.receives.get(self.receives.next) {
                let (Way::Near(writer), Some(into)) = (step.way, short(step.into)) else { return Delivery::InPieces };
                let mut sink = SpanSink { into, reduction: None, incoming_is_left: false };
                if let Some((with, is_left)) = step.with {
                    (sink.reduction, sink.incoming_is_left) =
                        (memory.streaming_kernel().zip(memory.span(with)), is_left);
                }
                if !program.skips(memory, step.into) {
                    match channel.receive_whole(writer, sink, polls) {
                        Delivery::Done => {}
                        unfinished => return unfinished,
                    }
                }
                self.receives.next += 1;
            }
            self.next_round();
        }
        self.round = 0;
        Delivery::Done
    }

    #[inline(always)]
    fn next_round(&mut self) {
        self.round += 1;
        (self.near_sends.next, self.next_local, self.receives.next) = (0, 0, 0);
    }

    /// After the quick way found a message absent: whether that is the round's last step, so that the quick way will do
    /// again.
    #[inline(always)]
    pub fn awaits_last_step(&self, program: &Program) -> bool {
        self.receives.next + 1 == program.rounds[self.round].receives.len()
    }

    /// Turns to all of a round's steps at once.
    #[inline(never)]
    pub fn advance(
        &mut self,
        program: &Program,
        buffers: &mut Buffers,
        links: &mut Links<'_>,
    ) -> Result<Progress, StrayMessage> {
        let mut has_moved = false;
        while let Some(round) = program.rounds.get(self.round) {
            if !self.is_round_open {
                self.open(program, round, buffers, links);
            }
            let idleness = match self.was_stalled {
                false => Idleness::Busy,
                true if self.receives.next < round.receives.len() => Idleness::Receiving,
                true => Idleness::Idle,
            };
            has_moved |= self.near_sends.advance((program, round), buffers, links, &mut self.far_sends, idleness);
            if !self.far_sends.is_empty() {
                has_moved |= self.far_sends.post(links, buffers);
            }
            has_moved |= self.work_locally(round, buffers);
            let is_idle = self.next_local == round.locals.len();
            has_moved |= self.receives.advance((program, round), buffers, links, is_idle)?;
            let are_far_sends_done = self.far_sends.is_empty() || self.far_sends.are_done(links, buffers);
            let is_done = are_far_sends_done
                && is_idle
                && self.near_sends.are_done(round)
                && self.receives.next == round.receives.len()
                && links.tags.are_greetings_sent(links.may_test);
            if !is_done {
                self.was_stalled = !has_moved;
                return Ok(if has_moved { Progress::Moved } else { Progress::Stalled });
            }
            (self.is_round_open, self.was_stalled, has_moved) = (false, false, true);
            self.next_round();
        }
        self.round = 0;
        Ok(Progress::Done)
    }

    #[inline]
    fn open(&mut self, program: &Program, round: &Round, buffers: &mut Buffers, links: &Links<'_>) {
        self.is_round_open = true;
        self.receives.open(round);
        if round.far_sends.is_empty() {
            return;
        }
        for send in &round.far_sends {
            if !program.skips(&*buffers, send.data) {
                self.far_sends.push(*send);
            }
        }
        self.far_sends.expose(links, buffers);
    }

    #[inline]
    fn work_locally(&mut self, round: &Round, buffers: &Buffers) -> bool {
        let mut budget = LOCAL_BYTES;
        while budget > 0
            && let Some(local) = round.locals.get(self.next_local)
        {
            let unit = match &buffers.operands().reduction {
                Some(reduction) if local.right.is_some() => reduction.unit(),
                _ => 1,
            };
            let left_to_do = buffers.local_len(local) - self.local_offset;
            let len = if left_to_do <= budget { left_to_do } else { budget.next_multiple_of(unit as usize) };
            buffers.work_on(local, self.local_offset, len);
            budget = budget.saturating_sub(len.max(1));
            self.local_offset += len;
            if len == left_to_do {
                (self.next_local, self.local_offset) = (self.next_local + 1, 0);
            }
        }
        budget < LOCAL_BYTES
    }
}
