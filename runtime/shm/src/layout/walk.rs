//! Finds a stretch of packed bytes in a type map, by a division in each loop and a binary search in each list, and
//! copies it.
//!
//! `PACK` gives the direction. Every unsafe function asks that the bytes it names can be accessed in that direction,
//! and lie within its part of the map.

use super::moves::{self, Addresses, GridAxis};
use super::tree::{Body, ListEntry, Repetition, TypeMap};
use crate::data::Layout;
use crate::span::Span;

/// An array of structs of at most this many runs is copied member by member, for a batch of structs at a time.
const FEW_MEMBERS: usize = 16;
const STRUCTS_IN_A_BATCH: usize = 64;
const CACHE_LINE: usize = 64;

/// Any number of elements of one type map.
#[derive(Debug)]
pub struct TypeLayout {
    elements: TypeMap,
}

impl TypeLayout {
    #[inline]
    pub fn new(mut element: TypeMap, extent: isize) -> Self {
        element.repeat_endlessly(extent);
        Self { elements: element }
    }

    #[inline]
    unsafe fn copy<const PACK: bool>(&self, address: usize, offset: usize, packed: Span<'_>) {
        if !packed.is_empty() {
            assert!(self.elements.size > 0, "an empty datatype has no bytes to copy");
            let at = Addresses { laid_out: address, packed: packed.address() };
            // SAFETY: the caller's promise; the map is endless.
            unsafe { self.elements.copy::<PACK>(at, offset, packed.len()) };
        }
    }
}

impl Layout for TypeLayout {
    unsafe fn pack(&self, address: usize, offset: usize, into: Span<'_>) {
        // SAFETY: the caller's promise.
        unsafe { self.copy::<true>(address, offset, into) }
    }

    unsafe fn unpack(&self, address: usize, offset: usize, from: Span<'_>) {
        // SAFETY: the caller's promise.
        unsafe { self.copy::<false>(address, offset, from) }
    }

    fn run_at(&self, address: usize, offset: usize) -> Option<(usize, usize)> {
        if self.elements.size == 0 { None } else { Some(self.elements.run_at(address, offset)) }
    }

    fn typical_run(&self) -> usize {
        match self.elements.body {
            Body::Run(len) => len,
            _ => self.elements.size / self.elements.runs,
        }
    }
}

/// Most stretches start in a loop's first turn or end in it, and those need no division.
#[inline(always)]
fn divide(bytes: usize, each: usize) -> (usize, usize) {
    if bytes < each { (0, bytes) } else { (bytes / each, bytes % each) }
}

/// The position of the item that holds a packed offset, and the offset at which that item starts.
#[inline]
fn find<T>(items: &[T], end: impl Fn(&T) -> usize, offset: usize) -> (usize, usize) {
    if offset < end(&items[0]) {
        return (0, 0);
    }
    let index = items.partition_point(|item| end(item) <= offset);
    (index, end(&items[index - 1]))
}

/// Gives `copy` each item's share of a stretch: its addresses, its offset within the item and its length.
#[inline(always)]
fn share_out<T>(
    items: &[T],
    end: impl Fn(&T) -> usize,
    (at, offset, len): (Addresses, usize, usize),
    copy: impl Fn(&T, Addresses, usize, usize),
) {
    let (first, start) = find(items, &end, offset);
    let (mut reached, mut within, stop) = (offset, offset - start, offset + len);
    for item in &items[first..] {
        let item_stop = end(item).min(stop);
        copy(item, at.plus(0, reached - offset), within, item_stop - reached);
        if item_stop == stop {
            return;
        }
        (reached, within) = (item_stop, 0);
    }
}

impl Repetition {
    #[inline(always)]
    fn axis(self, count: usize) -> GridAxis {
        GridAxis { count, stride: self.stride, packed_stride: self.bytes }
    }
}

