//! A schedule as the simulated program runs it: only what takes simulated time.

use crate::cases::{Case, scheduler};
use colltune_algorithms::{Call, PlayedRound, Player, Preset, Schedule, Step, Topology, rehearse};
use colltune_tunefmt::Kind;
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;

/// In the order of `enum action` in `simulated/job.c`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    Send,
    Receive,
    ReceiveReduce,
    ChainedReceiveReduce,
    LocalReduce,
    EndRound,
    End,
    /// Its `bytes` are the number of slots.
    HandleSlots,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Event {
    pub action: Action,
    pub peer: u32,
    pub bytes: u64,
}

fn marker(action: Action) -> Event {
    Event { action, peer: 0, bytes: 0 }
}

/// Each rank's events in a case.
pub fn of_all_ranks(preset: &Preset, case: &Case, topology: &Topology) -> Vec<Vec<Event>> {
    let ranks = 0..topology.ranks();
    if !case.is_irregular() {
        return ranks.map(scheduler(preset, topology, case.bytes)).map(|schedule| events(&schedule)).collect();
    }
    let mut players: Vec<Player> = ranks.map(|rank| player(preset, case, topology, rank)).collect();
    assert_eq!(rehearse(&mut players), Ok(true), "{} does not come to its end", preset.name);
    players.iter().map(|player| played_events(&player.played)).collect()
}

/// Tells whether a saved time still holds.
pub fn hash(events: &[Vec<Event>]) -> u32 {
    FxBuildHasher.hash_one(events) as u32
}

fn player(preset: &Preset, case: &Case, topology: &Topology, rank: u32) -> Player {
    let (kind, all) = (case.kind, topology.ranks());
    let [readers, sources] = match (kind, if rank == 0 { all } else { 0 }) {
        (Kind::Gatherv, on_root) => [1, on_root],
        (Kind::Scatterv, on_root) => [on_root, 1],
        _ => [all, all],
    };
    let send_blocks: &Vec<u64> = &(0..readers).map(|to| case.block(rank, to)).collect();
    let receive_blocks: &Vec<u64> = &(0..sources).map(|from| case.block(from, rank)).collect();
    let blocks = [send_blocks, receive_blocks].map(|lens| lens.iter().map(|&len| vec![0; len as usize]).collect());
    let (root, bytes, unit, in_place, neighbors) = (0, 0, 1, false, None);
    let call = Call { kind, rank, topology, root, bytes, unit, in_place, send_blocks, receive_blocks, neighbors };
    Player::new(preset, &call, blocks)
}

fn played_events(rounds: &[PlayedRound]) -> Vec<Event> {
    let mut events = Vec::new();
    for PlayedRound { slots_handled, sends, receives } in rounds {
        if *slots_handled > 0 {
            events.extend([Event { bytes: *slots_handled, ..marker(Action::HandleSlots) }, marker(Action::EndRound)]);
        }
        events.extend(sends.iter().map(|&(peer, bytes)| Event { action: Action::Send, peer, bytes }));
        events.extend(receives.iter().map(|&(peer, bytes)| Event { action: Action::Receive, peer, bytes }));
        if sends.len() + receives.len() > 0 {
            events.push(marker(Action::EndRound));
        }
    }
    events.push(marker(Action::End));
    events
}

/// A publish becomes a send to each reader. Copies are left out, since SimGrid charges the selectors for none.
pub fn events(schedule: &Schedule) -> Vec<Event> {
    let mut events = Vec::with_capacity(schedule.steps.len() + schedule.round_ends.len() + 1);
    for round in schedule.rounds() {
        let before = events.len();
        for (at, step) in round.iter().enumerate() {
            let (action, peers, bytes) = match step {
                Step::Send { data, .. } | Step::Publish { data, .. } => (Action::Send, step.readers(), data.len),
                Step::Receive { from, into } => (Action::Receive, std::slice::from_ref(from), into.len),
                Step::ReceiveReduce { from, into, .. } => {
                    let is_chained = at > 0 && step.continues(&round[at - 1]);
                    let action = if is_chained { Action::ChainedReceiveReduce } else { Action::ReceiveReduce };
                    (action, std::slice::from_ref(from), into.len)
                }
                Step::Reduce { into, .. } => (Action::LocalReduce, &[0][..], into.len),
                Step::Copy { .. } => continue,
            };
            events.extend(peers.iter().map(|&peer| Event { action, peer, bytes }));
        }
        if events.len() > before {
            events.push(marker(Action::EndRound));
        }
    }
    events.push(marker(Action::End));
    events
}
