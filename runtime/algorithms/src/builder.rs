//! Writes a schedule step by step, leaving out the steps that would do nothing.

use crate::{
    schedule::{Buffer, Order, Region, Schedule, Step},
    topology::Topology,
};

/// Scratch regions start on a cache line of their own.
pub const SCRATCH_ALIGNMENT: u64 = 64;

pub struct Builder<'a> {
    schedule: Schedule,
    scratch_in_use: u64,
    rank: u32,
    /// Present if ranks on this node can all read one copy of a message.
    sharing: Option<&'a Topology>,
}

impl<'a> Builder<'a> {
    pub fn new(rank: u32, sharing: Option<&'a Topology>) -> Self {
        Self { schedule: Schedule::default(), scratch_in_use: 0, rank, sharing }
    }

    pub fn finish(mut self) -> Schedule {
        self.end_round();
        self.schedule
    }

    /// Lists the round's sends first, so that they are under way during the rest, then its receives, then local steps.
    pub fn end_round(&mut self) {
        let Schedule { steps, round_ends, .. } = &mut self.schedule;
        let start = round_ends.last().map_or(0, |&end| end as usize);
        if start < steps.len() {
            steps[start..].sort_by_key(|step| (step.readers().is_empty(), step.source().is_none()));
            round_ends.push(steps.len() as u32);
        }
    }

    pub fn scratch(&mut self, len: u64) -> Region {
        if len == 0 {
            return Region::NOTHING;
        }
        let offset = self.scratch_in_use.next_multiple_of(SCRATCH_ALIGNMENT);
        self.scratch_in_use = offset + len;
        self.schedule.scratch_bytes = self.schedule.scratch_bytes.max(self.scratch_in_use);
        Region { buffer: Buffer::Scratch, offset, len }
    }

    /// Runs `phase` to the end of its last round, then takes back the scratch space that it took.
    pub fn phase(&mut self, phase: impl FnOnce(&mut Self)) {
        let in_use = self.scratch_in_use;
        phase(self);
        self.end_round();
        self.scratch_in_use = in_use;
    }

    fn push(&mut self, len: u64, step: Step) {
        if len > 0 {
            self.schedule.steps.push(step);
        }
    }

    pub fn send(&mut self, to: u32, data: Region) {
        self.push(data.len, Step::Send { to, data });
    }

    pub fn send_to_all(&mut self, readers: impl Iterator<Item = u32>, data: Region) {
        if data.len > 0 {
            self.fan_out(readers, data);
        }
    }

    pub fn signal(&mut self, readers: impl IntoIterator<Item = u32>) {
        self.fan_out(readers.into_iter(), Region::NOTHING);
    }

    /// Readers on other nodes come first, as they have the longest to wait.
    fn fan_out(&mut self, readers: impl Iterator<Item = u32>, data: Region) {
        let (mut first_near, mut more_near) = (None, Vec::new());
        for to in readers {
            if !self.sharing.is_some_and(|topology| topology.same_node(self.rank, to)) {
                self.schedule.steps.push(Step::Send { to, data });
            } else if first_near.is_none() {
                first_near = Some(to);
            } else {
                more_near.push(to);
            }
        }
        self.schedule.steps.extend(first_near.map(|to| match more_near.is_empty() {
            true => Step::Send { to, data },
            false => Step::Publish { to: std::iter::once(to).chain(more_near).collect(), data },
        }));
    }

    pub fn await_signal(&mut self, from: u32) {
        self.schedule.steps.push(Step::Receive { from, into: Region::NOTHING });
    }

    pub fn receive(&mut self, from: u32, into: Region) {
        self.push(into.len, Step::Receive { from, into });
    }

    pub fn receive_reduce(&mut self, from: u32, order: Order, with: Region, into: Region) {
        self.push(into.len, Step::ReceiveReduce { from, into, with, order });
    }

    /// Folds each source in turn into `start` (or into the first source), as one chain. Returns where the result is:
    /// in `into`, unless there was no source.
    pub fn chain(
        &mut self,
        start: Option<Region>,
        sources: impl IntoIterator<Item = (u32, Order)>,
        into: Region,
    ) -> Option<Region> {
        sources.into_iter().fold(start, |partial, (from, order)| {
            match partial {
                Some(with) => self.receive_reduce(from, order, with, into),
                None => self.receive(from, into),
            }
            Some(into)
        })
    }

    /// Sends each peer its pieces as one message, and receives likewise: three rounds, through scratch space.
    pub fn exchange_packed(&mut self, outgoing: &[(u32, Vec<Region>)], incoming: &[(u32, Vec<Region>)]) {
        let [to_send, received] = [outgoing, incoming].map(|messages| {
            let space_for = |pieces: &[Region]| self.scratch(pieces.iter().map(|piece| piece.len).sum());
            messages.iter().map(|(_, pieces)| &pieces[..]).map(space_for).collect::<Vec<_>>()
        });
        for (message, (_, pieces)) in to_send.iter().zip(outgoing) {
            packed(*message, pieces).for_each(|(piece, place)| self.copy(piece, place));
        }
        self.end_round();
        to_send.iter().zip(outgoing).for_each(|(message, (to, _))| self.send(*to, *message));
        received.iter().zip(incoming).for_each(|(message, (from, _))| self.receive(*from, *message));
        self.end_round();
        for (message, (_, pieces)) in received.iter().zip(incoming) {
            packed(*message, pieces).for_each(|(piece, place)| self.copy(place, piece));
        }
    }

    pub fn copy(&mut self, data: Region, into: Region) {
        if data != into {
            self.push(data.len, Step::Copy { data, into });
        }
    }

    pub fn reduce(&mut self, left: Region, right: Region, into: Region) {
        self.push(into.len, Step::Reduce { left, right, into });
    }
}

/// Each piece with its place in a message that holds them back to back.
fn packed(message: Region, pieces: &[Region]) -> impl Iterator<Item = (Region, Region)> {
    pieces.iter().scan(0, move |offset, &piece| {
        let place = message.part(*offset, piece.len);
        *offset += piece.len;
        Some((piece, place))
    })
}
