//! The first message of a call, by which the next call like it can fetch its lines early.
//!
//! A line takes longer to come from another core than a call takes to check its arguments and find its program. A prefetch
//! on entry lets the two overlap. It is only a hint, so a wrong guess costs time and nothing else.

use super::inboxes::Inboxes;
use super::outboxes::Outboxes;
use crate::mailbox::queue::{MOST_INLINE_BYTES, inline_lines};

/// A message to or from one peer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FirstMessage {
    peer: u32,
    lines: u8,
    is_sent: bool,
}

impl FirstMessage {
    #[inline(always)]
    pub(super) fn sent(reader: u32, len: usize) -> Self {
        Self { peer: reader, lines: lines_worth_fetching(len), is_sent: true }
    }

    #[inline(always)]
    pub(super) fn received(writer: u32, len: usize) -> Self {
        Self { peer: writer, lines: lines_worth_fetching(len), is_sent: false }
    }

    #[inline(always)]
    pub(super) fn prefetch(self, outboxes: &mut Outboxes, inboxes: &Inboxes) {
        let lines = usize::from(self.lines);
        if !self.is_sent {
            if let Some(inbox) = &inboxes.peers[self.peer as usize].pair {
                inbox.reader.read_ahead(lines);
            }
        } else if let Some(outbox) = outboxes.try_outbox(self.peer)
            && outbox.writer.has_credit(lines)
        {
            outbox.writer.claim(lines);
        }
    }
}

/// The line that points to a ring is written only after the data, and by then its reader would have taken it back.
#[inline(always)]
fn lines_worth_fetching(len: usize) -> u8 {
    if len <= MOST_INLINE_BYTES { inline_lines(len) as u8 } else { 0 }
}
