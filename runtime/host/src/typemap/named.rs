//! Predefined types, which are where decoding ends.

use super::calls::{TypeCalls, slot_of, succeed};
use colltune_shm::TypeMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const SLOT_BITS: u32 = 8;
const SIZE_BITS: u32 = 8;

/// The sizes of the dense predefined types that have been met. Their handles are never freed, so never reused.
pub struct NamedSizes([AtomicUsize; 1 << SLOT_BITS]);

impl NamedSizes {
    pub fn new() -> Self {
        Self(std::array::from_fn(|_| AtomicUsize::new(0)))
    }

    #[inline]
    pub fn get(&self, handle: usize) -> Option<usize> {
        let word = self.0[slot_of(handle, SLOT_BITS)].load(Relaxed);
        if word >> SIZE_BITS == handle { Some(word % (1 << SIZE_BITS)) } else { None }
    }

    /// The map of a predefined type, be it dense or a pair with a hole.
    pub fn learn(&self, calls: &TypeCalls, handle: usize) -> Option<TypeMap> {
        let size = usize::try_from(calls.size(handle)).ok()?;
        if size == 0 {
            return Some(TypeMap::default());
        }
        let bounds = calls.true_bounds(handle);
        if bounds != (0, size as isize) {
            return probe(calls, handle, size, bounds);
        }
        if calls.extent(handle) == size as isize && size >> SIZE_BITS == 0 && handle.leading_zeros() >= SIZE_BITS {
            self.0[slot_of(handle, SLOT_BITS)].store(handle << SIZE_BITS | size, Relaxed);
        }
        Some(TypeMap::run(size))
    }
}

/// Finds the holes by packing an element whose every byte holds its own displacement.
#[cold]
fn probe(calls: &TypeCalls, handle: usize, size: usize, bounds: (isize, isize)) -> Option<TypeMap> {
    const MOST_BYTES: usize = 64;
    if bounds.0 < 0 || bounds.1 > MOST_BYTES as isize || size > MOST_BYTES {
        return None;
    }
    let element: [u8; MOST_BYTES] = std::array::from_fn(|displacement| displacement as u8);
    let (mut packed, mut position) = ([u8::MAX; MOST_BYTES], 0i32);
    // SAFETY: the element lies within the array, as its true bounds show, and packs to `size` bytes.
    unsafe {
        succeed!(calls, Pack, element.as_ptr(), 1, handle, packed.as_mut_ptr(), size, &raw mut position, calls.private)
    };
    let packed = &packed[..size];
    // A host that copies a `long double` as a number leaves out its padding.
    if !packed.is_sorted_by(|one, next| one < next) || usize::from(packed[size - 1]) >= MOST_BYTES {
        return None;
    }
    let runs = packed.chunk_by(|one, next| one + 1 == *next);
    let runs: Vec<_> = runs.map(|run| (isize::from(run[0]), run.len())).collect();
    TypeMap::run(1).indexed(1, runs.iter().copied())
}
