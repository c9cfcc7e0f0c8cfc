//! Random traffic on many communicators, in seeded interleavings and on threads.
//!
//! Each communicator has a script of messages, and each rank plays its part in that order. That ends even if every send
//! waits for its readers, so any lasting stall is the channel's fault.

use super::fixtures::{LaidBuffer, Random, SendKept, UNTOUCHED, channels, contents, nodes, sum_of_bytes};
use crate::{Channel, Delivery, Incoming, Node, Outgoing, Progress, Route, Sink, Span, SpanSink};
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

#[derive(Clone)]
struct ScriptedMessage {
    seed: u64,
    writer: u32,
    readers: Vec<u32>,
    len: usize,
    route: Route,
}

const RUNS: [Option<usize>; 6] = [None, None, None, None, Some(40), Some(1100)];

fn message(random: &mut Random, members: u32, longest: usize) -> ScriptedMessage {
    // Few writers make for long streams, in which the order is at stake.
    let writer = random.below(members.min(3) as usize) as u32;
    let others = (0..members).filter(|&peer| peer != writer);
    let readers: Vec<u32> = match random.below(8) {
        0..3 => others.collect(),
        3 => others.take(5).collect(),
        4 => others.filter(|_| random.below(4) > 0).collect(),
        _ => others.skip(random.below(members as usize - 1)).take(1).collect(),
    };
    let bound = random.pick(&[9, 9, 57, 57, 230, 230, 5000, 5000, longest]);
    let routes = [
        Route::Ring(2048),
        Route::Ring(32 << 10),
        Route::SingleCopy(8192),
        Route::SingleCopy(1 << 20),
        Route::UnaidedCopy(64 << 10),
    ];
    let route = if random.below(20) == 0 { Route::Elsewhere } else { random.pick(&routes) };
    ScriptedMessage { seed: random.0, writer, readers, len: random.below(bound), route }
}

enum PlayerStep {
    Send { buffer: LaidBuffer, state: Outgoing },
    Receive { buffer: LaidBuffer, expected: Vec<u8>, reduces: bool, ready: usize, state: Incoming },
}

/// One rank's part in one communicator.
struct Player {
    node: &'static Node,
    channel: Option<Channel>,
    own: u32,
    script: VecDeque<ScriptedMessage>,
    step: Option<PlayerStep>,
    tries_whole: bool,
    random: Random,
}

impl Player {
    fn prepare(&mut self, message: &ScriptedMessage) -> PlayerStep {
        let (run, mut packed) = (self.random.pick(&RUNS), contents(message.seed, message.len));
        self.tries_whole = run.is_none() && self.random.below(3) > 0;
        if message.writer == self.own {
            self.tries_whole &= message.len < 5000 && message.route != Route::Elsewhere;
            return PlayerStep::Send { buffer: LaidBuffer::new(&packed, run), state: Outgoing::default() };
        }
        let (room, reduces) =
            (message.len + self.random.pick(&[0, 0, 0, 1, 300]), run.is_none() && self.random.below(2) == 0);
        if reduces {
            packed = packed.iter().map(|byte| byte.wrapping_add(UNTOUCHED)).collect();
        }
        if message.route == Route::Elsewhere {
            packed.clear();
        }
        packed.resize(room, UNTOUCHED);
        let (buffer, expected) = (LaidBuffer::new(&vec![UNTOUCHED; room], run), LaidBuffer::new(&packed, run).bytes);
        PlayerStep::Receive {
            buffer,
            expected,
            reduces,
            ready: self.random.pick(&[0, room, room]),
            state: Incoming::default(),
        }
    }

