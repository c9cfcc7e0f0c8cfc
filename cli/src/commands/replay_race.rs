//! Races recorded cases with the library's forecast, choice of candidates and race.

use super::replay_timings::{RecordedCase, Rows};
use colltune_algorithms::{Capabilities, Preset, find};
use colltune_planner::{Contender, shortlist, typical_topology};
use colltune_tunefmt::{Cell, CellKey, Evidence, NATIVE};
use colltune_tuner::{Expectation, Experience, Forecast, NextBatch, Purpose, Race, RaceOptions, Score, Stakes};
use std::collections::BTreeMap;

/// The calls over which cost is reckoned, and so the most that a case may draw.
pub const CALLS: usize = 1000;
/// The most times that count in the race of a shape that was never tuned, and the most trials in one of its batches.
const UNSEEN_CALLS: u64 = 40;
const UNSEEN_BATCH: usize = 6;

/// The end of one case's race.
pub struct Finish<'a> {
    pub winner: &'a str,
    /// How many of each algorithm's times the race used, from the first on.
    pub drawn: BTreeMap<String, usize>,
    pub scores: Vec<Score>,
}

pub fn is_native(algorithm: &str) -> bool {
    let algorithm = algorithm.to_ascii_lowercase();
    algorithm == NATIVE || algorithm == "default" || algorithm.starts_with("default_")
}

pub struct Replay<'a> {
    cases: &'a BTreeMap<RecordedCase, Rows>,
    /// Sorted, so that an algorithm's position is its number.
    algorithms: Vec<&'a str>,
    seed: u64,
}

impl<'a> Replay<'a> {
    /// `None` if there are too many algorithms to number.
    pub fn new(cases: &'a BTreeMap<RecordedCase, Rows>, seed: u64) -> Option<Self> {
        let mut algorithms: Vec<&str> = cases.values().flat_map(Rows::keys).map(String::as_str).collect();
        algorithms.sort_unstable();
        algorithms.dedup();
        u16::try_from(algorithms.len()).ok()?;
        Some(Self { cases, algorithms, seed })
    }

    /// Races the cases in order, as tuning runs that each go on from the file of the last.
    pub fn in_order(&self) -> Vec<(&'a RecordedCase, Finish<'a>)> {
        let (mut learnt, mut finishes) = (Experience::default(), Vec::new());
        for (case, rows) in self.cases {
            let finish = self.race(case, rows, &learnt, Purpose::LaterRuns);
            learnt.insert(case.cell(), finish.scores.iter().copied());
            finishes.push((case, finish));
        }
        finishes
    }

    /// Gives each case the race of a shape that a loaded file lacks. The file holds all times of the other shapes.
    pub fn as_unseen(&self) -> Vec<(&'a RecordedCase, Finish<'a>)> {
        let mut pooled: BTreeMap<CellKey, BTreeMap<&str, Evidence>> = BTreeMap::new();
        for (case, rows) in self.cases {
            for (name, times) in rows {
                let warm = times.iter().skip(1).copied().collect();
                pooled.entry(case.cell()).or_default().entry(name).or_default().merge(&warm);
            }
        }
        let scores = |cell: BTreeMap<&str, Evidence>| -> Vec<Score> {
            cell.iter().filter_map(|(name, evidence)| Score::new(self.id(name), evidence)).collect()
        };
        let cells: Vec<_> = pooled.into_iter().map(|(key, cell)| (key, scores(cell))).collect();

        let mut finishes = Vec::new();
        for (case, rows) in self.cases {
            let (key, mut file) = (case.cell(), Experience::default());
            for (other, scores) in &cells {
                if other.collective == key.collective && other.shape != key.shape {
                    file.insert(*other, scores.iter().copied());
                }
            }
            if !file.is_empty() && rows.keys().any(|name| is_native(name)) {
                finishes.push((case, self.race(case, rows, &file, Purpose::ThisRun)));
            }
        }
        finishes
    }

