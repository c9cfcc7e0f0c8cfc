//! What the library's own race would pick in a case, when every time that it sees is noisy.

use crate::cases::Case;
use colltune_algorithms::{Capabilities, Preset, Topology, presets_for};
use colltune_planner::{Contender, shortlist};
use colltune_tunefmt::{CellKey, Collective, SizeClass};
use colltune_tuner::{Forecast, NextBatch, Purpose, Race, RaceOptions, Stakes};

const RACES: u64 = 8;
/// The standard deviation of the logarithm of a trial's time.
const JITTER: f64 = 0.1;
/// One trial in this many is disturbed, and takes up to `DISTURBANCE` times as long.
const DISTURBED_ONE_IN: u32 = 20;
const DISTURBANCE: f64 = 10.0;

/// The true seconds of the pick in each of several races, on a host whose own collective takes `native`.
pub fn seconds(case: &Case, topology: &Topology, native: f64, candidates: &[(&'static Preset, f64)]) -> Vec<f64> {
    let timed = [&[(&presets_for(case.kind)[0], native)], candidates].concat();
    let contender =
        |&(preset, _): &(&'static Preset, f64)| Contender { id: preset.id.0, preset: Some(preset), is_required: true };
    let contenders: Vec<Contender> = timed.iter().map(contender).collect();
    let key = CellKey::new(Collective::blocking(case.kind), topology.shape(), SizeClass::of(case.size()));
    let listed = shortlist(case.kind, topology, case.size(), Capabilities::ALL, &Forecast::new(&[], key), &contenders);
    let pick = |seed: u64| {
        let expected = listed.iter().map(|&(_, expectation)| expectation).collect();
        let mut race = Race::new(expected, Purpose::LaterRuns, RaceOptions::default(), case.size(), seed);
        let mut random = fastrand::Rng::with_seed(seed ^ native.to_bits());
        while let NextBatch::Trials(trials) = race.next_batch(Stakes::default()) {
            for candidate in trials {
                race.record(candidate, Some((timed[candidate].1 * 1e9 * noise(&mut random)) as u64));
            }
        }
        timed[race.leader().unwrap_or(0)].1
    };
    (0..RACES).map(pick).collect()
}

fn noise(random: &mut fastrand::Rng) -> f64 {
    // The sum of twelve uniform numbers is close to normal, with a variance of 1.
    let normal = (0..12).map(|_| random.f64() - 0.5).sum::<f64>();
    let disturbance = if random.u32(..DISTURBED_ONE_IN) == 0 { DISTURBANCE.powf(random.f64()) } else { 1.0 };
    (JITTER * normal).exp() * disturbance
}
