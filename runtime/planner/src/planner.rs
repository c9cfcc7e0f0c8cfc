//! Rank 0's side of a cell: it turns times into evidence, and makes the plans after the first.

use crate::{
    facts::{Situation, Timing, Traffic},
    findings::Findings,
    opening::Opening,
    plan::Plan,
    policy::Mode,
    remark::Remark,
};
use colltune_algorithms::{Capabilities, Preset, candidates, presets_for};
use colltune_tunefmt::CellKey;
use colltune_tuner::{self as tuner, Entrant, Guard, Race, Trial};
use std::collections::BTreeMap;

/// What a process has learnt as rank 0 of any communicator. It outlives them.
#[derive(Default)]
pub struct Ledger {
    pub findings: Findings,
    /// The planners of freed communicators, for the next of their shape to carry on.
    parked: BTreeMap<CellKey, Planner>,
    remarks: Vec<Remark>,
}

impl Ledger {
    /// What the planners have had to say since the last time.
    pub fn take_remarks(&mut self) -> Vec<Remark> {
        std::mem::take(&mut self.remarks)
    }
}

enum Method {
    Race(Box<Race>),
    Guard(Guard),
}

pub struct Planner {
    key: CellKey,
    capabilities: Capabilities,
    presets: Vec<&'static Preset>,
    method: Method,
    batch: Vec<Trial>,
    winner: &'static Preset,
}

impl Planner {
    /// For a cell that has followed `opening` so far. It carries on from a parked planner if there is one.
    pub fn new(situation: Situation<'_>, opening: &Opening, ledger: &mut Ledger) -> Self {
        let Situation { policy, facts, .. } = situation;
        let (key, capabilities) = (facts.key, facts.capabilities);
        if let Some(parked) = ledger.parked.remove(&key).filter(|parked| parked.capabilities == capabilities) {
            return parked;
        }
        let mut presets = vec![&presets_for(key.collective.kind)[0]];
        let mut challengers = vec![opening.stored];
        if policy.mode == Mode::Tuning {
            let promising = candidates(key.collective.kind, facts.topology, facts.bytes, &capabilities);
            challengers.extend(promising.iter().map(|candidate| candidate.preset));
            challengers = policy.listed.get(&key.collective).cloned().unwrap_or(challengers);
        }
        for preset in challengers {
            if !presets.contains(&preset) && (facts.is_eligible)(preset) {
                presets.push(preset);
            }
        }
        let method = match policy.mode {
            Mode::Stored => Method::Guard(Guard::default()),
            _ => {
                let entrants = vec![Entrant::default(); presets.len()];
                Method::Race(Box::new(Race::new(entrants, policy.race, facts.bytes, policy.seed)))
            }
        };
        Self { key, capabilities, presets, method, batch: Vec::new(), winner: opening.stored }
    }

    /// Takes one entry for each timed call of the last plan, or for the first few. `None` is a call that did not allow
    /// the preset. A second report of the same plan is ignored.
    pub fn report(&mut self, ledger: &mut Ledger, times: &[Option<Timing>]) {
        let batch = std::mem::take(&mut self.batch);
        if batch.is_empty() {
            return;
        }
        let times: Vec<_> = times.iter().map(|time| time.map(|time| time.ns)).collect();
        for (trial, ns) in batch.iter().zip(&times) {
            if let (true, Some(ns)) = (trial.counts, ns) {
                ledger.findings.measured.entry(self.key).or_default().record(self.presets[trial.entrant].name, *ns);
            }
        }
        match &mut self.method {
            Method::Race(race) => race.report(&times),
            Method::Guard(guard) => guard.report(&times),
        }
    }

    /// `run_ns` is the time since the process entered `MPI_Init`. The plan has at most `most_calls` timed calls, which
    /// must be 24 or more.
    pub fn next_plan(
        &mut self,
        _situation: Situation<'_>,
        ledger: &mut Ledger,
        _traffic: Traffic,
        _run_ns: u64,
        _most_calls: usize,
    ) -> Plan {
        let next = match &mut self.method {
            Method::Race(race) => race.next_plan(),
            Method::Guard(guard) => guard.next_plan(),
        };
        match next {
            tuner::Plan::Trials(batch) => {
                let trials = batch.iter().map(|trial| self.presets[trial.entrant]).collect();
                self.batch = batch;
                Plan { steady: self.winner, trials, calls_per_trial: 1, steady_calls: 0 }
            }
            tuner::Plan::Settled { winner, calls } => {
                let preset = self.presets[winner];
                if std::mem::replace(&mut self.winner, preset) != preset {
                    ledger.remarks.push(Remark::Winner { key: self.key, preset, among: self.presets.len() });
                }
                Plan::untimed(preset, calls)
            }
        }
    }

    /// For when the communicator is freed.
    pub fn park(mut self, ledger: &mut Ledger) {
        self.batch.clear();
        ledger.parked.insert(self.key, self);
    }
}
