//! Loom models of the protocols: every interleaving, under the weak memory model that Arm also has.

use crate::board::call_log::{self, LogWriter};
use crate::board::exchange::{self, EXCHANGE_WORDS, PLAN_WORDS, PlanExchange};
use crate::board::table::BoardTable;
use crate::mailbox::directory::{Directory, Registrar};
use crate::mailbox::loan::{BufferLoan, LOAN_WORDS, Offer, Refusal};
use crate::mailbox::multicast::{self, Audience};
use crate::mailbox::overflow::{OverflowQueue, OverflowRecord};
use crate::mailbox::queue::{LineForm, LineReader, LineWriter, Tag};
use crate::word::LINE_WORDS;
use loom::cell::UnsafeCell;
use loom::sync::atomic::AtomicU64;
use loom::thread;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};

/// Shared words, and two cells of plain data on which loom reports any race.
struct ModelMemory {
    words: Vec<AtomicU64>,
    data: [UnsafeCell<u64>; 2],
}

// SAFETY: loom checks every access to the cells, which is what the models are for.
unsafe impl Sync for ModelMemory {}

impl ModelMemory {
    fn set(&self, index: usize, value: u64) {
        // SAFETY: loom fails the model if this races.
        self.data[index].with_mut(|cell| unsafe { *cell = value });
    }

    fn get(&self, index: usize) -> u64 {
        // SAFETY: loom fails the model if this races.
        self.data[index].with(|cell| unsafe { *cell })
    }
}

fn model<T: PartialEq + std::fmt::Debug + 'static>(
    lines: usize,
    first: fn(&ModelMemory) -> T,
    second: fn(&ModelMemory) -> T,
) {
    let mut builder = loom::model::Builder::new();
    (builder.preemption_bound, builder.max_branches) = (Some(3), 10_000);
    builder.check(move || {
        let words = (0..lines * LINE_WORDS).map(|_| AtomicU64::new(0)).collect();
        let memory = Arc::new(ModelMemory { words, data: [UnsafeCell::new(0), UnsafeCell::new(0)] });
        let shared = memory.clone();
        let other = thread::spawn(move || first(&shared));
        assert_eq!(second(&memory), other.join().unwrap());
    });
}

fn until<T>(mut poll: impl FnMut() -> Option<T>) -> T {
    loop {
        match poll() {
            Some(value) => return value,
            None => thread::yield_now(),
        }
    }
}

fn wait(mut is_over: impl FnMut() -> bool) {
    while !is_over() {
        thread::yield_now();
    }
}

fn tag() -> Tag {
    Tag::new(LineForm::Ring, 0)
}

#[test]
fn a_line_and_its_ring_data_are_reused_only_after_they_are_read() {
    let write = |memory: &ModelMemory| {
        let mut writer = LineWriter::new(&memory.words[LINE_WORDS..], 0);
        for message in [7, 8] {
            wait(|| {
                writer.note_acknowledged(memory.words[0].load(Acquire));
                writer.has_credit(1)
            });
            memory.set(0, message);
            writer.post(tag(), [message, 0, 0]);
        }
    };
    let read = |memory: &ModelMemory| {
        let mut reader = LineReader::new(&memory.words[LINE_WORDS..], &memory.words[0], 0);
        for message in [7, 8] {
            assert_eq!(until(|| reader.peek()), tag());
            assert_eq!((reader.posted()[0], memory.get(0)), (message, message));
            reader.advance();
            reader.acknowledge();
        }
    };
    model(2, write, read);
}

#[test]
fn an_inline_fragment_is_read_only_when_all_its_lines_are_there() {
    let write = |memory: &ModelMemory| {
        let mut writer = LineWriter::new(&memory.words[LINE_WORDS..], 0);
        writer.post(tag(), [1, 0, 0]);
        writer.post(tag(), [2, 0, 0]);
        [1, 2]
    };
    let read = |memory: &ModelMemory| {
        let mut reader = LineReader::new(&memory.words[LINE_WORDS..], &memory.words[0], 0);
        wait(|| reader.peek().is_some() && reader.has_rest(2));
        let first = reader.posted()[0];
        reader.advance();
        [first, reader.posted()[0]]
    };
    model(3, write, read);
}

