//! The arguments that a type's constructor was given, read in the constructor's order (MPI-4.1, 5.1.13).

use super::calls::{TypeCalls, TypeEnvelope, succeed};
use std::slice;

/// Enough for a subarray of five dimensions, or a struct of six members.
const INLINE_WORDS: usize = 20;

/// Memory for one type's arguments. Only a long list allocates.
#[derive(Default)]
pub struct ContentsRoom {
    inline: [i64; INLINE_WORDS],
    heap: Vec<i64>,
}

/// A list of `int`s, or of addresses or large counts.
#[derive(Clone, Copy)]
pub enum NumberList<'a> {
    Short(&'a [i32]),
    Long(&'a [i64]),
}

impl NumberList<'_> {
    #[inline(always)]
    pub fn at(self, index: usize) -> i64 {
        match self {
            Self::Short(numbers) => numbers[index].into(),
            Self::Long(numbers) => numbers[index],
        }
    }
}

/// What is left to read. A type made by a `_c` constructor has its counts and its addresses in one list of their own.
pub struct TypeContents<'a> {
    integers: &'a [i32],
    addresses: &'a [i64],
    large_counts: Option<&'a [i64]>,
    types: NumberList<'a>,
    pub type_count: usize,
}

impl<'a> TypeContents<'a> {
    /// The caller must free each inner type that is not predefined.
    #[inline]
    pub fn fetch(calls: &TypeCalls, handle: usize, envelope: TypeEnvelope, room: &'a mut ContentsRoom) -> Self {
        let TypeEnvelope { integers, addresses, large_counts, types, .. } = envelope;
        let words = addresses + large_counts + types + integers.div_ceil(2);
        if words > INLINE_WORDS {
            room.heap.reserve(words);
        }
        let a = if words > INLINE_WORDS { room.heap.as_mut_ptr() } else { room.inline.as_mut_ptr() };
        // SAFETY: the four lists lie one after another in the room, and the host fills each to the envelope's length.
        // Open MPI takes that length of types for granted, so no greater one may be given.
        unsafe {
            let c = a.add(addresses);
            let t = c.add(large_counts);
            let i = t.add(types).cast::<i32>();
            if calls.functions.Type_get_contents_c == 0 {
                succeed!(calls, Type_get_contents, handle, integers, addresses, types, i, a, t);
            } else {
                succeed!(calls, Type_get_contents_c, handle, integers, addresses, large_counts, types, i, a, c, t);
            }
            Self {
                integers: slice::from_raw_parts(i, integers),
                addresses: slice::from_raw_parts(a, addresses),
                large_counts: if large_counts > 0 { Some(slice::from_raw_parts(c, large_counts)) } else { None },
                types: if calls.has_short_handles {
                    NumberList::Short(slice::from_raw_parts(t.cast(), types))
                } else {
                    NumberList::Long(slice::from_raw_parts(t, types))
                },
                type_count: types,
            }
        }
    }

    #[inline]
    pub fn inner_type(&self, index: usize) -> usize {
        match self.types {
            NumberList::Short(handles) => handles[index] as u32 as usize,
            NumberList::Long(handles) => handles[index] as usize,
        }
    }

    /// Arguments that are `int`s in both forms of a constructor.
    #[inline]
    pub fn integers(&mut self, len: usize) -> Option<NumberList<'a>> {
        self.integers.split_off(..len).map(NumberList::Short)
    }

    #[inline]
    pub fn integer(&mut self) -> Option<i64> {
        Some(self.integers(1)?.at(0))
    }

    #[inline]
    pub fn counts(&mut self, len: usize) -> Option<NumberList<'a>> {
        match &mut self.large_counts {
            Some(large_counts) => large_counts.split_off(..len).map(NumberList::Long),
            None => self.integers(len),
        }
    }

    #[inline]
    pub fn count(&mut self) -> Option<usize> {
        usize::try_from(self.counts(1)?.at(0)).ok()
    }

    #[inline]
    pub fn addresses(&mut self, len: usize) -> Option<NumberList<'a>> {
        self.large_counts.as_mut().unwrap_or(&mut self.addresses).split_off(..len).map(NumberList::Long)
    }
}
