//! The writer's side of a message.

use super::identity::ChannelIdentity;
use super::inline::Joined;
use super::message::{Outgoing, Progress, Route, SendStage};
use super::outboxes::Outboxes;
use super::post::Recipients;
use crate::data::Data;
use crate::geometry::SHORT_RING_BYTES;
use crate::mailbox::queue::{LineForm, MOST_INLINE_BYTES};
use crate::remote;
use crate::span::Span;
use crate::word::LINE_BYTES;

/// The shortest lap of any ring holds this much.
pub const MOST_CHUNK: usize = SHORT_RING_BYTES / 2;
/// Below this, a system call and a handshake cost more than a second copy.
const LEAST_SINGLE_COPY: usize = 16 << 10;
/// Hosts let the sender of up to this much leave before its reader has come, and programs count on that.
const MOST_EAGER_BYTES: usize = 64 << 10;
/// The polls for which a message waits for a quick way, before it takes a slow one.
const PATIENCE: u32 = 256;
const LEAST_PIECE: usize = 32 << 10;
/// Enough pieces for two ranks to end at about the same time.
const PIECES_WANTED: usize = 4;
/// The ring's chunk for messages that a single copy cannot carry.
const FALLBACK_CHUNK: usize = 8 << 10;

/// Where one reader stands in a message whose readers go apart.
#[derive(Clone, Copy, Default)]
enum Leg {
    #[default]
    Done,
    ToLend,
    Lent {
        len: usize,
        pushed: usize,
    },
    Streaming {
        sent: usize,
    },
}

pub struct Sender {
    pub outboxes: Outboxes,
    /// By position, once any message's readers have gone apart.
    legs: Vec<Leg>,
    unfinished: usize,
    may_copy_once: bool,
    /// Whether the message that is being polled has been stuck for long.
    is_impatient: bool,
}

impl Sender {
    pub fn new(identity: ChannelIdentity) -> Self {
        Self {
            may_copy_once: !identity.node.is_under_valgrind,
            outboxes: Outboxes::new(identity),
            legs: Vec::new(),
            unfinished: 0,
            is_impatient: false,
        }
    }

    pub fn give_up_idle_mailboxes(&mut self) {
        if self.unfinished == 0 {
            self.outboxes.give_up_idle();
        }
    }

    #[inline]
    pub fn send(
        &mut self,
        state: &mut Outgoing,
        readers: &[u32],
        data: Data<'_>,
        route: Route,
        is_idle: bool,
    ) -> Progress {
        if state.stage == SendStage::New {
            state.stage = self.begin(readers, data, route);
        }
        self.is_impatient = state.stalls > PATIENCE;
        let mut progress = match state.stage {
            SendStage::New | SendStage::Done => return Progress::Done,
            SendStage::Multicast(number) => {
                self.stream(&mut state.sent, Recipients { readers, group: Some(number) }, data, route)
            }
            SendStage::Together => self.stream(&mut state.sent, Recipients { readers, group: None }, data, route),
            SendStage::Apart => self.send_apart(state, readers, data, route, is_idle),
        };
        if progress == Progress::Stalled {
            state.stalls = state.stalls.saturating_add(1);
            // Apart, a multicast costs its writer a copy for each reader.
            let may_part =
                state.stage == SendStage::Together || state.stage != SendStage::Apart && state.stalls > PATIENCE;
            if may_part && is_eager(data, route) {
                state.stage = self.part(readers, Leg::Streaming { sent: state.sent });
                progress = self.send_apart(state, readers, data, route, is_idle);
            }
        }
        if progress == Progress::Done {
            self.unfinished -= 1;
            state.stage = SendStage::Done;
        }
        progress
    }

    #[inline]
    fn begin(&mut self, readers: &[u32], data: Data<'_>, route: Route) -> SendStage {
        if readers.is_empty() {
            return SendStage::Done;
        }
        self.unfinished += 1;
        if self.is_worth_lending(readers, data, route) {
            return self.part(readers, Leg::ToLend);
        }
        match self.outboxes.group_for(readers) {
            Some(number) => SendStage::Multicast(number),
            None if self.outboxes.open_all(readers) => SendStage::Together,
            None => self.part(readers, Leg::Streaming { sent: 0 }),
        }
    }

