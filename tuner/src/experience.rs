//! The scores of measured cells, small enough for every rank to hold.

use crate::{constants::WITNESS_REACH, distance::shape_distance, score::Score};
use colltune_tunefmt::{CellKey, Collective, Shape, SizeClass, Variant, nearby_sizes};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Experience {
    /// Sorted by collective, variant and shape.
    series: Vec<SizeSeries>,
}

/// The measured sizes of one collective and shape.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SizeSeries {
    calls: (Collective, Variant),
    pub shape: Shape,
    /// Sorted by size.
    pub cells: Vec<(SizeClass, Box<[Score]>)>,
}

impl SizeSeries {
    fn at(&self, size: SizeClass) -> Option<&[Score]> {
        let at = self.cells.binary_search_by_key(&size, |cell| cell.0).ok()?;
        Some(&self.cells[at].1)
    }

    /// This size or one that may stand in for it, if presets were compared there.
    fn near(&self, size: SizeClass) -> Option<(SizeClass, &[Score])> {
        let mut sizes = std::iter::once(size).chain(nearby_sizes(size));
        sizes.find_map(|size| Some((size, self.at(size).filter(|scores| scores.len() > 1)?)))
    }
}

impl Experience {
    pub fn is_empty(&self) -> bool {
        self.series.is_empty()
    }

    /// Replaces the cell's scores.
    pub fn insert(&mut self, key: CellKey, scores: impl IntoIterator<Item = Score>) {
        let CellKey { collective, variant, shape, size } = key;
        let at = self.position(key).unwrap_or_else(|at| {
            self.series.insert(at, SizeSeries { calls: (collective, variant), shape, cells: Vec::new() });
            at
        });
        let (cells, scores) = (&mut self.series[at].cells, scores.into_iter().collect());
        match cells.binary_search_by_key(&size, |cell| cell.0) {
            Ok(at) => cells[at].1 = scores,
            Err(at) => cells.insert(at, (size, scores)),
        }
    }

    /// Empty for a cell that was not measured.
    pub fn scores(&self, key: CellKey) -> &[Score] {
        self.position(key).ok().and_then(|at| self.series[at].at(key.size)).unwrap_or_default()
    }

    /// The cell of about this size in the nearest other shape that has one.
    pub fn lender(&self, key: CellKey) -> Option<CellKey> {
        self.nearest(key, |shape| shape != key.shape).map(|(_, lender, _)| lender)
    }

    /// The fastest preset that clearly beat `native` both at the nearest smaller shape and at the nearest larger one.
    /// It is safe to run with no trial.
    pub fn agreed(&self, key: CellKey, native: u16, is_eligible: impl Fn(u16) -> bool) -> Option<u16> {
        let (to_smaller, _, smaller) = self.nearest(key, |shape| shape < key.shape)?;
        let (to_larger, _, larger) = self.nearest(key, |shape| shape > key.shape)?;
        if to_smaller.max(to_larger) > WITNESS_REACH {
            return None;
        }
        let find = |scores: &[Score], preset: u16| scores.iter().copied().find(|score| score.preset == preset);
        let (native_below, native_above) = (find(smaller, native)?, find(larger, native)?);
        let mut best: Option<(u16, f64)> = None;
        for below in smaller {
            let Some(above) = find(larger, below.preset) else { continue };
            let log_ns = below.log_ns() + above.log_ns();
            let wins_on_both_sides = below.clearly_beats(&native_below) && above.clearly_beats(&native_above);
            if wins_on_both_sides && best.is_none_or(|best| log_ns < best.1) && is_eligible(below.preset) {
                best = Some((below.preset, log_ns));
            }
        }
        best.map(|best| best.0)
    }

    /// Those of the cell's collective and variant.
    pub(crate) fn series_of(&self, key: CellKey) -> &[SizeSeries] {
        let calls = (key.collective, key.variant);
        let start = self.series.partition_point(|series| series.calls < calls);
        let end = self.series.partition_point(|series| series.calls <= calls);
        &self.series[start..end]
    }

    fn position(&self, key: CellKey) -> Result<usize, usize> {
        self.series
            .binary_search_by_key(&((key.collective, key.variant), key.shape), |series| (series.calls, series.shape))
    }

    /// Of the wanted shapes that have compared presets at about this size, the nearest: its distance and its scores.
    fn nearest(&self, key: CellKey, is_wanted: impl Fn(Shape) -> bool) -> Option<(f64, CellKey, &[Score])> {
        let mut nearest: Option<(f64, CellKey, &[Score])> = None;
        for series in self.series_of(key).iter().filter(|series| is_wanted(series.shape)) {
            let Some(distance) = shape_distance(key.shape, series.shape) else { continue };
            if nearest.is_none_or(|nearest| distance < nearest.0)
                && let Some((size, scores)) = series.near(key.size)
            {
                nearest = Some((distance, CellKey { shape: series.shape, size, ..key }, scores));
            }
        }
        nearest
    }
}
