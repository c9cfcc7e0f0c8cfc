//! The reader's side of a message.

use super::borrow::{CopyProgress, Lent, ReductionSlots};
use super::inboxes::{Inboxes, NextFragment, Via};
use super::inline::read_lines;
use super::message::{Incoming, Mismatch, Progress};
use super::sink::Sink;
use crate::mailbox::loan::Refusal;
use crate::mailbox::queue::{LineForm, Tag, inline_lines};

pub struct Receiver {
    pub inboxes: Inboxes,
    pub window: ReductionSlots,
}

impl Receiver {
    /// # Safety
    /// As for [`Channel::receive`](crate::Channel::receive).
    #[inline]
    pub unsafe fn receive(
        &mut self,
        state: &mut Incoming,
        writer: u32,
        sink: &Sink<'_>,
        ready: usize,
        is_idle: bool,
    ) -> Result<Progress, Mismatch> {
        let (node, label) = (self.inboxes.identity.node, self.inboxes.identity.label);
        let check = |message_len: usize, tag: Tag| match message_len > sink.into.len() || tag.label() != label {
            true => Err(Mismatch { len: message_len, label: tag.label() }),
            false => Ok(()),
        };
        let mut progress = Progress::Stalled;
        loop {
            let (via, tag) = match self.inboxes.look(writer) {
                None => return Ok(progress),
                Some(NextFragment::Line(via, tag)) => (via, tag),
                Some(NextFragment::Overflowed(record)) => {
                    check(record.message_len, record.tag)?;
                    if state.received + record.len > ready {
                        return Ok(progress);
                    }
                    self.inboxes.take_overflowed(writer, |fragment| sink.accept(state.received, fragment));
                    state.is_elsewhere = record.tag.form() == LineForm::Notice;
                    state.received += if state.is_elsewhere { record.message_len } else { record.len };
                    if state.received == record.message_len {
                        return Ok(Progress::Done);
                    }
                    progress = Progress::Moved;
                    continue;
                }
            };
            let reader = self.inboxes.reader(writer, via);
            let [message_len, len, offset] = match tag.form() {
                LineForm::Whole(len) => [len, len, 0],
                _ => reader.posted().map(|word| word as usize),
            };
            check(message_len, tag)?;
            match tag.form() {
                LineForm::Detour => unreachable!("a look passes detours"),
                LineForm::Notice => {
                    reader.advance();
                    (state.received, state.is_elsewhere) = (message_len, true);
                }
                LineForm::Lent => {
                    // SAFETY: the caller's promise.
                    match unsafe { self.borrow(state, (writer, via), sink, ready, is_idle) } {
                        Progress::Stalled => return Ok(progress),
                        Progress::Moved => return Ok(Progress::Moved),
                        Progress::Done => {}
                    }
                }
                _ if state.received + len > ready => return Ok(progress),
                LineForm::Ring => {
                    node.note_traffic(message_len, len);
                    sink.accept(state.received, node.span(offset, len));
                    reader.advance();
                    state.received += len;
                }
                form @ (LineForm::Whole(_) | LineForm::Inline) => {
                    let has_header = form == LineForm::Inline;
                    if !reader.has_rest(usize::from(has_header) + inline_lines(len)) {
                        return Ok(progress);
                    }
                    if has_header {
                        reader.advance();
                    }
                    read_lines(reader, sink, state.received, len);
                    state.received += len;
                }
            }
            self.inboxes.end_fragment(writer, via);
            if state.received == message_len {
                return Ok(Progress::Done);
            }
            progress = Progress::Moved;
        }
    }

    /// It is done when it has passed the line, even if it has had to ask for the rest through shared memory.
    ///
    /// # Safety
    /// As for [`Channel::receive`](crate::Channel::receive).
    #[inline(never)]
    unsafe fn borrow(
        &mut self,
        state: &mut Incoming,
        (writer, via): (u32, Via),
        sink: &Sink<'_>,
        ready: usize,
        is_idle: bool,
    ) -> Progress {
        let node = self.inboxes.identity.node;
        let (process, loan) = (node.process(self.inboxes.identity.rank_of(writer)), self.inboxes.loan(writer));
        let reader = self.inboxes.reader(writer, via);
        let [len, piece, address] = reader.posted();
        let (len, piece, address) = (len as usize, piece as usize, Some(address).filter(|&address| address != 0));
        let lent = Lent { node, process, loan, stamp: reader.next_stamp(), len, piece, address };
        let borrowing = match sink.reduction {
            _ if node.is_under_valgrind => CopyProgress::Ended { has_failed: true },
            Some(_) => lent.reduce(state, sink, ready, &mut self.window),
            None if len > ready => CopyProgress::Stalled,
            // SAFETY: the caller's promise.
            None => unsafe { lent.copy(state, sink.into, is_idle) },
        };
        match borrowing {
            CopyProgress::Stalled => Progress::Stalled,
            CopyProgress::Moved => Progress::Moved,
            CopyProgress::Ended { has_failed } => {
                if state.received < len {
                    lent.loan.refuse(lent.stamp, Refusal { offset: state.received, has_failed });
                }
                reader.advance();
                Progress::Done
            }
        }
    }
}
