//! What a communicator's ranks do next in one cell.

use colltune_algorithms::{Preset, PresetId};
use colltune_tuner::Guard;
use colltune_tuner::constants::{LONGEST_STRETCH, MOST_TRIALS};

pub const PLAN_WORDS: usize = 8;
const HEADER_WORDS: usize = 2;
const IDS_PER_WORD: usize = 4;
const _: () = assert!(MOST_TRIALS <= (PLAN_WORDS - HEADER_WORDS) * IDS_PER_WORD);

/// What a plan's trials are for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Errand {
    Race,
    /// The guard's, for which the trials' pace counts too.
    Check,
    /// `colltune verify`. `native` takes the place of the trials and steady calls that fall in a block of the host's.
    Comparison,
}

/// First the trials run, in order, and then the steady calls. After that the cell goes on with `steady` until its next
/// plan has come. A plan covers at least one call.
#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    pub errand: Errand,
    pub steady: &'static Preset,
    /// Only an opening may have more than [`MOST_TRIALS`], since it never travels.
    pub trials: Vec<&'static Preset>,
    /// Each trial is so many calls in a row. The last of them is timed or, where they differ in length, the longest.
    pub calls_per_trial: u32,
    /// `u64::MAX` is for ever.
    pub steady_calls: u64,
}

impl Plan {
    pub fn untimed(steady: &'static Preset, calls: u64) -> Self {
        Self { steady_calls: calls.max(1), ..Self::trials(Errand::Race, steady, Vec::new(), 1) }
    }

    pub fn for_ever(steady: &'static Preset) -> Self {
        Self::untimed(steady, u64::MAX)
    }

    pub(crate) fn trials(errand: Errand, steady: &'static Preset, trials: Vec<&'static Preset>, calls: u32) -> Self {
        Self { errand, steady, trials, calls_per_trial: calls, steady_calls: 0 }
    }

    /// With stretches of about `calls`. A stretch's first call warms it up, and the call after the last one ends its pace.
    pub(crate) fn check(
        steady: &'static Preset,
        winner: &'static Preset,
        native: &'static Preset,
        calls: u64,
        random: &mut fastrand::Rng,
    ) -> Self {
        let length = calls.clamp(2, LONGEST_STRETCH) as u32;
        // Lots decide who goes first in each pair, so that neither falls into step with the program's loop.
        let pair = |_| if random.bool() { [winner, native] } else { [native, winner] };
        let trials = (0..Guard::STRETCHES).flat_map(pair).collect();
        Self { steady_calls: 1, ..Self::trials(Errand::Check, steady, trials, length) }
    }

    pub(crate) fn comparison(verified: &'static Preset) -> Self {
        if verified.is_native() {
            return Self::for_ever(verified);
        }
        Self::trials(Errand::Comparison, verified, vec![verified; MOST_TRIALS], 1)
    }

    pub fn is_for_ever(&self) -> bool {
        self.steady_calls == u64::MAX
    }

    /// The calls of all its trials.
    pub fn trial_calls(&self) -> u64 {
        self.trials.len() as u64 * u64::from(self.calls_per_trial)
    }

    pub fn calls(&self) -> u64 {
        self.trial_calls().saturating_add(self.steady_calls)
    }

    pub fn encode(&self) -> [u64; PLAN_WORDS] {
        assert!(self.trials.len() <= MOST_TRIALS);
        let mut words = [0; PLAN_WORDS];
        let counts = u64::from(self.calls_per_trial) << 32 | (self.trials.len() as u64) << 24;
        (words[0], words[1]) = (counts | (self.errand as u64) << 16 | u64::from(self.steady.id.0), self.steady_calls);
        for (index, preset) in self.trials.iter().enumerate() {
            words[HEADER_WORDS + index / IDS_PER_WORD] |= u64::from(preset.id.0) << (16 * (index % IDS_PER_WORD));
        }
        words
    }

    pub fn decode(words: &[u64; PLAN_WORDS]) -> Self {
        let preset = |id: u64| PresetId(id as u16).preset().expect("all ranks run the same build");
        let trial = |index: usize| preset(words[HEADER_WORDS + index / IDS_PER_WORD] >> (16 * (index % IDS_PER_WORD)));
        Self {
            errand: [Errand::Race, Errand::Check, Errand::Comparison][usize::from((words[0] >> 16) as u8)],
            steady: preset(words[0]),
            trials: (0..usize::from((words[0] >> 24) as u8)).map(trial).collect(),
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
        for len in 0..=MOST_TRIALS {
            let errand = [Errand::Race, Errand::Check, Errand::Comparison][len % 3];
            let plan = Plan::trials(errand, last().nth(30).unwrap(), last().take(len).collect(), 1 << len);
            let plan = Plan { steady_calls: u64::MAX >> len, ..plan };
            assert_eq!(Plan::decode(&plan.encode()), plan);
        }
    }
}
