//! Messages through the host.
//!
//! A one-sided message is a handshake: the writer exposes the data and sends its address, and the reader gets it and
//! acknowledges. An address of 0 says that the host would not expose it, and that the data follows as a plain message.

use super::links::{Links, StrayMessage};
use super::program::FarSend;
use colltune_host::{BufferPart, Buffers, Ending, Exposure, Note, Transfer};

/// A round's sends.
#[derive(Default)]
pub struct FarSends {
    queue: Vec<FarSend>,
    posted: usize,
    transfers: Vec<Transfer>,
    notes: Vec<Note>,
    /// For each buffer, the stretch that holds all of the round's one-sided messages.
    exposures: [Option<Exposure>; 3],
}

impl FarSends {
    pub fn push(&mut self, send: FarSend) {
        self.queue.push(send);
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }

    /// Comes after the round's one-sided sends have been pushed.
    pub fn expose(&mut self, links: &Links<'_>, buffers: &mut Buffers) {
        let Some(window) = &links.job.extras.window else { return };
        for (buffer, exposure) in self.exposures.iter_mut().enumerate() {
            let sends = self.queue.iter().filter(|send| send.is_one_sided && send.data.buffer == buffer);
            let places = sends.filter_map(|send| Some((buffers.span(send.data)?, send.data)));
            let first = places.clone().min_by_key(|(span, _)| span.address());
            let last = places.max_by_key(|(span, _)| span.address() + span.len());
            if let (Some((_, first)), Some((_, last))) = (first, last) {
                *exposure = buffers.expose(window, first, last);
            }
        }
    }

    /// Posts in order what can be posted, and says whether any was.
    pub fn post(&mut self, links: &mut Links<'_>, buffers: &mut Buffers) -> bool {
        let (job, posted_before) = (links.job, self.posted);
        while let Some(send) = self.queue.get(self.posted) {
            let to = links.world_rank(send.to);
            let Some(tag) = links.tags.tag_for_send(&job.tag_book, job.outside, to, links.may_test) else { break };
            let is_exposed = send.is_one_sided && self.exposures[send.data.buffer].is_some();
            if send.is_one_sided {
                let address = match buffers.span(send.data) {
                    Some(span) if is_exposed => span.address(),
                    _ => 0,
                };
                let reply_tag = links.tags.for_acknowledgements(&job.tag_book);
                self.notes.push(Note::send(job.outside, to, tag, [address as u64, reply_tag as u64]));
                if is_exposed {
                    self.notes.push(Note::receive(job.outside, to, reply_tag));
                }
            }
            if !is_exposed {
                self.transfers.push(buffers.start_send(job.outside, to, tag, send.data));
            }
            self.posted += 1;
        }
        self.posted > posted_before
    }

    /// Once they are, it is ready for more.
    pub fn are_done(&mut self, links: &Links<'_>, buffers: &mut Buffers) -> bool {
        if !links.may_test || self.posted < self.queue.len() {
            return false;
        }
        while let Some(transfer) = self.transfers.last() {
            if buffers.test(transfer).is_none() {
                return false;
            }
            self.transfers.pop();
        }
        while let Some(note) = self.notes.last_mut() {
            if note.poll().is_none() {
                return false;
            }
            self.notes.pop();
        }
        if let Some(window) = &links.job.extras.window {
            for exposure in self.exposures.iter_mut().filter_map(Option::take) {
                buffers.withdraw(window, exposure);
            }
        }
        self.queue.clear();
        self.posted = 0;
        true
    }
}

#[derive(Default)]
pub enum FarReceive {
    #[default]
    Unposted,
    Address(Note),
    Data(Transfer),
    Acknowledgement(Note),
}

impl FarReceive {
    /// Gives the message's length once it is in, and is then ready for the next. The first poll only posts, so that all of
    /// a round's receives are posted before any is waited for.
    pub fn poll(
        &mut self,
        links: &mut Links<'_>,
        buffers: &mut Buffers,
        (rank, into, is_one_sided): (u32, BufferPart, bool),
    ) -> Result<Option<usize>, StrayMessage> {
        let (job, from, room) = (links.job, links.world_rank(rank), buffers.len_of(into));
        let mut arrived = None;
        match self {
            Self::Unposted => {
                let tag = links.tags.tag_for_receive(&job.tag_book, job.outside, from);
                *self = match is_one_sided {
                    true => Self::Address(Note::receive(job.outside, from, tag)),
                    false => Self::Data(buffers.start_receive(job.outside, from, tag, into)),
                };
            }
            _ if !links.may_test => {}
            Self::Address(note) => match (note.poll(), &job.extras.window) {
                (None, _) => {}
                (Some([address, reply_tag]), Some(window)) if address != 0 => {
                    buffers.get(window, from, address, into);
                    *self = Self::Acknowledgement(Note::send(job.outside, from, reply_tag as i32, [0; 2]));
                }
                (Some(_), _) => {
                    let tag = links.tags.tag_for_receive(&job.tag_book, job.outside, from);
                    *self = Self::Data(buffers.start_receive(job.outside, from, tag, into));
                }
            },
            Self::Data(transfer) => match buffers.test(transfer) {
                None => {}
                Some(Ending::Complete(len)) => arrived = Some(len.unwrap_or(room)),
                Some(Ending::Truncated) => return Err(StrayMessage { from: rank, len: None, room }),
            },
            Self::Acknowledgement(note) => arrived = note.poll().map(|_| room),
        }
        if arrived.is_some() {
            *self = Self::Unposted;
        }
        Ok(arrived)
    }
}
