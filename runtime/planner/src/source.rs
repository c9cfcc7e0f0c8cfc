//! Where a cell's first choice came from.

use colltune_tunefmt::{Shape, SizeClass};
use serde::{Deserialize, Serialize};
use std::fmt;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Source {
    /// The file's winner for this very cell.
    Measured,
    /// The winner of this size class of the same collective and shape.
    NearestSize(SizeClass),
    /// One of the file's rules.
    Rule,
    /// The evidence of other shapes, of which this one weighed most.
    Borrowed(Shape),
    CostModel,
    /// Nothing speaks for any preset, so `native` runs.
    #[default]
    None,
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Measured => f.write_str("measured"),
            Self::NearestSize(size) => write!(f, "measured at {} bytes", size.min_bytes()),
            Self::Rule => f.write_str("a rule"),
            Self::Borrowed(Shape { ranks, nodes: 1, .. }) => write!(f, "borrowed from {ranks} ranks on 1 node"),
            Self::Borrowed(Shape { ranks, nodes, .. }) => write!(f, "borrowed from {ranks} ranks on {nodes} nodes"),
            Self::CostModel => f.write_str("the cost model"),
            Self::None => f.write_str("no evidence"),
        }
    }
}
