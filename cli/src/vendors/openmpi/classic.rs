//! The classic file: counted lists of operations, of blocks by rank count, and of rows by size.

use super::{
    han::is_for_han,
    numbers::{self, PlacedNumber},
    tuned::{OPERATIONS, TunedRow, tuned_collective},
};
use crate::{
    output::units::count,
    vendors::{
        diagnostics::{Diagnostic, excerpt},
        origin::OpenMpiChoice,
        reading::{RuleCollector, saturating_ranks},
    },
};
use colltune_algorithms::vendor::open_mpi_names;
use colltune_tunefmt::{Collective, NATIVE, Rule};
use std::collections::BTreeMap;

const VERSION_PREFIX: &str = "rule-file-version-";

/// A rank count, and rows by their size.
type RankBlock = (PlacedNumber, Vec<(PlacedNumber, TunedRow)>);

struct Section {
    line: usize,
    blocks: Vec<RankBlock>,
}

pub fn read_classic(text: &str, reading: &mut RuleCollector) -> Result<(), Diagnostic> {
    if is_for_han(text) {
        let message = "these rules are for Open MPI's component `han`, and choose other components; colltune reads only \
            those for `tuned`, which choose algorithms";
        return Err(Diagnostic::fatal(None, message));
    }
    let (version, body) = split_version(text, reading)?;
    let numbers = numbers::scan(body, reading)?;
    let has_row_lines = numbers.all.iter().any(|number| matches!(number.columns, 4 | 5));
    let mut parser = Parser { rest: &numbers.all, version, has_row_lines, reading };
    let sections = match (parser.sections(), numbers.first_prose) {
        (Ok(sections), None) => sections,
        (Ok(sections), Some(_)) if parser.rest.is_empty() && !sections.is_empty() => sections,
        (_, Some(cause)) | (Err(cause), None) => return Err(cause),
    };
    if let Some(leftover) = parser.rest.first() {
        let rest = count(parser.rest.len(), "number");
        reading
            .warn(leftover.line, format!("the {rest} left over from here on are never read: a count above is too low"));
    }
    for (operation, section) in sections {
        if let Some(collective) = tuned_collective(OPERATIONS[operation], section.line, reading) {
            add_section(collective, &section, reading)?;
        }
    }
    Ok(())
}

fn split_version<'a>(text: &'a str, reading: &mut RuleCollector) -> Result<(u32, &'a str), Diagnostic> {
    let Some(start) = text.find(VERSION_PREFIX) else { return Ok((1, text)) };
    let (before, rest) = (&text[..start], &text[start + VERSION_PREFIX.len()..]);
    if before.rsplit('\n').next().is_some_and(|same_line| same_line.contains('#')) {
        return Ok((1, text));
    }
    if start > 0 {
        let line = 1 + before.matches('\n').count();
        return Err(Diagnostic::fatal(
            line,
            "the version line must be the very first thing, or Open MPI drops the file",
        ));
    }
    let (version, body) = rest.split_at(rest.find(char::is_whitespace).unwrap_or(rest.len()));
    reading.note(1, "the version line needs Open MPI 4.1.8 or 5.0.7; older releases drop the whole file");
    match version.parse() {
        Ok(version @ (1 | 2)) => Ok((version, body)),
        _ => Err(Diagnostic::fatal(1, format!("version {} is not one of those known, 1 and 2", excerpt(version)))),
    }
}

struct Parser<'a, 'r> {
    rest: &'a [PlacedNumber],
    version: u32,
    /// Whether the writer put rows on lines of their own, so that lines show where a count is wrong.
    has_row_lines: bool,
    reading: &'r mut RuleCollector,
}

impl Parser<'_, '_> {
    fn sections(&mut self) -> Result<BTreeMap<usize, Section>, Diagnostic> {
        let declared = *self.rest.split_off_first().ok_or_else(|| Diagnostic::fatal(None, "it holds no numbers"))?;
        if declared.value > OPERATIONS.len() as u64 {
            let message = format!("declares {} operations, and Open MPI has {}", declared.value, OPERATIONS.len());
            return Err(Diagnostic::fatal(declared.line, message));
        }
        let mut sections = BTreeMap::new();
        for found in 0..declared.value {
            let [id, blocks] = self.take().ok_or_else(|| miscount(declared, found, "operation"))?;
            let Some(name) = usize::try_from(id.value).ok().and_then(|id| OPERATIONS.get(id)) else {
                return Err(Diagnostic::fatal(
                    id.line,
                    format!("{} is no operation's id; is a count above wrong?", id.value),
                ));
            };
            let section = Section { line: id.line, blocks: self.blocks(blocks)? };
            if let Some(earlier) = sections.insert(id.value as usize, section) {
                self.reading
                    .warn(id.line, format!("{name} is repeated: this replaces the section at line {}", earlier.line));
            }
        }
        Ok(sections)
    }

