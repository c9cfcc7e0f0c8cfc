//! Lists of blocks, as indexed types and structs have them. A list that turns out to be regular becomes a loop.

use super::tree::{Body, ListEntry, TypeMap};
use std::{hint::select_unpredictable, iter, sync::Arc};

/// A block of at most this many runs is spelt out, since that copies faster than a descent into it.
const FEW_RUNS: usize = 8;
/// Runs of one length copy without a branch. Below this mean length, that gains more than merging neighbours does.
const SHORT_RUN: usize = 64;

/// What one pass shows of a list of displacements and amounts.
struct ListSurvey {
    blocks: usize,
    total: usize,
    largest: usize,
    first: isize,
    /// From each block to the next, if that never changes.
    stride: Option<isize>,
    /// The blocks that start where the one before ends.
    neighbours: usize,
    /// Of the units' own displacements.
    lowest: isize,
    highest: isize,
}

impl ListSurvey {
    /// The units of a block are `step` bytes apart, and no block is empty. None if their number overflows.
    #[inline(never)]
    fn of(list: impl Iterator<Item = (isize, usize)> + Clone, step: isize) -> Option<Self> {
        let mut starts = list.clone().map(|(displacement, _)| displacement);
        let first = starts.next().unwrap_or(0);
        let stride = starts.next().unwrap_or(first).wrapping_sub(first);
        let (mut blocks, mut total, mut largest, mut neighbours) = (0, 0usize, 0, 0);
        let (mut on_stride, mut deviations, mut previous_end) = (first, 0, !first);
        let (mut lowest, mut highest) = (isize::MAX, isize::MIN);
        for (displacement, amount) in list {
            (on_stride, deviations) = (on_stride.wrapping_add(stride), deviations | (displacement ^ on_stride));
            neighbours += usize::from(displacement == previous_end);
            previous_end = displacement.wrapping_add(step.wrapping_mul(amount as isize));
            let last = previous_end.wrapping_sub(step);
            let (low, high) = if step < 0 { (last, displacement) } else { (displacement, last) };
            (lowest, highest) = (lowest.min(low), highest.max(high));
            (blocks, total, largest) = (blocks + 1, total.checked_add(amount)?, largest.max(amount));
        }
        let stride = if deviations == 0 { Some(stride) } else { None };
        Some(Self { blocks, total, largest, first, stride, neighbours, lowest, highest })
    }

    fn has_equal_blocks(&self) -> bool {
        self.largest.checked_mul(self.blocks) == Some(self.total)
    }
}

/// Lists the runs, of which `merged` are left once neighbours are joined.
#[inline(never)]
fn merge(runs: impl Iterator<Item = (isize, usize)>, merged: usize) -> Arc<[ListEntry]> {
    let mut list: Arc<[_]> = iter::repeat_n(ListEntry::default(), merged).collect();
    let entries = Arc::get_mut(&mut list).expect("the list is new");
    let (mut used, mut entry, mut previous_end) = (0, ListEntry::default(), 0);
    for (displacement, len) in runs {
        let is_new = (displacement != previous_end) | (used == 0);
        used += usize::from(is_new);
        entry.displacement = select_unpredictable(is_new, displacement, entry.displacement);
        entry.end += len;
        entries[used - 1] = entry;
        previous_end = displacement.wrapping_add_unsigned(len);
    }
    list
}

/// A list of `len` items in one allocation.
#[inline(never)]
fn collect_exactly<T: Copy + Default>(len: usize, items: impl Iterator<Item = T>) -> Arc<[T]> {
    let mut list: Arc<[_]> = iter::repeat_n(T::default(), len).collect();
    for (slot, item) in Arc::get_mut(&mut list).expect("the list is new").iter_mut().zip(items) {
        *slot = item;
    }
    list
}

impl TypeMap {
    /// Blocks of this map, each given by its displacement and its number of copies, which lie `extent` bytes apart.
    /// None if the size overflows.
    pub fn indexed(&self, extent: isize, blocks: impl Iterator<Item = (isize, usize)> + Clone) -> Option<Self> {
        let blocks = blocks.filter(|&(_, count)| count > 0);
        let survey = ListSurvey::of(blocks.clone(), extent)?;
        let size = survey.total.checked_mul(self.size).filter(|&size| isize::try_from(size).is_ok())?;
        if size == 0 {
            return Some(Self::default());
        }
        if let Some(loops) = self.as_loops(extent, &survey) {
            return Some(loops);
        }
        let bounds = (survey.lowest.checked_add(self.bounds.0)?, survey.highest.checked_add(self.bounds.1)?);
        let is_run = self.as_run().is_some();
        let is_dense = is_run && self.size as isize == extent;
        let runs = survey.blocks - survey.neighbours;
        let is_short = size / runs < SHORT_RUN && survey.has_equal_blocks();

        let (body, runs) = if is_dense && !is_short && (survey.neighbours > 0 || !survey.has_equal_blocks()) {
            let entries = merge(blocks.map(|(displacement, count)| (displacement, count * self.size)), runs);
            let len = entries[0].end;
            if entries.iter().zip(1..).all(|(entry, count)| len.checked_mul(count) == Some(entry.end)) {
                let mut map = Self::of_runs(&Vec::from_iter(entries.iter().map(|entry| (entry.displacement, len))))?;
                map.shift(self.displacement);
                return Some(map);
            }
            (Body::Runs(entries), runs)
        } else if is_dense || (is_run && survey.largest == 1) {
            let displacements = collect_exactly(survey.blocks, blocks.map(|(displacement, _)| displacement));
            (Body::EqualRuns { len: survey.largest * self.size, displacements }, survey.blocks)
        } else if survey.largest * self.runs <= FEW_RUNS {
            return self.spell_out(extent, blocks);
        } else {
            let mut elements = Self { displacement: 0, ..self.clone() };
            elements.repeat_endlessly(extent);
            let entries = self.entries(survey.blocks, blocks);
            (Body::Blocks { entries, elements: Arc::new(elements) }, survey.total * self.runs)
        };
        Some(Self { displacement: self.displacement, body, size, runs, bounds, ..Self::default() })
    }

