//! A schedule as the simulated program runs it: only what takes simulated time.

use colltune_algorithms::{Schedule, Step};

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
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Event {
    pub action: Action,
    pub peer: u32,
    pub bytes: u64,
}

/// A publish becomes a send to each reader. Copies are left out, since SimGrid charges the selectors for none.
pub fn events(schedule: &Schedule) -> Vec<Event> {
    let marker = |action| Event { action, peer: 0, bytes: 0 };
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
