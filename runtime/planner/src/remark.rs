//! What the planner has to say. The engine prints it.

use colltune_algorithms::Preset;
use colltune_tunefmt::CellKey;
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Remark {
    /// A race or a check has given the cell to another preset.
    Winner {
        key: CellKey,
        preset: &'static Preset,
        among: usize,
    },
    Reopened {
        key: CellKey,
    },
    /// `native` has proved faster than the cell's [`crate::Opening::stored`]. It is said once for a cell. Where calls
    /// stay on `stored` to keep their sums, the user should hear of it; like the others, it is otherwise a debug line.
    Stale {
        key: CellKey,
        stored: &'static Preset,
    },
}

impl fmt::Display for Remark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Winner { key, preset, among } => {
                write!(f, "{}: {} wins among {among} presets", describe(key), preset.name)
            }
            Self::Reopened { key } => write!(f, "{}: the winner has slowed, so the race starts again", describe(key)),
            Self::Stale { key, stored } => {
                write!(
                    f,
                    "{}: the file's winner, {}, has gone stale and is slower than native here",
                    describe(key),
                    stored.name
                )
            }
        }
    }
}

/// A cell as debug lines name it.
pub fn describe(key: CellKey) -> String {
    let CellKey { collective, shape, size, .. } = key;
    format!("{collective} from {} bytes, {} ranks on {} nodes", size.min_bytes(), shape.ranks, shape.nodes)
}
