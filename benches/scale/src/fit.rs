//! Fits the cost model's network to the simulated times and to Leonardo's. The held-out layouts and LUMI check the fit.

use crate::{
    cases::Layout,
    recorded::{self, Comparison},
    summary::geometric_mean,
    times::Times,
};
use anyhow::Result;
use colltune_algorithms::{Network, Preset, Topology, Transport};
use std::collections::BTreeMap;

struct DataSet {
    name: &'static str,
    is_fitted: bool,
    /// A real machine's speed is not the model's, so only the ratios within each comparison count.
    has_own_scale: bool,
    comparisons: Vec<Comparison>,
    topologies: BTreeMap<Layout, Topology>,
}

impl DataSet {
    fn new(name: &'static str, is_fitted: bool, has_own_scale: bool, comparisons: Vec<Comparison>) -> Self {
        let mut topologies = BTreeMap::new();
        for Comparison { layout, .. } in &comparisons {
            topologies.entry(*layout).or_insert_with(|| layout.topology());
        }
        Self { name, is_fitted, has_own_scale, comparisons, topologies }
    }

    fn estimate(&self, comparison: &Comparison, preset: &Preset, network: Network) -> f64 {
        preset.estimate_ns_on(&self.topologies[&comparison.layout], comparison.size, network)
    }

    /// The mean distance between the logarithms of estimate and time, which a few wild timings cannot sway.
    fn error(&self, network: Network) -> f64 {
        let (mut sum, mut count) = (0.0, 0.0);
        for comparison in &self.comparisons {
            let error = |&(preset, ns): &(&Preset, f64)| (self.estimate(comparison, preset, network) / ns).ln();
            let errors: Vec<f64> = comparison.median_ns.iter().map(error).collect();
            let offset = if self.has_own_scale { errors.iter().sum::<f64>() / errors.len() as f64 } else { 0.0 };
            sum += errors.iter().map(|error| (error - offset).abs()).sum::<f64>();
            count += errors.len() as f64;
        }
        sum / count
    }

    /// How much slower than the best the best of the model's first `count` choices is.
    fn regret(&self, count: usize) -> f64 {
        geometric_mean(self.comparisons.iter().map(|comparison| {
            let mut ranked = comparison.median_ns.clone();
            ranked.sort_by_cached_key(|(preset, _)| self.estimate(comparison, preset, Network::FITTED) as u64);
            let best_of = |count| ranked.iter().take(count).map(|&(_, ns)| ns).fold(f64::INFINITY, f64::min);
            best_of(count) / best_of(ranked.len())
        }))
    }
}

/// Only point-to-point presets, since the simulation has no shared memory, and only calls whose blocks the model knows.
fn simulated(times: &Times, held_out: bool) -> Vec<Comparison> {
    let mut comparisons = Vec::new();
    for case in times.0.keys().filter(|case| case.layout.is_held_out() == held_out && !case.is_irregular()) {
        let timed = times.presets(case).map(|(preset, seconds)| (preset, seconds * 1e9));
        let median_ns: Vec<_> = timed.filter(|(preset, _)| preset.transport == Transport::PointToPoint).collect();
        if !median_ns.is_empty() {
            comparisons.push(Comparison { layout: case.layout, size: case.size(), median_ns });
        }
    }
    comparisons
}

/// Tries each constant a step up and a step down, with ever shorter steps.
fn descend(mut best: Network, error: impl Fn(Network) -> f64) -> Network {
    let constants: [fn(&mut Network) -> &mut f64; 4] =
        [|n| &mut n.latency_ns, |n| &mut n.message_ns, |n| &mut n.byte_ns, |n| &mut n.congestion];
    let (mut least, mut step) = (error(best), 1.5_f64);
    while step > 1.005 {
        let before = least;
        for (constant, factor) in constants.iter().flat_map(|constant| [(constant, step), (constant, 1.0 / step)]) {
            let mut trial = best;
            *constant(&mut trial) *= factor;
            let error = error(trial);
            if error < least {
                (best, least) = (trial, error);
            }
        }
        if least == before {
            step = step.sqrt();
        }
    }
    best
}

pub fn report(times: &Times) -> Result<String> {
    let mut sets = vec![
        DataSet::new("simulated", true, false, simulated(times, false)),
        DataSet::new("Leonardo", true, true, recorded::read("leonardo")?),
        DataSet::new("simulated, held out", false, false, simulated(times, true)),
        DataSet::new("LUMI, held out", false, true, recorded::read("lumi")?),
    ];
    sets.retain(|set| !set.comparisons.is_empty());
    let error = |network| sets.iter().filter(|set| set.is_fitted).map(|set| set.error(network)).sum::<f64>();
    let best = descend(Network::FITTED, error);
    let mut text = format!("Best fit: {best:.3?}\nIn use:   {:.3?}\n\n", Network::FITTED);
    text += "| Times | Cases | Typical error | First choice over best | Best of first three |\n";
    text += "| --- | --- | --- | --- | --- |\n";
    for set in &sets {
        let (name, cases, percent) = (set.name, set.comparisons.len(), set.error(Network::FITTED).exp_m1() * 100.0);
        text += &format!("| {name} | {cases} | {percent:.0}% | {:.3} | {:.3} |\n", set.regret(1), set.regret(3));
    }
    Ok(text)
}
