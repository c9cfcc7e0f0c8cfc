//! How far one cell is from another, which says how little it tells about it.
//!
//! Ranks must agree on these figures, so they come only from arithmetic that IEEE 754 defines to the last bit.

use crate::constants::{OTHER_PARITY, OTHER_SHAPE, PER_DOUBLING};
use colltune_tunefmt::{CellKey, Kind, Shape, SizeClass};

/// `None` between one node and several, or one rank and several, which have nothing in common.
pub fn shape_distance(a: Shape, b: Shape) -> Option<f64> {
    if a == b {
        return Some(0.0);
    }
    if (a.nodes <= 1) != (b.nodes <= 1) || a.ranks.min(b.ranks) <= 1 {
        return None;
    }
    let parity = if a.ranks.is_power_of_two() == b.ranks.is_power_of_two() { 0.0 } else { OTHER_PARITY };
    let nodes = PER_DOUBLING * doublings(a.nodes, b.nodes).abs();
    Some(OTHER_SHAPE + parity + nodes + PER_DOUBLING * doublings(a.ranks_per_node, b.ranks_per_node).abs())
}

/// `None` if one says nothing about the other.
pub fn cell_distance(a: CellKey, b: CellKey) -> Option<f64> {
    if (a.collective, a.variant) != (b.collective, b.variant) {
        return None;
    }
    Some(shape_distance(a.shape, b.shape)? + SizeAxis::new(a, b.shape).distance(b.size))
}

/// Measures from a cell's size to the sizes of another shape.
pub(crate) struct SizeAxis {
    /// The size class of the other shape that is most like the cell's.
    centre: f64,
}

impl SizeAxis {
    pub fn new(key: CellKey, other: Shape) -> Self {
        use Kind::*;
        // Where the size is one rank's block, a call moves more the more ranks there are.
        let is_block = matches!(key.collective.kind, Allgather | Alltoall | Gather | ReduceScatterBlock | Scatter);
        let shift = if is_block { doublings(key.shape.ranks, other.ranks) } else { 0.0 };
        Self { centre: key.size.index() as f64 + shift }
    }

    pub fn distance(&self, size: SizeClass) -> f64 {
        PER_DOUBLING * (size.index() as f64 - self.centre).abs()
    }
}

/// About the base-2 logarithm of `a / b`: exact at powers of two and linear between them.
fn doublings(a: u32, b: u32) -> f64 {
    let log = |count: u32| {
        let whole = count.max(1).ilog2();
        f64::from(whole) + f64::from(count.max(1)) / f64::from(1u32 << whole)
    };
    log(a) - log(b)
}
