//! Times that a preset cannot beat in the simulation. One whose bound is above the best time so far need not be run.

use crate::{
    cases::Case,
    messages::{Action, Event},
    paths,
    platform::*,
};

/// The time that one rank is busy.
pub fn of_one_rank(events: &[Event]) -> f64 {
    events.iter().map(busy_seconds).sum()
}

/// The time that rank 0 is busy if each short block is a message of its own.
pub fn of_unbundled_alltoallv(case: &Case) -> f64 {
    let blocks = (1..case.layout.ranks).flat_map(|peer| [case.block(0, peer), case.block(peer, 0)]);
    blocks.filter(|bytes| (1..EAGER_BYTES).contains(bytes)).count() as f64 * MESSAGE_SECONDS
}

fn busy_seconds(&Event { action, bytes, .. }: &Event) -> f64 {
    let receiving = if bytes < EAGER_BYTES { MESSAGE_SECONDS } else { 0.0 };
    let reducing = bytes as f64 * REDUCE_SECONDS_PER_BYTE;
    match action {
        Action::Send => MESSAGE_SECONDS,
        Action::Receive => receiving,
        Action::ReceiveReduce | Action::ChainedReceiveReduce => receiving + reducing,
        Action::LocalReduce => reducing,
        Action::HandleSlots => bytes as f64 * SLOT_SECONDS,
        Action::EndRound | Action::End => 0.0,
    }
}

#[derive(Clone, Default)]
struct RankClock {
    now: f64,
    round_start: f64,
    /// The bytes of this round's long messages that leave and that enter the node. They move only within the round.
    far_bytes: [u64; 2],
}

/// For a node or a group of nodes: the earliest start and the bytes of each message that leaves it, and that enters it.
#[derive(Clone, Default)]
struct Crossings([Vec<(f64, u64)>; 2]);

impl Crossings {
    fn note(domains: &mut [Self], [from, to]: [u32; 2], start: f64, bytes: u64) {
        if from != to {
            domains[from as usize].0[0].push((start, bytes));
            domains[to as usize].0[1].push((start, bytes));
        }
    }

    /// After any moment, the links must still carry all messages that cannot start before it.
    fn drained(self, links: u32) -> f64 {
        let mut latest = 0.0_f64;
        for mut messages in self.0 {
            messages.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
            let mut remaining = 0;
            for (start, bytes) in messages {
                remaining += bytes;
                latest = latest.max(start + transfer_seconds(true, remaining / u64::from(links)));
            }
        }
        latest
    }
}

/// The longest path if all routes were the shortest and only a rank's own messages shared its link, or else the time
/// when the links of the busiest node or group of nodes could be done.
pub fn of_all_ranks(&Case { layout, platform, .. }: &Case, events: &[Vec<Event>]) -> f64 {
    let (group_nodes, group_links) = platform.group(layout.nodes);
    let mut clocks = vec![RankClock::default(); events.len()];
    let mut nodes = vec![Crossings::default(); layout.nodes as usize];
    let mut groups = vec![Crossings::default(); layout.nodes.div_ceil(group_nodes) as usize];
    paths::walk(events, |rank, event, in_flight| {
        let (clock, ends) = (&mut clocks[rank as usize], [event.peer, rank].map(|rank| layout.node_of(rank)));
        let (is_far, is_long) = (ends[0] != ends[1], event.bytes >= EAGER_BYTES);
        let far_bytes = if is_far && is_long { event.bytes } else { 0 };
        match event.action {
            Action::Send => {
                in_flight.send(rank, event.peer, clock.now + MESSAGE_SECONDS);
                clock.far_bytes[0] += far_bytes;
            }
            Action::Receive | Action::ReceiveReduce | Action::ChainedReceiveReduce => {
                let Some(sent) = in_flight.receive(event.peer, rank) else { return false };
                let opened = if event.action == Action::ChainedReceiveReduce { clock.now } else { clock.round_start };
                let start = if is_long { sent.max(opened) } else { sent };
                clock.now = clock.now.max(start + transfer_seconds(is_far, event.bytes));
                clock.far_bytes[1] += far_bytes;
                Crossings::note(&mut nodes, ends, start, event.bytes);
                Crossings::note(&mut groups, ends.map(|node| node / group_nodes), start, event.bytes);
            }
            Action::EndRound => {
                let busiest = clock.far_bytes[0].max(clock.far_bytes[1]);
                let drained = clock.round_start + if busiest > 0 { transfer_seconds(true, busiest) } else { 0.0 };
                let now = clock.now.max(drained);
                *clock = RankClock { now, round_start: now, far_bytes: [0; 2] };
            }
            Action::LocalReduce | Action::HandleSlots | Action::End => {}
        }
        clock.now += busy_seconds(event);
        true
    });
    let nodes = nodes.into_iter().map(|node| node.drained(1));
    let groups = groups.into_iter().map(|group| group.drained(group_links));
    clocks.iter().map(|clock| clock.now).chain(nodes).chain(groups).fold(0.0, f64::max)
}

fn transfer_seconds(is_far: bool, bytes: u64) -> f64 {
    match is_far {
        true => 2.0 * LINK_SECONDS + bytes as f64 / LINK_BYTES_PER_SECOND,
        false => NODE_SECONDS + bytes as f64 / NODE_BYTES_PER_SECOND,
    }
}
