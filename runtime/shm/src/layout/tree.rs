//! The form that a type map takes: a body, repeated by a nest of loops.

use std::sync::Arc;

/// Enough for a subarray of four dimensions and the loop over its elements. A deeper nest becomes the body of another.
pub(super) const MOST_LOOPS: usize = 4;

/// Where the bytes of one element lie, in the order in which they are packed. Its memory is in proportion to the
/// type's description, and a clone shares the lists.
///
/// Displacements wrap as addresses do, so they may be negative or absolute.
#[derive(Clone, Debug, Default)]
pub struct TypeMap {
    /// Of the body's first repetition.
    pub(super) displacement: isize,
    pub(super) body: Body,
    /// Innermost first. Those from `depth` on are unused.
    pub(super) loops: [Repetition; MOST_LOOPS],
    pub(super) depth: usize,
    pub(super) size: usize,
    pub(super) runs: usize,
    /// The lowest displacement, and the one past the highest.
    pub(super) bounds: (isize, isize),
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Repetition {
    pub count: usize,
    pub stride: isize,
    /// What one turn of the loop packs to.
    pub bytes: usize,
}

/// No part of a body is empty, unless the whole map is.
#[derive(Clone, Debug)]
pub(super) enum Body {
    Run(usize),
    EqualRuns {
        len: usize,
        displacements: Arc<[isize]>,
    },
    Runs(Arc<[ListEntry]>),
    /// Each entry holds some elements of an endless map.
    Blocks {
        entries: Arc<[ListEntry]>,
        elements: Arc<TypeMap>,
    },
    /// Each map comes with the packed offset at which it ends.
    Sequence(Arc<[(usize, TypeMap)]>),
}

impl Default for Body {
    fn default() -> Self {
        Self::Run(0)
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct ListEntry {
    pub displacement: isize,
    /// The packed bytes of this entry and all before it.
    pub end: usize,
}

impl TypeMap {
    /// The bytes that it packs to.
    #[inline]
    pub fn size(&self) -> usize {
        self.size
    }

    /// The lowest displacement of any byte, and the one past the highest.
    #[inline]
    pub fn bounds(&self) -> (isize, isize) {
        self.bounds
    }

    /// The displacement of the map's only run, if it has no other.
    #[inline]
    pub fn as_run(&self) -> Option<isize> {
        if self.depth == 0 && matches!(self.body, Body::Run(_)) { Some(self.displacement) } else { None }
    }

    #[inline]
    pub(super) fn loops(&self) -> &[Repetition] {
        &self.loops[..self.depth]
    }
}
