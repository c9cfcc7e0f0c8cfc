//! What a file's other shapes offer a cell that it lacks.

use crate::knowledge::{Knowledge, Merit, native, preset};
use colltune_tunefmt::{CellKey, MARGIN, summary::Source};
use colltune_tuner::Forecast;

impl Knowledge {
    /// The presets that other shapes speak for. With no trial to follow, they are only those that have clearly won at a
    /// smaller shape and at a larger one. `None` if no other shape was measured at about this size.
    pub fn borrowed(&self, key: CellKey, has_trials: bool) -> Option<Merit> {
        let (lender, native) = (self.experience.lender(key)?, native(key.collective));
        let mut ids = Vec::new();
        if has_trials {
            let forecast = Forecast::new(&[&self.experience], key);
            let native_lag = forecast.expect(native.id.0, None).lag;
            let ahead = forecast.ranking().into_iter().take_while(|(_, expected)| native_lag - expected.lag >= MARGIN);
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
