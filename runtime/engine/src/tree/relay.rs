//! One rank's messages along the tree of a communicator.

use super::links::{TreeEdge, TreePlace};
use crate::clock::CommonClock;
use crate::group::Group;
use crate::job::Job;
use crate::key::{Key, scramble};
use crate::locks::lock;
use crate::mail::Mail;
use crate::waiter::Waiter;
use colltune_host::Letter;
use colltune_planner::constants::PINGS;
use serde::{Serialize, de::DeserializeOwned};

pub struct Relay {
    job: &'static Job,
    pub place: TreePlace,
    pub clock: CommonClock,
    /// Of the present step's messages.
    label: u64,
    sending: Vec<Letter>,
    expected: Vec<u32>,
}

impl Relay {
    pub fn new(job: &'static Job, key: Key, group: &Group) -> Self {
        let (place, clock) = (TreePlace::new(group, &job.machine.places), *lock(&job.clock));
        Self { job, place, clock, label: key.word(), sending: Vec::new(), expected: Vec::new() }
    }

    /// Starts a step that takes `message` over the edges of one level. It never waits. All ranks start the
    /// same steps, and finish each before the next.
    pub fn start(&mut self, goes_up: bool, level: u32, message: &impl Serialize) {
        self.label = scramble(self.label);
        let parent = self.place.parent.iter().map(|edge| (edge, goes_up));
        let edges = parent.chain(self.place.children.iter().map(|edge| (edge, !goes_up)));
        for (edge, sends) in edges.filter(|(edge, _)| edge.level == level) {
            if sends {
                self.sending.push(Mail::send(self.job.outside, edge.peer, self.label, message));
            } else {
                self.job.mail.expect(self.job.outside, edge.peer);
                self.expected.push(edge.peer);
            }
        }
    }

    /// Waits for the step's messages, and gives those that came.
    pub fn finish<T: DeserializeOwned>(&mut self) -> Vec<T> {
        let (job, label, mut received) = (self.job, self.label, Vec::new());
        wait_until(job, || {
            self.expected.retain(|&peer| job.mail.collect(peer, label).map(|it| received.push(it)).is_none());
            self.sending.retain_mut(|letter| letter.poll().is_none());
            self.expected.is_empty() && self.sending.is_empty()
        });
        received
    }

    /// The greatest of all ranks' numbers. It waits for all of them.
    pub fn meet(&mut self, mut number: u64) -> u64 {
        let depth = self.place.depth;
        for (goes_up, level) in
            (1..=depth).rev().map(|level| (true, level)).chain((1..=depth).map(|level| (false, level)))
        {
            self.start(goes_up, level, &number);
            number = self.finish().into_iter().fold(number, u64::max);
        }
        number
    }

    /// Sets all ranks' clocks by the root's, as in Cristian's algorithm (1989). It waits for a rank's parent and children.
    pub fn compare_clocks(&mut self) {
        self.label = scramble(self.label);
        let outside = self.job.outside;
        match self.place.parent {
            Some(TreeEdge { peer, crosses_nodes: true, .. }) => {
                let mut best = (u64::MAX, 0, 0);
                for _ in 0..PINGS {
                    let sent_ns = outside.now_ns();
                    self.send(peer, &best.0);
                    let (common_ns, received_ns) = (self.receive(peer), outside.now_ns());
                    best = best.min((received_ns - sent_ns, sent_ns.midpoint(received_ns), common_ns));
                }
                self.clock.set(best.1, best.2, best.0);
            }
            Some(TreeEdge { peer, .. }) => self.clock = self.receive(peer),
            None => {}
        }
        let round_trip_ns = self.answer_pings();
        if self.place.parent.is_none() {
            let now_ns = outside.now_ns();
            self.clock.set(now_ns, self.clock.common_ns(now_ns), round_trip_ns);
        }
        for child in self.place.children.clone().into_iter().filter(|child| !child.crosses_nodes) {
            self.send(child.peer, &{ self.clock });
        }
        self.finish::<()>();
    }

    /// Serves the children on other nodes side by side. Gives the longest of their quickest round trips.
    fn answer_pings(&mut self) -> u64 {
        let (job, mut round_trip_ns) = (self.job, 0);
        let far = self.place.children.iter().filter(|child| child.crosses_nodes);
        let mut pings_left: Vec<_> = far.map(|child| (child.peer, PINGS)).collect();
        pings_left.iter().for_each(|&(peer, _)| job.mail.expect(job.outside, peer));
        wait_until(job, || {
            pings_left.retain_mut(|(peer, left)| {
                let Some(quickest_ns) = job.mail.collect::<u64>(*peer, self.label) else { return true };
                self.send(*peer, &self.clock.common_ns(job.outside.now_ns()));
                *left -= 1;
                if *left == 0 {
                    round_trip_ns = quickest_ns.max(round_trip_ns);
                } else {
                    job.mail.expect(job.outside, *peer);
                }
                *left > 0
            });
            pings_left.is_empty()
        });
        round_trip_ns
    }

    fn send(&mut self, to: u32, message: &impl Serialize) {
        self.sending.push(Mail::send(self.job.outside, to, self.label, message));
    }

    fn receive<T: DeserializeOwned>(&mut self, from: u32) -> T {
        self.job.mail.expect(self.job.outside, from);
        self.expected.push(from);
        self.finish().pop().expect("it was waited for")
    }
}

fn wait_until(job: &Job, mut is_done: impl FnMut() -> bool) {
    let mut waiter = Waiter::new(job);
    while !is_done() {
        waiter.pause();
    }
}
