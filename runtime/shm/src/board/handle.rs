//! One rank's board for one communicator, and those of its peers that it has found.

use super::call_log::{self, LogWriter};
use super::exchange::{self, EXCHANGE_WORDS, PLAN_WORDS, PlanExchange};
use super::table::BoardTable;
use crate::geometry::{BOARD_PLACES, BOARD_WORDS};
use crate::node::{Node, lock};
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const LOG_WORDS: usize = BOARD_WORDS - EXCHANGE_WORDS;

/// Where a communicator's ranks on this node agree on plans without waiting, and show each other what they have called.
///
/// A rank whose table is full gets no place. Its communicator's exchanges then never end, and it shows no calls.
pub struct Board {
    node: &'static Node,
    key: u64,
    members: Arc<[u32]>,
    own: usize,
    /// The places that this rank holds, by position. It grows as far as peers are looked for.
    places: Vec<Option<u16>>,
    exchange: PlanExchange,
    /// For rank 0: the ranks at the front that are known to have posted.
    posted: usize,
    log: Option<LogWriter<'static, AtomicU64, LOG_WORDS>>,
}

impl Board {
    /// Takes the same arguments as [`Channel::new`](crate::Channel::new).
    pub fn new(node: &'static Node, key: u64, members: Arc<[u32]>, own: usize) -> Self {
        assert!(key != 0 && members[own] as usize == node.rank);
        let clear = |place| {
            let words = words(node, node.rank, place);
            exchange::clear(words);
            for word in &words[EXCHANGE_WORDS..] {
                word.store(0, Relaxed);
            }
        };
        let place = {
            let _one_thread = lock(&node.taking_a_board);
            table(node, node.rank).take(key, clear)
        };
        let mut places = vec![None; own + 1];
        places[own] = place.map(|place| place as u16);
        let log = place.and_then(|place| words(node, node.rank, place).last_chunk()).map(LogWriter::new);
        Self { node, key, members, own, places, exchange: PlanExchange::default(), posted: 0, log }
    }

    /// Opens the next exchange. All ranks do so at the same call, once the last one has given them its plan.
    pub fn open(&mut self) {
        self.exchange.open();
        self.posted = 0;
    }

    /// Posts at most [`SAMPLE_WORDS`](crate::SAMPLE_WORDS) samples. If it says `false`, try again at a later call.
    pub fn post(&mut self, samples: &[u64]) -> bool {
        let (Some(own), Some(first)) = (self.find(self.own), self.find(0)) else { return false };
        self.exchange.post(own, first, samples);
        true
    }

    /// For rank 0: each rank's first `count` samples, if all have posted and the exchange is not yet sealed.
    pub fn samples(&mut self, count: usize) -> Option<Vec<Vec<u64>>> {
        let first = self.find(0)?;
        if self.exchange.is_sealed(first) {
            return None;
        }
        while self.posted < self.members.len() {
            let board = self.find(self.posted)?;
            if !self.exchange.is_posted(board) {
                return None;
            }
            self.posted += 1;
        }
        (0..self.members.len()).map(|peer| Some(exchange::samples(self.find(peer)?, count))).collect()
    }

    /// For rank 0, once it has the samples.
    pub fn seal(&mut self, plan: &[u64; PLAN_WORDS]) {
        if let Some(first) = self.find(0) {
            self.exchange.seal(first, plan);
        }
    }

    /// Passes the next gate. All ranks get the plan at the same gate, which ends the exchange.
    pub fn pass_gate(&mut self) -> Option<[u64; PLAN_WORDS]> {
        let first = self.find(0);
        self.exchange.pass_gate(first)
    }

    /// Logs a call. Numbers rise by one.
    #[inline(always)]
    pub fn note_call(&mut self, number: u64, what: u64) {
        if let Some(log) = &mut self.log {
            log.note(number, what);
        }
    }

    /// The last 14 runs of like calls that a rank has logged, oldest first.
    pub fn calls_of(&mut self, peer: usize) -> Vec<(RangeInclusive<u64>, u64)> {
        self.find(peer).map_or_else(Vec::new, |board| call_log::read(&board[EXCHANGE_WORDS..]))
    }

    fn find(&mut self, peer: usize) -> Option<&'static [AtomicU64]> {
        let rank = self.members[peer] as usize;
        if self.places.len() <= peer {
            self.places.resize(peer + 1, None);
        }
        if self.places[peer].is_none() && peer != self.own {
            self.places[peer] = table(self.node, rank).hold(self.key).map(|place| place as u16);
        }
        Some(words(self.node, rank, self.places[peer]?.into()))
    }
}

impl Drop for Board {
    fn drop(&mut self) {
        for (&rank, place) in self.members.iter().zip(&self.places) {
            if let Some(place) = *place {
                table(self.node, rank as usize).release(place.into());
            }
        }
    }
}

fn table(node: &Node, rank: usize) -> BoardTable<'_, AtomicU64> {
    BoardTable::new(node.words(node.geometry.board_table(rank), 2 * BOARD_PLACES))
}

fn words(node: &Node, rank: usize, place: usize) -> &[AtomicU64] {
    node.words(node.geometry.board(rank, place), BOARD_WORDS)
}