    fn id(&self, algorithm: &str) -> u16 {
        self.algorithms.partition_point(|other| *other < algorithm) as u16
    }

    /// The algorithms that the library would race, the host's own first.
    fn candidates(
        &self,
        case: &RecordedCase,
        rows: &Rows,
        experience: &Experience,
    ) -> (Vec<&'a str>, Vec<Expectation>) {
        let key = case.cell();
        let mut names: Vec<&str> = rows.keys().map(String::as_str).collect();
        // Where the host's own choice was not recorded, the first algorithm holds its place.
        names.sort_by_key(|name| !is_native(name));
        let choice = |(position, name): (usize, &&str)| Contender {
            id: self.id(name),
            preset: same_preset(case, name),
            is_required: position == 0,
        };
        let choices: Vec<Contender> = names.iter().enumerate().map(choice).collect();
        let (topology, forecast) = (typical_topology(key.shape), Forecast::new(&[experience], key));
        let capabilities = Capabilities { point_to_point: true, ..Capabilities::default() };
        let chosen = shortlist(key.collective.kind, &topology, case.size(), capabilities, &forecast, &choices);
        chosen.into_iter().map(|(it, expectation)| (self.algorithms[usize::from(it.id)], expectation)).unzip()
    }

    fn race(&self, case: &RecordedCase, rows: &Rows, experience: &Experience, purpose: Purpose) -> Finish<'a> {
        let (names, priors) = self.candidates(case, rows, experience);
        let mut race = Race::new(priors, purpose, RaceOptions::default(), case.size(), self.seed);
        let (stakes, most_counted) = match purpose {
            Purpose::LaterRuns => (Stakes::default(), u64::MAX),
            Purpose::ThisRun => (Stakes { most_trials: UNSEEN_BATCH, ..Stakes::default() }, UNSEEN_CALLS),
        };
        let (mut drawn, mut counted) = (vec![0; names.len()], 0);
        while let NextBatch::Trials(trials) = race.next_batch(stakes) {
            if drawn.iter().sum::<usize>() + trials.len() > CALLS || counted == most_counted {
                break;
            }
            for candidate in trials.into_iter().take((most_counted - counted) as usize) {
                let ns = rows[names[candidate]].get(drawn[candidate]).copied();
                drawn[candidate] += usize::from(ns.is_some());
                counted += u64::from(race.record(candidate, ns));
            }
        }
        let score = |(candidate, name): (usize, &&str)| Score::new(self.id(name), race.evidence(candidate));
        let scores = names.iter().enumerate().filter_map(score).collect();
        let mut all_drawn: BTreeMap<String, usize> = rows.keys().map(|name| (name.clone(), 0)).collect();
        all_drawn.extend(names.iter().map(|&name| name.to_owned()).zip(drawn));
        let winner = if purpose == Purpose::LaterRuns { winner_in_a_file(&race, names.len()) } else { race.leader() };
        Finish { winner: names[winner.unwrap_or(0)], drawn: all_drawn, scores }
    }
}

/// The candidate that a file with the race's evidence would run, if it is not the first.
fn winner_in_a_file(race: &Race, candidates: usize) -> Option<usize> {
    let name = |candidate: usize| if candidate == 0 { NATIVE.into() } else { candidate.to_string() };
    Cell::from_evidence((0..candidates).map(|candidate| (name(candidate), race.evidence(candidate).clone())))
        .winner?
        .parse()
        .ok()
}

/// The preset of that name, if there is one. A last word such as `_ompi` may say whose implementation it is.
fn same_preset(case: &RecordedCase, algorithm: &str) -> Option<&'static Preset> {
    let named = |name: &str| find(case.collective.kind, &name.to_ascii_lowercase().replace('_', "-"));
    if is_native(algorithm) {
        return named(NATIVE);
    }
    named(algorithm).or_else(|| named(algorithm.rsplit_once('_')?.0))
}
