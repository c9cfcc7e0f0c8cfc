//! The mailboxes that a channel writes to: how it gets them, and gives them up.

use super::identity::ChannelIdentity;
use crate::geometry::MULTICAST_LINES;
use crate::mailbox::loan::BufferLoan;
use crate::mailbox::multicast;
use crate::mailbox::queue::{LineForm, LineWriter, Tag};
use crate::node::{Node, Receipt, lock};
use std::sync::atomic::{AtomicU64, Ordering::Acquire};

/// For fewer readers, a line each costs the writer little, and spares each reader a second line to poll.
pub const LEAST_MULTICAST_READERS: usize = 5;
/// A leader has a set of readers at each level of the node. Number 0 stands for none.
const GROUP_NUMBERS: usize = 4;

pub struct Outbox {
    pub writer: LineWriter<'static, AtomicU64>,
    pub loan: BufferLoan<'static, AtomicU64>,
    /// In the pair's directory. The spare mailbox has none.
    index: Option<u8>,
}

impl Outbox {
    #[inline(always)]
    pub fn has_room(&mut self, lines: usize) -> bool {
        if !self.writer.has_credit(lines) {
            self.writer.note_acknowledged(self.loan.acknowledged().load(Acquire));
        }
        self.writer.has_credit(lines)
    }

    #[inline]
    pub fn is_acknowledged(&self) -> bool {
        self.loan.acknowledged().load(Acquire) >= self.writer.stamp()
    }

    #[inline(always)]
    pub fn receipt(&self) -> Receipt {
        Receipt::Pair(self.loan.acknowledged(), self.writer.stamp())
    }
}

/// A multicast mailbox and its readers. No peer is in two groups, so it has only one such mailbox to poll.
pub struct MulticastGroup {
    pub writer: LineWriter<'static, AtomicU64>,
    pub index: usize,
    readers: Box<[u32]>,
}

impl MulticastGroup {
    /// A full mailbox waits until it is half empty, so that one look at all readers serves many messages.
    #[inline]
    pub fn has_room(&mut self, node: &Node, lines: usize) -> bool {
        if !self.writer.has_credit(lines)
            && let Some(stamp) =
                node.audience(self.index).acknowledged(self.writer.stamp() - MULTICAST_LINES as u64 / 2)
        {
            self.writer.note_acknowledged(stamp);
        }
        self.writer.has_credit(lines)
    }
}

#[derive(Default)]
struct Addressee {
    outbox: Option<Outbox>,
    group: u8,
    /// The fragments multicast to it in groups that have been given up.
    earlier_multicasts: u8,
    is_starving: bool,
}

pub struct Outboxes {
    pub identity: ChannelIdentity,
    peers: Box<[Addressee]>,
    groups: [Option<MulticastGroup>; GROUP_NUMBERS],
    /// The fragments that each group has been sent.
    multicasts: [u8; GROUP_NUMBERS],
    /// How many peers have a mailbox from their directory.
    bound: usize,
}

impl Outboxes {
    pub fn new(identity: ChannelIdentity) -> Self {
        let peers = identity.members.iter().map(|_| Addressee::default()).collect();
        Self { identity, peers, groups: Default::default(), multicasts: [0; GROUP_NUMBERS], bound: 0 }
    }

    #[inline(always)]
    fn multicasts_to(&self, reader: u32) -> u8 {
        let peer = &self.peers[reader as usize];
        peer.earlier_multicasts.wrapping_add(self.multicasts[usize::from(peer.group) % GROUP_NUMBERS])
    }

    /// The tag of the next line in the reader's own mailbox.
    #[inline(always)]
    pub fn tag(&self, reader: u32, form: LineForm) -> Tag {
        Tag::new(form, self.identity.label).after(self.multicasts_to(reader))
    }

    #[inline(always)]
    pub fn try_outbox(&mut self, reader: u32) -> Option<&mut Outbox> {
        self.peers[reader as usize].outbox.as_mut()
    }

    #[inline(always)]
    pub fn outbox(&mut self, reader: u32) -> &mut Outbox {
        self.try_outbox(reader).expect("a message keeps its mailbox until it is sent")
    }

    #[inline(always)]
    pub fn group(&mut self, number: usize) -> &mut MulticastGroup {
        self.groups[number].as_mut().expect("a message keeps its mailbox until it is sent")
    }

    #[inline(always)]
    pub fn count_multicast(&mut self, number: usize) {
        self.multicasts[number] = self.multicasts[number].wrapping_add(1);
    }

    /// Says whether each reader now has a mailbox.
    #[inline(always)]
    pub fn bind_all(&mut self, readers: &[u32]) -> bool {
        readers.iter().all(|&reader| self.peers[reader as usize].outbox.is_some() || self.bind(reader))
    }

    #[cold]
    fn bind(&mut self, reader: u32) -> bool {
        let (node, rank) = (self.identity.node, self.identity.rank_of(reader));
        let registrar = node.pair_registrar(rank);
        let mailbox = |index| node.pair_mailbox(node.rank, rank, index);
        let taken = registrar.take(|index, stamp| mailbox(index).0.acknowledged().load(Acquire) >= stamp);
        let Some((index, base)) = taken else {
            node.note_shortage();
            return false;
        };
        registrar.bind(index, self.identity.key);
        let (loan, lines) = mailbox(index);
        let outbox = Outbox { writer: LineWriter::new(lines, base), loan, index: Some(index as u8) };
        self.peers[reader as usize].outbox = Some(outbox);
        self.bound += 1;
        true
    }

