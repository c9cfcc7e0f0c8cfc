//! Times the selectors and the presets.

use crate::{
    bound,
    cases::{Case, scheduler},
    counts::Counts,
    messages::{self, Event, events},
    simulator::{Job, Simulator},
    times::{Outcome, SELECTORS, Time, Times, columns},
};
use anyhow::{Result, ensure};
use colltune_algorithms::{Network, Preset, Topology, Transport, presets_for};
use std::collections::BTreeMap;

/// SimGrid rounds each wait to its precision, so a time may fall this far below its bound.
const ROUNDING: f64 = 0.96;
/// A preset is stopped at this multiple of the best time so far. The times of close losers serve the fit.
const PATIENCE: f64 = 1.2;
/// A candidate that may come this close to the best could win a race by luck, so its time is needed.
const WITHIN_LUCK: f64 = 1.05;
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
            if known.contains_key(selector) || !case.simulates(selector) {
                continue;
            }
            let mut simulator = running.take().map_or_else(|| Simulator::start(job, platform, layout, selector), Ok)?;
            let outcome = simulator.time_call(case);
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
    // In a sparse case `linear` stands for the hosts, so it is never cut short.
    presets.sort_by_key(|preset| !(case.counts == Counts::Sparse && preset.name == "linear"));
    let mut best = f64::INFINITY;
    for preset in presets {
        let is_candidate = candidates.contains(&preset);
        let is_hopeless =
            |rank| bound::of_one_rank(&events(&scheduler(preset, topology, case.bytes)(rank))) * ROUNDING > best;
        let is_needed = is_candidate || case.is_irregular() || earlier.contains_key(preset.name);
        if !is_needed && [0, case.layout.ranks - 1].into_iter().any(is_hopeless) {
            continue;
        }
        let events = messages::of_all_ranks(preset, case, topology);
        let (schedules, to_beat) = (messages::hash(&events), if is_candidate { best * WITHIN_LUCK } else { best });
        let settles = |time: &&Time| match time.outcome {
            Outcome::SlowerThan(limit) => time.schedules == schedules && limit >= to_beat,
            _ => time.schedules == schedules,
        };
        let outcome = match known.values().chain(earlier.values()).find(settles) {
            Some(twin) => twin.outcome,
            None => {
                let least = bound::of_all_ranks(case, &events) * ROUNDING;
                if least > to_beat {
                    if is_candidate {
                        known.insert(preset.name.into(), Time { outcome: Outcome::SlowerThan(least), schedules });
                    }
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
