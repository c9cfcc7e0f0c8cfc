//! The tree that `mpitune` writes for `I_MPI_TUNING`: objects keyed `coll=`, `ppn=`, `comm_size=`, `comm_id=` and
//! `msg_size=`, down to a leaf such as `REDUCE=2`. -1 means any.

use super::read::add_rule;
use crate::vendors::{
    diagnostics::{Diagnostic, excerpt},
    json::Json,
    reading::{RuleCollector, saturating_ranks},
};
use colltune_tunefmt::{Collective, NATIVE, Rule};

pub fn read_tree(text: &str, reading: &mut RuleCollector) -> Result<(), Diagnostic> {
    let root = Json::parse(text, &mut reading.findings)?;
    reading.note(
        None,
        "Intel does not document how this tree is searched: sizes are taken as inclusive upper bounds, \
        and ppn and comm_size as exact",
    );
    for (key, node) in root.members()? {
        let Some(name) = key.trim().strip_prefix("coll=") else {
            return Err(Diagnostic::fatal(node.line, format!("{} stands where `coll=NAME` is expected", excerpt(key))));
        };
        match name.parse::<Collective>() {
            Ok(collective) => walk(node, &Rule::new(collective, NATIVE), reading)?,
            Err(cause) => reading.warn(node.line, format!("{cause}: skipped")),
        }
    }
    Ok(())
}

fn walk(node: &Json, parent: &Rule, reading: &mut RuleCollector) -> Result<(), Diagnostic> {
    let mut branches = node.members()?.iter().map(TreeKey::new).collect::<Result<Vec<_>, _>>()?;
    if branches.is_empty() {
        reading.warn(node.line, "this branch names no algorithm");
    }
    // An exact key must be tried before the one for any.
    branches.sort_by_key(|branch| branch.number.is_none());
    let mut next_size = 0;
    for TreeKey { name, number, node } in branches {
        let mut rule = parent.clone();
        match (name, number) {
            ("msg_size", _) => {
                (rule.min_bytes, rule.max_bytes) = (next_size, number.unwrap_or(u64::MAX));
                if rule.max_bytes < next_size {
                    reading.warn(node.line, "sizes do not ascend, so this one is never reached");
                }
                next_size = next_size.max(rule.max_bytes.saturating_add(1));
            }
            ("ppn" | "comm_size" | "comm_id", None) => {}
            ("ppn", Some(ranks)) => rule.ranks_per_node = Some(saturating_ranks(ranks)),
            ("comm_size", Some(ranks)) => (rule.min_ranks, rule.max_ranks) = [saturating_ranks(ranks); 2].into(),
            ("comm_id", Some(id)) => {
                reading.warn(node.line, format!("rules for the one communicator {id} are skipped"));
                continue;
            }
            (_, Some(number)) if name.parse() == Ok(rule.collective) => {
                add_rule(Rule { preset: number.to_string(), ..rule }, node.line, reading)?;
                continue;
            }
            _ => {
                reading.error(node.line, format!("{} is no key of {}: skipped", excerpt(name), rule.collective));
                continue;
            }
        }
        walk(node, &rule, reading)?;
    }
    Ok(())
}

struct TreeKey<'a> {
    name: &'a str,
    /// `None` for -1.
    number: Option<u64>,
    node: &'a Json,
}

impl<'a> TreeKey<'a> {
    fn new((key, node): &'a (String, Json)) -> Result<Self, Diagnostic> {
        let branch = key.split_once('=').and_then(|(name, value)| {
            let number = if value.trim() == "-1" { None } else { Some(value.trim().parse().ok()?) };
            Some(Self { name: name.trim(), number, node })
        });
        branch.ok_or_else(|| Diagnostic::fatal(node.line, format!("the key {} is not `name=number`", excerpt(key))))
    }
}