    fn as_loops(&self, extent: isize, survey: &ListSurvey) -> Option<Self> {
        let (count, blocks, stride) = if survey.neighbours + 1 == survey.blocks {
            (survey.total, 1, 0)
        } else {
            (survey.largest, survey.blocks, survey.stride.filter(|_| survey.has_equal_blocks())?)
        };
        let mut map = self.clone();
        map.repeat(count, extent)?;
        map.repeat(blocks, stride)?;
        map.shift(survey.first);
        Some(map)
    }

    #[inline]
    fn entries(&self, len: usize, blocks: impl Iterator<Item = (isize, usize)>) -> Arc<[ListEntry]> {
        let mut end = 0;
        let entries = blocks.map(|(displacement, count)| {
            end += count * self.size;
            ListEntry { displacement, end }
        });
        collect_exactly(len, entries)
    }

    fn spell_out(&self, extent: isize, blocks: impl Iterator<Item = (isize, usize)>) -> Option<Self> {
        let (mut own_runs, mut runs) = (Vec::new(), Vec::new());
        self.append_runs(&mut own_runs);
        for (block, count) in blocks {
            for copy in 0..count as isize {
                let element = block.wrapping_add(extent.wrapping_mul(copy));
                for &(displacement, len) in &own_runs {
                    push_run(&mut runs, element.wrapping_add(displacement), len);
                }
            }
        }
        Self::of_runs(&runs)
    }

    fn of_runs(runs: &[(isize, usize)]) -> Option<Self> {
        Self::run(1).indexed(1, runs.iter().copied())
    }

    fn append_runs(&self, runs: &mut Vec<(isize, usize)>) {
        let mut offset = 0;
        while offset < self.size {
            let (address, len) = self.run_at(0, offset);
            push_run(runs, address as isize, len);
            offset += len;
        }
    }
}

#[inline]
fn push_run(runs: &mut Vec<(isize, usize)>, displacement: isize, len: usize) {
    match runs.last_mut() {
        Some((start, before)) if start.wrapping_add_unsigned(*before) == displacement => *before += len,
        _ => runs.push((displacement, len)),
    }
}

/// Joins maps one after another, as a struct does.
#[derive(Default)]
pub struct MapSequence {
    parts: Vec<(usize, TypeMap)>,
    /// The small maps since the last of the parts.
    runs: Vec<(isize, usize)>,
    size: usize,
}

impl MapSequence {
    /// None if the size overflows.
    #[must_use]
    pub fn push(&mut self, map: &TypeMap) -> Option<()> {
        let size = self.size.checked_add(map.size).filter(|&size| isize::try_from(size).is_ok())?;
        if map.runs <= FEW_RUNS {
            map.append_runs(&mut self.runs);
        } else {
            self.close_runs()?;
            self.parts.push((size, map.clone()));
        }
        self.size = size;
        Some(())
    }

    fn close_runs(&mut self) -> Option<()> {
        if !self.runs.is_empty() {
            self.parts.push((self.size, TypeMap::of_runs(&self.runs)?));
            self.runs.clear();
        }
        Some(())
    }

    pub fn finish(mut self) -> Option<TypeMap> {
        if self.parts.is_empty() {
            return TypeMap::of_runs(&self.runs);
        }
        self.close_runs()?;
        if self.parts.len() == 1 {
            return self.parts.pop().map(|(_, map)| map);
        }
        let (mut runs, mut bounds) = (0, (isize::MAX, isize::MIN));
        for (_, part) in &self.parts {
            runs += part.runs;
            bounds = (bounds.0.min(part.bounds.0), bounds.1.max(part.bounds.1));
        }
        Some(TypeMap { body: Body::Sequence(self.parts.into()), size: self.size, runs, bounds, ..TypeMap::default() })
    }
}
