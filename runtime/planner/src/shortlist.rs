//! The choice of a race's candidates, and what is expected of each.

use crate::situation::Situation;
use colltune_algorithms::{Capabilities, Preset, Topology, Transport, candidates_among, favourite, presets_for};
use colltune_tunefmt::Kind;
use colltune_tuner::{Expectation, Forecast, constants::FORECAST_FAVOURITES};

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

/// The presets of a race, `native` first. Those in `required` are among them if they may race at all.
pub(crate) fn candidates(
    situation: &Situation<'_>,
    bytes: u64,
    forecast: &Forecast,
    required: &[&Preset],
) -> Vec<(&'static Preset, Expectation)> {
    let (mut contenders, capabilities) = (Vec::new(), situation.capabilities());
    // Hosts send these blocks straight, and a program whose idle ranks stay away hangs if they are to pass any on. Only an
    // exchange across nodes gains enough for that risk.
    let shape = situation.key.shape;
    let may_bundle = shape.nodes > 1 && shape.ranks > 2 && !situation.kind().has_root();
    for preset in presets_for(situation.kind()) {
        let is_optional = preset.is_available(&capabilities) && (may_bundle || !preset.bundles());
        let is_required = preset.is_native() || situation.listed().is_some() || required.contains(&preset);
        if (is_required || is_optional) && situation.admits(preset) {
            contenders.push(Contender { id: preset.id.0, preset: Some(preset), is_required });
        }
    }
    let chosen = shortlist(situation.kind(), situation.topology, bytes, capabilities, forecast, &contenders);
    chosen.into_iter().filter_map(|(contender, expectation)| Some((contender.preset?, expectation))).collect()
}

/// The contenders that are worth a place in the race, in their order: the cost model's candidates, the favourites of nearby
/// cells, and those of which the cost model knows nothing.
pub fn shortlist(
    kind: Kind,
    topology: &Topology,
    bytes: u64,
    capabilities: Capabilities,
    forecast: &Forecast,
    contenders: &[Contender],
) -> Vec<(Contender, Expectation)> {
    let shape = topology.shape();
    let mut chosen = contenders.to_vec();
    if contenders.iter().any(|it| !it.is_required) {
        let is_contender = |preset: &Preset| contenders.iter().any(|it| it.preset == Some(preset));
        let by_model = candidates_among(kind, topology, bytes, &capabilities, &is_contender);
        let ranking = forecast.ranking().into_iter().map(|(id, _)| id);
        // What single copies win at other sizes says nothing of messages that are too short for them.
        let suits = |preset: &Preset| {
            !matches!(preset.transport, Transport::SingleCopy { .. })
                || favourite(kind, topology, bytes, &capabilities, &|other| other == preset).is_some()
        };
        let favourites: Vec<u16> = ranking
            .filter(|&id| contenders.iter().any(|it| it.id == id && it.preset.is_none_or(suits)))
            .take(FORECAST_FAVOURITES)
            .collect();
        let is_candidate = |preset: &Preset| by_model.iter().any(|candidate| candidate.preset == preset);
        chosen.retain(|it| it.is_required || favourites.contains(&it.id) || it.preset.is_none_or(is_candidate));
    }
    let estimate_ns = |it: &Contender| Some(it.preset?.estimate_ns(shape, bytes)).filter(|ns| ns.is_normal());
    let estimates_ns: Vec<Option<f64>> = chosen.iter().map(estimate_ns).collect();
    let best_ns = estimates_ns.iter().flatten().copied().fold(f64::INFINITY, f64::min);
    let expect =
        |(it, ns): (Contender, Option<f64>)| (it, forecast.expect(it.id, ns.map(|ns| libm::log(ns / best_ns))));
    chosen.into_iter().zip(estimates_ns).map(expect).collect()
}