    /// Gets any mailbox for one message. The caller must try until it succeeds, and end with [`Outboxes::end_message`].
    pub fn bind_or_claim_spare(&mut self, reader: u32) -> bool {
        if self.bind_all(&[reader]) {
            self.stop_starving(reader);
            return true;
        }
        let (node, rank) = (self.identity.node, self.identity.rank_of(reader));
        let (line, multicasts) = (node.grant_line(node.rank, rank), self.multicasts_to(reader));
        let is_granted = lock(&node.starving[rank]).claim(line, self.identity.key, multicasts);
        let peer = &mut self.peers[reader as usize];
        peer.is_starving = !is_granted;
        if is_granted {
            let (loan, lines) = node.pair_mailbox(node.rank, rank, node.geometry.mailboxes);
            peer.outbox =
                Some(Outbox { writer: LineWriter::new(lines, loan.acknowledged().load(Acquire)), loan, index: None });
        }
        is_granted
    }

    fn stop_starving(&mut self, reader: u32) {
        if std::mem::take(&mut self.peers[reader as usize].is_starving) {
            let (node, rank) = (self.identity.node, self.identity.rank_of(reader));
            lock(&node.starving[rank]).leave(node.grant_line(node.rank, rank), self.identity.key);
        }
    }

    pub fn has_spare(&self, reader: u32) -> bool {
        self.peers[reader as usize].outbox.as_ref().is_some_and(|outbox| outbox.index.is_none())
    }

    pub fn end_message(&mut self, reader: u32) {
        if self.has_spare(reader) {
            self.peers[reader as usize].outbox = None;
            lock(&self.identity.node.starving[self.identity.rank_of(reader)]).finish_writing();
        }
    }

    /// The number of a group of just these readers, if they are many and a mailbox can be had.
    #[inline(always)]
    pub fn group_for(&mut self, readers: &[u32]) -> Option<usize> {
        if readers.len() < LEAST_MULTICAST_READERS {
            return None;
        }
        let number = usize::from(self.peers[readers[0] as usize].group);
        let is_bound = self.groups[number].as_ref().is_some_and(|group| *group.readers == *readers);
        if is_bound { Some(number) } else { self.bind_group(readers) }
    }

    #[cold]
    fn bind_group(&mut self, readers: &[u32]) -> Option<usize> {
        if !readers.iter().all(|&reader| self.give_up_group(self.peers[reader as usize].group.into())) {
            return None;
        }
        let number = (1..GROUP_NUMBERS).find(|&number| self.groups[number].is_none())?;
        let node = self.identity.node;
        let registrar = node.multicast_registrar();
        let Some((index, base)) = registrar.take(|index, stamp| node.is_read(&Receipt::Multicast(index, stamp))) else {
            node.note_shortage();
            return None;
        };
        let ranks = readers.iter().map(|&reader| self.identity.rank_of(reader));
        multicast::list(node.multicast_readers(node.rank, index), ranks);
        registrar.bind(index, self.identity.key);
        let writer = LineWriter::new(node.multicast_lines(node.rank, index), base);
        self.groups[number] = Some(MulticastGroup { writer, index, readers: readers.into() });
        for &reader in readers {
            self.peers[reader as usize].group = number as u8;
        }
        Some(number)
    }

    /// Says whether the number is now free.
    fn give_up_group(&mut self, number: usize) -> bool {
        let node = self.identity.node;
        let is_read = |group: &mut MulticastGroup| node.is_read(&Receipt::Multicast(group.index, group.writer.stamp()));
        if let Some(group) = self.groups[number].take_if(is_read) {
            node.multicast_registrar().give_up(group.index, group.writer.stamp());
            let multicasts = std::mem::take(&mut self.multicasts[number]);
            for reader in group.readers {
                let peer = &mut self.peers[reader as usize];
                peer.earlier_multicasts = peer.earlier_multicasts.wrapping_add(multicasts);
                peer.group = 0;
            }
        }
        self.groups[number].is_none()
    }

    /// No message may be under way.
    pub fn give_up_idle(&mut self) {
        for number in 1..GROUP_NUMBERS {
            self.give_up_group(number);
        }
        for (peer, &rank) in self.peers.iter_mut().zip(self.identity.members.iter()) {
            if self.bound == 0 {
                break;
            }
            let Some(outbox @ Outbox { index: Some(index), .. }) = &peer.outbox else { continue };
            let (registrar, stamp) = (self.identity.node.pair_registrar(rank as usize), outbox.writer.stamp());
            if stamp == registrar.base(usize::from(*index)) || outbox.is_acknowledged() {
                registrar.give_up(usize::from(*index), stamp);
                peer.outbox = None;
                self.bound -= 1;
            }
        }
    }
}

impl Drop for Outboxes {
    fn drop(&mut self) {
        let node = self.identity.node;
        for group in self.groups.iter().flatten() {
            node.multicast_registrar().retire(group.index, group.writer.stamp());
        }
        for reader in 0..self.peers.len() as u32 {
            self.stop_starving(reader);
            self.end_message(reader);
            if let Some(Outbox { writer, index: Some(index), .. }) = &self.peers[reader as usize].outbox {
                node.pair_registrar(self.identity.rank_of(reader)).retire(usize::from(*index), writer.stamp());
            }
        }
    }
}
