//! This rank's view of its node: the segment, and what all of the rank's communicators share.

use crate::data::Data;
use crate::doorbell::Doorbell;
use crate::geometry::{Geometry, MULTICAST_LINES, MULTICASTS, RINGS};
use crate::mailbox::directory::{Directory, Registrar};
use crate::mailbox::loan::{BufferLoan, LOAN_WORDS};
use crate::mailbox::multicast::Audience;
use crate::mailbox::overflow::{OverflowQueue, OverflowRecord};
use crate::overflow::{OverflowReader, OverflowView, OverflowWriter};
use crate::remote;
use crate::ring::Ring;
use crate::scratch::Scratch;
use crate::segment::Segment;
use crate::span::Span;
use crate::word::{LINE_BYTES, LINE_WORDS};
use colltune_platform::{BiasedGuard, BiasedLock, Mapping, ProcessId};
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Words of a slice's header, past the doorbell.
const PROCESS: usize = 32;
const MAPPED_AT: usize = 33;
/// Set by a writer that waits for room in an overflow queue to this rank.
const HAS_STUCK_WRITER: usize = 34;
/// Up to this many ranks, mapping the peers' first rings ahead of time costs little memory.
const MOST_RANKS_TO_POPULATE: usize = 4;
/// On a wider node, most ranks talk to few of their peers.
const MOST_RANKS_TO_POPULATE_MAILBOXES: usize = 16;
const LEAST_LONG: usize = 16 << 10;
/// Mapping them takes about as long as moving this much.
const BYTES_THAT_REPAY_WHOLE_RINGS: usize = 16 << 20;
/// A rank sets no more aside for the sake of its writers. They then wait for it, which keeps a producer from running away.
const MOST_HELD_FOR_WRITERS: usize = 32 << 20;
/// Asking a channel for its idle mailboxes, and binding them again, costs about as much as so many overflowed messages lose.
const SHORTAGES_PER_CHANNEL: usize = 16;

/// Tells whether the line with some stamp has been acknowledged.
pub(crate) enum Receipt {
    Pair(&'static AtomicU64, u64),
    Multicast(usize, u64),
}

/// One rank's access to the shared memory of its node. All its threads may use it at once.
pub struct Node {
    mapping: Arc<Mapping>,
    is_in_process: bool,
    pub(crate) geometry: Geometry,
    pub(crate) rank: usize,
    rings: [BiasedLock<Ring<Receipt>>; RINGS],
    /// Of this rank's mailboxes, reader by reader.
    pair_states: Box<[AtomicU64]>,
    multicast_states: [AtomicU64; MULTICASTS],
    multicast_memos: [[AtomicU64; 2]; MULTICASTS],
    /// By the writer's rank.
    overflow_readers: Box<[OverflowReader]>,
    /// By the reader's rank.
    overflow_writers: Box<[OverflowWriter]>,
    bytes_set_aside: AtomicUsize,
    /// Valgrind does not see what another process writes, and would take such data for undefined.
    pub(crate) is_under_valgrind: bool,
    pub(crate) taking_a_board: Mutex<()>,
    /// Where pieces copied from another process wait to be reduced, while no message needs it.
    pub(crate) idle_bounce: Mutex<Option<Scratch>>,
    /// What the lack of mailboxes has cost since it was last relieved, in short messages. Threads may lose each other's additions.
    shortages: AtomicUsize,
    /// The bytes of long messages so far, until they are enough. Threads may lose each other's additions.
    long_bytes: AtomicUsize,
}

impl Node {
    /// Joins the segment as the node's `rank`th rank. Nothing else may be called until all ranks have joined.
    pub fn join(segment: &Segment, rank: usize) -> std::io::Result<Self> {
        Ok(Self::new(Arc::new(segment.map(rank)?), segment.geometry, rank, false))
    }

    /// All ranks of a node that lives in this process, for tests and simulations. It takes memory only as it uses it.
    pub fn in_process(ranks: usize) -> Vec<Self> {
        let geometry = Geometry::new(ranks);
        let mapping = Arc::new(Mapping::anonymous(geometry.total_bytes()).expect("the address space has room"));
        (0..ranks).map(|rank| Self::new(mapping.clone(), geometry, rank, true)).collect()
    }

