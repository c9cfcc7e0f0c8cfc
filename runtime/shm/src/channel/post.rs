//! Puts one fragment into the mailboxes of its readers: into all of them, or into none.

use super::inline::write_lines;
use super::outboxes::Outboxes;
use crate::data::Data;
use crate::mailbox::queue::{LineForm, LineWriter, Tag, inline_lines};
use crate::node::Receipt;
use crate::ring::Ring;
use crate::span::Span;
use std::sync::atomic::AtomicU64;

/// Readers whose mailboxes are bound: that of a group, or else one each.
#[derive(Clone, Copy)]
pub struct Recipients<'a> {
    pub readers: &'a [u32],
    pub group: Option<usize>,
}

impl Recipients<'_> {
    #[inline(always)]
    fn has_room(self, outboxes: &mut Outboxes, lines: usize) -> bool {
        let node = outboxes.identity.node;
        match self.group {
            Some(number) => outboxes.group(number).has_room(node, lines),
            None => self.readers.iter().all(|&reader| outboxes.outbox(reader).has_room(lines)),
        }
    }

    /// Writes a fragment's lines to each mailbox, which must have room, and passes on each one's receipt.
    #[inline(always)]
    fn write(
        self,
        outboxes: &mut Outboxes,
        form: LineForm,
        fill: impl Fn(&mut LineWriter<'static, AtomicU64>, Tag),
        mut keep: impl FnMut(Receipt),
    ) {
        if let Some(number) = self.group {
            let tag = Tag::new(form, outboxes.identity.label);
            outboxes.count_multicast(number);
            let group = outboxes.group(number);
            fill(&mut group.writer, tag);
            return keep(Receipt::Multicast(group.index, group.writer.stamp()));
        }
        for &reader in self.readers {
            let tag = outboxes.tag(reader, form);
            let outbox = outboxes.outbox(reader);
            fill(&mut outbox.writer, tag);
            keep(outbox.receipt());
        }
    }

    /// Whether the ring's oldest chunk is for one of them.
    pub fn hold_up(self, outboxes: &mut Outboxes, ring: &Ring<Receipt>) -> bool {
        match (ring.oldest(), self.group) {
            (Some(Receipt::Multicast(index, _)), Some(number)) => outboxes.group(number).index == *index,
            (Some(Receipt::Pair(word, _)), None) => {
                self.readers.iter().any(|&reader| std::ptr::eq(outboxes.outbox(reader).loan.acknowledged(), *word))
            }
            _ => false,
        }
    }

    #[inline(always)]
    pub fn post_whole(self, outboxes: &mut Outboxes, message: Span<'_>) -> bool {
        let lines = inline_lines(message.len());
        if !self.has_room(outboxes, lines) {
            return false;
        }
        self.write(
            outboxes,
            LineForm::Whole(message.len()),
            |writer, tag| write_lines(writer, tag, message, lines),
            drop,
        );
        // Asking for room while this message is on its way spares the next one the wait.
        self.has_room(outboxes, lines);
        true
    }

    pub fn post_inline(self, outboxes: &mut Outboxes, message_len: usize, fragment: Span<'_>) -> bool {
        let lines = 1 + inline_lines(fragment.len());
        if !self.has_room(outboxes, lines) {
            return false;
        }
        let fill = |writer: &mut LineWriter<'_, _>, tag| {
            writer.post(tag, [message_len as u64, fragment.len() as u64, 0]);
            write_lines(writer, tag, fragment, lines - 1);
        };
        self.write(outboxes, LineForm::Inline, fill, drop);
        true
    }

    /// For the forms that are one line and point to nothing in the segment.
    pub fn post_line(self, outboxes: &mut Outboxes, form: LineForm, payload: [u64; 3]) -> bool {
        if !self.has_room(outboxes, 1) {
            return false;
        }
        self.write(outboxes, form, |writer, tag| writer.post(tag, payload), drop);
        true
    }

    #[inline(always)]
    pub fn post_in_ring(
        self,
        outboxes: &mut Outboxes,
        ring: &mut Ring<Receipt>,
        message_len: usize,
        fragment: Data<'_>,
    ) -> bool {
        let (node, len) = (outboxes.identity.node, fragment.len());
        if !self.has_room(outboxes, 1) {
            return false;
        }
        let Some(position) = ring.find(len, |receipt| node.is_read(receipt)) else { return false };
        node.note_traffic(message_len, len);
        let offset = ring.offset(position);
        ring.fill(position, node.span(offset, len), fragment, outboxes.identity.rank_of(self.readers[0]));
        let payload = [message_len as u64, len as u64, offset as u64];
        let keep = |receipt| ring.hold(position, len, receipt);
        self.write(outboxes, LineForm::Ring, |writer, tag| writer.post(tag, payload), keep);
        true
    }
}
