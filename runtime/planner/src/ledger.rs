//! What a process has learnt as rank 0 of any communicator. It outlives them.

use crate::{
    findings::Findings,
    mix::Mix,
    plan::Plan,
    planner::{Commons, Planner},
    report::{CellReport, CellTraffic, Timing},
    situation::Situation,
};
use colltune_algorithms::Preset;
use colltune_tunefmt::CellKey;
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Ledger {
    pub findings: Findings,
    /// The communicators of one shape share each cell's planner.
    planners: BTreeMap<CellKey, Planner>,
    commons: Commons,
}

impl Ledger {
    /// Gives the plan that follows the report's, and how many presets its steady one was chosen from.
    pub fn next_plan(&mut self, situation: &Situation<'_>, report: &CellReport<'_>) -> (Plan, usize) {
        let planner = self.planners.entry(situation.key).or_insert_with(|| Planner::new(situation));
        planner.take_report(situation, report, &mut self.commons, &mut self.findings);
        (planner.next_plan(situation, report.run_ns, &mut self.commons), planner.field())
    }
}

/// Adds trials that reached no planner, since their communicator or the run ended first.
pub fn add_late_trials(findings: &mut Findings, key: CellKey, trials: &[(&Preset, Timing)]) {
    let (mut mix, mut traffic) = (Mix::default(), CellTraffic::default());
    trials.iter().for_each(|(_, timing)| traffic.weigh(timing.bytes));
    mix.observe(&traffic);
    for &(preset, timing) in trials {
        if let Some(ns) = mix.scaled_ns(timing) {
            findings.measured.entry(key).or_default().record(preset.name, ns);
        }
    }
}
