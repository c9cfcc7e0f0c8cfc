//! `I_MPI_ADJUST_<op>` and its `_LIST` form, in terms of colltune's presets.

use super::variables::Variables;
use colltune_algorithms::{
    Preset, find,
    vendor::{Lookup, from_intel},
};
use colltune_tunefmt::{
    Collective, Rule,
    adjust::{self, Choice},
};
use std::collections::BTreeMap;

#[derive(Debug, Default)]
pub struct Adjustments {
    pub forced: Vec<Rule>,
    /// The only presets that may be tried against `native`.
    pub listed: BTreeMap<Collective, Vec<&'static Preset>>,
    /// Those whose variable names an algorithm that only the host has, with that variable.
    pub pinned: BTreeMap<Collective, String>,
}

impl Adjustments {
    /// Each variable that cannot be honoured in full gives one notice.
    pub fn read(variables: &Variables, is_host_intel: bool, notices: &mut Vec<String>) -> Self {
        let mut adjustments = Self::default();
        for name in variables.names() {
            let Some((collective, is_list)) = adjust::parse_variable_name(name) else { continue };
            let (value, mut problems) = (variables.get(name).unwrap_or_default().to_string_lossy(), Vec::new());
            if is_host_intel
                && !is_list
                && let Some(number) = number_for_intel(collective, &value)
            {
                let assignment = variables.assignment(name);
                notices.push(format!(
                    "{assignment}: colltune lacks Intel's algorithm {number}; {collective} is left to Intel MPI"
                ));
                adjustments.pinned.insert(collective, name.into());
                continue;
            }
            let instead = if is_list { "it is left out" } else { "native runs instead" };
            let mut resolve = |choice: &Choice| resolve(collective, choice, instead, &mut problems);
            let outcome = if is_list {
                adjust::parse_list(&value).map(|choices| {
                    adjustments.listed.insert(collective, choices.iter().filter_map(&mut resolve).collect());
                })
            } else {
                adjust::parse(&value).map(|clauses| {
                    let name_of = |choice: &Choice| resolve(choice).map(|preset| preset.name.to_owned());
                    adjustments.forced.extend(adjust::to_rules(collective, &clauses, name_of));
                })
            };
            problems.extend(outcome.err().map(|error| format!("{error}; the variable is ignored")));
            if let Some(first) = problems.first() {
                let more = if problems.len() > 1 { format!(" ({} more alike)", problems.len() - 1) } else { "".into() };
                notices.push(format!("{}: {first}{more}", variables.assignment(name)));
            }
        }
        adjustments
    }
}

/// The first of a value's algorithms that colltune has no preset for, if Intel MPI can read all of the value.
fn number_for_intel(collective: Collective, value: &str) -> Option<String> {
    let mut lacking = None;
    for clause in adjust::parse(value).ok()? {
        let Choice::Number(number) = clause.choice else { return None };
        if !matches!(from_intel(collective, number), Lookup::Same(_)) {
            lacking.get_or_insert(number.to_string());
        }
    }
    lacking
}

fn resolve(
    collective: Collective,
    choice: &Choice,
    instead: &str,
    problems: &mut Vec<String>,
) -> Option<&'static Preset> {
    let (preset, problem) = match choice {
        Choice::Name(name) => match find(collective.kind, name) {
            Some(preset) => return Some(preset),
            None => (None, format!("`colltune presets` lists no {name} for {collective}; {instead}")),
        },
        Choice::Number(number) => match from_intel(collective, *number) {
            Lookup::Same(preset) => return Some(preset),
            Lookup::Nearest(preset) => (
                Some(preset),
                format!("colltune lacks Intel's algorithm {number}; the nearest, {}, is used instead", preset.name),
            ),
            Lookup::NoCounterpart => (None, format!("colltune has nothing like Intel's algorithm {number}; {instead}")),
            Lookup::NoSuchAlgorithm => {
                (None, format!("Intel publishes no algorithm {number} for {collective}; {instead}"))
            }
        },
    };
    problems.push(problem);
    preset
}
