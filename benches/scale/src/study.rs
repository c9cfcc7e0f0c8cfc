//! Times the selectors and the presets.

use crate::{
    bound,
    cases::{Case, scheduler},
    messages::{Event, events},
    simulator::{Job, Simulator},
    times::{Outcome, SELECTORS, Time, Times, columns},
};
use anyhow::{Result, ensure};
use colltune_algorithms::{Network, Preset, Topology, Transport, presets_for};
use rustc_hash::FxBuildHasher;
use std::{collections::BTreeMap, hash::BuildHasher};

/// SimGrid rounds each wait to its precision, so a time may fall this far below its bound.
const ROUNDING: f64 = 0.96;
/// A preset is stopped at this multiple of the best time so far. The times of close losers serve the fit.
const PATIENCE: f64 = 1.2;
/// With fewer events, it is cheaper to let a preset finish than to start SimGrid again.
const LONG_EVENTS: usize = 6000;

/// Adds what `times` lacks for some cases of one platform and layout, and calls `save` after each step, since a large
/// layout takes many minutes. Only one simulator runs at a time.
pub fn simulate(job: &Job, cases: &[Case], times: &mut Times, save: impl Fn(&Times) -> Result<()>) -> Result<()> {
    let Case { platform, layout, .. } = cases[0];
    for selector in SELECTORS {
        let mut running = None;
        for case in cases {
            let known = times.0.entry(*case).or_default();
            if known.contains_key(selector) {
                continue;
            }
            let mut simulator = running.take().map_or_else(|| Simulator::start(job, platform, layout, selector), Ok)?;
            let outcome = simulator.time_call(case.kind, case.bytes);
            match &outcome {
                Ok(_) => running = Some(simulator),
                Err(error) => eprintln!("{},{selector} has no time. {error}", columns(case)),
            }
            known.insert(
                selector.into(),
                Time { outcome: outcome.map_or(Outcome::Failed, Outcome::Seconds), schedules: 0 },
            );
            save(times)?;
        }
    }
    let (mut running, topology) = (None, layout.topology());
    let mut time = |events: &[Vec<Event>], limit: f64| {
        let mut simulator = running.take().map_or_else(|| Simulator::start(job, platform, layout, "default"), Ok)?;
        let seconds = simulator.time_schedules(events, limit)?;
        if seconds.is_finite() {
            running = Some(simulator);
        }
        Ok(seconds)
    };
    for case in cases {
        time_presets(&mut time, case, &topology, times.0.entry(*case).or_default())?;
        save(times)?;
    }
    Ok(())
}

/// One-sided presets and compositions of the host's collectives are no exchanges of messages that we could replay.
fn can_simulate(preset: &Preset) -> bool {
    preset.transport.has_schedule() && preset.transport != Transport::OneSided
}

/// The candidates go first, so the best of them is found, and then the best of all.
fn time_presets(
    time: &mut impl FnMut(&[Vec<Event>], f64) -> Result<f64>,
    case: &Case,
    topology: &Topology,
    known: &mut BTreeMap<String, Time>,
) -> Result<()> {
    let candidates = case.candidates(topology);
    let applies = |preset: &&Preset| can_simulate(preset) && preset.fits(topology);
    let mut presets: Vec<&Preset> = presets_for(case.kind).iter().filter(applies).collect();
    let estimate = |preset: &Preset| preset.estimate_ns_on(topology, case.size(), Network::FITTED) as u64;
    presets.sort_by_cached_key(|preset| (!candidates.contains(preset), estimate(preset)));

    let earlier = known.clone();
    known.retain(|name, _| SELECTORS.contains(&name.as_str()));
    let mut best = f64::INFINITY;
    for preset in presets {
        let (schedule_of, ranks) = (scheduler(preset, topology, case.bytes), case.layout.ranks);
        let is_hopeless = |rank| bound::of_one_rank(&events(&schedule_of(rank))) * ROUNDING > best;
        if !earlier.contains_key(preset.name) && [0, ranks - 1].into_iter().any(is_hopeless) {
            continue;
        }
        let events: Vec<Vec<Event>> = (0..ranks).map(|rank| events(&schedule_of(rank))).collect();
        let schedules = FxBuildHasher.hash_one(&events) as u32;
        let settles = |time: &&Time| match time.outcome {
            Outcome::SlowerThan(limit) => time.schedules == schedules && limit >= best,
            _ => time.schedules == schedules,
        };
        let outcome = match known.values().chain(earlier.values()).find(settles) {
            Some(twin) => twin.outcome,
            None => {
                let least = bound::of_all_ranks(case, &events) * ROUNDING;
                if least > best {
                    continue;
                }
                let is_long = events.iter().map(Vec::len).sum::<usize>() > LONG_EVENTS;
                let seconds = time(&events, if is_long { best * PATIENCE } else { f64::INFINITY })?;
                ensure!(
                    seconds >= least,
                    "{},{} took {seconds} s, under its bound {least}",
                    columns(case),
                    preset.name
                );
                if seconds.is_finite() { Outcome::Seconds(seconds) } else { Outcome::SlowerThan(best * PATIENCE) }
            }
        };
        if let Outcome::Seconds(seconds) = outcome {
            best = best.min(seconds);
        }
        known.insert(preset.name.into(), Time { outcome, schedules });
    }
    Ok(())
}
