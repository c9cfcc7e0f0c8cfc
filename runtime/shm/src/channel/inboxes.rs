//! The mailboxes that a channel reads from: how it finds them, and which of them holds a writer's next fragment.
//!
//! A writer's fragments come through the pair's mailbox and through a multicast mailbox. A line in the first says how
//! many fragments went before it through the second. A multicast is next if, after it has been seen, the pair's mailbox
//! holds nothing that went before it.

use super::identity::ChannelIdentity;
use crate::mailbox::directory::Binding;
use crate::mailbox::loan::BufferLoan;
use crate::mailbox::queue::{LineReader, Tag};
use crate::mailbox::{multicast, spare};
use crate::node::lock;
use std::sync::atomic::{AtomicU64, Ordering::Acquire};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Via {
    Pair,
    Multicast,
    Spare,
}

pub struct Inbox {
    pub reader: LineReader<'static, AtomicU64>,
    pub binding: Binding<'static, AtomicU64>,
}

#[derive(Default)]
pub struct Correspondent {
    pub pair: Option<Inbox>,
    multicast: Option<Box<Inbox>>,
    spare: Option<Box<LineReader<'static, AtomicU64>>>,
    /// The fragments taken from its multicast mailboxes.
    pub multicasts: u8,
    is_asking: bool,
}

pub struct Inboxes {
    pub identity: ChannelIdentity,
    pub peers: Box<[Correspondent]>,
    pub may_multicast: bool,
    /// Whether the call at hand has sent a whole message.
    pub has_call_sent: bool,
}

impl Inboxes {
    pub fn new(identity: ChannelIdentity, may_multicast: bool) -> Self {
        let peers = identity.members.iter().map(|_| Correspondent::default()).collect();
        Self { identity, peers, may_multicast, has_call_sent: false }
    }

    /// Where the first line of the writer's next fragment is, if it has arrived.
    #[inline(always)]
    pub fn look(&mut self, writer: u32) -> Option<(Via, Tag)> {
        let in_pair = self.look_in_pair(writer);
        if in_pair.is_some() || !self.may_multicast {
            return in_pair;
        }
        let tag = self.look_in_multicast(writer)?;
        self.stop_asking(writer);
        self.look_in_pair(writer).or(Some((Via::Multicast, tag)))
    }

    #[inline(always)]
    fn look_in_pair(&mut self, writer: u32) -> Option<(Via, Tag)> {
        let peer = &self.peers[writer as usize];
        let multicasts = peer.multicasts;
        let (via, tag) = match peer.pair.as_ref().and_then(peek_if_current) {
            Some(tag) => (Via::Pair, tag?),
            None => self.find_pair(writer)?,
        };
        if tag.multicasts() == multicasts { Some((via, tag)) } else { None }
    }

    #[inline(never)]
    fn find_pair(&mut self, writer: u32) -> Option<(Via, Tag)> {
        let (node, rank) = (self.identity.node, self.identity.rank_of(writer));
        self.peers[writer as usize].pair = None;
        let binding = node.pair_directory(rank, node.rank).find(self.identity.key, |_| true);
        if binding.is_some() {
            self.stop_asking(writer);
        }
        let peer = &mut self.peers[writer as usize];
        // The writer binds a mailbox only after it has finished with the spare one.
        if let Some(spare) = &peer.spare {
            return Some((Via::Spare, spare.peek()?));
        }
        let binding = binding?;
        let (loan, lines) = node.pair_mailbox(rank, node.rank, binding.index);
        let inbox =
            peer.pair.insert(Inbox { reader: LineReader::new(lines, loan.acknowledged(), binding.base), binding });
        Some((Via::Pair, peek_if_current(inbox)??))
    }

    #[inline(always)]
    fn look_in_multicast(&mut self, writer: u32) -> Option<Tag> {
        match self.peers[writer as usize].multicast.as_deref().and_then(peek_if_current) {
            Some(tag) => tag,
            None => self.find_multicast(writer),
        }
    }

    #[inline(never)]
    fn find_multicast(&mut self, writer: u32) -> Option<Tag> {
        let (node, rank) = (self.identity.node, self.identity.rank_of(writer));
        let is_listed = |index| multicast::is_listed(node.multicast_readers(rank, index), node.rank);
        let binding = node.multicast_directory(rank).find(self.identity.key, is_listed)?;
        let acknowledged = node.multicast_acknowledgement(rank, binding.index);
        let reader = LineReader::new(node.multicast_lines(rank, binding.index), acknowledged, binding.base);
        peek_if_current(self.peers[writer as usize].multicast.insert(Box::new(Inbox { reader, binding })))?
    }

