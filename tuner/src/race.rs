//! The race for one cell: which candidates get trials, and who leads.
//!
//! A trial costs the time by which its candidate is slower than the favourite. What it can win is a faster preset for
//! all the calls to come. A candidate gets trials for as long as the second outweighs the first.

use crate::{
    options::RaceOptions,
    standing::{Prior, Standing},
};
use colltune_tunefmt::{
    Estimate, Evidence,
    verdict::{self, Verdict},
};

/// The most calls that count in a race for [`Purpose::ShortTrial`].
pub const SHORT_TRIAL_CALLS: u64 = 40;
/// No candidate needs more calls than this.
const MOST_CALLS: u64 = 100;
/// Evidence that is kept is expected to serve this many calls, or this much time in calls if that is more.
const LASTING_CALLS: f64 = 1000.0;
const LASTING_NS: f64 = 10e6;
/// What any trial is taken to cost, as a share of a call, so that a race among equals ends too. The calls of a short
/// trial are scarce, and so dearer.
const TRIAL_PRICE: f64 = 0.2;
const SHORT_TRIAL_PRICE: f64 = 0.5;
/// The most candidates that one batch warms up. A run may have only ten calls, and most of them should count.
const MOST_COLD: usize = 3;
/// A gain is shown once each side has [`verdict::GAIN_CALLS`] and its standard error is below this, on the log scale.
/// If it is not, each side gets twice as many.
const GAIN_ERROR: f64 = 0.2;
/// On the log scale.
const CLEAR_LEAD: f64 = 0.1;
const NATIVE: usize = 0;

