//! The mailboxes that a channel writes to: how it gets them, and gives them up.

use super::identity::ChannelIdentity;
use crate::data::Data;
use crate::geometry::MULTICAST_LINES;
use crate::mailbox::loan::BufferLoan;
use crate::mailbox::multicast;
use crate::mailbox::overflow::OverflowRecord;
use crate::mailbox::queue::{LineForm, LineWriter, MOST_INLINE_BYTES, PAYLOAD_BYTES, Tag};
use crate::node::{Node, Receipt};
use std::sync::atomic::{AtomicU64, Ordering::Acquire};

/// For fewer readers, a line each costs the writer little, and spares each reader a second line to poll.
pub const LEAST_MULTICAST_READERS: usize = 5;
/// A leader has a set of readers at each level of the node. Number 0 stands for none.
const GROUP_NUMBERS: usize = 4;
/// A detour, and the longest fragment after it.
const LINES_TO_RETURN: usize = 2 + MOST_INLINE_BYTES / PAYLOAD_BYTES;

pub struct Outbox {
    pub writer: LineWriter<'static, AtomicU64>,
    pub loan: BufferLoan<'static, AtomicU64>,
    /// In the pair's directory.
    index: u8,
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
    /// The fragments sent to it through the overflow queue.
    overflowed: u32,
    /// Whether some of those are in no detour yet, so that its mailbox may take no fragment.
    owes_detour: bool,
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

    /// The reader's mailbox, if the next fragment may go there.
    #[inline(always)]
    pub fn try_outbox(&mut self, reader: u32) -> Option<&mut Outbox> {
        let peer = &mut self.peers[reader as usize];
        peer.outbox.as_mut().filter(|_| !peer.owes_detour)
    }

    pub fn is_bound(&self, reader: u32) -> bool {
        self.peers[reader as usize].outbox.is_some()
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

    /// Says whether the next fragment may go to each reader's own mailbox.
    #[inline(always)]
    pub fn open_all(&mut self, readers: &[u32]) -> bool {
        readers.iter().all(|&reader| self.try_outbox(reader).is_some() || self.open(reader))
    }

    #[inline(never)]
    fn open(&mut self, reader: u32) -> bool {
        if !self.is_bound(reader) && !self.bind(reader) {
            return false;
        }
        let (tag, peer) = (self.tag(reader, LineForm::Detour), &mut self.peers[reader as usize]);
        if let Some(outbox) = &mut peer.outbox
            && peer.owes_detour
            && outbox.has_room(LINES_TO_RETURN)
        {
            outbox.writer.post(tag, [peer.overflowed.into(), 0, 0]);
            peer.owes_detour = false;
        }
        !peer.owes_detour
    }

    fn bind(&mut self, reader: u32) -> bool {
        let (node, rank) = (self.identity.node, self.identity.rank_of(reader));
        let registrar = node.pair_registrar(rank);
        let mailbox = |index| node.pair_mailbox(node.rank, rank, index);
        let taken = registrar.take(|index, stamp| mailbox(index).0.acknowledged().load(Acquire) >= stamp);
        let Some((index, base)) = taken else {
            node.note_shortage(1);
            return false;
        };
        registrar.bind(index, self.identity.key);
        let (loan, lines) = mailbox(index);
        let outbox = Outbox { writer: LineWriter::new(lines, base), loan, index: index as u8 };
        self.peers[reader as usize].outbox = Some(outbox);
        self.bound += 1;
        true
    }

    /// Says whether the pair's overflow queue had room.
    #[inline]
    pub fn post_overflow(&mut self, reader: u32, form: LineForm, message_len: usize, fragment: Data<'_>) -> bool {
        let record =
            OverflowRecord { key: self.identity.key, message_len, len: fragment.len(), tag: self.tag(reader, form) };
        let is_posted = self.identity.node.post_overflow(self.identity.rank_of(reader), record, fragment);
        if is_posted {
            let peer = &mut self.peers[reader as usize];
            (peer.overflowed, peer.owes_detour) = (peer.overflowed.wrapping_add(1), true);
        }
        is_posted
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
            node.note_shortage(readers.len());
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
            let Some(outbox @ Outbox { index, .. }) = &peer.outbox else { continue };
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
        for (peer, &rank) in self.peers.iter().zip(self.identity.members.iter()) {
            if let Some(Outbox { writer, index, .. }) = &peer.outbox {
                node.pair_registrar(rank as usize).retire(usize::from(*index), writer.stamp());
            }
        }
    }
}