    /// Says whether it has finished a message.
    fn poll(&mut self) -> bool {
        let Some(message) = self.script.front().cloned() else { return false };
        let mut step = self.step.take().unwrap_or_else(|| self.prepare(&message));
        let (channel, is_idle) = (self.channel.as_mut().unwrap(), self.random.below(4) > 0);
        channel.set_label(message.seed as u16);
        if self.random.below(16) == 0 || self.node.take_shortage(0) {
            channel.give_up_idle_mailboxes();
        }
        if self.random.below(64) == 0 {
            channel.ask_for_room();
        }
        self.node.make_room_for_writers();
        let is_done = match &mut step {
            PlayerStep::Send { buffer, .. } if self.tries_whole => {
                self.tries_whole = false;
                channel.send_whole(&message.readers, buffer.data().dense().unwrap())
            }
            PlayerStep::Send { buffer, state } => {
                channel.send_kept(state, &message.readers, buffer.data(), message.route, is_idle) == Progress::Done
            }
            PlayerStep::Receive { buffer, expected, reduces, ready, state } => {
                let into = buffer.data();
                let reduction = into.dense().filter(|_| *reduces).map(|with| (sum_of_bytes(), with));
                let is_done = if self.tries_whole {
                    let sink = SpanSink { into: into.dense().unwrap(), reduction, incoming_is_left: true };
                    let delivery = channel.receive_whole(message.writer, sink, 2);
                    self.tries_whole = delivery == Delivery::Absent;
                    delivery == Delivery::Done
                } else {
                    *ready = into.len().min(*ready + self.random.below(40_000));
                    let sink = Sink { into, reduction, incoming_is_left: false };
                    // SAFETY: the buffer stays in the step until the message is done.
                    let progress = unsafe { channel.receive(state, message.writer, &sink, *ready, is_idle) }.unwrap();
                    assert!(state.received() <= *ready || state.is_elsewhere());
                    if progress == Progress::Done {
                        assert_eq!(state.received(), message.len);
                        assert_eq!(state.is_elsewhere(), message.route == Route::Elsewhere);
                    }
                    progress == Progress::Done
                };
                assert!(!is_done || buffer.bytes == *expected, "{} bytes by {:?} differ", message.len, message.route);
                is_done
            }
        };
        if !is_done {
            self.step = Some(step);
            return false;
        }
        self.script.pop_front();
        if self.script.is_empty() {
            // Its last messages may still be unread.
            self.channel = None;
        }
        true
    }
}

struct RandomTraffic {
    ranks: usize,
    communicators: u64,
    messages: usize,
    longest: usize,
}

impl RandomTraffic {
    /// The players, communicator by communicator.
    fn players(&self, nodes: &'static [Node], seed: u64) -> Vec<Player> {
        let (mut random, mut players) = (Random(seed), Vec::new());
        for key in 1..=self.communicators {
            let mut members: Vec<u32> = (0..self.ranks as u32).collect();
            members[1..].rotate_left(random.below(self.ranks - 1));
            let members: Arc<[u32]> = members.into();
            let script: Vec<_> =
                (0..self.messages).map(|_| message(&mut random, self.ranks as u32, self.longest)).collect();
            for (own, &rank) in (0..).zip(members.iter()) {
                let node = &nodes[rank as usize];
                let has_part = |message: &&ScriptedMessage| message.writer == own || message.readers.contains(&own);
                players.push(Player {
                    node,
                    channel: Some(Channel::new(node, key, members.clone(), own as usize)),
                    own,
                    script: script.iter().filter(has_part).cloned().collect(),
                    step: None,
                    tries_whole: false,
                    random: Random(random.below(1 << 30) as u64),
                });
            }
        }
        players
    }
}

fn is_over(players: &[&mut Player]) -> bool {
    players.iter().all(|player| player.script.is_empty())
}

/// Polls in random bursts, until all are done or none has finished a message for long. Says whether all are done.
fn interleave(players: &mut [&mut Player], random: &mut Random, patience: usize) -> bool {
    let mut fruitless = 0;
    while !is_over(players) && fruitless < patience {
        fruitless += 1;
        for _ in 0..players.len() {
            let player = &mut players[random.below(players.len())];
            for _ in 0..random.pick(&[1, 1, 2, 12]) {
                if player.poll() {
                    fruitless = 0;
                }
            }
        }
    }
    is_over(players)
}

