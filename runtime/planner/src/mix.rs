//! Makes times comparable in a cell whose calls differ in length, and notices when its traffic changes.
//!
//! Each call has a *weight*: 1, and 1 more for each 4 KiB that it moves. A preset's *sample* is the total time of some
//! calls over their total weight, scaled to the cell's mean call. Those calls must hold their share of the long ones, or
//! the sample would miss where the time goes. In a cell that has a size, every call weighs 1 and is a sample by itself.

use crate::facts::{CellTraffic, Timing};
use colltune_algorithms::{Preset, PresetId};

/// Moving this much takes about as long as starting a call.
const BYTES_PER_WEIGHT: f64 = 4096.0;
/// The traffic has changed when the mean weight of a call has grown or shrunk by this factor.
const CHANGE: f64 = 4.0;
/// It is judged over calls that weigh this many times the longest, so that one more or less does not matter.
const WINDOW: f64 = 4.0;
/// Each change doubles the window, up to this many times, until it spans the phases of a program that alternates.
const MOST_DOUBLINGS: u32 = 16;

#[derive(Clone, Copy, Debug, Default)]
struct WeighedCalls {
    calls: f64,
    weight: f64,
    heaviest: f64,
}

impl WeighedCalls {
    fn add(&mut self, calls: u64, bytes: u64, largest_bytes: u64) {
        self.calls += calls as f64;
        self.weight += calls as f64 + bytes as f64 / BYTES_PER_WEIGHT;
        self.heaviest = self.heaviest.max(1.0 + largest_bytes as f64 / BYTES_PER_WEIGHT);
    }

    fn mean(&self) -> f64 {
        (self.weight / self.calls).max(1.0)
    }
}

/// One preset's timed calls that do not yet make a sample.
#[derive(Debug)]
struct Partial {
    preset: PresetId,
    ns: f64,
    calls: WeighedCalls,
}

#[derive(Debug, Default)]
pub(crate) struct Mix {
    has_mixed_sizes: bool,
    /// Rank 0's traffic since the last change, and in the window that is being filled.
    current: WeighedCalls,
    window: WeighedCalls,
    changes: u32,
    /// The timed calls since the last change. They give the bytes of the busiest rank, which may not be rank 0.
    timed: WeighedCalls,
    /// The weight to which samples are scaled. It is fixed by the first.
    scale: Option<f64>,
    partials: Vec<Partial>,
}

impl Mix {
    pub fn new(has_mixed_sizes: bool) -> Self {
        Self { has_mixed_sizes, ..Self::default() }
    }

    /// Says whether the traffic has changed, so that earlier samples no longer hold.
    pub fn observe(&mut self, traffic: CellTraffic) -> bool {
        if !self.has_mixed_sizes {
            return false;
        }
        self.window.add(traffic.calls, traffic.bytes, traffic.largest_call_bytes);
        let least_weight = WINDOW * self.current.heaviest * f64::from(1u32 << self.changes.min(MOST_DOUBLINGS));
        if self.window.weight < least_weight {
            return false;
        }
        let window = std::mem::take(&mut self.window);
        let growth = window.mean() / self.current.mean();
        if self.current.calls > 0.0 && !(1.0 / CHANGE..=CHANGE).contains(&growth) {
            *self = Self { current: window, changes: self.changes + 1, ..Self::new(true) };
            return true;
        }
        self.current.calls += window.calls;
        self.current.weight += window.weight;
        self.current.heaviest = self.current.heaviest.max(window.heaviest);
        false
    }

    /// The weight of a mean call.
    pub fn mean_weight(&self) -> f64 {
        self.current.mean()
    }

    /// A call's weight over that of the mean call to which samples are scaled.
    pub fn relative_weight(&self, timing: Timing) -> f64 {
        let bytes = if self.has_mixed_sizes { timing.bytes as f64 } else { 0.0 };
        (1.0 + bytes / BYTES_PER_WEIGHT) / self.scale.unwrap_or(self.current.mean())
    }

    /// The weight of all calls since the last change.
    pub fn total_weight(&self) -> f64 {
        self.current.weight
    }

    /// The calls in a row that are likely to make a sample.
    pub fn calls_per_sample(&self) -> usize {
        let spacing = |volume: WeighedCalls| volume.heaviest / volume.mean();
        (spacing(self.current).max(spacing(self.timed)).round() as usize).max(1)
    }

    /// Takes note of a plan's timed calls, before any is sampled.
    pub fn note(&mut self, times: &[Option<Timing>]) {
        if self.has_mixed_sizes {
            for timing in times.iter().flatten() {
                self.timed.add(1, timing.bytes, timing.bytes);
            }
        }
    }

    /// Takes calls of one preset, and gives the time of a mean call if they complete a sample.
    pub fn sample(&mut self, preset: &Preset, times: &[Option<Timing>]) -> Option<f64> {
        let earlier = self.partials.iter().position(|partial| partial.preset == preset.id);
        let mut partial = match earlier {
            Some(at) => self.partials.swap_remove(at),
            None => Partial { preset: preset.id, ns: 0.0, calls: WeighedCalls::default() },
        };
        for timing in times.iter().flatten() {
            let bytes = if self.has_mixed_sizes { timing.bytes } else { 0 };
            partial.ns += timing.ns as f64;
            partial.calls.add(1, bytes, bytes);
        }
        let is_enough = partial.calls.weight >= (self.current.heaviest.max(self.timed.heaviest) / 2.0).max(1.0);
        if !is_enough {
            self.partials.push(partial);
            return None;
        }
        // These calls fell between the long ones.
        if partial.calls.mean() < self.current.mean() / 2.0 {
            return None;
        }
        let scale = *self.scale.get_or_insert(self.current.mean().max(self.timed.mean()));
        Some(partial.ns / partial.calls.weight * scale)
    }
}
