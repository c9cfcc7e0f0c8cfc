//! Which preset a call runs. It stops short of borrowing from other shapes, which is the planner's.

use crate::{CellKey, NATIVE, Query, Rule, SizeClass, TuningFile};

/// The step of precedence that decided, from the strongest down.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precedence {
    /// The forced rule at this index.
    Forced(usize),
    /// Live tuning. The preset is only what the file would run.
    Tuning,
    /// The file's winner for this very cell.
    Measured,
    /// The file's rule at this index.
    Rule(usize),
    /// The file has this cell, with too little evidence.
    Undecided,
    /// The winner of this size class of the same collective and shape.
    Nearest(SizeClass),
    Native,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LookedUp<'a> {
    /// A name that this build does not know, or a preset that is illegal for the call, means `native`.
    pub preset: &'a str,
    pub step: Precedence,
}

/// Applies the precedence: `forced` rules (`I_MPI_ADJUST_<op>`), live `tuning`, the `file`, then `native`.
pub fn lookup<'a>(forced: &'a [Rule], tuning: bool, file: Option<&'a TuningFile>, query: &Query) -> LookedUp<'a> {
    first_match(forced, query, Precedence::Forced).unwrap_or_else(|| {
        let stored = file.and_then(|file| from_file(file, query));
        let stored = stored.unwrap_or(LookedUp { preset: NATIVE, step: Precedence::Native });
        if tuning { LookedUp { step: Precedence::Tuning, ..stored } } else { stored }
    })
}

fn first_match<'a>(rules: &'a [Rule], query: &Query, step: fn(usize) -> Precedence) -> Option<LookedUp<'a>> {
    let index = rules.iter().position(|rule| rule.matches(query))?;
    Some(LookedUp { preset: &rules[index].preset, step: step(index) })
}

fn from_file<'a>(file: &'a TuningFile, query: &Query) -> Option<LookedUp<'a>> {
    let key = query.cell();
    let cell = file.cells.get(&key);
    if let Some(winner) = cell.and_then(|cell| cell.winner.as_deref()) {
        return Some(LookedUp { preset: winner, step: Precedence::Measured });
    }
    first_match(&file.rules, query, Precedence::Rule).or_else(|| match cell {
        Some(_) => Some(LookedUp { preset: NATIVE, step: Precedence::Undecided }),
        None => nearest(file, key),
    })
}

fn nearest(file: &TuningFile, key: CellKey) -> Option<LookedUp<'_>> {
    nearby_sizes(key.size).find_map(|size| {
        let preset = file.cells.get(&CellKey { size, ..key })?.winner.as_deref()?;
        Some(LookedUp { preset, step: Precedence::Nearest(size) })
    })
}

/// The classes that may stand in for this one: those within a factor of four, the nearest first. Of two equally near,
/// the larger comes first, as its winner copes with more data. Size 0 is within no factor of any other.
pub fn nearby_sizes(size: SizeClass) -> impl Iterator<Item = SizeClass> {
    let bytes = size.min_bytes();
    let nearby = [bytes.checked_mul(2), Some(bytes / 2), bytes.checked_mul(4), Some(bytes / 4)];
    nearby.into_iter().flatten().filter(|&bytes| bytes > 0).map(SizeClass::of)
}
