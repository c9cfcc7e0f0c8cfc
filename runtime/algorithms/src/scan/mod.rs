//! Scan and exscan.

pub mod direct;
pub mod doubling;
pub mod hierarchical;
pub mod linear;
pub mod split;

use crate::{call::Call, peers::RankGroup, schedule::Region};
use colltune_tunefmt::Kind;

/// A prefix reduction within a group.
#[derive(Clone, Copy)]
pub struct Prefix<'a> {
    pub group: RankGroup<'a>,
    /// Whether a member's own input is part of its result. If not, the first member's `output` is left alone.
    pub inclusive: bool,
    pub input: Region,
    pub output: Region,
}

impl Prefix<'_> {
    fn on_world(call: &Call) -> Prefix<'static> {
        Prefix { group: call.world(), inclusive: call.kind == Kind::Scan, input: call.input(), output: call.output() }
    }
}
