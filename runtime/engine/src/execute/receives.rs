//! A round's incoming messages, which are all open at once.

use super::far::{FarProgress, FarReceive};
use super::links::{Links, StrayMessage};
use super::program::{Program, Receive, Round, Way};
use colltune_host::{Buffers, CallMemory, NearReceive, Portion};
use colltune_shm::Progress;

const DONE: usize = usize::MAX;

#[derive(Default)]
struct Arrival {
    /// The bytes at the front of the destination that are final, or `DONE`.
    finished: usize,
    near: NearReceive,
    /// Whether its writer has said that it comes through the host.
    is_elsewhere: bool,
    far: FarReceive,
}

#[derive(Default)]
pub struct Receives {
    /// The receives before this one have ended.
    pub next: usize,
    arrivals: Vec<Arrival>,
    /// The program's early receives, once they are posted.
    early: Vec<FarReceive>,
    are_early_ones_due: bool,
}

impl Receives {
    #[inline]
    pub fn open(&mut self, round: &Round) {
        if self.arrivals.len() < round.receives.len() {
            self.arrivals.resize_with(round.receives.len(), Arrival::default);
        }
        for arrival in &mut self.arrivals[self.next..round.receives.len()] {
            (arrival.finished, arrival.near, arrival.is_elsewhere) = (0, NearReceive::default(), false);
        }
        self.are_early_ones_due = round.receives.iter().any(|step| step.early == Some(0));
    }

    /// Says whether anything moved.
    #[inline]
    pub fn advance(
        &mut self,
        (program, round): (&Program, &Round),
        buffers: &mut Buffers,
        links: &mut Links<'_>,
        is_idle: bool,
    ) -> Result<bool, StrayMessage> {
        if std::mem::take(&mut self.are_early_ones_due) {
            self.post_early(program, buffers, links)?;
        }
        let (mut has_moved, mut previous, first) = (false, DONE, self.next);
        for (index, step) in round.receives.iter().enumerate().skip(first) {
            let ready = if step.is_chained { previous } else { DONE };
            let is_its_turn =
                step.follows.is_none_or(|earlier| earlier < first || self.arrivals[earlier].finished == DONE);
            let arrival = &mut self.arrivals[index];
            if !program.awaits(buffers, step.into) {
                arrival.finished = DONE;
            } else if arrival.finished != DONE && is_its_turn && ready > 0 && (step.landing.is_none() || ready == DONE)
            {
                if let Some(early) = step.early.filter(|_| matches!(arrival.far, FarReceive::Unposted)) {
                    arrival.far = std::mem::take(&mut self.early[early]);
                }
                has_moved |= arrival.poll(program, step, ready, is_idle, buffers, links)?;
            }
            previous = arrival.finished;
            if self.next == index && previous == DONE {
                self.next += 1;
            }
        }
        Ok(has_moved)
    }

    /// One whose writer has not yet greeted this rank is posted in its turn.
    fn post_early(
        &mut self,
        program: &Program,
        buffers: &mut Buffers,
        links: &mut Links<'_>,
    ) -> Result<(), StrayMessage> {
        self.early.clear();
        for &(from, landing) in &program.early_receives {
            let mut receive = FarReceive::Unposted;
            receive.poll(links, buffers, (from, landing, false))?;
            self.early.push(receive);
        }
        Ok(())
    }
}

impl Arrival {
    /// Says whether anything moved.
    #[inline]
    fn poll(
        &mut self,
        program: &Program,
        step: &Receive,
        ready: usize,
        is_idle: bool,
        buffers: &mut Buffers,
        links: &mut Links<'_>,
    ) -> Result<bool, StrayMessage> {
        let (into, from) = (step.landing.unwrap_or(step.into), step.from);
        let room = buffers.len_of(into);
        let len = match step.way {
            Way::Near(writer) if !self.is_elsewhere => {
                let message = (writer, into, if step.landing.is_none() { step.with } else { None });
                let progress = buffers
                    .receive_near(links.channel(), &mut self.near, message, ready, is_idle)
                    .map_err(|mismatch| StrayMessage { from, len: Some(mismatch.len), room })?;
                let incoming = self.near.incoming();
                if progress != Progress::Done {
                    self.finished = if step.landing.is_none() { incoming.received() } else { 0 };
                    return Ok(progress == Progress::Moved);
                }
                if incoming.is_elsewhere() {
                    self.is_elsewhere = true;
                    return Ok(true);
                }
                incoming.received()
            }
            way => match self.far.poll(links, buffers, (from, into, way == Way::OneSided))? {
                FarProgress::Arrived(len) => len,
                FarProgress::Moved => return Ok(true),
                FarProgress::Stalled => return Ok(false),
            },
        };
        if len < room && !program.allows_short_messages {
            return Err(StrayMessage { from, len: Some(len), room });
        }
        if let (true, Portion::Scaled { len: blocks, .. }) = (len < room && program.needs.scales, into.portion) {
            buffers.shorten_blocks(len / blocks);
        }
        if let (Some(landing), Some((with, is_left))) = (step.landing, step.with) {
            let (left, right) = if is_left { (landing, with) } else { (with, landing) };
            buffers.reduce(step.into, left, right, 0, room);
        }
        self.finished = DONE;
        Ok(true)
    }
}
