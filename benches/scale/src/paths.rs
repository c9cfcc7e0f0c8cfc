//! The longest path through all ranks' steps.

use rustc_hash::FxHashMap;
use std::collections::VecDeque;

/// When each message that has not been received yet was sent.
#[derive(Default)]
pub struct InFlight {
    sent_at: FxHashMap<(u32, u32), VecDeque<f64>>,
    woken: Vec<u32>,
}

impl InFlight {
    pub fn send(&mut self, from: u32, to: u32, time: f64) {
        self.sent_at.entry((from, to)).or_default().push_back(time);
        self.woken.push(to);
    }

    pub fn receive(&mut self, from: u32, to: u32) -> Option<f64> {
        self.sent_at.get_mut(&(from, to))?.pop_front()
    }
}

/// Offers each rank's steps in order to `take`, which returns false for a receive whose message has not been sent. That
/// step is offered again later.
pub fn walk<S>(steps: &[Vec<S>], mut take: impl FnMut(u32, &S, &mut InFlight) -> bool) {
    let mut in_flight = InFlight { woken: (0..steps.len() as u32).collect(), ..InFlight::default() };
    let mut next = vec![0; steps.len()];
    while let Some(rank) = in_flight.woken.pop() {
        let at = &mut next[rank as usize];
        while steps[rank as usize].get(*at).is_some_and(|step| take(rank, step, &mut in_flight)) {
            *at += 1;
        }
    }
    assert!(steps.iter().zip(next).all(|(steps, at)| at == steps.len()), "the schedules deadlock");
}