    /// For a mailbox in which a look has just found a line.
    #[inline(always)]
    pub fn reader(&mut self, writer: u32, via: Via) -> &mut LineReader<'static, AtomicU64> {
        let peer = &mut self.peers[writer as usize];
        let reader = match via {
            Via::Pair => peer.pair.as_mut().map(|inbox| &mut inbox.reader),
            Via::Multicast => peer.multicast.as_mut().map(|inbox| &mut inbox.reader),
            Via::Spare => peer.spare.as_deref_mut(),
        };
        reader.expect("a mailbox stays bound while a line is unread")
    }

    /// For a mailbox in which a look has just found a single copy.
    pub fn loan(&self, writer: u32) -> BufferLoan<'static, AtomicU64> {
        let node = self.identity.node;
        let index =
            self.peers[writer as usize].pair.as_ref().map_or(node.geometry.mailboxes, |pair| pair.binding.index);
        node.pair_mailbox(self.identity.rank_of(writer), node.rank, index).0
    }

    /// Acknowledges the fragment whose lines the reader has passed.
    #[inline(always)]
    pub fn end_fragment(&mut self, writer: u32, via: Via) {
        self.reader(writer, via).acknowledge();
        let peer = &mut self.peers[writer as usize];
        peer.multicasts = peer.multicasts.wrapping_add((via == Via::Multicast).into());
    }

    #[inline(always)]
    pub fn end_message(&mut self, writer: u32) {
        if self.peers[writer as usize].spare.take().is_some() {
            let node = self.identity.node;
            spare::finish_reading(node.grant_line(self.identity.rank_of(writer), node.rank));
        }
    }

    /// After a look that found nothing: whether the message may need the spare mailbox.
    #[inline(always)]
    pub fn may_need_spare(&self, writer: u32) -> bool {
        let (node, peer) = (self.identity.node, &self.peers[writer as usize]);
        peer.pair.is_none() && spare::is_writer_starving(node.grant_line(self.identity.rank_of(writer), node.rank))
            || peer.is_asking
            || peer.spare.is_some()
    }

    /// Says whether the spare mailbox has just been granted. The caller must look and ask until the message has come.
    #[cold]
    pub fn ask_for_spare(&mut self, writer: u32) -> bool {
        let (node, rank) = (self.identity.node, self.identity.rank_of(writer));
        let peer = &mut self.peers[writer as usize];
        if peer.spare.is_some() {
            return false;
        }
        let line = node.grant_line(rank, node.rank);
        let is_granted = lock(&node.askers[rank]).ask(line, self.identity.key, peer.multicasts);
        peer.is_asking = !is_granted;
        if is_granted {
            self.open_spare(writer);
        }
        is_granted
    }

    #[inline(always)]
    fn stop_asking(&mut self, writer: u32) {
        if self.peers[writer as usize].is_asking {
            self.withdraw(writer);
        }
    }

    #[cold]
    fn withdraw(&mut self, writer: u32) {
        let (node, rank) = (self.identity.node, self.identity.rank_of(writer));
        self.peers[writer as usize].is_asking = false;
        if lock(&node.askers[rank]).withdraw(node.grant_line(rank, node.rank), self.identity.key) {
            self.open_spare(writer);
        }
    }

    fn open_spare(&mut self, writer: u32) {
        let node = self.identity.node;
        let (loan, lines) = node.pair_mailbox(self.identity.rank_of(writer), node.rank, node.geometry.mailboxes);
        let reader = LineReader::new(lines, loan.acknowledged(), loan.acknowledged().load(Acquire));
        self.peers[writer as usize].spare = Some(Box::new(reader));
    }
}

impl Drop for Inboxes {
    fn drop(&mut self) {
        for writer in 0..self.peers.len() as u32 {
            self.stop_asking(writer);
        }
    }
}

/// What the next line holds, unless the mailbox has since been given up.
#[inline(always)]
fn peek_if_current(inbox: &Inbox) -> Option<Option<Tag>> {
    let tag = inbox.reader.peek();
    if inbox.binding.is_current() { Some(tag) } else { None }
}
