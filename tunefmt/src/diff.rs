//! What really differs between two tuning files.

use crate::{Cell, CellKey, Collective, Cores, Estimate, TuningFile, merge::rules_by_collective};
use serde::Serialize;
use std::collections::BTreeSet;

/// Times within this fraction of each other are equal for all purposes.
pub const TOLERANCE: f64 = 0.05;
/// The standard errors by which a difference must exceed the tolerance. Files have thousands of times to compare.
const LEAD: f64 = 3.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    WinnerChanged,
    /// One preset's time moved beyond its noise.
    TimeMoved,
    Added,
    Lost,
    /// Two near-equal presets swapped places: no real change.
    Tie,
}

/// A preset and its median in one of the files.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PresetTime {
    pub preset: String,
    pub median_ns: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Change {
    pub cell: CellKey,
    /// Whether it was measured with more ranks than cores.
    pub oversubscribed: bool,
    pub kind: ChangeKind,
    /// What the cell runs or, for [`ChangeKind::TimeMoved`], the preset that moved. `None` if the cell is absent.
    pub before: Option<PresetTime>,
    pub after: Option<PresetTime>,
    /// The time after over the time before, where known. An absent cell counts as running `native`.
    pub ratio: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Diff {
    pub platform_changed: bool,
    /// The collectives whose rules differ, in content or order.
    pub rules_changed: Vec<Collective>,
    /// The largest effect first, and ties last.
    pub changes: Vec<Change>,
}

impl Diff {
    /// Whether nothing but ties was found.
    pub fn is_same(&self) -> bool {
        !self.platform_changed
            && self.rules_changed.is_empty()
            && self.changes.iter().all(|change| change.kind == ChangeKind::Tie)
    }
}

pub fn diff(before: &TuningFile, after: &TuningFile) -> Diff {
    let mut changes = Vec::new();
    for (key, old, new) in counterparts(before, after) {
        let oversubscribed = old.into_iter().chain(new).any(|cell| cell.cores == Cores::TooFew);
        let mut note = |kind, [before, after]: [Option<PresetTime>; 2], ratio| {
            changes.push(Change { cell: key, oversubscribed, kind, before, after, ratio });
        };
        let running = || [old, new].map(|cell| cell.map(|cell| side(cell, cell.preset())));
        match (old, new) {
            (None, None) => {}
            (None, Some(new)) => note(ChangeKind::Added, running(), new.gain().map(f64::recip)),
            (Some(old), None) => note(ChangeKind::Lost, running(), old.gain()),
            (Some(old), Some(new)) => {
                if old.preset() != new.preset() {
                    let kind = if is_tie(old, new) { ChangeKind::Tie } else { ChangeKind::WinnerChanged };
                    note(kind, running(), ratio(old.median_ns(old.preset()), new.median_ns(new.preset())));
                }
                for preset in old.evidence.keys().filter(|preset| moved(old.estimate(preset), new.estimate(preset))) {
                    let sides = [old, new].map(|cell| Some(side(cell, preset)));
                    note(ChangeKind::TimeMoved, sides, ratio(old.median_ns(preset), new.median_ns(preset)));
                }
            }
        }
    }
    let effect = |change: &Change| match change.kind {
        ChangeKind::Tie => -1.0,
        _ => change.ratio.map_or(0.0, |ratio| ratio.ln().abs()),
    };
    changes.sort_by(|a, b| effect(b).total_cmp(&effect(a)).then(a.kind.cmp(&b.kind)));

    let (old_rules, new_rules) = (rules_by_collective(&before.rules), rules_by_collective(&after.rules));
    let rules_changed = Collective::all().filter(|each| old_rules.get(each) != new_rules.get(each)).collect();
    Diff { platform_changed: before.platform != after.platform, rules_changed, changes }
}

/// Each cell with the one of the same kind in the other file. A lone cell of no recorded kind goes with either.
fn counterparts<'a>(
    before: &'a TuningFile,
    after: &'a TuningFile,
) -> Vec<(CellKey, Option<&'a Cell>, Option<&'a Cell>)> {
    let mut pairs = Vec::new();
    for key in before.cells.keys().chain(after.cells.keys()).collect::<BTreeSet<_>>() {
        let (old, new) = (before.cells.get(key), after.cells.get(key));
        let has_twin = before.oversubscribed_twins.contains_key(key) || after.oversubscribed_twins.contains_key(key);
        if !has_twin && old.into_iter().chain(new).any(|cell| cell.cores.is_unrecorded()) {
            pairs.push((*key, old, new));
        } else {
            pairs.extend(
                [Cores::Enough, Cores::TooFew].map(|cores| (*key, before.cell(key, cores), after.cell(key, cores))),
            );
        }
    }
    pairs
}

fn side(cell: &Cell, preset: &str) -> PresetTime {
    PresetTime { preset: preset.to_owned(), median_ns: cell.median_ns(preset) }
}

fn ratio(before: Option<f64>, after: Option<f64>) -> Option<f64> {
    Some(after?.max(1.0) / before?.max(1.0))
}

fn moved(before: Option<Estimate>, after: Option<Estimate>) -> bool {
    let measured = |estimate: &Estimate| estimate.calls >= crate::verdict::MIN_CALLS;
    let pair = before.filter(measured).zip(after.filter(measured));
    pair.is_some_and(|(a, b)| a.lead_over(&b, TOLERANCE).max(b.lead_over(&a, TOLERANCE)) >= LEAD)
}

/// Whether the two winners were timed side by side, and each file that did so found them close or could not tell
/// them apart.
fn is_tie(old: &Cell, new: &Cell) -> bool {
    const CLOSE: f64 = 0.25;
    let near_equal = |cell: &Cell| {
        let (a, b) = (cell.estimate(old.preset())?, cell.estimate(new.preset())?);
        let apart = a.lead_over(&b, TOLERANCE).max(b.lead_over(&a, TOLERANCE)) >= crate::verdict::LEAD;
        Some(!apart && (a.log_ns - b.log_ns).abs() < CLOSE.ln_1p())
    };
    [old, new].into_iter().filter_map(near_equal).reduce(|a, b| a && b).unwrap_or(false)
}