impl TypeMap {
    /// The address and the length of what is left of the run that holds a packed offset.
    pub(super) fn run_at(&self, address: usize, mut offset: usize) -> (usize, usize) {
        let mut address = address.wrapping_add_signed(self.displacement);
        for repetition in self.loops().iter().rev() {
            let (turn, within) = divide(offset, repetition.bytes);
            (address, offset) = (address.wrapping_add_signed(repetition.stride.wrapping_mul(turn as isize)), within);
        }
        let (displacement, within, len) = match &self.body {
            Body::Run(len) => (0, offset, *len),
            Body::EqualRuns { len, displacements } => (displacements[offset / len], offset % len, *len),
            Body::Runs(entries) => {
                let (index, start) = find(entries, |entry| entry.end, offset);
                (entries[index].displacement, offset - start, entries[index].end - start)
            }
            Body::Blocks { entries, elements } => {
                let (index, start) = find(entries, |entry| entry.end, offset);
                return elements.run_at(address.wrapping_add_signed(entries[index].displacement), offset - start);
            }
            Body::Sequence(parts) => {
                let (index, start) = find(parts, |part| part.0, offset);
                return parts[index].1.run_at(address, offset - start);
            }
        };
        (address.wrapping_add_signed(displacement).wrapping_add(within), len - within)
    }

    /// `at` pairs the map's own origin with the packed address of the stretch's first byte.
    #[inline]
    unsafe fn copy<const PACK: bool>(&self, at: Addresses, offset: usize, len: usize) {
        // SAFETY: the caller's promise.
        unsafe { self.body.copy_in_loops::<PACK>(self.loops(), at.plus(self.displacement, 0), offset, len) }
    }
}

impl Body {
    /// Copies the end of one turn of a loop, some whole turns, and the start of another.
    unsafe fn copy_in_loops<const PACK: bool>(
        &self,
        mut loops: &[Repetition],
        mut at: Addresses,
        mut offset: usize,
        mut len: usize,
    ) {
        // The loop in question is the outermost one of which the stretch touches several turns.
        let outer = loop {
            let Some((outer, inner)) = loops.split_last() else {
                // SAFETY: the caller's promise.
                return unsafe { self.copy_part::<PACK>(at, offset, len) };
            };
            let (turn, within) = divide(offset, outer.bytes);
            (loops, at, offset) = (inner, at.plus(outer.stride.wrapping_mul(turn as isize), 0), within);
            if offset + len > outer.bytes {
                break outer;
            }
        };
        let is_vector = loops.is_empty() && matches!(self, Self::Run(_));
        // SAFETY: the caller's promise covers the three parts.
        unsafe {
            if offset > 0 {
                let head = outer.bytes - offset;
                if is_vector {
                    moves::one_run::<PACK>(at.plus(offset as isize, 0), head);
                } else {
                    self.copy_in_loops::<PACK>(loops, at, offset, head);
                }
                (at, len) = (at.plus(outer.stride, head), len - head);
            }
            let (turns, tail) = divide(len, outer.bytes);
            let turns = outer.axis(turns);
            if is_vector {
                moves::row::<PACK>(at, outer.bytes, turns.count, turns.stride);
            } else if turns.count > 0 {
                self.copy_turns::<PACK>(loops, turns, at);
            }
            if tail > 0 && is_vector {
                moves::one_run::<PACK>(at.along(turns, turns.count), tail);
            } else if tail > 0 {
                self.copy_in_loops::<PACK>(loops, at.along(turns, turns.count), 0, tail);
            }
        }
    }

    /// Copies whole turns of a loop around the `inner` ones.
    unsafe fn copy_turns<const PACK: bool>(&self, inner: &[Repetition], turns: GridAxis, at: Addresses) {
        let is_array = turns.count >= 4;
        // SAFETY: the caller's promise; each arm covers every turn once.
        unsafe {
            match (self, inner) {
                (&Self::Run(len), [row]) => copy_rows::<PACK>(at, len, row.axis(row.count), turns),
                (Self::EqualRuns { len, displacements }, []) if is_array && displacements.len() <= FEW_MEMBERS => {
                    copy_members::<PACK>(at, turns, displacements.iter().zip(1..).map(|(&at, n)| (at, n * len)));
                }
                (Self::Runs(entries), []) if is_array && entries.len() <= FEW_MEMBERS => {
                    copy_members::<PACK>(at, turns, entries.iter().map(|entry| (entry.displacement, entry.end)));
                }
                (_, []) => {
                    for turn in 0..turns.count {
                        self.copy_part::<PACK>(at.along(turns, turn), 0, turns.packed_stride);
                    }
                }
                (_, [rest @ .., next]) => {
                    for turn in 0..turns.count {
                        self.copy_turns::<PACK>(rest, next.axis(next.count), at.along(turns, turn));
                    }
                }
            }
        }
    }

