//! A short, dense message in one go. It is the same on the wire as one that is sent step by step, so the two ways mix.
//!
//! A message of one line has a path of its own, since there the instructions cost as much as the transfer.

use super::inboxes::{Inboxes, NextFragment};
use super::inline::{payload_span, read_lines, write_lines};
use super::message::Delivery;
use super::outboxes::Outboxes;
use super::post::Recipients;
use super::send::MOST_CHUNK;
use super::sink::SpanSink;
use crate::mailbox::queue::{LineForm, LineReader, MOST_INLINE_BYTES, PAYLOAD_BYTES, Tag, inline_lines};
use crate::node::Node;
use crate::span::Span;
use std::sync::atomic::AtomicU64;

/// In a short ring, the reader still has the next lines. Claiming more than this takes longer than it saves the next message.
const MOST_CLAIMED_FROM_A_READER: usize = 1 << 10;

/// The lines of a call's first message are best claimed when the next call begins, and those of other messages at once.
#[inline(always)]
pub fn send(outboxes: &mut Outboxes, readers: &[u32], data: Span<'_>, is_first: bool) -> bool {
    match (readers, data.len()) {
        (&[reader], ..=PAYLOAD_BYTES) => send_inline(outboxes, reader, data, 1, is_first),
        (&[reader], _) => send_more_than_a_line(outboxes, reader, data, is_first),
        _ => send_to_any(outboxes, readers, data),
    }
}

#[inline(never)]
fn send_more_than_a_line(outboxes: &mut Outboxes, reader: u32, data: Span<'_>, is_first: bool) -> bool {
    if data.len() <= MOST_INLINE_BYTES {
        return send_inline(outboxes, reader, data, inline_lines(data.len()), is_first);
    }
    outboxes.open_all(&[reader]) && send_through_ring(outboxes, Recipients { readers: &[reader], group: None }, data)
        || overflow(outboxes, reader, data)
}

#[inline(never)]
fn overflow(outboxes: &mut Outboxes, reader: u32, data: Span<'_>) -> bool {
    data.len() <= outboxes.identity.node.longest_overflow_fragment()
        && outboxes.post_overflow(reader, LineForm::Inline, data.len(), data.into())
}

#[inline(always)]
fn send_inline(outboxes: &mut Outboxes, reader: u32, data: Span<'_>, lines: usize, is_first: bool) -> bool {
    let tag = outboxes.tag(reader, LineForm::Whole(data.len()));
    let Some(outbox) = outboxes.try_outbox(reader) else {
        return send_to_any(outboxes, &[reader], data) || overflow(outboxes, reader, data);
    };
    if !outbox.has_room(lines) {
        return overflow(outboxes, reader, data);
    }
    write_lines(&mut outbox.writer, tag, data, lines);
    // Asking for room while this message is on its way spares the next one the wait.
    if outbox.has_room(lines) && !is_first {
        outbox.writer.claim(lines);
    }
    true
}

#[inline(never)]
fn send_to_any(outboxes: &mut Outboxes, readers: &[u32], data: Span<'_>) -> bool {
    if readers.is_empty() {
        return true;
    }
    let recipients = Recipients { readers, group: outboxes.group_for(readers) };
    if recipients.group.is_none() && !outboxes.open_all(readers) {
        return false;
    }
    if data.len() <= MOST_INLINE_BYTES {
        recipients.post_whole(outboxes, data)
    } else {
        send_through_ring(outboxes, recipients, data)
    }
}

#[inline(always)]
fn send_through_ring(outboxes: &mut Outboxes, recipients: Recipients<'_>, data: Span<'_>) -> bool {
    let node = outboxes.identity.node;
    if data.len() > MOST_CHUNK {
        return false;
    }
    let Some(mut ring) = node.ring_for(outboxes.identity.key, data.len()) else { return false };
    if !recipients.post_in_ring(outboxes, &mut ring, data.len(), data.into()) {
        return false;
    }
    let is_worth_claiming = data.len() <= MOST_CLAIMED_FROM_A_READER || ring.is_wide();
    if is_worth_claiming && let Some(next) = ring.find(data.len(), |receipt| node.is_read(receipt)) {
        let place = node.span(ring.offset(next), data.len());
        ring.stores(outboxes.identity.rank_of(recipients.readers[0])).claim(place);
    }
    true
}

