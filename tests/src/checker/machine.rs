//! Runs all ranks. A send completes only when all its readers are receiving it at once.

use super::{
    case::Case,
    fault::{Fault, Flaw},
    memory::{Memory, Run, paired},
    terms::Terms,
};
use colltune_algorithms::{Order, Region, Schedule, Step};
use colltune_tunefmt::Kind;
use std::collections::VecDeque;

/// All ranks at their end.
pub struct Outcome {
    pub terms: Terms,
    pub memories: Vec<Memory>,
    /// For a barrier, how many ranks each knows to have entered.
    pub ranks_heard_of: Vec<u32>,
}

struct Rank<'a> {
    rounds: VecDeque<&'a [Step]>,
    /// What is left of this round's sends, and how many readers of the first are known to be receiving it.
    sends: VecDeque<&'a Step>,
    ready_readers: usize,
    /// This round's receives, and for each peer the one that is open.
    receives: Vec<&'a Step>,
    open: Vec<Option<u32>>,
    receives_left: usize,
    /// For each receive, the next from the same peer, and how many others it waits for: that before it from its peer,
    /// and that before it in its chain.
    next_from_peer: Vec<Option<usize>>,
    awaited: Vec<u8>,
    memory: Memory,
    /// Bit sets of the ranks known to have entered: now, and when the round began, which is all that a signal can tell.
    heard_of: Vec<u64>,
    tells_of: Vec<u64>,
}

struct Machine<'a> {
    ranks: Vec<Rank<'a>>,
    terms: Terms,
    unit: u64,
    /// Ranks that may be able to go on.
    woken: Vec<u32>,
}

pub fn run(case: &Case, schedules: &[Schedule]) -> Result<Outcome, Fault> {
    let ranks = schedules.iter().zip(0..).map(|(schedule, rank)| Rank::new(case, rank, schedule)).collect();
    let woken = (0..case.ranks()).collect();
    let mut machine = Machine { ranks, terms: Terms::new(case.ranks()), unit: case.unit, woken };
    while let Some(rank) = machine.woken.pop() {
        while machine.try_send(rank)? || machine.try_next_round(rank)? {}
    }
    if let Some((stuck, rank)) = machine.ranks.iter().zip(0..).find(|(rank, _)| !rank.is_between_rounds()) {
        let awaited: Vec<usize> = (0..stuck.open.len()).filter(|&peer| stuck.open[peer].is_some()).collect();
        return Err(Flaw::Deadlock.at(rank, format_args!("sending {:?}, awaiting {awaited:?}", stuck.sends.front())));
    }
    let heard_of = |rank: &Rank| rank.heard_of.iter().map(|word| word.count_ones()).sum();
    let ranks_heard_of = machine.ranks.iter().map(heard_of).collect();
    let memories = machine.ranks.into_iter().map(|rank| rank.memory).collect();
    Ok(Outcome { terms: machine.terms, memories, ranks_heard_of })
}

impl<'a> Rank<'a> {
    fn new(case: &Case, rank: u32, schedule: &'a Schedule) -> Self {
        let (mut memory, input) = (Memory::default(), case.buffers(rank).input);
        memory.write(input, &[Run { term: rank, input_offset: 0, len: input.len }]);
        let words = if case.kind == Kind::Barrier { case.ranks().div_ceil(64) } else { 0 };
        Self {
            rounds: schedule.rounds().collect(),
            sends: VecDeque::new(),
            ready_readers: 0,
            receives: Vec::new(),
            open: vec![None; case.ranks() as usize],
            receives_left: 0,
            next_from_peer: Vec::new(),
            awaited: Vec::new(),
            memory,
            heard_of: (0..words).map(|word| u64::from(word == rank / 64) << (rank % 64)).collect(),
            tells_of: Vec::new(),
        }
    }

    fn is_between_rounds(&self) -> bool {
        self.sends.is_empty() && self.receives_left == 0
    }

    fn order_receives(&mut self) {
        let count = self.receives.len();
        self.awaited = (0..count).map(|receive| u8::from(self.is_chained(receive))).collect();
        self.next_from_peer = vec![None; count];
        let mut by_peer: Vec<usize> = (0..count).collect();
        by_peer.sort_by_key(|&receive| self.receives[receive].source());
        for pair in by_peer.windows(2) {
            if self.receives[pair[0]].source() == self.receives[pair[1]].source() {
                self.next_from_peer[pair[0]] = Some(pair[1]);
                self.awaited[pair[1]] += 1;
            }
        }
    }

    fn is_chained(&self, receive: usize) -> bool {
        receive > 0 && self.receives.get(receive).is_some_and(|step| step.continues(self.receives[receive - 1]))
    }
}

