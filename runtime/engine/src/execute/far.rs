//! Messages through the host.
//!
//! A one-sided message is a handshake: the writer exposes the data and sends its address, and the reader gets it and
//! acknowledges. An address of 0 says that the host would not expose it, and that the data follows as a plain message.

use super::links::{Links, StrayMessage};
use super::program::FarSend;
use crate::tags::acknowledgement_tag;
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
            let places = sends.filter_map(|send| Some((buffers.address_of(send.data)?, send.data)));
            let first = places.clone().min_by_key(|&(address, _)| address);
            let last = places.max_by_key(|&(address, part)| address + buffers.len_of(part));
            if let (Some((_, first)), Some((_, last))) = (first, last) {
                *exposure = buffers.expose(window, first, last);
            }
        }
    }

    /// Posts in order those that have been pushed since the last time, and says whether there were any.
    pub fn post(&mut self, links: &mut Links<'_>, buffers: &mut Buffers) -> bool {
        let (job, posted_before) = (links.job, self.posted);
        while let Some(send) = self.queue.get(self.posted) {
            let to = links.world_rank(send.to);
            let (tag, greeting) = links.tags.tag_for_send(&job.tag_book, job.outside, to);
            self.notes.extend(greeting);
            let is_exposed = send.is_one_sided && self.exposures[send.data.buffer].is_some();
            if send.is_one_sided {
                let address = buffers.address_of(send.data).filter(|_| is_exposed).unwrap_or(0);
                let reply_tag = acknowledgement_tag(tag);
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
        if !links.may_test {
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
    /// With the tag of the data, should that follow as a plain message.
    Address(Note, i32),
    Data(Transfer),
    Acknowledgement(Note),
}

/// What one poll of a receive achieved.
pub enum FarProgress {
    Stalled,
    Moved,
    /// With the message's length.
    Arrived(usize),
}

impl FarReceive {
    /// Once the message is in, it is ready for the next. The first poll only posts, so that all of a round's receives are
    /// posted before any is waited for.
    pub fn poll(
        &mut self,
        links: &mut Links<'_>,
        buffers: &mut Buffers,
        (rank, into, is_one_sided): (u32, BufferPart, bool),
    ) -> Result<FarProgress, StrayMessage> {
        let (job, from, room) = (links.job, links.world_rank(rank), buffers.len_of(into));
        let (mut progress, tags) = (FarProgress::Moved, &mut *links.tags);
        *self = match self {
            Self::Unposted => match tags.tag_for_receive(&job.tag_book, job.outside, from, links.may_test) {
                None => return Ok(FarProgress::Stalled),
                Some(tag) if is_one_sided => Self::Address(Note::receive(job.outside, from, tag), tag),
                Some(tag) => Self::Data(buffers.start_receive(job.outside, from, tag, into)),
            },
            _ if !links.may_test => return Ok(FarProgress::Stalled),
            Self::Address(note, tag) => match (note.poll(), &job.extras.window) {
                (None, _) => return Ok(FarProgress::Stalled),
                (Some([address, reply_tag]), Some(window)) if address != 0 => {
                    buffers.get(window, from, address, into);
                    Self::Acknowledgement(Note::send(job.outside, from, reply_tag as i32, [0; 2]))
                }
                (Some(_), _) => Self::Data(buffers.start_receive(job.outside, from, *tag, into)),
            },
            Self::Data(transfer) => match buffers.test(transfer) {
                None => return Ok(FarProgress::Stalled),
                Some(Ending::Truncated) => return Err(StrayMessage { from: rank, len: None, room }),
                Some(Ending::Complete(len)) => {
                    progress = FarProgress::Arrived(len.unwrap_or(room));
                    Self::Unposted
                }
            },
            Self::Acknowledgement(note) => {
                if note.poll().is_none() {
                    return Ok(FarProgress::Stalled);
                }
                progress = FarProgress::Arrived(room);
                Self::Unposted
            }
        };
        Ok(progress)
    }
}