    fn new(mapping: Arc<Mapping>, geometry: Geometry, rank: usize, is_in_process: bool) -> Self {
        assert!(rank < geometry.ranks && mapping.size() >= geometry.total_bytes());
        let ring = |index| BiasedLock::new(Ring::new(geometry.ring(rank, index), geometry.short_lap()));
        let node = Self {
            mapping,
            is_in_process,
            geometry,
            rank,
            rings: std::array::from_fn(ring),
            pair_states: defaults(geometry.ranks * geometry.mailboxes),
            multicast_states: Default::default(),
            multicast_memos: Default::default(),
            overflow_readers: defaults(geometry.ranks),
            overflow_writers: defaults(geometry.ranks),
            bytes_set_aside: AtomicUsize::new(0),
            is_under_valgrind: !is_in_process && remote::is_under_valgrind(),
            taking_a_board: Mutex::default(),
            idle_bounce: Mutex::default(),
            shortages: AtomicUsize::new(0),
            long_bytes: AtomicUsize::new(0),
        };
        let header = node.header(rank);
        header[PROCESS].store(ProcessId::current().0, Relaxed);
        header[MAPPED_AT].store(header[MAPPED_AT].as_ptr() as u64, Relaxed);
        node
    }

    /// Takes the page faults of short messages now, so that they are not charged to a preset.
    pub fn warm_up(&self) {
        for rank in 0..self.geometry.ranks {
            if rank == self.rank || self.geometry.ranks <= MOST_RANKS_TO_POPULATE {
                self.populate_first_ring(rank, self.geometry.short_lap());
            }
        }
        if self.geometry.ranks <= MOST_RANKS_TO_POPULATE_MAILBOXES {
            for peer in (0..self.geometry.ranks).filter(|&peer| peer != self.rank) {
                self.mapping.populate(self.geometry.up_to_first_mailbox(self.rank, peer));
                self.mapping.populate(self.geometry.up_to_first_mailbox(peer, self.rank));
            }
        }
    }

    /// Whether this rank can read the next one's memory.
    pub fn can_copy_once(&self) -> bool {
        let peer = (self.rank + 1) % self.geometry.ranks;
        let address = self.header(peer)[MAPPED_AT].load(Relaxed);
        let mut seen = [0];
        remote::pull(self.process(peer), address, Span::of_words(&mut seen).into()) && seen[0] == address
    }

    pub fn own_doorbell(&self) -> Doorbell<'_> {
        self.doorbell(self.rank)
    }

    /// Whether the lack of mailboxes has cost enough by now that the rank's `channels` should give their idle ones up.
    #[inline]
    pub fn take_shortage(&self, channels: usize) -> bool {
        let is_due = self.shortages.load(Relaxed) > channels * SHORTAGES_PER_CHANNEL;
        if is_due {
            self.shortages.store(0, Relaxed);
        }
        is_due
    }

    pub(crate) fn note_shortage(&self, messages: usize) {
        self.shortages.store(self.shortages.load(Relaxed) + messages, Relaxed);
    }

    /// Empties the overflow queues to this rank, if a writer has asked for that.
    #[inline]
    pub fn make_room_for_writers(&self) {
        let flag = &self.header(self.rank)[HAS_STUCK_WRITER];
        if flag.load(Relaxed) != 0 && self.bytes_set_aside.load(Relaxed) < MOST_HELD_FOR_WRITERS {
            flag.store(0, Relaxed);
            self.empty_overflows();
        }
    }

    #[cold]
    fn empty_overflows(&self) {
        for (writer, reader) in self.overflow_readers.iter().enumerate() {
            if self.has_overflowed(writer) {
                reader.set_all_aside(&self.overflow(writer, self.rank), &self.bytes_set_aside);
            }
        }
    }

    /// Wakes the reader's helper if the overflow queue to it is full, unless it has yet to answer the last time.
    pub(crate) fn ask_for_room(&self, reader: usize) {
        if self.overflow_writers[reader].is_full() && self.header(reader)[HAS_STUCK_WRITER].swap(1, Relaxed) == 0 {
            self.doorbell(reader).ring();
        }
    }

