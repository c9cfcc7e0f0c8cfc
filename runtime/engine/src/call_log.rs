//! What each rank of a node has called on a communicator.
//!
//! A program whose ranks pass different sizes to one collective is wrong, but hosts let some such programs run. With
//! colltune those ranks may pick different presets and wait for each other for ever. The log lets the job end with a line
//! that says so instead.

use crate::group::Group;
use crate::job::Job;
use crate::key::Key;
use colltune_host::Invocation;
use colltune_shm::Board;
use colltune_tunefmt::{Collective, Kind, Variant};
use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{Ordering::SeqCst, fence};

/// A look at a peer's log costs a few cache misses, which is little beside moving this much.
const BYTES_THAT_HIDE_A_LOOK: u64 = 128 << 10;
const SIZE_BITS: u32 = 48;
const IS_OURS: u64 = 1 << 63;
const HAS_USER_OPERATION: u64 = 1 << 62;
const FINALIZE: u64 = 0xFF << SIZE_BITS;

/// A collective, its size, and whether one of colltune's presets serves it, in one word.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct LogEntry(pub u64);

impl LogEntry {
    pub const FINALIZE: Self = Self(FINALIZE);

    #[inline(always)]
    pub fn new(collective: Collective, variant: Variant, size: u64) -> Self {
        let flag = if variant.user_operation { HAS_USER_OPERATION } else { 0 };
        Self(flag | (collective.index() as u64) << SIZE_BITS | size.min((1 << SIZE_BITS) - 1))
    }

    #[inline(always)]
    pub fn served_by_us(self, is_ours: bool) -> Self {
        Self(self.0 | if is_ours { IS_OURS } else { 0 })
    }

    fn collective(self) -> Option<Collective> {
        Collective::all().nth(usize::from((self.0 >> SIZE_BITS) as u8))
    }

    fn size(self) -> u64 {
        self.0 % (1 << SIZE_BITS)
    }
}

impl fmt::Display for LogEntry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.collective() {
            None => f.write_str("MPI_Finalize"),
            Some(collective) if self.0 & HAS_USER_OPERATION != 0 => {
                write!(f, "{collective} with {} bytes and a user's operation", self.size())
            }
            Some(collective) if collective.kind.has_size() => write!(f, "{collective} with {} bytes", self.size()),
            Some(collective) => write!(f, "{collective}"),
        }
    }
}

/// Which disagreements end the job.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Strictness {
    /// For a rank that is stuck in a preset.
    Any,
    /// Where both ranks called the host, the program runs as it would without colltune.
    WithOurPreset,
}

pub enum PeerSize {
    Bytes(u64),
    NotYet,
    /// No peer shares this node, or it has run so far ahead that its log has lost the call.
    Unknown,
}

pub struct CallLog {
    group: Arc<Group>,
    /// The number of the latest call.
    pub number: u64,
    latest: LogEntry,
    /// `None` without shared memory, or with no peer on this node.
    pub board: Option<Board>,
}

impl CallLog {
    pub fn new(job: &Job, key: Key, group: Arc<Group>) -> Self {
        let node = if group.near.len() > 1 { job.machine.node } else { None };
        let board = node.map(|node| Board::new(node, key.word(), group.node_ranks.clone(), group.own_position()));
        Self { group, number: 0, latest: LogEntry::FINALIZE, board }
    }

    #[inline(always)]
    pub fn note(&mut self, entry: LogEntry) {
        self.number += 1;
        self.latest = entry;
        if let Some(board) = &mut self.board {
            board.note_call(self.number, entry.0);
        }
    }

    /// The size that a peer has passed to this rank's next call.
    pub fn size_at_a_peer(&mut self) -> PeerSize {
        let Some(board) = &mut self.board else { return PeerSize::Unknown };
        let mut size = PeerSize::NotYet;
        for (numbers, word) in board.calls_of((self.group.own_position() + 1) % self.group.near.len()) {
            if numbers.contains(&(self.number + 1)) {
                return PeerSize::Bytes(LogEntry(word).size());
            }
            if *numbers.end() > self.number {
                size = PeerSize::Unknown;
            }
        }
        size
    }

