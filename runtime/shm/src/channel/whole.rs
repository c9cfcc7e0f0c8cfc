//! A short, dense message in one go. It is the same on the wire as one that is sent step by step, so the two ways mix.
//!
//! A message of one line has a path of its own, since there the instructions cost as much as the transfer.

use super::inboxes::{Inboxes, Via};
use super::inline::{payload_span, read_lines};
use super::message::Delivery;
use super::outboxes::Outboxes;
use super::post::Target;
use super::send::MOST_CHUNK;
use super::sink::SpanSink;
use crate::mailbox::queue::{Form, MOST_INLINE_BYTES, PAYLOAD_BYTES, Tag, inline_lines};
use crate::span::Span;

#[inline(always)]
pub fn send(outboxes: &mut Outboxes, readers: &[u32], data: Span<'_>) -> bool {
    let (&[reader], ..=PAYLOAD_BYTES) = (readers, data.len()) else { return send_lines(outboxes, readers, data) };
    let tag = outboxes.tag(reader, Form::Whole(data.len()));
    let Some(outbox) = outboxes.try_outbox(reader) else { return send_lines(outboxes, readers, data) };
    if !outbox.has_room(1) {
        return false;
    }
    payload_span(outbox.writer.payload()).slice(0, data.len()).copy_from(data);
    outbox.writer.publish(tag);
    // Asking for room while this message is on its way spares the next one the wait.
    outbox.has_room(1);
    true
}

#[inline(never)]
fn send_lines(outboxes: &mut Outboxes, readers: &[u32], data: Span<'_>) -> bool {
    if readers.is_empty() {
        return true;
    }
    let target = Target { readers, group: outboxes.group_for(readers) };
    if data.len() > MOST_CHUNK || (target.group.is_none() && !outboxes.bind_all(readers)) {
        return false;
    }
    if data.len() <= MOST_INLINE_BYTES {
        return target.post_whole(outboxes, data);
    }
    let node = outboxes.identity.node;
    let Some(mut ring) = node.ring_for(outboxes.identity.key, data.len()) else { return false };
    if !target.post_in_ring(outboxes, &mut ring, data.len(), data.into()) {
        return false;
    }
    if let Some(next) = ring.find(data.len(), |receipt| node.is_read(receipt)) {
        let place = node.span(ring.offset(next), data.len());
        ring.stores(outboxes.identity.rank_of(readers[0])).claim(place);
    }
    true
}

#[inline(always)]
pub fn receive(inboxes: &mut Inboxes, writer: u32, sink: SpanSink<'_>, mut polls: u32) -> Delivery {
    let (peer, len) = (&mut inboxes.peers[writer as usize], sink.into.len());
    if let (Some(inbox), ..=PAYLOAD_BYTES) = (&mut peer.pair, len) {
        let expected = Tag::new(Form::Whole(len), inboxes.identity.label).after(peer.multicasts);
        loop {
            let tag = inbox.reader.peek();
            if !inbox.binding.is_current() {
                break;
            }
            if tag == Some(expected) {
                sink.accept(0, payload_span(inbox.reader.payload()).slice(0, len));
                inbox.reader.advance();
                inbox.reader.acknowledge();
                return Delivery::Done;
            }
            if tag.is_some() || inboxes.may_multicast {
                break;
            }
            if polls <= 1 {
                return Delivery::Absent;
            }
            polls -= 1;
            std::hint::spin_loop();
        }
    }
    receive_lines(inboxes, writer, sink, polls)
}

#[inline(never)]
fn receive_lines(inboxes: &mut Inboxes, writer: u32, sink: SpanSink<'_>, mut polls: u32) -> Delivery {
    let (node, len) = (inboxes.identity.node, sink.into.len());
    let lines = if len <= MOST_INLINE_BYTES { inline_lines(len) } else { 1 };
    loop {
        if let Some(inbox) = &inboxes.peers[writer as usize].pair {
            // This has the later lines fetched side by side with the first.
            std::hint::black_box(inbox.reader.has_rest(lines));
        }
        if let Some((via, tag)) = inboxes.look(writer) {
            if via == Via::Spare || tag.label() != inboxes.identity.label {
                return Delivery::InPieces;
            }
            let reader = inboxes.reader(writer, via);
            let is_taken = match tag.form() {
                Form::Whole(found) if found == len => {
                    let has_all = reader.has_rest(lines);
                    if has_all {
                        read_lines(reader, &sink.into(), 0, len);
                    }
                    has_all
                }
                Form::Ring if reader.posted()[..2] == [len as u64; 2] => {
                    node.note_length(len);
                    sink.accept(0, node.span(reader.posted()[2] as usize, len));
                    reader.advance();
                    true
                }
                _ => return Delivery::InPieces,
            };
            if is_taken {
                inboxes.end_fragment(writer, via);
                return Delivery::Done;
            }
        }
        if polls <= 1 {
            return if inboxes.may_need_spare(writer) { Delivery::InPieces } else { Delivery::Absent };
        }
        polls -= 1;
        std::hint::spin_loop();
    }
}
