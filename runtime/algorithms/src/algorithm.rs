//! What each algorithm's file hands to the table.

use crate::{builder::Builder, call::Call, cost::Model, peers::Tree, scratch::CallSize};

#[derive(Debug)]
pub struct Algorithm {
    /// Writes the schedule as if the call were not in place, unless it reads nothing from Send.
    pub build: fn(&mut Builder, &Call, &Parameters),
    /// The expected nanoseconds.
    pub cost: fn(&Model, &Parameters) -> f64,
    /// At least the scratch bytes of any rank, in place or not, leaving aside their alignment.
    pub scratch: fn(&CallSize, &Parameters) -> u64,
    /// Whether operands meet in rank order, provided that the tree, if one is used, keeps it.
    pub keeps_order: bool,
    /// A sentence without its full stop. `{radix}`, `{tree}` and `{inner}`, the tree within a node, stand for parameters.
    pub summary: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parameters {
    /// Also the number of leaders, or of messages in flight.
    pub radix: u32,
    /// The bytes of a segment or slice; 0 leaves the vector whole.
    pub segment: u32,
    pub tree: Tree,
}
