//! The choice of a race's candidates, and what is expected of each.

use crate::facts::CellFacts;
use colltune_algorithms::{Preset, candidates_among};
use colltune_tuner::{Expectation, Forecast};

/// So many of the presets that did best in nearby cells join the cost model's candidates.
const FORECAST_FAVOURITES: usize = 5;

/// One algorithm that a cell could run. In the library it is a preset, and `id` is the preset's. A replay of recorded
/// timings also has algorithms that colltune lacks.
#[derive(Clone, Copy, Debug)]
pub struct Contender {
    /// Its number in the [`Forecast`].
    pub id: u16,
    pub preset: Option<&'static Preset>,
    /// Whether it is to be a candidate whatever is expected of it.
    pub is_required: bool,
}

impl Contender {
    pub(crate) fn of(preset: &'static Preset, is_required: bool) -> Self {
        Self { id: preset.id.0, preset: Some(preset), is_required }
    }
}

/// The contenders that are worth a place in the race, in their order: the cost model's candidates, the favourites of nearby
/// cells, and those of which the cost model knows nothing.
pub fn shortlist(
    facts: &CellFacts<'_>,
    forecast: &Forecast,
    contenders: &[Contender],
) -> Vec<(Contender, Expectation)> {
    let (kind, shape) = (facts.key.collective.kind, facts.key.shape);
    let mut chosen = contenders.to_vec();
    if contenders.iter().any(|it| !it.is_required) {
        let is_contender = |preset: &Preset| contenders.iter().any(|it| it.preset == Some(preset));
        let by_model = candidates_among(kind, facts.topology, facts.bytes, &facts.capabilities, &is_contender);
        let ranking = forecast.ranking().into_iter().map(|(id, _)| id);
        let favourites: Vec<u16> =
            ranking.filter(|&id| contenders.iter().any(|it| it.id == id)).take(FORECAST_FAVOURITES).collect();
        let is_candidate = |preset: &Preset| by_model.iter().any(|candidate| candidate.preset == preset);
        chosen.retain(|it| it.is_required || favourites.contains(&it.id) || it.preset.is_none_or(is_candidate));
    }
    let estimate_ns = |it: &Contender| Some(it.preset?.estimate_ns(shape, facts.bytes)).filter(|ns| ns.is_normal());
    let estimates_ns: Vec<Option<f64>> = chosen.iter().map(estimate_ns).collect();
    let best_ns = estimates_ns.iter().flatten().copied().fold(f64::INFINITY, f64::min);
    let expect =
        |(it, ns): (Contender, Option<f64>)| (it, forecast.expect(it.id, ns.map(|ns| libm::log(ns / best_ns))));
    chosen.into_iter().zip(estimates_ns).map(expect).collect()
}