    fn blocks(&mut self, declared: PlacedNumber) -> Result<Vec<RankBlock>, Diagnostic> {
        let block = |found| {
            let [ranks, rows] = self.take().ok_or_else(|| miscount(declared, found, "block"))?;
            if ranks.columns == 4 && ranks.column == 0 && declared.line != ranks.line && declared.columns < 4 {
                let message = "a row stands where a block should start: the row count above is too low";
                return Err(Diagnostic::fatal(ranks.line, message));
            }
            Ok((ranks, (0..rows.value).map(|found| self.row(rows, found)).collect::<Result<_, _>>()?))
        };
        (0..declared.value).map(block).collect()
    }

    fn row(&mut self, declared: PlacedNumber, found: u64) -> Result<(PlacedNumber, TunedRow), Diagnostic> {
        let [size, algorithm, fan_out, segment] = self.take().ok_or_else(|| miscount(declared, found, "row"))?;
        if self.has_row_lines && size.line != segment.line && (!segment.ends_line() || size.columns == 1) {
            return Err(match size.columns {
                1 | 2 => miscount(declared, found, "row"),
                columns => Diagnostic::fatal(size.line, format!("a row needs 4 numbers, and this line has {columns}")),
            });
        }
        if found == 0 && size.value != 0 {
            let message =
                format!("a block's first row must be for size 0, not {}; Open MPI drops the whole file", size.value);
            return Err(Diagnostic::fatal(size.line, message));
        }
        let fifth = if self.version >= 2 && !segment.ends_line() { self.rest.split_off_first() } else { None };
        let choice = OpenMpiChoice {
            id: saturating_ranks(algorithm.value),
            fan_out: fan_out.value,
            segment_bytes: segment.value,
            max_requests: fifth.map_or(0, |number| number.value),
        };
        Ok((size, TunedRow { line: size.line, choice }))
    }

    fn take<const N: usize>(&mut self) -> Option<[PlacedNumber; N]> {
        self.rest.split_off(..N)?.try_into().ok()
    }
}

fn miscount(declared: PlacedNumber, found: u64, noun: &str) -> Diagnostic {
    let verb = if found == 1 { "follows" } else { "follow" };
    let message =
        format!("declares {} and {found} {verb}; Open MPI misreads or drops the file", count(declared.value, noun));
    Diagnostic::fatal(declared.line, message)
}

fn add_section(collective: Collective, section: &Section, reading: &mut RuleCollector) -> Result<(), Diagnostic> {
    let names = open_mpi_names(collective.kind);
    for ((first, last), (_, rows)) in spans(&section.blocks, "rank counts", reading).into_iter().zip(&section.blocks) {
        for ((min_bytes, max_bytes), (_, row)) in spans(rows, "sizes", reading).into_iter().zip(rows) {
            if row.choice.id as usize >= names.len() {
                let (id, known) = (row.choice.id, names.len() - 1);
                let message =
                    format!("unknown {collective} algorithm {id} (the last is {known}): Open MPI fails the call");
                reading.error(row.line, message);
            } else if first <= last && min_bytes <= max_bytes {
                let (min_ranks, max_ranks) = (saturating_ranks(first), saturating_ranks(last));
                row.add(Rule { min_bytes, max_bytes, min_ranks, max_ranks, ..Rule::new(collective, NATIVE) }, reading)?;
            }
        }
    }
    Ok(())
}

/// The values that reach each entry. Open MPI starts at the first and stops before the first key above the value.
fn spans<T>(entries: &[(PlacedNumber, T)], what: &str, reading: &mut RuleCollector) -> Vec<(u64, u64)> {
    let mut starts = Vec::new();
    let mut highest = 0;
    for (index, (key, _)) in entries.iter().enumerate() {
        if index > 0 && key.value <= highest {
            let effect = format!("so this entry applies from {highest} and the one before it is hidden from there");
            reading.warn(key.line, format!("{what} do not ascend ({} after {highest}), {effect}", key.value));
        }
        highest = highest.max(key.value);
        starts.push(if index == 0 { 0 } else { highest });
    }
    const NEVER: (u64, u64) = (1, 0);
    let span = |index: usize| match starts.get(index + 1) {
        Some(next) => next.checked_sub(1).map_or(NEVER, |last| (starts[index], last)),
        None => (starts[index], u64::MAX),
    };
    (0..starts.len()).map(span).collect()
}