    /// Says whether there was room. A fragment that is longer than [`Node::longest_overflow_fragment`] may never find any.
    #[inline]
    pub(crate) fn post_overflow(&self, reader: usize, record: OverflowRecord, fragment: Data<'_>) -> bool {
        self.overflow_writers[reader].post(&self.overflow(self.rank, reader), record, fragment)
    }

    pub(crate) fn longest_overflow_fragment(&self) -> usize {
        self.overflow(self.rank, self.rank).queue.longest_fragment()
    }

    /// False if no channel has a fragment of the writer's to take from the overflow queue.
    #[inline(always)]
    pub(crate) fn has_overflowed(&self, writer: usize) -> bool {
        let written = &self.words(self.geometry.pair(writer, self.rank).overflow_written, 1)[0];
        self.overflow_readers[writer].has_untaken(written)
    }

    /// As [`OverflowReader::with_oldest`].
    #[inline]
    pub(crate) fn with_overflowed(
        &self,
        writer: usize,
        key: u64,
        take: impl FnOnce(&OverflowRecord, Span<'_>) -> bool,
    ) -> Option<OverflowRecord> {
        self.overflow_readers[writer].with_oldest(&self.overflow(writer, self.rank), &self.bytes_set_aside, key, take)
    }

    #[inline]
    fn overflow(&self, writer: usize, reader: usize) -> OverflowView<'_> {
        let (pair, len) = (self.geometry.pair(writer, reader), self.geometry.overflow_bytes - LINE_BYTES);
        let (written, read) = (&self.words(pair.overflow_written, 1)[0], &self.words(pair.overflow, 1)[0]);
        let queue = OverflowQueue { written, read, words: self.words(pair.overflow + LINE_BYTES, len / 8) };
        OverflowView { queue, bytes: self.span(pair.overflow + LINE_BYTES, len) }
    }

    /// Counts `bytes` of a message. Says whether whole rings have become worth their page faults, and maps them then.
    #[inline]
    pub(crate) fn note_traffic(&self, message_len: usize, bytes: usize) -> bool {
        if message_len < LEAST_LONG {
            return false;
        }
        let before = self.long_bytes.load(Relaxed);
        if before < BYTES_THAT_REPAY_WHOLE_RINGS {
            self.long_bytes.store(before + bytes, Relaxed);
            if before + bytes >= BYTES_THAT_REPAY_WHOLE_RINGS {
                // A reader's faults are few, since the system maps the pages around each one that it reads.
                self.populate_first_ring(self.rank, self.geometry.ring(self.rank, 0).len());
            }
        }
        before >= BYTES_THAT_REPAY_WHOLE_RINGS
    }

    #[cold]
    fn populate_first_ring(&self, rank: usize, len: usize) {
        if !self.is_in_process {
            let start = self.geometry.ring(rank, 0).start;
            self.mapping.populate(start..start + len);
        }
    }

