//! Races the host's own algorithms, with no library in the ranks.
//!
//! A host reads its choice when it starts, so each launch forces one algorithm for each collective. Times differ more
//! between launches than within one, so a launch gives one sample for each cell: the median of its calls.

use super::{
    budget::{LAUNCH_ALLOWANCE, TimeLeft},
    forcing::{Forcing, HostAlgorithm},
    plan::BenchLaunch,
};
use crate::{
    driver::{CellWork, Driver, RankEvent, RankTask, Workload},
    output,
};
use anyhow::ensure;
use colltune_tunefmt::{Cell, Collective, NATIVE, Platform, RunId, TuningFile, verdict};
use std::{collections::BTreeMap, path::Path, time::Duration};

const CALLS_PER_SAMPLE: u32 = 60;
const LEAST_SHARE: Duration = Duration::from_millis(20);
/// An algorithm whose best sample is this far behind the leader's median is out.
const CLEAR_LOSS: f64 = 1.2;

/// These times bear the names of presets, but are not theirs. A platform of their own keeps the two from mixing.
pub fn platform(host: &Platform) -> Platform {
    Platform { host_version: format!("{} (own algorithms)", host.host_version), ..host.clone() }
}

/// One collective's part in a launch.
struct HostTrial<'a> {
    algorithm: &'a HostAlgorithm,
    work: Vec<CellWork>,
}

struct HostRace<'a> {
    file: &'a mut TuningFile,
    /// The algorithms with which the host failed, by layout.
    broken: Vec<(usize, Collective, &'static str)>,
}

/// The file is saved after each launch, and holds all the state, so another run goes on where this one ends.
pub fn race(
    layouts: &[BenchLaunch],
    host: &Platform,
    file: &mut TuningFile,
    path: &Path,
    budget: TimeLeft,
) -> anyhow::Result<()> {
    let forcing = Forcing::of(host)?;
    let candidates_by_launch: Vec<BTreeMap<Collective, Vec<HostAlgorithm>>> =
        layouts.iter().map(|layout| candidates(&forcing, layout)).collect();
    ensure!(
        candidates_by_launch.iter().any(|candidates| !candidates.is_empty()),
        "{} has no choice of algorithms for these",
        host.host
    );
    // Every sample here is a launch of its own, so there are no runs to keep apart.
    file.cells.values_mut().for_each(|cell| cell.runs.clear());
    file.runs.insert(RunId::fresh());
    let (mut race, bar) = (HostRace { file, broken: Vec::new() }, output::progress("racing", 0));
    for round in 0..verdict::AMPLE_CALLS {
        let launches = |(at, candidates)| {
            race.launches(at, &layouts[at], candidates, round).into_iter().map(move |launch| (at, launch))
        };
        let mut launches: Vec<_> = candidates_by_launch.iter().enumerate().flat_map(launches).collect();
        fastrand::shuffle(&mut launches);
        let count = launches.len();
        bar.set_length(bar.position() + count as u64 * (verdict::AMPLE_CALLS - round));
        // No cell is decided before its third round.
        let rounds_to_pay_for = verdict::MIN_CALLS.saturating_sub(round).max(1) as usize;
        for (done, (at, trials)) in launches.into_iter().enumerate() {
            let share = budget.share(1, count * rounds_to_pay_for - done);
            if share.is_zero() {
                return Ok(());
            }
            race.sample(at, &layouts[at].driver, trials, share)?;
            race.file.write(path)?;
            bar.inc(1);
        }
    }
    Ok(())
}

/// The collectives for which there is something to race.
fn candidates(forcing: &Forcing, layout: &BenchLaunch) -> BTreeMap<Collective, Vec<HostAlgorithm>> {
    let mut candidates = BTreeMap::new();
    for collective in layout.work.iter().map(|work| work.cell.collective) {
        candidates.entry(collective).or_insert_with(|| forcing.algorithms(collective, layout.world));
    }
    candidates.retain(|_, algorithms| algorithms.len() > 1);
    candidates
}

/// Whether an algorithm should get a sample in this round.
fn is_due(cell: Option<&Cell>, name: &str, round: u64) -> bool {
    let Some((cell, evidence)) = cell.and_then(|cell| Some((cell, cell.evidence.get(name)?))) else { return true };
    let best_ns = |name: &str| cell.evidence.get(name).and_then(|evidence| evidence.quantile_ns(0.0));
    let leader_ns = cell.ranking().first().map_or(f64::INFINITY, |(_, estimate)| estimate.log_ns.exp());
    let is_close = |name: &str| best_ns(name).is_some_and(|ns| ns < leader_ns * CLEAR_LOSS);
    let has_rival = cell.evidence.keys().any(|other| other != name && is_close(other));
    let is_open = match name {
        // A challenger wins only against enough samples of the host's own choice.
        NATIVE => has_rival && (is_close(name) || cell.preset() == NATIVE),
        _ => is_close(name) && (has_rival || cell.preset() == NATIVE),
    };
    evidence.calls() <= round && (evidence.calls() < verdict::MIN_CALLS || is_open)
}

