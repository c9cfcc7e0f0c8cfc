//! What a communicator's ranks do next in one cell.

use colltune_algorithms::{Preset, PresetId};

pub const PLAN_WORDS: usize = 8;
const HEADER_WORDS: usize = 2;
const IDS_PER_WORD: usize = 4;
/// The most trials in one plan.
pub const MAX_TRIALS: usize = (PLAN_WORDS - HEADER_WORDS) * IDS_PER_WORD;

/// First the trials run, in order, and then the steady calls. After that the ranks exchange their times for the next
/// plan. A plan always covers at least one call.
#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    /// What untimed calls run.
    pub steady: &'static Preset,
    pub trials: Vec<&'static Preset>,
    /// Each trial runs this many timed calls in a row. It is at least 1.
    pub calls_per_trial: u32,
    /// The untimed calls after the trials. `u64::MAX` is for ever.
    pub steady_calls: u64,
}

impl Plan {
    /// A plan with no trials.
    pub fn untimed(steady: &'static Preset, calls: u64) -> Self {
        Self { steady, trials: Vec::new(), calls_per_trial: 1, steady_calls: calls.max(1) }
    }

    pub fn for_ever(steady: &'static Preset) -> Self {
        Self::untimed(steady, u64::MAX)
    }

    /// A plan with no untimed calls.
    pub(crate) fn trials(steady: &'static Preset, trials: Vec<&'static Preset>, calls_per_trial: usize) -> Self {
        Self { steady, trials, calls_per_trial: calls_per_trial as u32, steady_calls: 0 }
    }

    pub fn timed_calls(&self) -> usize {
        self.trials.len() * self.calls_per_trial as usize
    }

    /// The preset of the timed call at this position, or `None` after the last.
    #[inline]
    pub fn trial_at(&self, call: usize) -> Option<&'static Preset> {
        self.trials.get(call / self.calls_per_trial as usize).copied()
    }

    pub fn encode(&self) -> [u64; PLAN_WORDS] {
        let mut words = [0; PLAN_WORDS];
        words[0] =
            u64::from(self.calls_per_trial) << 32 | (self.trials.len() as u64) << 16 | u64::from(self.steady.id.0);
        words[1] = self.steady_calls;
        for (index, preset) in self.trials.iter().enumerate() {
            words[HEADER_WORDS + index / IDS_PER_WORD] |= u64::from(preset.id.0) << (16 * (index % IDS_PER_WORD));
        }
        words
    }

    pub fn decode(words: &[u64; PLAN_WORDS]) -> Self {
        let preset = |id: u64| PresetId(id as u16).preset().expect("all ranks run the same build");
        let trial = |index: usize| preset(words[HEADER_WORDS + index / IDS_PER_WORD] >> (16 * (index % IDS_PER_WORD)));
        Self {
            steady: preset(words[0]),
            trials: (0..usize::from((words[0] >> 16) as u16)).map(trial).collect(),
            calls_per_trial: (words[0] >> 32) as u32,
            steady_calls: words[1],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plan_of_any_length_survives_the_wire() {
        let last = || colltune_algorithms::presets().iter().rev();
        for len in 0..=MAX_TRIALS {
            let trials = last().take(len).collect();
            let plan = Plan { trials, calls_per_trial: 1 << len, ..Plan::for_ever(last().nth(30).unwrap()) };
            assert_eq!(Plan::decode(&plan.encode()), plan);
        }
    }
}