#[test]
fn a_reader_never_takes_a_line_of_another_key() {
    let write = |memory: &ModelMemory| {
        let registrar =
            Registrar { directory: Directory::new(&memory.words[..2]), states: &memory.words[2..3], depth: 1 };
        for key in [1, 2] {
            let (index, base) = registrar.take(|_, _| false).unwrap();
            registrar.bind(index, key);
            match key {
                1 => registrar.give_up(index, base),
                _ => LineWriter::new(&memory.words[LINE_WORDS..], base).post(tag(), [0; 3]),
            }
        }
    };
    let read = |memory: &ModelMemory| {
        if let Some(binding) = Directory::new(&memory.words[..2]).find(1, |_| true) {
            let reader = LineReader::new(&memory.words[LINE_WORDS..], &memory.words[3], binding.base);
            assert!(reader.peek().is_none() || !binding.is_current());
        }
    };
    model(2, write, read);
}

#[test]
fn multicast_data_is_reused_only_after_every_reader_has_acknowledged() {
    let write = |memory: &ModelMemory| {
        let words = &memory.words;
        let (set, memo) = (&words[1..2], words[2..4].try_into().unwrap());
        multicast::list(set, [0, 2].into_iter());
        let audience = Audience { base: &words[0], set, acknowledgements: &words[4..], stride: 1, memo };
        wait(|| audience.acknowledged(1).is_some());
        memory.set(0, 1);
        memory.set(1, 1);
    };
    let read = |memory: &ModelMemory| {
        for (cell, rank) in [(0, 2), (1, 0)] {
            assert_eq!(memory.get(cell), 0);
            memory.words[4 + rank].store(1, Release);
        }
    };
    model(1, write, read);
}

/// The model's second record does not fit after its first, and needs a filler.
fn overflow(memory: &ModelMemory) -> OverflowQueue<'_, AtomicU64> {
    OverflowQueue { written: &memory.words[0], read: &memory.words[1], words: &memory.words[LINE_WORDS..] }
}

#[test]
fn an_overflowed_record_is_read_whole_and_its_room_is_reused_only_after_that() {
    fn record(key: u64) -> OverflowRecord {
        OverflowRecord { key, message_len: 9, len: if key == 1 { 33 } else { 8 }, tag: tag() }
    }
    let write = |memory: &ModelMemory| {
        let mut known_read = 0;
        for key in [1, 2] {
            wait(|| overflow(memory).post(&mut known_read, record(key), |_| memory.set(0, key)));
        }
    };
    let read = |memory: &ModelMemory| {
        for key in [1, 0, 2] {
            let (found, _) = until(|| overflow(memory).front());
            assert!(found.key == key && (key == 0 || (found, memory.get(0)) == (record(key), key)));
            overflow(memory).pass(&found);
        }
    };
    model(3, write, read);
}

fn loan(memory: &ModelMemory) -> BufferLoan<'_, AtomicU64> {
    BufferLoan(memory.words.first_chunk::<LOAN_WORDS>().unwrap())
}