impl Machine<'_> {
    fn try_next_round(&mut self, rank: u32) -> Result<bool, Fault> {
        let me = &mut self.ranks[rank as usize];
        let Some(round) = me.is_between_rounds().then(|| me.rounds.pop_front()).flatten() else { return Ok(false) };
        me.sends.extend(round.iter().filter(|step| !step.readers().is_empty()));
        me.receives.clear();
        me.receives.extend(round.iter().filter(|step| step.source().is_some()));
        me.receives_left = me.receives.len();
        me.tells_of.clone_from(&me.heard_of);
        me.order_receives();
        for receive in 0..me.receives.len() {
            if self.ranks[rank as usize].awaited[receive] == 0 {
                self.open(rank, receive);
            }
        }
        for step in round {
            let (runs, into) = match *step {
                Step::Copy { data, into } => (self.read(rank, data)?, into),
                Step::Reduce { left, right, into } => {
                    let (left, right) = (self.read(rank, left)?, self.read(rank, right)?);
                    (self.reduce(rank, &left, &right)?, into)
                }
                _ => continue,
            };
            self.ranks[rank as usize].memory.write(into, &runs);
        }
        Ok(true)
    }

    fn open(&mut self, rank: u32, receive: usize) {
        let me = &mut self.ranks[rank as usize];
        let from = me.receives[receive].source().expect("only receives are listed");
        me.open[from as usize] = Some(receive as u32);
        self.woken.push(from);
    }

    fn try_send(&mut self, rank: u32) -> Result<bool, Fault> {
        let me = &self.ranks[rank as usize];
        let Some(&send) = me.sends.front() else { return Ok(false) };
        let is_receiving = |reader: &&u32| self.ranks[**reader as usize].open[rank as usize].is_some();
        let ready = me.ready_readers + send.readers()[me.ready_readers..].iter().take_while(is_receiving).count();
        let me = &mut self.ranks[rank as usize];
        if ready < send.readers().len() {
            me.ready_readers = ready;
            return Ok(false);
        }
        me.ready_readers = 0;
        me.sends.pop_front();
        let (data, news) = (send.reads().next().expect("a send has data"), me.tells_of.clone());
        let runs = self.read(rank, data)?;
        for &reader in send.readers() {
            self.deliver(rank, reader, data.len, &runs)?;
            self.ranks[reader as usize].heard_of.iter_mut().zip(&news).for_each(|(known, news)| *known |= news);
        }
        Ok(true)
    }

    fn deliver(&mut self, from: u32, rank: u32, len: u64, incoming: &[Run]) -> Result<(), Fault> {
        let me = &mut self.ranks[rank as usize];
        let receive = me.open[from as usize].take().expect("the reader is receiving") as usize;
        let step = me.receives[receive];
        let into = step.writes().filter(|into| into.len == len);
        let into = into.ok_or_else(|| Flaw::UnequalMessageLengths.at(rank, (step, len)))?;
        me.receives_left -= 1;
        let next_in_chain = Some(receive + 1).filter(|&next| me.is_chained(next));
        for next in [next_in_chain, me.next_from_peer[receive]].into_iter().flatten() {
            let awaited = &mut self.ranks[rank as usize].awaited[next];
            *awaited -= 1;
            if *awaited == 0 {
                self.open(rank, next);
            }
        }
        self.woken.push(rank);
        let reduced = match *step {
            Step::ReceiveReduce { with, order, .. } => {
                let own = self.read(rank, with)?;
                Some(match order {
                    Order::IncomingLeft => self.reduce(rank, incoming, &own)?,
                    Order::IncomingRight => self.reduce(rank, &own, incoming)?,
                })
            }
            _ => None,
        };
        self.ranks[rank as usize].memory.write(into, reduced.as_deref().unwrap_or(incoming));
        Ok(())
    }

    fn read(&self, rank: u32, region: Region) -> Result<Vec<Run>, Fault> {
        self.ranks[rank as usize].memory.read(region).ok_or_else(|| Flaw::UnwrittenBytes.at(rank, region))
    }

    fn reduce(&mut self, rank: u32, left: &[Run], right: &[Run]) -> Result<Vec<Run>, Fault> {
        let combine = |(left, right): (Run, Run)| {
            let is_whole = left.input_offset.is_multiple_of(self.unit) && left.len.is_multiple_of(self.unit);
            if !is_whole || left.input_offset != right.input_offset {
                return Err(Flaw::Misaligned.at(rank, (left, right)));
            }
            Ok(Run { term: self.terms.combine(left.term, right.term), ..left })
        };
        paired(left, right).into_iter().map(combine).collect()
    }
}
