//! The mailboxes that a channel reads from: how it finds them, and which of them holds a writer's next fragment.
//!
//! A writer's fragments come in three ways: through the pair's mailbox, the pair's overflow queue, and a multicast mailbox.
//!
//! - When the writer returns from the overflow queue to the pair's mailbox, it first posts a *detour* there. So an
//!   overflowed fragment is next if, after it has been seen, that mailbox is empty or holds a detour that counts it.
//! - A fragment in either of those says how many went before it by multicast. A multicast is next if, after it has been
//!   seen, neither holds anything that went before it.

use super::identity::ChannelIdentity;
use crate::mailbox::directory::Binding;
use crate::mailbox::loan::BufferLoan;
use crate::mailbox::multicast;
use crate::mailbox::overflow::OverflowRecord;
use crate::mailbox::queue::{LineForm, LineReader, Tag};
use crate::span::Span;
use std::sync::atomic::AtomicU64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Via {
    Pair,
    Multicast,
}

/// Where a writer's next fragment is.
pub enum NextFragment {
    Line(Via, Tag),
    Overflowed(OverflowRecord),
}

pub struct Inbox {
    pub reader: LineReader<'static, AtomicU64>,
    pub binding: Binding<'static, AtomicU64>,
}

#[derive(Default)]
pub struct Correspondent {
    pub pair: Option<Inbox>,
    multicast: Option<Box<Inbox>>,
    /// The fragments taken from its multicast mailboxes.
    pub multicasts: u8,
    /// Those taken from its overflow queue.
    overflowed: u32,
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

    /// The writer's next fragment, if it has begun to arrive.
    #[inline(always)]
    pub fn look(&mut self, writer: u32) -> Option<NextFragment> {
        let in_pair = self.look_in_pair(writer);
        if in_pair.is_some() || !self.may_multicast {
            return in_pair;
        }
        let tag = self.look_in_multicast(writer)?;
        self.look_in_pair(writer).or(Some(NextFragment::Line(Via::Multicast, tag)))
    }

    #[inline(always)]
    fn look_in_pair(&mut self, writer: u32) -> Option<NextFragment> {
        match self.peek_in_pair(writer) {
            Some(tag) if tag.form() != LineForm::Detour => self.if_due(writer, NextFragment::Line(Via::Pair, tag)),
            None if !self.identity.node.has_overflowed(self.identity.rank_of(writer)) => None,
            _ => self.look_beside_overflow(writer),
        }
    }

    /// Unless the writer's multicast mailbox has a fragment that comes before it.
    #[inline(always)]
    fn if_due(&self, writer: u32, next: NextFragment) -> Option<NextFragment> {
        let (NextFragment::Line(_, tag) | NextFragment::Overflowed(OverflowRecord { tag, .. })) = next;
        if tag.multicasts() == self.peers[writer as usize].multicasts { Some(next) } else { None }
    }

    #[inline(never)]
    fn look_beside_overflow(&mut self, writer: u32) -> Option<NextFragment> {
        let ChannelIdentity { node, key, .. } = self.identity;
        let next = loop {
            let oldest = node.with_overflowed(self.identity.rank_of(writer), key, |_, _| false);
            let Some(tag) = self.peek_in_pair(writer) else { break NextFragment::Overflowed(oldest?) };
            if tag.form() != LineForm::Detour {
                break NextFragment::Line(Via::Pair, tag);
            }
            let overflowed = self.peers[writer as usize].overflowed;
            let reader = self.reader(writer, Via::Pair);
            if reader.posted()[0] == u64::from(overflowed) {
                reader.advance();
                reader.acknowledge();
            } else if let Some(record) = oldest {
                break NextFragment::Overflowed(record);
            }
        };
        self.if_due(writer, next)
    }

    #[inline(always)]
    fn peek_in_pair(&mut self, writer: u32) -> Option<Tag> {
        match self.peers[writer as usize].pair.as_ref().and_then(peek_if_current) {
            Some(tag) => tag,
            None => self.find_pair(writer),
        }
    }

    #[inline(never)]
    fn find_pair(&mut self, writer: u32) -> Option<Tag> {
        let (node, rank) = (self.identity.node, self.identity.rank_of(writer));
        let pair = &mut self.peers[writer as usize].pair;
        *pair = None;
        let binding = node.pair_directory(rank, node.rank).find(self.identity.key, |_| true)?;
        let (loan, lines) = node.pair_mailbox(rank, node.rank, binding.index);
        peek_if_current(
            pair.insert(Inbox { reader: LineReader::new(lines, loan.acknowledged(), binding.base), binding }),
        )?
    }

    /// Gives `accept` the overflowed fragment that a look has just found.
    #[inline]
    pub fn take_overflowed(&mut self, writer: u32, accept: impl FnOnce(Span<'_>)) {
        let take = |_: &OverflowRecord, fragment: Span<'_>| {
            accept(fragment);
            true
        };
        self.identity.node.with_overflowed(self.identity.rank_of(writer), self.identity.key, take);
        let peer = &mut self.peers[writer as usize];
        peer.overflowed = peer.overflowed.wrapping_add(1);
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
        };
        reader.expect("a mailbox stays bound while a line is unread")
    }

    /// For a mailbox in which a look has just found a single copy.
    pub fn loan(&self, writer: u32) -> BufferLoan<'static, AtomicU64> {
        let node = self.identity.node;
        let pair = self.peers[writer as usize].pair.as_ref().expect("a mailbox stays bound while a line is unread");
        node.pair_mailbox(self.identity.rank_of(writer), node.rank, pair.binding.index).0
    }

    /// Acknowledges the fragment whose lines the reader has passed.
    #[inline(always)]
    pub fn end_fragment(&mut self, writer: u32, via: Via) {
        self.reader(writer, via).acknowledge();
        let peer = &mut self.peers[writer as usize];
        peer.multicasts = peer.multicasts.wrapping_add((via == Via::Multicast).into());
    }
}

/// What the next line holds, unless the mailbox has since been given up.
#[inline(always)]
fn peek_if_current(inbox: &Inbox) -> Option<Option<Tag>> {
    let tag = inbox.reader.peek();
    if inbox.binding.is_current() { Some(tag) } else { None }
}
