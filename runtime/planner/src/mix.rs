//! Makes times comparable in a cell whose calls differ in length.
//!
//! Such a cell is raced on the class of calls that has weighed most so far. A trial lasts as many calls as it takes to meet
//! one of those, and its time is scaled to that class. In a cell that has a size, all calls are of the lightest class.

use crate::report::{CellTraffic, Timing, WEIGHT_CLASSES, weight_class};
use colltune_tuner::constants::{BYTES_PER_WEIGHT, LASTING_CALLS};

#[derive(Debug, Default)]
pub(crate) struct Mix {
    calls_by_class: [u64; WEIGHT_CLASSES],
    raced_class: usize,
    /// How often trials have been made twice as long.
    widenings: u32,
}

impl Mix {
    /// Says whether another class has come to dominate, so that the times so far no longer hold.
    pub fn observe(&mut self, traffic: &CellTraffic) -> bool {
        for (total, calls) in self.calls_by_class.iter_mut().zip(traffic.weighed) {
            *total += calls;
        }
        self.calls_by_class[0] += traffic.calls.saturating_sub(traffic.weighed.iter().sum());
        let heaviest = (0..WEIGHT_CLASSES).max_by_key(|&class| self.weight_of(class)).unwrap_or(0);
        // It has to outweigh all that is raced now, or two near-equal classes would take turns.
        let raced = (0..WEIGHT_CLASSES).filter(|class| class.abs_diff(self.raced_class) <= 1);
        let has_changed = self.weight_of(heaviest) > raced.map(|class| self.weight_of(class)).sum();
        if has_changed {
            (self.raced_class, self.widenings) = (heaviest, 0);
        }
        has_changed
    }

    fn weight_of(&self, class: usize) -> u128 {
        u128::from(self.calls_by_class[class]) << class
    }

    pub fn calls(&self) -> u64 {
        self.calls_by_class.iter().sum()
    }

    /// How many calls of the raced class would weigh as much as all calls so far.
    pub fn worth(&self) -> f64 {
        (0..WEIGHT_CLASSES).map(|class| self.weight_of(class)).sum::<u128>() as f64 / (1u64 << self.raced_class) as f64
    }

    /// About what a rank moves in a call of the raced class.
    pub fn raced_bytes(&self) -> u64 {
        ((1 << self.raced_class) - 1) * BYTES_PER_WEIGHT
    }

    /// The mean number of calls from one of the raced class to the next.
    pub fn spacing(&self) -> u32 {
        let heavy: u64 = self.calls_by_class[self.raced_class.saturating_sub(1)..].iter().sum();
        (self.calls() as f64 / heavy.max(1) as f64).round().clamp(1.0, LASTING_CALLS) as u32
    }

    /// The calls in a row that are likely to hold one of the raced class.
    pub fn trial_calls(&self) -> u32 {
        (self.spacing() << self.widenings).min(LASTING_CALLS as u32)
    }

    /// For when most trials have missed those calls, as they do where they come in bursts. Says whether trials can grow.
    pub fn widen(&mut self) -> bool {
        let can_grow = self.trial_calls() < LASTING_CALLS as u32;
        self.widenings += u32::from(can_grow);
        can_grow
    }

    /// What a call of the raced class would have taken. `None` if this one was too short to tell.
    pub fn scaled_ns(&self, timing: Timing) -> Option<u64> {
        let weight = 1.0 + timing.bytes as f64 / BYTES_PER_WEIGHT as f64;
        let ns = timing.ns as f64 * (1u64 << self.raced_class) as f64 / weight;
        (weight_class(timing.bytes) + 1 >= self.raced_class).then_some(ns.round() as u64)
    }
}