    /// Ends the job if the logs show two ranks that differ in a call.
    pub fn end_if_ranks_disagree(&mut self, job: &Job, strictness: Strictness) {
        self.end_if_any_disagree(job, strictness, 0..self.group.near.len());
    }

    /// Comes before the host's own call of a rooted collective or a scan. A rank that only sends does not wait, so if it has
    /// run a preset where its peer called the host, nobody is stuck, and the host would match the wrong calls. The root looks
    /// at all logs, the others at the root's, and a scan's ranks at their neighbours'. So the later of two ranks sees what
    /// the earlier has called.
    ///
    /// A settled call looks only if it is long enough to hide the cost.
    #[inline(always)]
    pub fn check_before_host(&mut self, job: &Job, call: &(impl Invocation + ?Sized), is_settled: bool) {
        let has_senders = call.kind().has_root() || matches!(call.kind(), Kind::Scan | Kind::Exscan);
        if has_senders && (!is_settled || self.latest.size() >= BYTES_THAT_HIDE_A_LOOK) {
            self.compare_with_partners(job, call.kind().has_root().then(|| call.root()), is_settled);
        }
    }

    #[inline(never)]
    fn compare_with_partners(&mut self, job: &Job, root: Option<u32>, is_settled: bool) {
        let (own, near) = (self.group.own_position(), self.group.near.len());
        let peers = match root.map(|root| self.group.position_of(root).map(|position| position as usize)) {
            None => own.saturating_sub(1)..near.min(own + 2),
            Some(Some(root)) if root == own => 0..near,
            Some(Some(root)) => root..root + 1,
            Some(None) => return,
        };
        if !is_settled || self.latest.size() >= BYTES_THAT_HIDE_A_LOOK * peers.len() as u64 {
            fence(SeqCst);
            self.end_if_any_disagree(job, Strictness::WithOurPreset, peers);
        }
    }

    fn end_if_any_disagree(&mut self, job: &Job, strictness: Strictness, peers: Range<usize>) {
        if let Some((peer, own, theirs)) = self.first_disagreement(strictness, peers) {
            let mut calls = [(self.group.rank, own), (peer, theirs)];
            calls.sort_by_key(|&(rank, _)| rank);
            let [(first, first_call), (second, second_call)] = calls;
            self.end(job, &format!("rank {first} called {first_call}, and rank {second} called {second_call}"));
        }
    }

    fn first_disagreement(&mut self, strictness: Strictness, peers: Range<usize>) -> Option<(u32, LogEntry, LogEntry)> {
        let (board, own_position) = (self.board.as_mut()?, self.group.own_position());
        let (own_calls, mut first) = (board.calls_of(own_position), None);
        for position in peers.filter(|&position| position != own_position) {
            for (their_numbers, theirs) in board.calls_of(position) {
                for (own_numbers, own) in &own_calls {
                    let number = *own_numbers.start().max(their_numbers.start());
                    let is_same_call = own_numbers.contains(&number) && their_numbers.contains(&number);
                    let matters = strictness == Strictness::Any || (own | theirs) & IS_OURS != 0;
                    let is_first = first.is_none_or(|(earliest, _)| number < earliest);
                    if is_same_call && (own ^ theirs) & !IS_OURS != 0 && matters && is_first {
                        first = Some((number, (self.group.near[position], LogEntry(*own), LogEntry(theirs))));
                    }
                }
            }
        }
        first.map(|(_, disagreement)| disagreement)
    }

    /// For a message from `peer` that does not belong to this rank's call, or does not fit it.
    #[cold]
    pub fn end_on_stray_message(&mut self, job: &Job, peer: u32, sent: Option<usize>, room: usize) -> ! {
        self.end_if_ranks_disagree(job, Strictness::Any);
        let sent = sent.map_or_else(|| "more".into(), |bytes| format!("{bytes} bytes"));
        let (rank, call) = (self.group.rank, self.latest);
        self.end(
            job,
            &format!("rank {rank} called {call} and expected {room} bytes from rank {peer}, which sent {sent}"),
        )
    }

    fn end(&self, job: &Job, calls: &str) -> ! {
        let ranks = self.group.ranks();
        let line = format!("ranks disagree about a call on a communicator of {ranks} ranks: {calls}; the job ends");
        job.outside.end_job(&line, self.group.rank)
    }
}
