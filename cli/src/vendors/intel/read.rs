//! Turns the `I_MPI_ADJUST_*` settings of a script into rules.

use super::{
    mentions,
    script::{self, Setting},
};
use crate::vendors::{
    diagnostics::{Diagnostic, excerpt},
    reading::RuleCollector,
};
use colltune_algorithms::{
    find,
    vendor::{Lookup, from_intel},
};
use colltune_tunefmt::{
    Collective, Rule,
    adjust::{self, Choice, PREFIX},
};

pub fn read_script(text: &str, reading: &mut RuleCollector) -> Result<(), Diagnostic> {
    let settings = script::settings(text, &mut reading.findings);
    if !mentions::is_mentioned(text) {
        let message = format!("it sets no {PREFIX}* variable; of other MPIs, only files of rules can be imported");
        return Err(Diagnostic::fatal(None, message));
    }
    for (name, setting) in &settings {
        if setting.conditional {
            reading.note(setting.line, format!("{name} is conditional; the condition is taken as true"));
        }
        match adjust::parse_variable_name(name) {
            Some((collective, false)) => read_value(collective, name, setting, reading)?,
            Some((_, true)) => read_list(name, setting, reading),
            None if is_parameter(name) => reading.warn(setting.line, format!("{name} has no counterpart: skipped")),
            None => reading.warn(setting.line, format!("{} names no collective; is it misspelt?", excerpt(name))),
        }
    }
    Ok(())
}

fn is_parameter(name: &str) -> bool {
    ["_RADIX", "_SEGMENT", "_COMPOSITION", "_NETWORK", "_NODE", "_THRESHOLD"]
        .iter()
        .any(|ending| name.ends_with(ending))
}

fn read_value(
    collective: Collective,
    name: &str,
    setting: &Setting,
    reading: &mut RuleCollector,
) -> Result<(), Diagnostic> {
    let line = setting.line;
    let clauses = match adjust::parse(&setting.value) {
        Ok(clauses) => clauses,
        Err(error) => {
            reading.error(line, format!("{name}={} is not applied: {error}", excerpt(&setting.value)));
            return Ok(());
        }
    };
    // The choices stand in for presets until they are resolved.
    let rules = adjust::to_rules(collective, &clauses, |choice| Some(choice.to_string()));
    let has_fallback = clauses.iter().any(|clause| clause.conditions.is_empty());
    for rule in &rules {
        add_rule(rule.clone(), line, reading)?;
    }
    check_ranges(collective, name, &rules[..rules.len() - usize::from(has_fallback)], line, reading);
    if !is_ladder(&rules) {
        let message = format!(
            "{name}: colltune follows the manual here, but Intel MPI 2021 heeds only upper bounds, in order, stretches \
             the last over all the rest, and keeps one clause for each `@` range"
        );
        reading.note(line, message);
    }
    Ok(())
}

/// Whether the rules ascend without a gap, first by ranks and then by size, and cover every call.
fn is_ladder(rules: &[Rule]) -> bool {
    const OPEN: u32 = i32::MAX as u32;
    let (mut next_ranks, mut next_size) = (1, 0);
    for rule in rules {
        let all_sizes = rule.min_bytes == 0 && rule.max_bytes >= OPEN.into();
        match rule.max_ranks {
            u32::MAX if rule.min_bytes <= next_size => next_size = next_size.max(rule.max_bytes.saturating_add(1)),
            ..u32::MAX if all_sizes && next_size == 0 && rule.min_ranks <= next_ranks => {
                next_ranks = rule.max_ranks + 1
            }
            _ => return false,
        }
    }
    next_size > OPEN.into() || next_ranks > OPEN
}

/// Adds a rule whose `preset` is still Intel's number, or a name.
pub(super) fn add_rule(rule: Rule, line: usize, reading: &mut RuleCollector) -> Result<(), Diagnostic> {
    let (collective, choice) = (rule.collective, &rule.preset);
    let found = match choice.parse() {
        Ok(number) => from_intel(collective, number),
        Err(_) => find(collective.kind, choice).map_or(Lookup::NoSuchAlgorithm, Lookup::Same),
    };
    let preset = reading.preset(line, &format!("{collective} algorithm {choice}"), found);
    let is_own_choice = matches!(found, Lookup::Same(preset) if preset.is_native());
    let origin = (!is_own_choice).then(|| format!("{}={choice}", adjust::variable_name(collective)));
    reading.push(Rule { preset: preset.into(), origin, ..rule })
}

fn check_ranges(collective: Collective, name: &str, ranged: &[Rule], line: usize, reading: &mut RuleCollector) {
    if !collective.kind.has_size() && ranged.iter().any(|rule| rule.min_bytes > 0) {
        reading.warn(line, format!("{name}: the size of {collective} counts as 0, so ranges above 0 never apply"));
    }
    let clash = |a: &Rule, b: &Rule| {
        let exception = a.max_ranks < u32::MAX && b.max_ranks == u32::MAX;
        a.preset != b.preset
            && !exception
            && a.min_bytes.max(b.min_bytes) <= a.max_bytes.min(b.max_bytes)
            && a.min_ranks.max(b.min_ranks) <= a.max_ranks.min(b.max_ranks)
    };
    let first_clash = |(index, later)| Some((ranged[..index].iter().find(|earlier| clash(earlier, later))?, later));
    if let Some((earlier, later)) = ranged.iter().enumerate().find_map(first_clash) {
        let (earlier, later) = (earlier.conditions(), later.conditions());
        reading.warn(line, format!("{name}: `{earlier}` and `{later}` overlap; the first is taken"));
    }
}

fn read_list(name: &str, setting: &Setting, reading: &mut RuleCollector) {
    match adjust::parse_list(&setting.value) {
        Ok(choices) => {
            let choices = choices.iter().map(Choice::to_string).collect::<Vec<_>>().join(", ");
            let message =
                format!("{name} forces nothing: it limits the search to {choices}. Keep it in the job script");
            reading.note(setting.line, message);
        }
        Err(error) => reading.error(setting.line, format!("{name}={}: {error}", excerpt(&setting.value))),
    }
}