    /// The first ring that no other thread is filling, and that holds no unread data of another channel.
    #[inline]
    pub(crate) fn ring_for(&self, key: u64, message_len: usize) -> Option<BiasedGuard<'_, Ring<Receipt>>> {
        for ring in &self.rings {
            if let Some(mut ring) = ring.try_lock()
                && ring.adopt(key, |receipt| self.is_read(receipt))
            {
                if self.note_traffic(message_len, 0) {
                    ring.widen();
                }
                return Some(ring);
            }
        }
        None
    }

    #[inline]
    pub(crate) fn is_read(&self, receipt: &Receipt) -> bool {
        match *receipt {
            Receipt::Pair(acknowledged, stamp) => acknowledged.load(Acquire) >= stamp,
            Receipt::Multicast(index, stamp) => self.audience(index).acknowledged(stamp).is_some(),
        }
    }

    pub(crate) fn doorbell(&self, rank: usize) -> Doorbell<'_> {
        Doorbell::new(self.header(rank))
    }

    pub(crate) fn process(&self, rank: usize) -> ProcessId {
        ProcessId(self.header(rank)[PROCESS].load(Relaxed))
    }

    /// Makes every copy from or to this rank fail from now on, as a security policy may. No process has this number.
    #[cfg(test)]
    pub(crate) fn forbid_copies(&self) {
        self.header(self.rank)[PROCESS].store(u64::MAX, Relaxed);
    }

    #[inline]
    pub(crate) fn pair_directory(&self, writer: usize, reader: usize) -> Directory<'_, AtomicU64> {
        Directory::new(self.words(self.geometry.pair(writer, reader).directory, 2 * self.geometry.mailboxes))
    }

    pub(crate) fn pair_registrar(&self, reader: usize) -> Registrar<'_, AtomicU64> {
        let Geometry { mailboxes, mailbox_bytes, .. } = self.geometry;
        Registrar {
            directory: self.pair_directory(self.rank, reader),
            states: &self.pair_states[reader * mailboxes..][..mailboxes],
            depth: (mailbox_bytes / 8 - LOAN_WORDS) / LINE_WORDS,
        }
    }

    /// The two parts of a pair's mailbox.
    pub(crate) fn pair_mailbox(
        &self,
        writer: usize,
        reader: usize,
        index: usize,
    ) -> (BufferLoan<'_, AtomicU64>, &[AtomicU64]) {
        assert!(index < self.geometry.mailboxes);
        let bytes = self.geometry.mailbox_bytes;
        let words = self.words(self.geometry.pair(writer, reader).mailboxes + index * bytes, bytes / 8);
        let (loan, lines) = words.split_first_chunk().expect("a mailbox has lines beyond its loan");
        (BufferLoan(loan), lines)
    }

    #[inline]
    pub(crate) fn multicast_directory(&self, writer: usize) -> Directory<'_, AtomicU64> {
        Directory::new(self.words(self.geometry.multicast_directory(writer), 2 * MULTICASTS))
    }

    pub(crate) fn multicast_registrar(&self) -> Registrar<'_, AtomicU64> {
        let directory = self.multicast_directory(self.rank);
        Registrar { directory, states: &self.multicast_states, depth: MULTICAST_LINES }
    }

    pub(crate) fn multicast_readers(&self, writer: usize, index: usize) -> &[AtomicU64] {
        self.words(self.geometry.multicast_readers(writer, index), self.geometry.rank_set_words())
    }

    pub(crate) fn multicast_lines(&self, writer: usize, index: usize) -> &[AtomicU64] {
        self.words(self.geometry.multicast_lines(writer, index), MULTICAST_LINES * LINE_WORDS)
    }

    /// Where this rank acknowledges the lines of a peer's multicast mailbox.
    pub(crate) fn multicast_acknowledgement(&self, writer: usize, index: usize) -> &AtomicU64 {
        &self.words(self.geometry.pair(writer, self.rank).multicast_acknowledgements, MULTICASTS)[index]
    }

    pub(crate) fn audience(&self, index: usize) -> Audience<'_, AtomicU64> {
        let stride = self.geometry.pair_bytes() / 8;
        let first = self.geometry.pair(self.rank, 0).multicast_acknowledgements;
        Audience {
            base: self.multicast_directory(self.rank).base_word(index),
            set: self.multicast_readers(self.rank, index),
            acknowledgements: &self.words(first, self.geometry.ranks * stride)[index..],
            stride,
            memo: &self.multicast_memos[index],
        }
    }

    /// For a chunk of a ring, or an overflow queue's records.
    #[inline]
    pub(crate) fn span(&self, offset: usize, len: usize) -> Span<'_> {
        // SAFETY: the mapping lives as long as `self`; the mailbox protocol keeps a chunk's writer and readers apart.
        unsafe { Span::from_raw(self.mapping.as_ptr().expose_provenance(), self.mapping.size()) }.slice(offset, len)
    }

    #[inline]
    pub(crate) fn words(&self, offset: usize, count: usize) -> &[AtomicU64] {
        assert!(offset.is_multiple_of(8));
        // SAFETY: the range is mapped and aligned, and atomics allow other ranks to write it.
        unsafe { std::slice::from_raw_parts(self.span(offset, 8 * count).as_ptr().cast(), count) }
    }

    #[inline]
    fn header(&self, rank: usize) -> &[AtomicU64] {
        self.words(self.geometry.header(rank), HAS_STUCK_WRITER + 1)
    }
}

/// What these locks guard is whole between any two statements, so a panic elsewhere does not spoil it.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn defaults<T: Default>(count: usize) -> Box<[T]> {
    (0..count).map(|_| T::default()).collect()
}