    /// Copies a stretch of one repetition.
    unsafe fn copy_part<const PACK: bool>(&self, at: Addresses, offset: usize, len: usize) {
        let (stretch, end) = ((at, offset, len), |entry: &ListEntry| entry.end);
        // SAFETY: the caller's promise; each item gets its own share of the stretch.
        unsafe {
            match self {
                Self::Run(_) => moves::one_run::<PACK>(at.plus(offset as isize, 0), len),
                Self::EqualRuns { len: each, displacements } => copy_equal_runs::<PACK>(displacements, *each, stretch),
                Self::Runs(entries) => share_out(entries, end, stretch, |entry, at, within, len| {
                    moves::one_run::<PACK>(at.plus(entry.displacement.wrapping_add_unsigned(within), 0), len);
                }),
                Self::Blocks { entries, elements } => share_out(entries, end, stretch, |entry, at, within, len| {
                    elements.copy::<PACK>(at.plus(entry.displacement, 0), within, len);
                }),
                Self::Sequence(parts) => {
                    share_out(
                        parts,
                        |part| part.0,
                        stretch,
                        |part, at, within, len| part.1.copy::<PACK>(at, within, len),
                    );
                }
            }
        }
    }
}

unsafe fn copy_equal_runs<const PACK: bool>(displacements: &[isize], each: usize, stretch: (Addresses, usize, usize)) {
    let (mut at, offset, mut len) = stretch;
    let (mut index, within) = divide(offset, each);
    if within > 0 {
        let head = len.min(each - within);
        // SAFETY: the caller's promise covers the three parts.
        unsafe { moves::one_run::<PACK>(at.plus(displacements[index].wrapping_add_unsigned(within), 0), head) };
        (at, len, index) = (at.plus(0, head), len - head, index + 1);
    }
    let (whole, tail) = divide(len, each);
    // SAFETY: as above.
    unsafe {
        moves::listed::<PACK>(at, each, &displacements[index..index + whole]);
        if tail > 0 {
            moves::one_run::<PACK>(at.plus(displacements[index + whole], whole * each), tail);
        }
    }
}

/// The order of the copies is free, since runs may overlap only where they are read.
#[inline]
unsafe fn copy_rows<const PACK: bool>(at: Addresses, len: usize, row: GridAxis, rows: GridAxis) {
    // In a transposition, neighbouring rows share cache lines, and one row alone would use a few bytes of each.
    let is_transposed = rows.stride.unsigned_abs() <= CACHE_LINE / 4 && row.stride.unsigned_abs() > CACHE_LINE;
    let batch = if is_transposed {
        CACHE_LINE / rows.stride.unsigned_abs().max(8)
    } else if row.count < 4 {
        STRUCTS_IN_A_BATCH
    } else {
        0
    };
    if batch == 0 || rows.count < 4 || len > CACHE_LINE {
        // SAFETY: the caller's promise.
        return unsafe { moves::grid::<PACK>(at, len, row, rows) };
    }
    for first in (0..rows.count).step_by(batch) {
        let across = GridAxis { count: batch.min(rows.count - first), ..rows };
        // SAFETY: the caller's promise.
        unsafe { moves::grid::<PACK>(at.along(rows, first), len, across, row) };
    }
}

/// Each member is given by its displacement and the packed offset of its end.
#[inline]
unsafe fn copy_members<const PACK: bool>(
    at: Addresses,
    structs: GridAxis,
    members: impl Iterator<Item = (isize, usize)> + Clone,
) {
    // A batch must stay in the cache until its last member is copied.
    let batch = if structs.stride.unsigned_abs() <= 4 * CACHE_LINE { STRUCTS_IN_A_BATCH } else { 4 };
    for first in (0..structs.count).step_by(batch) {
        let (at, mut start) = (at.along(structs, first), 0);
        let across = GridAxis { count: batch.min(structs.count - first), ..structs };
        for (displacement, end) in members.clone() {
            // SAFETY: the caller's promise.
            unsafe { moves::grid::<PACK>(at.plus(displacement, start), end - start, across, GridAxis::SINGLE) };
            start = end;
        }
    }
}