    fn part(&mut self, readers: &[u32], leg: Leg) -> SendStage {
        self.legs.resize(self.outboxes.identity.members.len(), Leg::Done);
        for &reader in readers {
            self.legs[reader as usize] = leg;
        }
        SendStage::Apart
    }

    /// Only the writer can copy data with a layout, so for several readers it packs it once, into the ring.
    #[inline]
    fn is_worth_lending(&self, readers: &[u32], data: Data<'_>, route: Route) -> bool {
        let is_long = match route {
            Route::SingleCopy(_) => data.len() > MOST_EAGER_BYTES,
            // In an exchange the writer waits for its peers anyway.
            Route::UnaidedCopy(_) => data.len() >= LEAST_SINGLE_COPY,
            Route::Ring(_) | Route::Elsewhere => false,
        };
        is_long
            && self.may_copy_once
            && (readers.len() == 1 || data.dense().is_some())
            && remote::is_worth_copying_once(data)
    }

    #[inline]
    fn stream(&mut self, sent: &mut usize, recipients: Recipients<'_>, data: Data<'_>, route: Route) -> Progress {
        let outboxes = &mut self.outboxes;
        let done_if = |is_posted| if is_posted { Progress::Done } else { Progress::Stalled };
        let chunk = match route {
            Route::Ring(chunk) => chunk.clamp(LINE_BYTES, MOST_CHUNK),
            Route::SingleCopy(_) | Route::UnaidedCopy(_) => FALLBACK_CHUNK,
            Route::Elsewhere => {
                return done_if(recipients.post_line(outboxes, LineForm::Notice, [data.len() as u64, 0, 0]));
            }
        };
        let mut joined = Joined::new();
        if data.len() <= MOST_INLINE_BYTES {
            return done_if(recipients.post_whole(outboxes, packed(data, &mut joined)));
        }
        // If every ring stays busy, a message goes inline: slowly, but it goes. So it does if the ring stays full of data for
        // another reader, who may be waiting for this one's.
        let mut ring = outboxes.identity.node.ring_for(outboxes.identity.key, data.len());
        let mut progress = Progress::Stalled;
        while *sent < data.len() {
            let next = |most: usize| data.slice(*sent, most.min(data.len() - *sent));
            let (in_ring, inline) = (next(chunk), next(MOST_INLINE_BYTES));
            if ring.as_mut().is_some_and(|ring| recipients.post_in_ring(outboxes, ring, data.len(), in_ring)) {
                *sent += in_ring.len();
            } else if self.is_impatient
                && ring.as_ref().is_none_or(|ring| !recipients.hold_up(outboxes, ring))
                && recipients.post_inline(outboxes, data.len(), packed(inline, &mut joined))
            {
                *sent += inline.len();
            } else {
                return progress;
            }
            progress = Progress::Moved;
        }
        Progress::Done
    }

    fn send_apart(
        &mut self,
        state: &mut Outgoing,
        readers: &[u32],
        data: Data<'_>,
        route: Route,
        mut is_idle: bool,
    ) -> Progress {
        let (mut has_moved, mut is_done, mut is_lent) = (false, true, true);
        for &reader in readers {
            let mut leg = self.legs[reader as usize];
            let mut progress = self.advance(&mut leg, reader, data, route, is_idle);
            if progress == Progress::Stalled {
                progress = self.overflow(&mut leg, reader, data, route, state.stalls);
            }
            self.legs[reader as usize] = leg;
            // One piece is enough for one poll, since the caller may have other work by now.
            is_idle &= progress == Progress::Stalled;
            has_moved |= progress != Progress::Stalled;
            is_done &= matches!(leg, Leg::Done);
            is_lent &= matches!(leg, Leg::Done | Leg::Lent { .. });
        }
        state.is_lent |= is_lent;
        match (is_done, has_moved) {
            (true, _) => Progress::Done,
            (false, true) => Progress::Moved,
            (false, false) => Progress::Stalled,
        }
    }

