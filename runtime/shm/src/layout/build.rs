//! Runs and loops. Neighbouring runs become one, and so do two loops of which the outer continues the inner.

use super::tree::{Body, MOST_LOOPS, Repetition, TypeMap};
use std::sync::Arc;

/// More bytes or turns than any buffer has.
const ENDLESS: usize = isize::MAX as usize;

impl TypeMap {
    /// `len` bytes from displacement 0.
    #[inline]
    pub fn run(len: usize) -> Self {
        Self { body: Body::Run(len), size: len, runs: len.min(1), bounds: (0, len as isize), ..Self::default() }
    }

    #[inline]
    pub fn shift(&mut self, bytes: isize) {
        if self.size > 0 {
            self.displacement = self.displacement.wrapping_add(bytes);
            self.bounds = (self.bounds.0.wrapping_add(bytes), self.bounds.1.wrapping_add(bytes));
        }
    }

    /// Makes it `count` copies of itself, `stride` bytes apart. None if their size or their reach overflows.
    #[inline]
    #[must_use]
    pub fn repeat(&mut self, count: usize, stride: isize) -> Option<()> {
        if count == 0 {
            *self = Self::default();
        } else if count > 1 && self.size > 0 {
            let size = self.size.checked_mul(count).filter(|&size| size <= ENDLESS)?;
            let reach = stride.checked_mul(count as isize - 1)?;
            let bounds = (self.bounds.0.checked_add(reach.min(0))?, self.bounds.1.checked_add(reach.max(0))?);
            self.add_loop(count, stride);
            self.runs = if self.depth == 0 { 1 } else { self.runs * count };
            (self.size, self.bounds) = (size, bounds);
        }
        Some(())
    }

    /// Any number of copies, `extent` bytes apart. The size, the runs and the bounds stay those of one.
    #[inline]
    pub(super) fn repeat_endlessly(&mut self, extent: isize) {
        if let Some(copies) = ENDLESS.checked_div(self.size) {
            self.add_loop(copies, extent);
        }
    }

    #[inline]
    fn add_loop(&mut self, count: usize, stride: isize) {
        match (&mut self.body, self.loops[..self.depth].last_mut()) {
            (Body::Run(len), None) if *len as isize == stride => *len *= count,
            (_, Some(outer)) if outer.stride.checked_mul(outer.count as isize) == Some(stride) => outer.count *= count,
            _ => {
                if self.depth == MOST_LOOPS {
                    self.nest();
                }
                self.loops[self.depth] = Repetition { count, stride, bytes: self.size };
                self.depth += 1;
            }
        }
    }

    #[cold]
    fn nest(&mut self) {
        self.body = Body::Sequence(Arc::new([(self.size, self.clone())]));
        (self.displacement, self.depth) = (0, 0);
    }
}