impl HostRace<'_> {
    /// The host's own choices share one launch, since one collective may be built on another.
    fn launches<'f>(
        &self,
        at: usize,
        layout: &BenchLaunch,
        candidates: &'f BTreeMap<Collective, Vec<HostAlgorithm>>,
        round: u64,
    ) -> Vec<Vec<HostTrial<'f>>> {
        let mut launches: Vec<Vec<HostTrial>> = vec![Vec::new()];
        for (&collective, algorithms) in candidates {
            let trial = |algorithm: &'f HostAlgorithm| {
                let due = |work: &&CellWork| {
                    work.cell.collective == collective && is_due(self.file.cells.get(&work.cell), algorithm.name, round)
                };
                let trial = HostTrial { algorithm, work: layout.work.iter().filter(due).copied().collect() };
                (!trial.work.is_empty() && !self.broken.contains(&(at, collective, algorithm.name))).then_some(trial)
            };
            launches[0].extend(trial(&algorithms[0]));
            let mut forced: Vec<_> = algorithms[1..].iter().filter_map(trial).collect();
            fastrand::shuffle(&mut forced);
            launches.resize_with(launches.len().max(1 + forced.len()), Vec::new);
            for (launch, trial) in launches[1..].iter_mut().zip(forced) {
                launch.push(trial);
            }
        }
        launches.retain(|launch| !launch.is_empty());
        launches
    }

    /// If the host fails, each unfinished collective is tried alone, to find the algorithm at fault.
    fn sample(
        &mut self,
        at: usize,
        driver: &Driver,
        mut trials: Vec<HostTrial>,
        share: Duration,
    ) -> anyhow::Result<()> {
        let mut forced = driver.clone();
        forced.job = forced.job.without_library();
        for (name, value) in trials.iter().flat_map(|trial| &trial.algorithm.variables) {
            forced.job.set(name, value);
        }
        let mut work: Vec<CellWork> = trials.iter().flat_map(|trial| &trial.work).copied().collect();
        work.sort_by_key(|work| (work.cell.shape, work.bytes));

        let task = RankTask::Cells(Workload { work, calls: CALLS_PER_SAMPLE, budget: share, least_share: LEAST_SHARE });
        let finished = forced.run(&task, share + LAUNCH_ALLOWANCE, |event| {
            let RankEvent::Cell { cell, median_ns, .. } = event else { return };
            let Some(trial) = trials.iter_mut().find(|trial| trial.work.iter().any(|work| work.cell == cell)) else {
                return;
            };
            trial.work.retain(|work| work.cell != cell);
            if let Some(ns) = median_ns {
                let cell = self.file.cells.entry(cell).or_default();
                cell.record(trial.algorithm.name, ns);
                cell.decide();
            }
        })?;
        let is_ours = finished.outcome.ended.interrupted || finished.failure.is_some();
        let error = match finished.checked() {
            Ok(_) => return Ok(()),
            Err(error) if is_ours || trials.iter().all(|trial| trial.algorithm.name == NATIVE) => return Err(error),
            Err(error) => error,
        };
        let (was_alone, share) = (trials.len() == 1, share / trials.len() as u32);
        for trial in trials.into_iter().filter(|trial| !trial.work.is_empty()) {
            let (collective, name) = (trial.work[0].cell.collective, trial.algorithm.name);
            if was_alone {
                output::notice(format_args!("left out the host's {name} for {collective}: {error}"));
                self.broken.push((at, collective, name));
                // An algorithm that fails at one size must not be exported for the sizes around it.
                for (_, cell) in self.file.cells.iter_mut().filter(|(key, _)| key.collective == collective) {
                    cell.evidence.remove(name);
                    cell.winner = None;
                    cell.decide();
                }
            } else {
                self.sample(at, driver, vec![trial], share)?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn due(samples: &[(&str, &[u64])], round: u64) -> Vec<String> {
        let cell =
            Cell::from_evidence(samples.iter().map(|(name, ns)| (name.to_string(), ns.iter().copied().collect())));
        cell.evidence.keys().filter(|name| is_due(Some(&cell), name, round)).cloned().collect()
    }

    #[test]
    fn only_close_races_get_more_than_three_rounds() {
        assert_eq!(due(&[(NATIVE, &[100, 100]), ("ring", &[900, 900])], 2), [NATIVE, "ring"]);
        assert_eq!(due(&[(NATIVE, &[100; 3]), ("ring", &[900; 3]), ("tree", &[95; 3])], 3), [NATIVE, "tree"]);
        assert_eq!(due(&[(NATIVE, &[900; 3]), ("ring", &[100; 3]), ("tree", &[105; 3])], 3), ["ring", "tree"]);
        assert!(due(&[(NATIVE, &[900; 3]), ("ring", &[100; 3])], 3).is_empty());
    }

    #[test]
    fn a_resumed_race_does_not_repeat_its_rounds() {
        assert_eq!(due(&[(NATIVE, &[100, 100]), ("ring", &[100])], 1), ["ring"]);
    }
}
