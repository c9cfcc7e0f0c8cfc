//! Advances one call through its program, round by round.

use super::far::FarSends;
use super::links::{Links, StrayMessage};
use super::program::{FarSend, Program, Round};
use super::receives::Receives;
use super::sends::{Idleness, NearSends};
use super::whole::{TakenSteps, take_whole_round, take_whole_sends};
use colltune_host::{Buffers, CallMemory};
use colltune_shm::{Channel, Delivery, Progress};

/// Local work is done this much at a time, so that messages keep flowing beside it.
const LOCAL_BYTES: usize = 128 << 10;

/// How far a call has got ahead of its turn.
#[derive(Clone, Copy)]
pub struct HeadStart {
    round: usize,
    steps: TakenSteps,
}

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
    ///
    /// `IS_FRESH` promises that the cursor is at the start of a program whose rounds are all near.
    #[inline(always)]
    pub fn take_whole_steps<const IS_FRESH: bool>(
        &mut self,
        program: &Program,
        memory: &impl CallMemory,
        channel: &mut Channel,
        polls: u32,
    ) -> Delivery {
        let (first_round, mut steps) = match IS_FRESH {
            true => (0, TakenSteps::default()),
            false if self.is_round_open => return Delivery::InPieces,
            false => (
                self.round,
                TakenSteps { sends: self.near_sends.next, locals: self.next_local, receives: self.receives.next },
            ),
        };
        for (index, round) in program.rounds.iter().enumerate().skip(first_round) {
            let delivery = if IS_FRESH || round.is_near {
                take_whole_round((program, round), &mut steps, memory, channel, polls)
            } else {
                Delivery::InPieces
            };
            if delivery != Delivery::Done {
                self.move_to(index, steps);
                return delivery;
            }
            steps = TakenSteps::default();
        }
        if !IS_FRESH {
            self.move_to(0, steps);
        }
        Delivery::Done
    }

    #[inline(always)]
    fn move_to(&mut self, round: usize, steps: TakenSteps) {
        (self.round, self.near_sends.next, self.next_local, self.receives.next) =
            (round, steps.sends, steps.locals, steps.receives);
    }

    #[inline(always)]
    pub fn is_at_start(&self) -> bool {
        self.round | self.near_sends.next | self.next_local | self.receives.next == 0
    }

    /// After the quick way found a message absent: whether that is the round's last step, so that the quick way will do
    /// again.
    #[inline(always)]
    pub fn awaits_last_step(&self, program: &Program) -> bool {
        self.receives.next + 1 == program.rounds[self.round].receives.len()
    }

    /// Whether the call has only receives and local work left.
    pub fn has_sent_all(&self, program: &Program) -> bool {
        program.sends_last_in(self.round) && self.near_sends.are_done(&program.rounds[self.round])
    }

    /// For a call that waits behind others which have sent all: takes whole steps up to its first receive. Also says whether
    /// it has sent all that it has. `None` if that was all of the call.
    pub fn send_ahead(program: &Program, buffers: &Buffers, channel: &mut Channel) -> Option<(HeadStart, bool)> {
        for (index, round) in program.rounds.iter().enumerate() {
            let mut steps = TakenSteps::default();
            let has_sent = round.is_near && take_whole_sends((program, round), &mut steps.sends, buffers, channel);
            let may_end = has_sent && round.receives.is_empty();
            if !may_end || take_whole_round((program, round), &mut steps, buffers, channel, 0) != Delivery::Done {
                return Some((HeadStart { round: index, steps }, has_sent && program.sends_last_in(index)));
            }
        }
        None
    }

    /// When such a call's turn has come.
    pub fn resume(&mut self, head_start: HeadStart) {
        self.move_to(head_start.round, head_start.steps);
    }

    /// The rank whose message the call is waiting for, if it is.
    pub fn awaited_rank(&self, program: &Program) -> Option<u32> {
        Some(program.rounds.get(self.round)?.receives.get(self.receives.next)?.from)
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
                program.bundle_for(self.round, buffers)?;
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
            // Sends are tested last, since each test of one that has not ended costs a turn of the host.
            let is_done = is_idle
                && self.near_sends.are_done(round)
                && self.receives.next == round.receives.len()
                && (self.far_sends.is_empty() || self.far_sends.are_done(links, buffers));
            if !is_done {
                self.was_stalled = !has_moved;
                return Ok(if has_moved { Progress::Moved } else { Progress::Stalled });
            }
            (self.is_round_open, self.was_stalled, has_moved) = (false, false, true);
            self.move_to(self.round + 1, TakenSteps::default());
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
            if let Some(data) = program.sent(buffers, send.data) {
                self.far_sends.push(FarSend { data, ..*send });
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
                Some(reduction) if local.right.is_some() => reduction.is_builtin().then_some(reduction.unit()),
                _ => Some(1),
            };
            let left_to_do = local.bytes(buffers) - self.local_offset;
            // A user's operation gets its vector whole.
            let len = unit.map_or(left_to_do, |unit| budget.next_multiple_of(unit as usize).min(left_to_do));
            local.work_on(buffers, self.local_offset, len);
            budget = budget.saturating_sub(len.max(1));
            self.local_offset += len;
            if len == left_to_do {
                (self.next_local, self.local_offset) = (self.next_local + 1, 0);
            }
        }
        budget < LOCAL_BYTES
    }
}
