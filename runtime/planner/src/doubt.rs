//! Which cells would teach the most if they were measured next.

use crate::knowledge::Knowledge;
use colltune_tunefmt::{CellKey, TuningFile};
use colltune_tuner::{Forecast, cell_distance};

/// A measured cell at this distance takes away half of the doubt.
const HALF_DISTANCE: f64 = 2.0;

/// Orders `wanted` so that each cell is the one about which the model is least sure, once those before it have been
/// measured too. Any first few are therefore spread over the shapes and sizes. Each comes with that doubt, from 0 for
/// a cell that `file` has decided to 1 for one about which nothing is known. It takes time quadratic in `wanted`.
pub fn least_sure_first(file: &TuningFile, wanted: &[CellKey]) -> Vec<(CellKey, f64)> {
    let Some(largest) = wanted.iter().map(|key| key.shape).max_by_key(|shape| (shape.nodes, shape.ranks)) else {
        return Vec::new();
    };
    let knowledge = Knowledge::new(file, largest);
    let decided: Vec<CellKey> =
        file.cells.iter().filter(|(_, cell)| cell.winner.is_some()).map(|(key, _)| *key).collect();
    let doubt = |&key: &CellKey| {
        let remoteness = decided.iter().map(|&other| remoteness(key, other)).fold(1.0, f64::min);
        // Where the cells around it disagree about the best preset, there is more to find out.
        let favourite = Forecast::new(&[&knowledge.experience], key).ranking().first().map(|first| first.1);
        let discord = favourite.map_or(1.0, |favourite| (0.5 + favourite.lag + favourite.doubt).min(1.0));
        (key, remoteness * discord)
    };
    let (mut left, mut order): (Vec<_>, Vec<_>) = (wanted.iter().map(doubt).collect(), Vec::new());
    // Of equals, `max_by` takes the last, so this keeps the caller's order.
    while let Some(at) = (0..left.len()).rev().max_by(|&a, &b| left[a].1.total_cmp(&left[b].1)) {
        let next = left.remove(at);
        for (key, doubt) in &mut left {
            *doubt = doubt.min(remoteness(*key, next.0));
        }
        order.push(next);
    }
    order
}

/// From 0 for the same cell to 1 for one that says nothing.
fn remoteness(a: CellKey, b: CellKey) -> f64 {
    cell_distance(a, b).map_or(1.0, |distance| distance / (distance + HALF_DISTANCE))
}
