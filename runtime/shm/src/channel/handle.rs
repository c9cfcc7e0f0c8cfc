//! The interface of a channel.

use super::borrow::ReductionSlots;
use super::first_message::FirstMessage;
use super::identity::ChannelIdentity;
use super::inboxes::Inboxes;
use super::message::{Delivery, Incoming, Mismatch, Outgoing, Progress, Route};
use super::outboxes::LEAST_MULTICAST_READERS;
use super::receive::Receiver;
use super::send::Sender;
use super::sink::{Sink, SpanSink};
use super::whole;
use crate::data::Data;
use crate::node::Node;
use crate::span::Span;
use std::sync::Arc;

/// One rank's end of a communicator's messages on its node. Nothing here waits: callers poll.
///
/// Messages from one rank to another arrive in order, and only one of them may be unfinished at each end. A message
/// that has been given to [`Channel::send`] or [`Channel::receive`] must be polled with that same method, and the same
/// data, until it is done. A long send may wait for its reader to come to it, and a short one only for room, which
/// [`Channel::ask_for_room`] gets. Neither waits for another communicator.
pub struct Channel {
    sender: Sender,
    receiver: Receiver,
    first_message: Option<FirstMessage>,
}

impl Channel {
    /// `members` are the communicator's ranks on the node, this one at `own`; peers are named by their position in it.
    /// All of them pass the same `key`, which is not 0, and which no other channel of theirs has had or will have.
    pub fn new(node: &'static Node, key: u64, members: Arc<[u32]>, own: usize) -> Self {
        assert!(key != 0 && members[own] as usize == node.rank);
        assert!(members.iter().all(|&rank| (rank as usize) < node.geometry.ranks));
        let may_multicast = members.len() > LEAST_MULTICAST_READERS;
        let identity = ChannelIdentity { node, key, members, label: 0 };
        let receiver =
            Receiver { inboxes: Inboxes::new(identity.clone(), may_multicast), window: ReductionSlots::default() };
        Self { sender: Sender::new(identity), receiver, first_message: None }
    }

    /// Later messages carry this label, and those that are received must carry it too.
    #[inline(always)]
    pub fn set_label(&mut self, label: u16) {
        self.sender.outboxes.identity.label = label;
        self.receiver.inboxes.identity.label = label;
        self.receiver.inboxes.has_call_sent = false;
        self.first_message = None;
    }

    /// The first whole message with one peer since the label was set.
    #[inline(always)]
    pub fn first_message(&self) -> Option<FirstMessage> {
        self.first_message
    }

    /// Starts to fetch the lines that the next message like this one would use. It must be of this channel.
    #[inline(always)]
    pub fn prefetch(&mut self, first_message: FirstMessage) {
        first_message.prefetch(&mut self.sender.outboxes, &self.receiver.inboxes);
    }

    /// Lets other communicators have the mailboxes in which all has been read. The next message takes one again.
    pub fn give_up_idle_mailboxes(&mut self) {
        self.sender.give_up_idle_mailboxes();
    }

    /// Wakes the helper of each peer that has unfinished calls and is not attending to them.
    pub fn nudge_peers(&self) {
        let ChannelIdentity { node, members, .. } = &self.sender.outboxes.identity;
        for &rank in members.iter().filter(|&&rank| rank as usize != node.rank) {
            node.doorbell(rank as usize).ring_if_neglected();
        }
    }

    /// Has each peer that has let its overflow queue fill up empty it, whatever that rank is doing.
    pub fn ask_for_room(&self) {
        let ChannelIdentity { node, members, .. } = &self.sender.outboxes.identity;
        for &rank in members.iter() {
            node.ask_for_room(rank as usize);
        }
    }

    /// Sends all of `data` as one fragment, or nothing. Only [`Channel::send`] is sure to succeed in the end.
    #[inline(always)]
    pub fn send_whole(&mut self, readers: &[u32], data: Span<'_>) -> bool {
        self.receiver.inboxes.has_call_sent = true;
        let is_first = self.first_message.is_none();
        if let (true, &[reader]) = (is_first, readers) {
            self.first_message = Some(FirstMessage::sent(reader, data.len()));
        }
        whole::send(&mut self.sender.outboxes, readers, data, is_first)
    }

    /// Takes a message of one fragment that just fills the sink. It looks `polls` times at most.
    #[inline(always)]
    pub fn receive_whole(&mut self, writer: u32, sink: SpanSink<'_>, polls: u32) -> Delivery {
        if self.first_message.is_none() && !self.receiver.inboxes.has_call_sent {
            self.first_message = Some(FirstMessage::received(writer, sink.into.len()));
        }
        whole::receive(&mut self.receiver.inboxes, writer, &sink, polls)
    }

    /// Moves the message to `readers` on. A rank that `is_idle` helps its readers with a single copy.
    ///
    /// # Safety
    /// The readers may read the data at any time until this says `Done`, so until then its memory must stay valid.
    #[inline]
    pub unsafe fn send(
        &mut self,
        state: &mut Outgoing,
        readers: &[u32],
        data: Data<'_>,
        route: Route,
        is_idle: bool,
    ) -> Progress {
        self.sender.send(state, readers, data, route, is_idle)
    }

    /// Moves the message from `writer` on, touching only the sink's first `ready` bytes. The message may be shorter than
    /// the sink. A rank that is not `is_idle` leaves a single copy to the writer for now.
    ///
    /// # Safety
    /// The writer may write to the sink at any time until this says `Done`. Until then the sink's memory must stay
    /// valid, its bytes past [`Incoming::received`] must not be touched, and each call must pass the same state and sink.
    #[inline]
    pub unsafe fn receive(
        &mut self,
        state: &mut Incoming,
        writer: u32,
        sink: &Sink<'_>,
        ready: usize,
        is_idle: bool,
    ) -> Result<Progress, Mismatch> {
        // SAFETY: the caller's promise.
        unsafe { self.receiver.receive(state, writer, sink, ready, is_idle) }
    }
}