/// The sink is lent, since a copy of it would be loaded wider than it was stored, and wait for this call's sends.
#[inline(always)]
pub fn receive(inboxes: &mut Inboxes, writer: u32, sink: &SpanSink<'_>, polls: u32) -> Delivery {
    let len = sink.into.len();
    if len > PAYLOAD_BYTES {
        return receive_more_than_a_line(inboxes, writer, sink, polls);
    }
    let take = |reader: &mut LineReader<'static, AtomicU64>| {
        sink.accept(0, payload_span(reader.payload()).slice(0, len));
        reader.advance();
        true
    };
    receive_from_pair(inboxes, writer, (LineForm::Whole(len), 1), polls, take)
        .unwrap_or_else(|| receive_from_any(inboxes, writer, sink, polls))
}

#[inline(never)]
fn receive_more_than_a_line(inboxes: &mut Inboxes, writer: u32, sink: &SpanSink<'_>, polls: u32) -> Delivery {
    let node = inboxes.identity.node;
    receive_from_pair(inboxes, writer, shape(sink), polls, |reader| take(node, reader, sink))
        .unwrap_or_else(|| receive_from_any(inboxes, writer, sink, polls))
}

/// The form in which a message that fills the sink comes whole, and its lines.
#[inline(always)]
fn shape(sink: &SpanSink<'_>) -> (LineForm, usize) {
    let len = sink.into.len();
    if len <= MOST_INLINE_BYTES { (LineForm::Whole(len), inline_lines(len)) } else { (LineForm::Ring, 1) }
}

/// Takes a fragment of the sink's shape that has arrived, unless it is a chunk of another length.
#[inline(always)]
fn take(node: &Node, reader: &mut LineReader<'static, AtomicU64>, sink: &SpanSink<'_>) -> bool {
    let len = sink.into.len();
    if len <= MOST_INLINE_BYTES {
        read_lines(reader, &(*sink).into(), 0, len);
        return true;
    }
    let [message_len, chunk_len, offset] = reader.posted().map(|word| word as usize);
    if message_len != len || chunk_len != len {
        return false;
    }
    node.note_traffic(len, len);
    sink.accept(0, node.span(offset, len));
    reader.advance();
    true
}

/// The usual case: the message comes as expected, in the mailbox that the last one came in. None if it may not.
#[inline(always)]
fn receive_from_pair(
    inboxes: &mut Inboxes,
    writer: u32,
    (form, lines): (LineForm, usize),
    mut polls: u32,
    take: impl FnOnce(&mut LineReader<'static, AtomicU64>) -> bool,
) -> Option<Delivery> {
    let (node, rank) = (inboxes.identity.node, inboxes.identity.rank_of(writer));
    let (peer, all_polls) = (&mut inboxes.peers[writer as usize], polls);
    let (expected, inbox) = (Tag::new(form, inboxes.identity.label).after(peer.multicasts), peer.pair.as_mut()?);
    loop {
        let (has_rest, tag) = (inbox.reader.has_rest(lines), inbox.reader.peek());
        if !inbox.binding.is_current() {
            return None;
        }
        match tag {
            Some(tag) if tag != expected => return None,
            Some(_) if has_rest => break,
            None if inboxes.may_multicast || node.has_overflowed(rank) => return None,
            _ if polls <= 1 => return Some(Delivery::Absent),
            _ => polls -= 1,
        }
        std::hint::spin_loop();
    }
    if !take(&mut inbox.reader) {
        return Some(Delivery::InPieces);
    }
    inbox.reader.acknowledge();
    // A writer that was there first, and waits for no answer, has probably run further ahead.
    if polls == all_polls && !inboxes.has_call_sent {
        inbox.reader.read_ahead(lines);
    }
    Some(Delivery::Done)
}

#[inline(never)]
fn receive_from_any(inboxes: &mut Inboxes, writer: u32, sink: &SpanSink<'_>, mut polls: u32) -> Delivery {
    let (node, (form, lines)) = (inboxes.identity.node, shape(sink));
    loop {
        match inboxes.look(writer) {
            None => {}
            Some(NextFragment::Line(via, tag)) => {
                if tag.form() != form || tag.label() != inboxes.identity.label {
                    return Delivery::InPieces;
                }
                let reader = inboxes.reader(writer, via);
                if reader.has_rest(lines) {
                    if !take(node, reader, sink) {
                        return Delivery::InPieces;
                    }
                    inboxes.end_fragment(writer, via);
                    return Delivery::Done;
                }
            }
            Some(NextFragment::Overflowed(record)) => {
                let fills_sink = [record.len, record.message_len] == [sink.into.len(); 2];
                if !fills_sink || record.tag.form() != LineForm::Inline || record.tag.label() != inboxes.identity.label
                {
                    return Delivery::InPieces;
                }
                inboxes.take_overflowed(writer, |fragment| sink.accept(0, fragment));
                return Delivery::Done;
            }
        }
        if polls <= 1 {
            return Delivery::Absent;
        }
        polls -= 1;
        std::hint::spin_loop();
    }
}
