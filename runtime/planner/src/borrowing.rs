//! What a file's other shapes offer a cell that it lacks.

use crate::knowledge::{Knowledge, native, preset};
use colltune_algorithms::Preset;
use colltune_tunefmt::CellKey;
use colltune_tuner::{Expectation, Forecast};

/// A borrowed preset starts only if it is expected to beat `native` by this much, on the log scale.
const LEAST_GAIN: f64 = 0.03;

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
