//! The keys that test something, in the dialect of releases 4.0 to 5.0 and in the newer one with named subtrees.

use super::catalog::size_test;
use crate::vendors::reading::{ASSUMED_ELEMENT_BYTES, RuleCollector, saturating_ranks};
use colltune_tunefmt::{Kind, Rule, SizeScale};

const MEASURES: [&str; 5] = ["avg_msg_size", "total_msg_size", "comm_size", "comm_avg_ppn", "count"];

/// Each yes-or-no question: its subject, the keys for yes and for no, and its name in the newer dialect.
#[rustfmt::skip]
const QUESTIONS: [Question; 15] = [
    Question("comm_type", "comm_type=intra", "comm_type=inter", ""),
    Question("comm_size", "comm_size=pow2", "", "pof2"),
    Question("comm_size", "comm_size=node_comm_size", "", ""),
    Question("comm_hierarchy", "comm_hierarchy=parent", "comm_hierarchy=flat", "hierarchical"),
    Question("comm_hierarchy", "comm_hierarchy=node", "", ""),
    Question("comm_hierarchy", "comm_hierarchy=node_roots", "", ""),
    Question("count", "count=any", "count<pow2", "count_ge_pof2"),
    Question("is_commutative", "is_commutative=yes", "is_commutative=no", "commutative"),
    Question("is_op_built_in", "is_op_built_in=yes", "is_op_built_in=no", "builtin_op"),
    Question("is_sendbuf_inplace", "is_sendbuf_inplace=yes", "is_sendbuf_inplace=no", "inplace"),
    Question("is_block_regular", "is_block_regular=yes", "is_block_regular=no", "block_regular"),
    Question("is_node_consecutive", "is_node_consecutive=yes", "is_node_consecutive=no", "node_consecutive"),
    Question("is_multi_threaded", "is_multi_threaded=yes", "is_multi_threaded=no", ""),
    Question("node_regular", "", "", "node_regular"),
    Question("displs_ordered", "", "", "displs_ordered"),
];

/// The newer dialect asks by a name of the device's own whether one of its special paths applies.
const DEVICE_PATH: Question = Question("the device's paths", "", "", "");

#[derive(Clone, Copy, PartialEq)]
pub struct Question(&'static str, &'static str, &'static str, &'static str);

#[derive(Clone, Copy, PartialEq)]
pub enum Test {
    Any,
    Answer(Question, bool),
    /// The measure is below `limit` or, if not `below`, it is not.
    Bound {
        measure: &'static str,
        limit: u64,
        below: bool,
    },
}

impl Test {
    /// `lax_ranks` reads `comm_size<N` as `<=`, as MPICH does below a test of the call.
    pub fn parse(key: &str, line: usize, lax_ranks: bool, reading: &mut RuleCollector) -> Option<Self> {
        if key == "any" || key.ends_with("=any") || key.ends_with("(any)") {
            return Some(Self::Any);
        }
        let (name, holds) = key.strip_prefix('!').map_or((key, true), |name| (name, false));
        if name.starts_with("MPIDI_") {
            return Some(Self::Answer(DEVICE_PATH, holds));
        }
        for question @ Question(_, yes, no, newer) in QUESTIONS {
            if !name.is_empty() && [yes, no, newer].contains(&name) {
                return Some(Self::Answer(question, holds == (name != no)));
            }
        }
        let (measure, rest) = MEASURES.into_iter().find_map(|measure| Some((measure, name.strip_prefix(measure)?)))?;
        let relations = [("<=", 1, true), ("<", 0, true), ("(", 1, true), (">=", 0, false), (">", 1, false)];
        let (relation, mut inclusive, below) = relations.into_iter().find(|(sign, ..)| rest.starts_with(sign))?;
        let written = rest[relation.len()..].trim_end_matches(')');
        let (digits, suffix) = written.split_at(written.find(|c: char| !c.is_ascii_digit()).unwrap_or(written.len()));
        let number: u64 = digits.parse().ok()?;
        if !suffix.is_empty() {
            reading.warn(line, format!("MPICH knows no units: {written} is read as {number}"));
        }
        if number > i32::MAX as u64 {
            reading.error(line, format!("{number} overflows the C int in which MPICH keeps it"));
        }
        if lax_ranks && (measure, relation) == ("comm_size", "<") {
            reading.warn(line, format!("below a test of the call, MPICH reads comm_size<{number} as <={number}"));
            inclusive = 1;
        }
        Some(Self::Bound { measure, limit: number.saturating_add(inclusive), below: below == holds })
    }

