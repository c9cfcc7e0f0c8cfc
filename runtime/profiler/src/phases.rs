//! The run as a bounded number of equal stretches of time. When it outgrows them, neighbours are joined.

use colltune_tunefmt::profile::{PHASES, Tally, Traffic};
use serde::{Deserialize, Serialize};
use std::ops::AddAssign;

/// The first phases last about a millisecond.
const FIRST_SHIFT: u32 = 20;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Stretch {
    pub tally: Tally,
    /// The sum of the times' bits as `f32`s, which are close to their logarithms and cost little to find.
    log_sum: u64,
}

/// A conversion would set the application's flag for an inexact result.
#[inline(always)]
fn float_bits(ns: u64) -> u64 {
    let zeros = ns.max(1).leading_zeros();
    u64::from(127 + 63 - zeros) << 23 | (ns << zeros >> 40) & 0x7F_FFFF
}

impl Stretch {
    pub fn typical_ns(&self) -> u64 {
        self.log_sum.checked_div(self.tally.calls).map_or(0, |bits| f32::from_bits(bits as u32) as u64)
    }
}

impl AddAssign for Stretch {
    fn add_assign(&mut self, other: Self) {
        self.tally += other.tally;
        self.log_sum = self.log_sum.saturating_add(other.log_sum);
    }
}

pub struct Phases {
    started_ns: u64,
    /// A phase lasts two to this power of nanoseconds.
    pub shift: u32,
    current: usize,
    pub functions: Vec<[Stretch; PHASES]>,
    pub traffic: [Traffic; PHASES],
    pub outside_ns: [u64; PHASES],
    pub inside_ns: u64,
    pub is_recording: bool,
    /// Time up to here is accounted for.
    reached_ns: u64,
    /// The end of the current phase, or 0 in a pause.
    recording_until_ns: u64,
}

impl Phases {
    pub fn new(started_ns: u64) -> Self {
        let (traffic, outside_ns, functions) = Default::default();
        Self {
            started_ns,
            shift: FIRST_SHIFT,
            current: 0,
            functions,
            traffic,
            outside_ns,
            inside_ns: 0,
            is_recording: true,
            reached_ns: 0,
            recording_until_ns: 0,
        }
    }

    /// Accounts for the time up to a call's exit. Of threads that are in calls at once, each adds what is new.
    #[inline(always)]
    pub fn pass(&mut self, [entry_ns, exit_ns]: [u64; 2]) {
        let (entry_ns, exit_ns) = (entry_ns.saturating_sub(self.started_ns), exit_ns.saturating_sub(self.started_ns));
        if entry_ns < self.reached_ns || exit_ns >= self.recording_until_ns {
            return self.pass_across_phases(entry_ns, exit_ns);
        }
        self.outside_ns[self.current] += entry_ns - self.reached_ns;
        self.inside_ns += exit_ns - entry_ns;
        self.reached_ns = exit_ns;
    }

    #[cold]
    fn pass_across_phases(&mut self, entry_ns: u64, exit_ns: u64) {
        while exit_ns >> self.shift >= PHASES as u64 {
            self.join_neighbours();
        }
        self.current = self.current.max((exit_ns >> self.shift) as usize);
        while self.is_recording && self.reached_ns < entry_ns {
            let phase = self.reached_ns >> self.shift;
            let until_ns = entry_ns.min((phase + 1) << self.shift);
            self.outside_ns[phase as usize] += until_ns - self.reached_ns;
            self.reached_ns = until_ns;
        }
        self.inside_ns += if self.is_recording { exit_ns.saturating_sub(self.reached_ns) } else { 0 };
        self.reached_ns = self.reached_ns.max(exit_ns);
        self.recording_until_ns = if self.is_recording { (self.len() as u64) << self.shift } else { 0 };
    }

    #[inline(always)]
    pub fn add(&mut self, function: usize, bytes: u64, ns: u64) {
        let stretch = &mut self.functions[function][self.current];
        stretch.tally.add_call(bytes, ns);
        stretch.log_sum = stretch.log_sum.saturating_add(float_bits(ns));
    }

    #[inline]
    pub fn traffic(&mut self) -> &mut Traffic {
        &mut self.traffic[self.current]
    }

    pub fn set_recording(&mut self, is_recording: bool, now_ns: u64) {
        self.pass([now_ns; 2]);
        (self.is_recording, self.recording_until_ns) = (is_recording, 0);
    }

    pub fn wall_ns(&self) -> u64 {
        self.reached_ns
    }

    /// The phases that the run has reached.
    pub fn len(&self) -> usize {
        self.current + 1
    }

    #[cold]
    pub fn join_neighbours(&mut self) {
        fn join<T: AddAssign + Default>(phases: &mut [T; PHASES]) {
            for phase in 1..PHASES {
                let moved = std::mem::take(&mut phases[phase]);
                phases[phase / 2] += moved;
            }
        }
        for function in &mut self.functions {
            join(function);
        }
        join(&mut self.traffic);
        join(&mut self.outside_ns);
        (self.shift, self.current) = (self.shift + 1, self.current / 2);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_run_keeps_all_its_time_in_its_phases_and_leaves_out_a_pause() {
        let mut phases = Phases::new(500);
        phases.functions.push(Default::default());
        for call in 0..1000 {
            phases.pass([500 + call * 1_000_000 + 750_000, 500 + (call + 1) * 1_000_000]);
            phases.add(0, 8, 250_000);
        }
        phases.set_recording(false, 1_000_000_500);
        phases.set_recording(true, 1_050_000_500);
        assert_eq!(
            (phases.inside_ns, phases.outside_ns.iter().sum(), phases.wall_ns()),
            (250_000_000, 750_000_000u64, 1_050_000_000)
        );
        assert_eq!(phases.functions[0].iter().map(|stretch| stretch.tally.calls).sum::<u64>(), 1000);
        assert_eq!((phases.len(), phases.functions[0][3].typical_ns()), (32, 250_000));
    }
}
