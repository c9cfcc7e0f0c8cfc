//! The JSON file of Open MPI 6.0. The first match wins at each level, with no going back.

use super::tuned::{OPERATIONS, TunedRow, tuned_collective};
use crate::vendors::{
    diagnostics::{Diagnostic, excerpt},
    json::Json,
    origin::OpenMpiChoice,
    reading::{RuleCollector, saturating_ranks},
};
use colltune_algorithms::vendor::{open_mpi_id, open_mpi_names};
use colltune_tunefmt::{Collective, NATIVE, Rule};

pub const VERSION: u64 = 3;

pub fn read_json(text: &str, reading: &mut RuleCollector) -> Result<(), Diagnostic> {
    let root = Json::parse(text, &mut reading.findings)?;
    check_keys(&root, &["$schema", "rule_file_version", "module", "collectives"], reading)?;
    if let Some(version) = root.get("rule_file_version").filter(|version| version.whole_number() != Some(VERSION)) {
        return Err(Diagnostic::fatal(version.line, format!("the only known JSON rule_file_version is {VERSION}")));
    }
    let is_tuned = |module: &Json| module.text().is_some_and(|name| name.eq_ignore_ascii_case("tuned"));
    if let Some(module) = root.get("module").filter(|module| !is_tuned(module)) {
        return Err(Diagnostic::fatal(module.line, "these rules are not for the module `tuned`"));
    }
    reading.note(None, "only Open MPI 6.0 and later read JSON rules");
    for (operation, communicators) in root.require("collectives")?.members()? {
        if !OPERATIONS.contains(&&*operation.to_ascii_lowercase()) {
            let message = format!("{} is no operation, so Open MPI drops the whole file", excerpt(operation));
            return Err(Diagnostic::fatal(communicators.line, message));
        }
        if let Some(collective) = tuned_collective(operation, communicators.line, reading) {
            communicators.items()?.iter().try_for_each(|entry| read_communicator(collective, entry, reading))?;
        }
    }
    Ok(())
}

fn read_communicator(collective: Collective, entry: &Json, reading: &mut RuleCollector) -> Result<(), Diagnostic> {
    check_keys(entry, &["comm_size_min", "comm_size_max", "comm_rank_distribution", "rules"], reading)?;
    let (least, most) = bounds(entry, "comm_size", reading)?;
    let mut scope =
        Rule { min_ranks: saturating_ranks(least), max_ranks: saturating_ranks(most), ..Rule::new(collective, NATIVE) };
    if let Some(distribution) = entry.get("comm_rank_distribution") {
        match distribution.text() {
            Some("any") => {}
            Some("single-node") => scope.single_node = Some(true),
            Some("one-per-node") => scope.one_rank_per_node = Some(true),
            _ => {
                return Err(Diagnostic::fatal(
                    distribution.line,
                    "the distribution is not any, single-node or one-per-node",
                ));
            }
        }
    }
    // The sizes below this are taken by earlier rules; `None` once all are.
    let mut first_free = Some(0);
    for rule in entry.require("rules")?.items()? {
        check_keys(rule, &["msg_size_min", "msg_size_max", "alg", "faninout", "seg_size", "reqs"], reading)?;
        let (min_bytes, max_bytes) = bounds(rule, "msg_size", reading)?;
        let Some(algorithm) = algorithm(collective, rule.require("alg")?, reading) else { continue };
        if first_free.is_none_or(|free| min_bytes < free) {
            reading.note(rule.line, "this rule overlaps earlier ones, which win");
        }
        first_free = first_free
            .and_then(|free| if min_bytes > free { Some(free) } else { Some(free.max(max_bytes.checked_add(1)?)) });
        let (fan_out, segment_bytes) = (number(rule, "faninout", 0)?, number(rule, "seg_size", 0)?);
        let choice = OpenMpiChoice { id: algorithm, fan_out, segment_bytes, max_requests: number(rule, "reqs", 0)? };
        let row = TunedRow { line: rule.line, choice };
        row.add(Rule { min_bytes, max_bytes, ..scope.clone() }, reading)?;
    }
    // A call that this entry takes and no rule of it matches must not reach the next entry.
    if first_free.is_some() { reading.push(scope) } else { Ok(()) }
}

fn algorithm(collective: Collective, value: &Json, reading: &mut RuleCollector) -> Option<u32> {
    let id = match value.text() {
        Some(name) => open_mpi_id(collective.kind, name).or(name.parse().ok()),
        None => value.whole_number().map(saturating_ranks),
    };
    let known = id.filter(|&id| (id as usize) < open_mpi_names(collective.kind).len());
    if known.is_none() {
        let given = value.text().map(excerpt).or(id.map(|id| id.to_string())).unwrap_or("here".into());
        reading.warn(value.line, format!("unknown {collective} algorithm {given}: Open MPI skips this rule"));
    }
    known
}

fn bounds(object: &Json, subject: &str, reading: &mut RuleCollector) -> Result<(u64, u64), Diagnostic> {
    let least = number(object, &format!("{subject}_min"), 0)?;
    let most = number(object, &format!("{subject}_max"), u64::MAX)?;
    if least > most {
        reading.error(object.line, format!("the {subject} range {least}-{most} is reversed and never matches"));
    }
    Ok((least, most))
}

fn number(object: &Json, key: &str, default: u64) -> Result<u64, Diagnostic> {
    let Some(value) = object.get(key) else { return Ok(default) };
    let infinite = (default == u64::MAX && value.text() == Some("inf")).then_some(default);
    value
        .whole_number()
        .or(infinite)
        .ok_or_else(|| Diagnostic::fatal(value.line, format!("{key} is not a whole number")))
}

fn check_keys(object: &Json, known: &[&str], reading: &mut RuleCollector) -> Result<(), Diagnostic> {
    for (key, value) in object.members()?.iter().filter(|(key, _)| !known.contains(&key.as_str())) {
        reading
            .warn(value.line, format!("the key {} is ignored; those read here are {}", excerpt(key), known.join(", ")));
    }
    Ok(())
}