    pub fn subject(self) -> &'static str {
        match self {
            Self::Any => "",
            Self::Answer(Question(subject, ..), _) | Self::Bound { measure: subject, .. } => subject,
        }
    }

    /// Whether MPICH evaluates it at each call, and not once for the communicator.
    pub fn is_per_call(self) -> bool {
        !self.subject().starts_with("comm_") && !matches!(self.subject(), "is_node_consecutive" | "node_regular")
    }

    /// Whether MPICH refuses a chain that ends with this test.
    pub fn needs_sibling(self) -> bool {
        matches!(self, Self::Bound { .. }) || matches!(self.subject(), "comm_size" | "count")
    }

    /// The key that is known to hold once this test has `passed` or not.
    pub fn fact(self, passed: bool) -> Option<&'static str> {
        let Self::Answer(Question(_, yes, no, _), answer) = self else { return None };
        Some(if answer == passed { yes } else { no })
    }

    /// The answer for an application's ordinary call, to a question that a colltune rule cannot ask.
    pub fn assumed(self) -> Option<bool> {
        let Self::Answer(Question(subject, yes, ..), answer) = self else { return None };
        match subject {
            "comm_type" | "displs_ordered" | "is_block_regular" | "is_node_consecutive" | "node_regular" => {
                Some(answer)
            }
            "comm_hierarchy" => Some(answer == yes.ends_with("parent")),
            "is_sendbuf_inplace" | "is_multi_threaded" | "the device's paths" => Some(!answer),
            _ => None,
        }
    }

    /// The rules that cover those calls of `rule` that pass.
    pub fn narrow(self, mut rule: Rule, line: usize, reading: &mut RuleCollector) -> Vec<Rule> {
        let passes = match self {
            Self::Any => true,
            Self::Answer(Question(_, yes, ..), answer) => {
                let agree = |condition: &mut Option<bool>, answer| *condition.get_or_insert(answer) == answer;
                match yes {
                    "comm_size=pow2" => agree(&mut rule.ranks_power_of_two, answer),
                    "comm_size=node_comm_size" => agree(&mut rule.single_node, answer),
                    "count=any" => agree(&mut rule.count_below_power_of_two, !answer),
                    "is_commutative=yes" => agree(&mut rule.commutative, answer),
                    "is_op_built_in=yes" => agree(&mut rule.builtin_op, answer),
                    _ => self.assumed() == Some(true),
                }
            }
            Self::Bound { limit: 0, below, .. } => !below,
            Self::Bound { measure: "comm_avg_ppn", limit, below } => {
                return by_ranks_per_node(rule, limit, below, line, reading);
            }
            Self::Bound { measure: "comm_size", limit, below } => {
                match below {
                    true => rule.max_ranks = rule.max_ranks.min(saturating_ranks(limit - 1)),
                    false => rule.min_ranks = rule.min_ranks.max(saturating_ranks(limit)),
                }
                true
            }
            Self::Bound { measure, limit, below } => bound_size(&mut rule, measure, limit, below, line, reading),
        };
        Vec::from_iter(passes.then_some(rule))
    }
}

/// A rule can only name one exact number of ranks per node.
fn by_ranks_per_node(rule: Rule, limit: u64, below: bool, line: usize, reading: &mut RuleCollector) -> Vec<Rule> {
    const MOST_RANKS_PER_NODE: u32 = 512;
    reading.note(line, "the mean number of ranks per node is taken as that of the fullest node");
    let passing = (1..=MOST_RANKS_PER_NODE).filter(|&most| (u64::from(most) < limit) == below);
    let agreeing = passing.filter(|&most| rule.ranks_per_node.is_none_or(|known| known == most));
    agreeing.map(|most| Rule { ranks_per_node: Some(most), ..rule.clone() }).collect()
}

fn bound_size(
    rule: &mut Rule,
    measure: &str,
    limit: u64,
    below: bool,
    line: usize,
    reading: &mut RuleCollector,
) -> bool {
    let collective = rule.collective;
    let (scale, counts_elements) = match (measure, size_test(collective)) {
        _ if matches!(collective.kind, Kind::Alltoallv | Kind::Alltoallw) => {
            reading.warn(line, format!("ranks can disagree on the size of {collective}; it is taken as 0"));
            return below;
        }
        ("count", _) => (SizeScale::AsIs, true),
        (_, Some((test, scale))) if test == measure => (scale, false),
        (_, found) => (SizeScale::TimesRanks, found.is_none()),
    };
    let unit = if counts_elements { ASSUMED_ELEMENT_BYTES } else { 1 };
    if counts_elements {
        reading.note(line, format!("{measure} counts elements for {collective}; {unit} bytes each are assumed"));
    }
    if rule.scale != scale && (rule.min_bytes > 0 || rule.max_bytes < u64::MAX) {
        reading.warn(line, "a colltune rule cannot test two measures of size at once, so this branch is skipped");
        return false;
    }
    rule.scale = scale;
    let last = (limit - 1).saturating_mul(unit);
    match below {
        true => rule.max_bytes = rule.max_bytes.min(last),
        false => rule.min_bytes = rule.min_bytes.max(last.saturating_add(1)),
    }
    true
}