#[test]
fn each_piece_of_a_shared_copy_is_written_once_and_a_refusal_is_seen() {
    const OFFER: Offer = Offer { address: 99, piece: 1, slots: 0 };
    const REFUSAL: Refusal = Refusal { offset: 5, has_failed: true };
    let write = |memory: &ModelMemory| {
        let loan = loan(memory);
        assert_eq!(until(|| loan.offer(1)), OFFER);
        for piece in [1, 0].into_iter().take_while(|_| loan.claim().is_some()) {
            memory.set(piece, memory.get(piece) + 1);
            loan.finish_push(true);
        }
        wait(|| loan.acknowledged().load(Acquire) == 1);
        assert_eq!(loan.refusal(1), Some(REFUSAL));
    };
    let read = |memory: &ModelMemory| {
        let loan = loan(memory);
        loan.begin(2);
        loan.make_offer(1, OFFER);
        let own = (0..2).take_while(|_| loan.claim().is_some()).map(|piece| memory.set(piece, memory.get(piece) + 1));
        let pushes = 2 - own.count();
        wait(|| loan.pushes() == (pushes, false));
        assert_eq!([memory.get(0), memory.get(1)], [1, 1]);
        loan.refuse(1, REFUSAL);
        loan.acknowledged().store(1, Release);
    };
    model(2, write, read);
}

#[test]
fn a_slot_is_pushed_into_only_after_its_last_piece_is_reduced() {
    let write = |memory: &ModelMemory| {
        let loan = loan(memory);
        for piece in 0..2 {
            assert_eq!(until(|| loan.claim()), piece);
            memory.set(0, piece as u64 + 1);
            loan.finish_push(true);
        }
    };
    let read = |memory: &ModelMemory| {
        let loan = loan(memory);
        for piece in 1..=2 {
            loan.set_limit(piece);
            wait(|| loan.pushes().0 == piece);
            assert_eq!(memory.get(0), piece as u64);
        }
    };
    model(2, write, read);
}

#[test]
fn ranks_that_never_wait_change_plans_at_the_same_call() {
    fn calls(memory: &ModelMemory, rank: usize) -> Vec<Option<u64>> {
        let boards: Vec<_> = memory.words.chunks(EXCHANGE_WORDS).collect();
        let mut exchange = PlanExchange::default();
        exchange.open();
        // Rank 1 finds rank 0's board only after its first call.
        let mut plans = vec![exchange.pass_gate(Some(boards[0]).filter(|_| rank == 0)).map(|plan| plan[0])];
        exchange.post(boards[rank], boards[0], &[10 + rank as u64]);
        for _ in 0..2 {
            if rank == 0 && !exchange.is_sealed(boards[0]) && exchange.is_posted(boards[1]) {
                let sum = boards.iter().map(|board| exchange::samples(board, 1)[0]).sum();
                exchange.seal(boards[0], &[sum; PLAN_WORDS]);
            }
            plans.push(exchange.pass_gate(Some(boards[0])).map(|plan| plan[0]));
            if let Some(&Some(plan)) = plans.last() {
                assert!(plan == 21 || plan == 42);
                exchange.open();
                exchange.post(boards[rank], boards[0], &[plan]);
            }
        }
        plans
    }
    model(2 * EXCHANGE_WORDS / LINE_WORDS, |memory| calls(memory, 1), |memory| calls(memory, 0));
}

#[test]
fn a_place_is_not_cleared_while_a_peer_holds_it() {
    let own = |memory: &ModelMemory| {
        let table = BoardTable::new(&memory.words[..2]);
        table.release(table.take(1, |_| memory.set(0, 1)).unwrap());
        table.take(2, |_| memory.set(0, 2));
    };
    let peer = |memory: &ModelMemory| {
        let table = BoardTable::new(&memory.words[..2]);
        if let Some(place) = table.hold(1) {
            assert_eq!(memory.get(0), 1);
            table.release(place);
        }
    };
    model(1, own, peer);
}

#[test]
fn a_log_that_is_being_overwritten_is_never_read_torn() {
    let write = |memory: &ModelMemory| {
        let mut log = LogWriter::new(memory.words.first_chunk::<6>().unwrap());
        for number in 1..=3 {
            log.note(number, 10 * number);
        }
    };
    let read = |memory: &ModelMemory| {
        for (numbers, what) in call_log::read(&memory.words[..6]) {
            assert_eq!((10 * numbers.start(), 10 * numbers.end()), (what, what));
        }
    };
    model(1, write, read);
}