fn play(job: &RandomTraffic, seed: u64, prepare: impl Fn(&[Node])) {
    let nodes = nodes(job.ranks);
    prepare(nodes);
    let mut players = job.players(nodes, seed);
    assert!(interleave(&mut Vec::from_iter(&mut players), &mut Random(seed), 20_000), "seed {seed} is stuck");
}

#[test]
fn messages_of_every_length_layout_and_route_arrive_whole_and_in_order() {
    for seed in 0..3 {
        play(&RandomTraffic { ranks: 2, communicators: 2, messages: 100, longest: 3_000_000 }, seed, |_| {});
        play(&RandomTraffic { ranks: 7, communicators: 2, messages: 150, longest: 150_000 }, seed, |_| {});
    }
}

#[test]
fn messages_arrive_when_the_system_refuses_single_copies_one_way_or_both() {
    for seed in 0..3 {
        let job = RandomTraffic { ranks: 3, communicators: 12, messages: 10, longest: 2_000_000 };
        play(&job, seed, |nodes| nodes[..1 + seed as usize % 3].iter().for_each(Node::forbid_copies));
    }
}

#[test]
fn more_communicators_than_mailboxes_share_them() {
    for seed in 0..3 {
        play(&RandomTraffic { ranks: 7, communicators: 60, messages: 20, longest: 40_000 }, seed, |_| {});
    }
}

#[test]
fn a_node_of_256_ranks_carries_a_dozen_communicators() {
    play(&RandomTraffic { ranks: 256, communicators: 12, messages: 8, longest: 20_000 }, 1, |_| {});
}

#[test]
fn communicators_that_stall_with_unread_messages_starve_no_other() {
    for seed in 0..3 {
        let job = RandomTraffic { ranks: 7, communicators: 100, messages: 12, longest: 100_000 };
        let nodes = nodes(job.ranks);
        let (mut players, mut random) = (job.players(nodes, seed), Random(seed));
        let (stalled, busy) = players.split_at_mut(90 * job.ranks);
        // Rank 0 leaves a message in each of its mailboxes, and data in each of its rings.
        let mut clogs: Vec<_> = (1000..1100).map(|key| channels(nodes, key).swap_remove(0)).collect();
        for (index, clog) in clogs.iter_mut().enumerate() {
            let mut bytes = contents(0, if index < 4 { 1000 } else { 8 });
            for readers in [&[1, 2, 3, 4, 5, 6][..], &[1, 2, 3], &[4, 5, 6]] {
                clog.send_whole(readers, Span::of_bytes(&mut bytes));
            }
        }
        // Other communicators wait for rank 0 all the while.
        let mut waiting: Vec<_> = stalled.iter_mut().filter(|player| player.own != 0).take(60).collect();
        let mut busy = Vec::from_iter(busy);
        let mut rounds = 0;
        while !interleave(&mut busy, &mut random, 2) {
            interleave(&mut waiting, &mut random, 1);
            rounds += 1;
            assert!(rounds < 50_000, "seed {seed} is stuck");
        }
        let written = &nodes[0].words(nodes[0].geometry.pair(0, 1).overflow_written, 1)[0];
        assert!(written.load(Relaxed) > 0, "the overflow queue was not needed");
    }
}

#[test]
fn threads_drive_the_communicators_of_one_rank_at_once() {
    const THREADS: usize = 3;
    let job = RandomTraffic { ranks: 7, communicators: 50, messages: 30, longest: 200_000 };
    let mut players = job.players(nodes(job.ranks), 9);
    let mut shares: [Vec<&mut Player>; THREADS] = Default::default();
    for (index, player) in players.iter_mut().enumerate() {
        shares[index % THREADS].push(player);
    }
    std::thread::scope(|scope| {
        for mut share in shares {
            scope.spawn(move || {
                let (mut random, start) = (Random(0), std::time::Instant::now());
                while !interleave(&mut share, &mut random, 1) {
                    assert!(start.elapsed().as_secs() < 600, "the threads are stuck");
                    std::thread::yield_now();
                }
            });
        }
    });
}
