//! Finds the places in the program whose calls take the time.
//!
//! A walk up the stack takes microseconds, but it sees past a Fortran binding. So it is made for every long call, and
//! for the short ones at random points of their summed time.

use colltune_platform::{file_and_address, loader::in_same_library, visit_callers};
use colltune_tunefmt::profile::{StackFrame, build_stamp};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// A function's first calls all count as long, so that a short program is seen whole.
const FIRST_CALLS: u64 = 32;
/// After those, a call is long from this share of its function's time so far, within these bounds. The walks then take
/// about a hundredth of the time in MPI at first, and ever less.
const LONG_SHARE: u64 = 512;
const LEAST_LONG_NS: u64 = 200_000;
const MOST_LONG_NS: u64 = 10_000_000;
/// The call's own place, and its caller's.
const FRAMES: usize = 2;
/// In case a damaged stack leads in a circle.
const MOST_STEPS: usize = 64;

/// By function and frames.
pub type SiteTimes = BTreeMap<(String, Vec<StackFrame>), u64>;

/// One function's.
#[derive(Clone, Default)]
struct SiteSampler {
    long_ns: u64,
    /// The time of short calls since the last sample of them, and at which the next is due.
    pending_ns: u64,
    due_ns: u64,
    samples: u64,
    sampled_ns: u64,
}

impl SiteSampler {
    /// The time that this call is to stand for, if it is sampled.
    #[inline(always)]
    fn offer(&mut self, ns: u64) -> Option<u64> {
        if ns < self.long_ns && self.pending_ns + ns < self.due_ns {
            self.pending_ns += ns;
            return None;
        }
        Some(self.take(ns))
    }

    #[cold]
    fn take(&mut self, ns: u64) -> u64 {
        let is_long = ns >= self.long_ns;
        let weight = if is_long { ns } else { self.due_ns };
        self.samples += 1;
        self.sampled_ns += weight;
        if self.samples >= FIRST_CALLS {
            self.long_ns = (self.sampled_ns / LONG_SHARE).clamp(LEAST_LONG_NS, MOST_LONG_NS);
        }
        if !is_long {
            self.pending_ns = self.pending_ns + ns - weight;
        }
        if !is_long || self.due_ns == 0 {
            // Scrambled, so that the picks do not fall into step with the program's loop.
            self.due_ns = self.long_ns + (self.samples.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) % self.long_ns.max(1);
        }
        weight
    }
}

#[derive(Default)]
pub struct Sites {
    /// By the function's place in the recorder.
    samplers: Vec<SiteSampler>,
    /// By return address; `None` inside colltune and MPI.
    frames: FxHashMap<usize, Option<StackFrame>>,
    /// By the function's place and return addresses, of which 0 is none.
    times: FxHashMap<(u16, [usize; FRAMES]), u64>,
}

impl Sites {
    pub fn admit_function(&mut self) {
        self.samplers.push(SiteSampler::default());
    }

    /// Comes inside the call.
    #[inline(always)]
    pub fn offer(&mut self, function: u16, ns: u64) {
        if let Some(weight) = self.samplers[usize::from(function)].offer(ns) {
            self.charge_caller(function, weight);
        }
    }

    #[cold]
    fn charge_caller(&mut self, function: u16, ns: u64) {
        let (mut addresses, mut found, mut steps) = ([0; FRAMES], 0, 0);
        visit_callers(&mut |address| {
            if self.frames.entry(address).or_insert_with(|| programs_frame(address)).is_some() {
                addresses[found] = address;
                found += 1;
            }
            steps += 1;
            found < FRAMES && steps < MOST_STEPS
        });
        if found > 0 {
            *self.times.entry((function, addresses)).or_default() += ns;
        }
    }

    pub fn times(&self, name_of: impl Fn(usize) -> String) -> SiteTimes {
        let mut times = SiteTimes::new();
        for ((function, addresses), ns) in &self.times {
            let frames = addresses.iter().filter_map(|address| self.frames.get(address)?.clone()).collect();
            *times.entry((name_of(usize::from(*function)), frames)).or_default() += ns;
        }
        times
    }
}

fn programs_frame(address: usize) -> Option<StackFrame> {
    if in_same_library(address, (programs_frame as *const ()).addr()) {
        return None;
    }
    let (object, address) = file_and_address(address)?;
    let is_mpis = ["libmpi", "libpmpi"]
        .iter()
        .any(|prefix| object.file_name().is_some_and(|name| name.to_string_lossy().starts_with(prefix)));
    (!is_mpis).then(|| StackFrame {
        stamp: build_stamp(&object).unwrap_or(0),
        object: object.to_string_lossy().into(),
        address,
        ..StackFrame::default()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_place_of_a_loop_gets_its_share_and_a_stall_counts_in_full() {
        let (mut sampler, mut charged) = (SiteSampler::default(), [0; 4]);
        for step in 0..1_000_000 {
            let stall = (step == 876_543).then_some((3, 30_000_000));
            for (place, ns) in [(0, 100), (1, 300), (2, 1600)].into_iter().chain(stall) {
                charged[place] += sampler.offer(ns).unwrap_or(0);
            }
        }
        for (charged, millis) in charged.into_iter().zip([100, 300, 1600]) {
            assert!(charged.abs_diff(millis * 1_000_000) < 50_000_000, "{charged} for {millis} ms");
        }
        assert!(charged[3] == 30_000_000 && sampler.samples < 3000, "{charged:?} in {}", sampler.samples);
    }
}
