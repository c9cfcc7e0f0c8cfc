//! The race for one cell: which candidates get trials, and who leads.
//!
//! A trial costs the time by which its candidate is slower than the favourite. What it can win is a faster preset for
//! all the calls to come. A candidate gets trials for as long as the second outweighs the first.

use crate::{constants::*, forecast::Expectation, options::RaceOptions, standing::Standing};
use colltune_tunefmt::{Estimate, Evidence, MARGIN, MIN_CALLS, verdict::GAIN_CALLS};

const NATIVE: usize = 0;

/// What a race is run for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Its evidence is written, so it must convince the file's verdict and show the gain over `native`.
    LaterRuns,
    ThisRun,
}

/// What the next batch can win, and what it may cost.
#[derive(Clone, Copy, Debug)]
pub struct Stakes {
    /// The calls that this run is still expected to make in the cell.
    pub calls_to_come: f64,
    /// What timing and agreeing add to each trial.
    pub overhead_ns: f64,
    /// The time that the batch may lose against running the favourite.
    pub affordable_ns: f64,
    pub most_trials: usize,
}

impl Default for Stakes {
    fn default() -> Self {
        Self { calls_to_come: LASTING_CALLS, overhead_ns: 0.0, affordable_ns: f64::INFINITY, most_trials: MOST_TRIALS }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NextBatch {
    /// Time one call of each of these candidates, in this order.
    Trials(Vec<usize>),
    /// There are trials worth making, but they cost too much for now.
    TooDear,
    /// No trial is worth its cost, unless more calls come into view.
    Settled,
}

/// A candidate's claim to a place in the next batch.
struct Claim {
    candidate: usize,
    /// What each of its trials can win beyond what it costs, in calls of the favourite.
    worth: f64,
    /// Without warm-ups.
    calls: u64,
}

#[derive(Debug)]
pub struct Race {
    standings: Vec<Standing>,
    purpose: Purpose,
    /// The calls that the user demands for every candidate; 0 leaves it to the race.
    demanded_calls: u64,
    random: fastrand::Rng,
}

impl Race {
    /// Candidate 0 is `native`. Equal arguments and times give equal batches.
    pub fn new(mut expected: Vec<Expectation>, purpose: Purpose, options: RaceOptions, bytes: u64, seed: u64) -> Self {
        expected.resize_with(expected.len().max(1), Expectation::default);
        let warm_ups = options.scaled(options.warm_up.unwrap_or(1), bytes);
        Self {
            standings: expected.into_iter().map(|expectation| Standing::new(expectation, warm_ups)).collect(),
            purpose,
            demanded_calls: if options.iterations > 1 { options.scaled(options.iterations, bytes).into() } else { 0 },
            random: fastrand::Rng::with_seed(seed),
        }
    }

    /// Takes one trial's time, or `None` if the call could not use the candidate. It says whether the time counts, which
    /// a warm-up's does not.
    pub fn record(&mut self, candidate: usize, ns: Option<u64>) -> bool {
        self.standings[candidate].record(ns)
    }

    /// The candidate's trials that have counted.
    pub fn evidence(&self, candidate: usize) -> &Evidence {
        &self.standings[candidate].evidence
    }

    /// What should serve the cell, or `None` while there are too few times to say. The guard follows, so a likely gain
    /// will do.
    pub fn leader(&self) -> Option<usize> {
        let (favourite, estimate) = self.favourite()?;
        (estimate.calls >= MIN_CALLS && self.standings[NATIVE].calls() > 0).then_some(favourite)
    }

    pub fn next_batch(&mut self, stakes: Stakes) -> NextBatch {
        let favourite = self.favourite();
        let mut claims = match favourite {
            _ if self.standings.iter().any(|it| !it.is_out() && it.calls() < self.demanded_calls) => {
                // What the user demands is not held to a budget.
                return self.fill(self.demands(), None, stakes);
            }
            Some((favourite, estimate)) => self.claims(favourite, &estimate, stakes),
            None => self.first_claims(),
        };
        claims.sort_by(|a, b| b.worth.total_cmp(&a.worth));
        self.fill(claims, favourite.map(|favourite| favourite.1), stakes)
    }

    /// The candidate that seems fastest, proven or not.
    fn favourite(&self) -> Option<(usize, Estimate)> {
        let best = self.standings.iter().filter_map(|it| Some(it.estimate?.log_ns)).min_by(f64::total_cmp)?;
        let belief = |(candidate, standing): (usize, &Standing)| {
            let handicap = if candidate == NATIVE { 0.0 } else { MARGIN };
            Some((candidate, standing.belief(best)? + handicap))
        };
        let (favourite, _) = self.standings.iter().enumerate().filter_map(belief).min_by(|a, b| a.1.total_cmp(&b.1))?;
        Some((favourite, self.standings[favourite].estimate?))
    }

    fn in_the_race(&self) -> impl Iterator<Item = (usize, &Standing)> {
        self.standings.iter().enumerate().filter(|(_, standing)| !standing.is_out())
    }

    fn demands(&self) -> Vec<Claim> {
        let mut due: Vec<_> = self.in_the_race().filter(|(_, it)| it.calls() < self.demanded_calls).collect();
        due.sort_by_key(|(_, standing)| standing.calls());
        let calls = |standing: &Standing| (self.demanded_calls - standing.calls()).min(LONGEST_STRIDE);
        due.into_iter().map(|(candidate, it)| Claim { candidate, worth: 1.0, calls: calls(it) }).collect()
    }

    /// With no time to go by, `native` meets the likeliest of the others.
    fn first_claims(&self) -> Vec<Claim> {
        let others = self.in_the_race().filter(|&(candidate, _)| candidate != NATIVE);
        let likeliest = others.min_by(|a, b| a.1.expectation.lag.total_cmp(&b.1.expectation.lag));
        let native = self.in_the_race().find(|&(candidate, _)| candidate == NATIVE);
        likeliest.into_iter().chain(native).map(|(candidate, _)| Claim { candidate, worth: 1.0, calls: 2 }).collect()
    }

    fn claims(&self, favourite: usize, best: &Estimate, stakes: Stakes) -> Vec<Claim> {
        let best_ns = best.log_ns.exp();
        let calls_to_come = match self.purpose {
            Purpose::LaterRuns => stakes.calls_to_come.max(LASTING_CALLS).max(LASTING_NS / best_ns),
            Purpose::ThisRun => stakes.calls_to_come,
        };
        let (mut claims, price) = (Vec::new(), TRIAL_PRICE + stakes.overhead_ns / best_ns);
        let stride = |calls: u64| (calls / 3).clamp(1, LONGEST_STRIDE);
        for (candidate, standing) in self.in_the_race() {
            let calls = standing.calls();
            // It takes about as many calls again to change what the calls so far have shown.
            let needed = (calls.max(1) + u64::from(standing.warm_ups_left)) as f64;
            let is_open = candidate != favourite && calls < MOST_CALLS;
            let gain = if is_open { calls_to_come * standing.prospect(best) } else { 0.0 };
            let mut worth = gain / needed - (standing.excess(best) + price);
            if calls < self.least_calls(candidate, favourite, best) {
                worth = if calls < MIN_CALLS && candidate == NATIVE { f64::INFINITY } else { worth.max(0.0) };
            }
            if worth >= 0.0 {
                claims.push(Claim { candidate, worth, calls: stride(calls) });
            }
        }
        // The favourite runs beside its rivals, so that a slow phase of the machine touches both.
        let most_calls = claims.iter().map(|claim| self.standings[claim.candidate].calls()).max();
        let is_ahead = most_calls.is_none_or(|calls| best.calls > calls);
        if !claims.is_empty() && !self.standings[favourite].is_out() {
            claims.retain(|claim| claim.candidate != favourite);
            let calls = if is_ahead { 1 } else { stride(best.calls) };
            claims.push(Claim { candidate: favourite, worth: f64::MAX, calls });
        }
        claims
    }

    /// The calls that a candidate gets whatever they are worth.
    fn least_calls(&self, candidate: usize, favourite: usize, best: &Estimate) -> u64 {
        let hides_its_lead = |rival: &Standing| {
            let is_level = rival.estimate.is_some_and(|it| it.calls >= MIN_CALLS && !best.is_faster_than(&it));
            is_level && self.standings[favourite].hopeful().map(|own| own + FIRST_CALL_ERROR) < rival.hopeful()
        };
        match self.purpose {
            Purpose::ThisRun if candidate == favourite => MIN_CALLS,
            Purpose::ThisRun => u64::from(candidate == NATIVE),
            // A slow starter goes on until its median shows what its latest calls do.
            Purpose::LaterRuns if candidate == favourite && self.standings.iter().any(hides_its_lead) => MOST_CALLS,
            Purpose::LaterRuns if candidate == favourite || candidate == NATIVE => GAIN_CALLS,
            Purpose::LaterRuns => 0,
        }
    }

    /// Admits the claims in their order, as far as the limits allow.
    fn fill(&mut self, claims: Vec<Claim>, best: Option<Estimate>, stakes: Stakes) -> NextBatch {
        let (mut trials, mut cold, mut cost_ns, mut is_too_dear) = (Vec::new(), 0, 0.0, false);
        for Claim { candidate, calls, .. } in claims {
            let standing = &self.standings[candidate];
            let is_cold = standing.warm_ups_left > 0;
            if is_cold && cold == MOST_COLD {
                continue;
            }
            let count = (standing.warm_ups_left as usize + calls as usize).min(stakes.most_trials - trials.len());
            if let Some(best) = &best {
                cost_ns += count as f64 * (standing.excess(best) * best.log_ns.exp() + stakes.overhead_ns);
                if cost_ns > stakes.affordable_ns {
                    is_too_dear = true;
                    break;
                }
            }
            trials.extend(std::iter::repeat_n(candidate, count));
            cold += usize::from(is_cold);
        }
        if is_too_dear && trials.iter().all(|&candidate| candidate == trials[0]) {
            return NextBatch::TooDear;
        }
        self.random.shuffle(&mut trials);
        if trials.is_empty() { NextBatch::Settled } else { NextBatch::Trials(trials) }
    }
}