    /// For a leg that its mailbox does not move. A long message waits for its own reader, but not for long on other channels.
    fn overflow(&mut self, leg: &mut Leg, reader: u32, data: Data<'_>, route: Route, stalls: u32) -> Progress {
        let (node, outboxes) = (self.outboxes.identity.node, &mut self.outboxes);
        let mut sent = match *leg {
            Leg::Done | Leg::Lent { .. } => return Progress::Stalled,
            Leg::ToLend => 0,
            Leg::Streaming { sent } => sent,
        };
        if !outboxes.is_bound(reader) {
            node.note_shortage(data.len() / MOST_INLINE_BYTES);
        }
        if !is_eager(data, route) && (outboxes.is_bound(reader) || stalls <= PATIENCE) {
            return Progress::Stalled;
        }
        let (form, len) =
            if route == Route::Elsewhere { (LineForm::Notice, 0) } else { (LineForm::Inline, data.len()) };
        let (longest, mut progress) = (node.longest_overflow_fragment(), Progress::Stalled);
        while outboxes.post_overflow(reader, form, data.len(), data.slice(sent, longest.min(len - sent))) {
            sent += longest;
            if sent >= len {
                *leg = Leg::Done;
                return Progress::Done;
            }
            (*leg, progress) = (Leg::Streaming { sent }, Progress::Moved);
        }
        progress
    }

    fn advance(&mut self, leg: &mut Leg, reader: u32, data: Data<'_>, route: Route, is_idle: bool) -> Progress {
        if matches!(leg, Leg::Done) || !self.outboxes.open_all(&[reader]) {
            return Progress::Stalled;
        }
        let recipients = Recipients { readers: &[reader], group: None };
        let progress = match leg {
            Leg::Done => Progress::Done,
            Leg::Streaming { sent } => self.stream(sent, recipients, data, route),
            Leg::ToLend => {
                let piece = match route {
                    Route::SingleCopy(most) => (data.len() / PIECES_WANTED).max(LEAST_PIECE).min(most),
                    Route::UnaidedCopy(most) => most,
                    _ => data.len(),
                };
                let piece = piece.max(1).next_multiple_of(4096);
                let payload = [data.len(), piece, data.dense().map_or(0, Span::address)].map(|word| word as u64);
                if !recipients.post_line(&mut self.outboxes, LineForm::Lent, payload) {
                    return Progress::Stalled;
                }
                *leg = Leg::Lent { len: data.len(), pushed: 0 };
                Progress::Moved
            }
            Leg::Lent { len, pushed } => {
                assert!(*len == data.len(), "a message keeps its length");
                let outbox = self.outboxes.outbox(reader);
                if !outbox.is_acknowledged() {
                    return if is_idle { self.push_a_piece(pushed, reader, data) } else { Progress::Stalled };
                }
                match outbox.loan.refusal(outbox.writer.stamp()) {
                    None => Progress::Done,
                    Some(refusal) => {
                        self.may_copy_once &= !refusal.has_failed;
                        *leg = Leg::Streaming { sent: refusal.offset };
                        Progress::Moved
                    }
                }
            }
        };
        if progress == Progress::Done {
            *leg = Leg::Done;
        }
        progress
    }

    /// Into the message's final place the writer works from the back, and the reader from the front, until they meet.
    fn push_a_piece(&mut self, pushed: &mut usize, reader: u32, data: Data<'_>) -> Progress {
        let process = self.outboxes.identity.node.process(self.outboxes.identity.rank_of(reader));
        let outbox = self.outboxes.outbox(reader);
        let Some(offer) = outbox.loan.offer(outbox.writer.stamp()) else { return Progress::Stalled };
        let Some(claimed) = outbox.loan.claim() else { return Progress::Stalled };
        *pushed += 1;
        let (index, slot) = match offer.slots {
            0 => [data.len().div_ceil(offer.piece) - *pushed; 2].into(),
            slots => (claimed, claimed % slots),
        };
        let offset = index * offer.piece;
        let part = data.slice(offset, offer.piece.min(data.len() - offset));
        // SAFETY: the reader offered room for this piece, and waits for each piece that is claimed.
        let has_succeeded = unsafe { remote::push(process, offer.address + (slot * offer.piece) as u64, part) };
        outbox.loan.finish_push(has_succeeded);
        Progress::Moved
    }
}

fn is_eager(data: Data<'_>, route: Route) -> bool {
    data.len() <= MOST_EAGER_BYTES || route == Route::Elsewhere
}

#[inline(always)]
fn packed<'a>(data: Data<'a>, joined: &'a mut Joined) -> Span<'a> {
    data.dense().unwrap_or_else(|| {
        let span = joined.span(data.len());
        Data::from(span).copy_from(data);
        span
    })
}
