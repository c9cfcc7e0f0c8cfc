//! What a file's other shapes offer a cell that it lacks.

use crate::knowledge::{Knowledge, Merit, native, preset};
use colltune_algorithms::Preset;
use colltune_tunefmt::{CellKey, summary::Source};
use colltune_tuner::{Expectation, Forecast};

/// A borrowed preset starts only if it is expected to beat `native` by this much, on the log scale.
const LEAST_GAIN: f64 = 0.03;

impl Knowledge {
    /// The presets that other shapes speak for. With no trial to follow, they are only those that have clearly won at a
    /// smaller shape and at a larger one. `None` if no other shape was measured at about this size.
    pub fn borrowed(&self, key: CellKey, has_trials: bool) -> Option<Merit> {
        let (lender, native) = (self.experience.lender(key)?, native(key.collective));
        let mut ids = Vec::new();
        if has_trials {
            let forecast = Forecast::new(&[&self.experience], key);
            let native_lag = forecast.expect(native.id.0, None).lag;
            let ahead =
                forecast.ranking().into_iter().take_while(|(_, expected)| native_lag - expected.lag >= LEAST_GAIN);
            ids.extend(ahead.map(|(id, _)| id));
        } else {
            while let Some(id) = self.experience.agreed(key, native.id.0, |id| !ids.contains(&id)) {
                ids.push(id);
            }
            ids.first()?;
        }
        let presets = ids.into_iter().map(preset).chain([native]).collect();
        Some(Merit { presets, source: Source::Borrowed(lender.shape), lender, is_set_by_hand: false })
    }
}

#[derive(Clone, Debug)]
pub struct Loan {
    /// The nearest cell of another shape.
    pub lender: CellKey,
    /// What starts, where a trial will follow.
    pub likeliest: &'static Preset,
    /// What runs where no trial is allowed: a preset that has clearly won at a smaller shape and at a larger one.
    pub agreed: Option<&'static Preset>,
    /// The presets that nearby cells have timed, the likeliest first.
    pub ranking: Vec<(&'static Preset, Expectation)>,
}

impl Loan {
    /// `None` if no other shape was measured at about this size.
    pub fn new(knowledge: &Knowledge, key: CellKey, is_eligible: impl Fn(&Preset) -> bool) -> Option<Self> {
        let (experience, native) = (&knowledge.experience, native(key.collective));
        let lender = experience.lender(key)?;
        let forecast = Forecast::new(&[experience], key);
        let ranking: Vec<_> = forecast.ranking().into_iter().map(|(id, expected)| (preset(id), expected)).collect();
        let native_lag = forecast.expect(native.id.0, None).lag;
        let mut ahead = ranking.iter().take_while(|(_, expected)| native_lag - expected.lag >= LEAST_GAIN);
        let likeliest = ahead.find(|(preset, _)| is_eligible(preset)).map_or(native, |first| first.0);
        let agreed = experience.agreed(key, native.id.0, |id| is_eligible(preset(id))).map(preset);
        Some(Self { lender, likeliest, agreed, ranking })
    }
}
