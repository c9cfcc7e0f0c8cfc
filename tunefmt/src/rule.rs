//! Choices stated as conditions on a call, with no evidence: imported from a vendor's file or forced by a variable.

use crate::{CellKey, Collective, Shape, SizeClass, Variant};
use serde::{Deserialize, Serialize};
use std::fmt;

/// What all ranks know of a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Query {
    pub collective: Collective,
    pub shape: Shape,
    /// The size as [`crate::Kind`] defines it; for a neighbourhood collective, the most neighbours of any rank.
    pub bytes: u64,
    /// The elements reduced. `None` if the call does not reduce; it is then below no power of two.
    pub count: Option<u64>,
    pub builtin_op: bool,
    pub commutative: bool,
    pub gpu_memory: bool,
}

impl Query {
    /// A call with no count, and with a built-in operation if any.
    pub const fn new(collective: Collective, shape: Shape, bytes: u64) -> Self {
        Self { collective, shape, bytes, count: None, builtin_op: true, commutative: true, gpu_memory: false }
    }

    #[inline]
    pub const fn cell(&self) -> CellKey {
        let kind = self.collective.kind;
        let size = SizeClass::of(if kind.has_size() || kind.is_neighborhood() { self.bytes } else { 0 });
        let variant = Variant { user_operation: kind.reduces() && !self.builtin_op, gpu_memory: self.gpu_memory };
        CellKey { collective: self.collective, variant, shape: self.shape, size }
    }
}

/// What a rule compares with its bounds, since vendors differ on whether a size is one block or all of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SizeScale {
    /// The call's size as [`crate::Kind`] defines it.
    #[default]
    AsIs,
    TimesRanks,
    /// Divided by the rank count and rounded down.
    OverRanks,
}

/// Runs `preset` where every condition holds. Bounds are inclusive, and a condition of `None` always holds.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub collective: Collective,
    pub preset: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub min_bytes: u64,
    #[serde(default = "any_bytes", skip_serializing_if = "is_any_bytes")]
    pub max_bytes: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub scale: SizeScale,
    #[serde(default, skip_serializing_if = "is_default")]
    pub min_ranks: u32,
    #[serde(default = "any_ranks", skip_serializing_if = "is_any_ranks")]
    pub max_ranks: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub ranks_power_of_two: Option<bool>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub single_node: Option<bool>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub one_rank_per_node: Option<bool>,
    /// The most ranks on any node is exactly this.
    #[serde(default, skip_serializing_if = "is_default")]
    pub ranks_per_node: Option<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub builtin_op: Option<bool>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub commutative: Option<bool>,
    /// The count is below the largest power of two that is not above the rank count.
    #[serde(default, skip_serializing_if = "is_default")]
    pub count_below_power_of_two: Option<bool>,
    /// What the vendor's file said, kept above all where it has no counterpart and `preset` is `native`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub origin: Option<String>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

const fn any_bytes() -> u64 {
    u64::MAX
}

const fn any_ranks() -> u32 {
    u32::MAX
}

fn is_any_bytes(bound: &u64) -> bool {
    *bound == any_bytes()
}

fn is_any_ranks(bound: &u32) -> bool {
    *bound == any_ranks()
}

impl Rule {
    /// A rule for every call of `collective`.
    pub fn new(collective: Collective, preset: impl Into<String>) -> Self {
        Self {
            collective,
            preset: preset.into(),
            min_bytes: 0,
            max_bytes: any_bytes(),
            scale: SizeScale::AsIs,
            min_ranks: 0,
            max_ranks: any_ranks(),
            ranks_power_of_two: None,
            single_node: None,
            one_rank_per_node: None,
            ranks_per_node: None,
            builtin_op: None,
            commutative: None,
            count_below_power_of_two: None,
            origin: None,
        }
    }

    #[inline]
    pub fn matches(&self, query: &Query) -> bool {
        self.collective == query.collective && self.conditions_hold(query)
    }

    fn conditions_hold(&self, query: &Query) -> bool {
        let Shape { ranks, nodes, ranks_per_node } = query.shape;
        let size = if query.collective.kind.has_size() { query.bytes } else { 0 };
        let size = match self.scale {
            SizeScale::AsIs => size,
            SizeScale::TimesRanks => size.saturating_mul(ranks.into()),
            SizeScale::OverRanks => size / u64::from(ranks.max(1)),
        };
        let holds = |condition: Option<bool>, fact| condition.is_none_or(|wanted| wanted == fact);
        (self.min_bytes..=self.max_bytes).contains(&size)
            && (self.min_ranks..=self.max_ranks).contains(&ranks)
            && holds(self.ranks_power_of_two, ranks.is_power_of_two())
            && holds(self.single_node, nodes == 1)
            && holds(self.one_rank_per_node, ranks_per_node == 1)
            && self.ranks_per_node.is_none_or(|wanted| wanted == ranks_per_node)
            && holds(self.builtin_op, query.builtin_op)
            && holds(self.commutative, query.commutative)
            && holds(self.count_below_power_of_two, query.count.is_some_and(|count| count < 1 << ranks.max(1).ilog2()))
    }

    /// The conditions in words, such as `0-700 bytes, 3-6 ranks`, or `always`.
    pub fn conditions(&self) -> String {
        let span = |least: u64, most: u64, open: bool, unit: &str| match (least, open) {
            (0, true) => None,
            (_, true) => Some(format!("{least} or more {unit}")),
            _ if least == most => Some(format!("{least} {unit}")),
            _ => Some(format!("{least}-{most} {unit}")),
        };
        let flag = |condition: Option<bool>, yes: &str, no: &str| condition.map(|on| if on { yes } else { no }.into());
        let unit = match self.scale {
            SizeScale::AsIs => "bytes",
            SizeScale::TimesRanks => "bytes in all",
            SizeScale::OverRanks => "bytes per rank",
        };
        let parts = [
            span(self.min_bytes, self.max_bytes, is_any_bytes(&self.max_bytes), unit),
            span(self.min_ranks.into(), self.max_ranks.into(), is_any_ranks(&self.max_ranks), "ranks"),
            flag(self.ranks_power_of_two, "ranks a power of two", "ranks not a power of two"),
            flag(self.single_node, "one node", "several nodes"),
            flag(self.one_rank_per_node, "one rank per node", "several ranks per node"),
            self.ranks_per_node.map(|ranks| format!("{ranks} ranks per node")),
            flag(self.builtin_op, "built-in operation", "user operation"),
            flag(self.commutative, "commutative", "not commutative"),
            flag(self.count_below_power_of_two, "count < 2^floor(log2 ranks)", "count >= 2^floor(log2 ranks)"),
        ];
        let parts: Vec<String> = parts.into_iter().flatten().collect();
        if parts.is_empty() { "always".into() } else { parts.join(", ") }
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, {}: {}", self.collective, self.conditions(), self.preset.escape_debug())
    }
}