/// What a race is run for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Its evidence is written, so it must convince the file's verdict and show the gain over `native`.
    LaterRuns,
    ThisRun,
    /// It tries what was borrowed from other shapes, in [`SHORT_TRIAL_CALLS`].
    ShortTrial,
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
        Self { calls_to_come: LASTING_CALLS, overhead_ns: 0.0, affordable_ns: f64::INFINITY, most_trials: 24 }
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
    pub fn new(mut priors: Vec<Prior>, purpose: Purpose, options: RaceOptions, bytes: u64, seed: u64) -> Self {
        priors.resize_with(priors.len().max(1), Prior::default);
        let warm_ups = options.scaled(options.warm_up.unwrap_or(1), bytes);
        Self {
            standings: priors.into_iter().map(|prior| Standing::new(prior, warm_ups)).collect(),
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

    /// The candidate's earlier evidence with the trials that have counted since.
    pub fn evidence(&self, candidate: usize) -> &Evidence {
        &self.standings[candidate].evidence
    }

    /// What should serve the cell, or `None` while there are too few times to say. In a race for later runs it is what a
    /// file with this evidence would run.
    pub fn leader(&self) -> Option<usize> {
        let challengers = self.standings.iter().enumerate().skip(1);
        let challengers = challengers.filter_map(|(candidate, standing)| Some((candidate, standing.estimate?)));
        if self.purpose == Purpose::LaterRuns {
            return match verdict::judge(self.standings[NATIVE].estimate, challengers) {
                Verdict::Challenger(candidate) => Some(candidate),
                Verdict::Native => Some(NATIVE),
                Verdict::Undecided => None,
            };
        }
        // The guard follows, so a likely gain will do.
        let (favourite, estimate) = self.favourite()?;
        (estimate.calls >= verdict::MIN_CALLS && self.standings[NATIVE].calls() > 0).then_some(favourite)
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
            let handicap = if candidate == NATIVE { 0.0 } else { verdict::MARGIN };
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
        let calls = |standing: &Standing| (self.demanded_calls - standing.calls()).min(6);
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
        let (calls_to_come, price) = match self.purpose {
            Purpose::LaterRuns => (stakes.calls_to_come.max(LASTING_CALLS).max(LASTING_NS / best_ns), TRIAL_PRICE),
            Purpose::ThisRun => (stakes.calls_to_come, TRIAL_PRICE),
            Purpose::ShortTrial => (stakes.calls_to_come, SHORT_TRIAL_PRICE),
        };
        let price = price + stakes.overhead_ns / best_ns;
        let (mut claims, leader) = (Vec::new(), self.leader());
        for (candidate, standing) in self.in_the_race() {
            let calls = standing.calls();
            // It takes about as many calls again to change what the calls so far have shown.
            let needed = (calls.max(1) + u64::from(standing.warm_ups_left)) as f64;
            let is_open = candidate != favourite && calls < MOST_CALLS;
            let gain = if is_open { calls_to_come * standing.prospect(best) } else { 0.0 };
            let mut worth = gain / needed - (standing.excess(best) + price);
            if calls < self.least_calls(candidate, favourite, leader) {
                worth = if calls < verdict::MIN_CALLS && candidate == NATIVE { f64::INFINITY } else { worth.max(0.0) };
            }
            if worth >= 0.0 {
                // Calls come a few at a time, since each may show that the rest are not needed.
                let stride = if self.purpose == Purpose::ShortTrial { 1 } else { (calls / 3).clamp(1, 6) };
                claims.push(Claim { candidate, worth, calls: stride });
            }
        }
        // The favourite runs beside its rivals, so that a slow phase of the machine touches both.
        let most_calls = claims.iter().map(|claim| self.standings[claim.candidate].calls()).max();
        let is_ahead = most_calls.is_none_or(|calls| best.calls > calls);
        let sits_out = self.standings[favourite].is_out() || is_ahead && self.purpose == Purpose::ShortTrial;
        if !claims.is_empty() && !sits_out {
            claims.retain(|claim| claim.candidate != favourite);
            let calls = if is_ahead { 1 } else { (best.calls / 3).clamp(1, 6) };
            claims.push(Claim { candidate: favourite, worth: f64::MAX, calls });
        }
        claims
    }

    /// The calls that a candidate gets whatever they are worth.
    fn least_calls(&self, candidate: usize, favourite: usize, leader: Option<usize>) -> u64 {
        let standing = &self.standings[candidate];
        if self.purpose != Purpose::LaterRuns {
            return if candidate == favourite { verdict::MIN_CALLS } else { u64::from(candidate == NATIVE) };
        }
        if candidate != NATIVE && candidate != favourite && Some(candidate) != leader {
            // Stored evidence would hold an interruption against a preset for good, so a later race hears it again.
            return if (1..verdict::MIN_CALLS).contains(&standing.earlier_calls) { verdict::MIN_CALLS } else { 0 };
        }
        // A slow starter goes on until its median shows what its latest calls do.
        if let (Some(hopeful), Some(ahead)) = (standing.hopeful(), leader.filter(|&leader| leader != candidate))
            && self.standings[ahead].hopeful().is_some_and(|of_leader| hopeful + CLEAR_LEAD < of_leader)
        {
            return MOST_CALLS;
        }
        let Some(leader) = leader.filter(|&leader| leader != NATIVE) else { return verdict::AMPLE_CALLS };
        let error =
            |candidate: usize| self.standings[candidate].estimate.map_or(0.0, |it| it.error_below.max(it.error_above));
        if error(NATIVE).hypot(error(leader)) > GAIN_ERROR { 2 * verdict::GAIN_CALLS } else { verdict::GAIN_CALLS }
    }

    /// Admits the claims in their order, as far as the limits allow.
    fn fill(&mut self, claims: Vec<Claim>, best: Option<Estimate>, stakes: Stakes) -> NextBatch {
        let counted: u64 = self.standings.iter().map(|standing| standing.calls() - standing.earlier_calls).sum();
        let mut calls_left = match self.purpose {
            // A few at a time, so that the scarce calls go where the latest times point.
            Purpose::ShortTrial if self.demanded_calls == 0 => SHORT_TRIAL_CALLS.saturating_sub(counted).min(4),
            _ => u64::MAX,
        };
        let (mut trials, mut cold, mut cost_ns, mut is_too_dear) = (Vec::new(), 0, 0.0, false);
        for Claim { candidate, calls, .. } in claims {
            let standing = &self.standings[candidate];
            let (calls, is_cold) = (calls.min(calls_left), standing.warm_ups_left > 0);
            if calls == 0 || is_cold && cold == MOST_COLD {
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
            (cold, calls_left) = (cold + usize::from(is_cold), calls_left - calls);
        }
        if is_too_dear && trials.iter().all(|&candidate| candidate == trials[0]) {
            return NextBatch::TooDear;
        }
        self.random.shuffle(&mut trials);
        if trials.is_empty() { NextBatch::Settled } else { NextBatch::Trials(trials) }
    }
}
