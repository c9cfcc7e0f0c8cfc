//! Turns a type into runs and strides, by asking the host how it and its inner types were made.

use super::arrays;
use super::calls::{TypeCalls, TypeEnvelope};
use super::combiner::Combiner;
use super::contents::NumberList::{self, Long, Short};
use super::contents::{ContentsRoom, TypeContents};
use super::named::NamedSizes;
use colltune_shm::{MapSequence, TypeMap};
use std::{collections::BTreeMap, iter};

/// Decoding and copying recurse, perhaps on a small stack. A type that is nested deeper is left to the host.
const MOST_LEVELS: usize = 32;
/// Open MPI gives a new handle for each mention of a type, so types that share members at every level have exponentially
/// many. Beyond this many, and some for each member of the longest struct, the type is left to the host.
const MOST_HANDLES: usize = 4096;
const HANDLES_FOR_A_MEMBER: usize = 4;
/// An inner derived type takes as long to decode as this many of a constructor's arguments.
const WORK_OF_A_TYPE: usize = 64;

/// Decodes one type. None, from any of its methods, means that the type is better left to the host.
pub struct TypeDecoder<'a> {
    calls: &'a TypeCalls,
    named: &'a NamedSizes,
    /// The handles that the host has handed out. They are freed only at the end, so that none is reused meanwhile.
    handed_out: Vec<usize>,
    /// The map and the extent of each struct member so far. Without this, types that share members at every level
    /// would take exponential time.
    members: BTreeMap<usize, (TypeMap, isize)>,
    levels: usize,
    most_members: usize,
    /// What decoding has cost so far, in arguments read.
    pub work: usize,
    /// Whether the host's true bounds may take in a part that has no bytes, as MPICH's do.
    pub may_have_empty_parts: bool,
    /// Whether it has met a struct, or a predefined pair with a hole.
    pub has_mixed_elements: bool,
}

impl<'a> TypeDecoder<'a> {
    #[inline]
    pub fn new(calls: &'a TypeCalls, named: &'a NamedSizes) -> Self {
        Self {
            calls,
            named,
            handed_out: Vec::new(),
            members: BTreeMap::new(),
            levels: 0,
            most_members: 0,
            work: 0,
            may_have_empty_parts: false,
            has_mixed_elements: false,
        }
    }

    /// The size of a contiguous type, if it is made of a dense predefined one that has been met before.
    #[inline]
    pub fn plain_size(&mut self, handle: usize, envelope: TypeEnvelope) -> Option<i64> {
        let mut room = ContentsRoom::default();
        let mut contents = self.contents(handle, envelope, &mut room)?;
        let each = self.named.get(contents.inner_type(0))?;
        contents.count()?.checked_mul(each)?.try_into().ok()
    }

    pub fn map(&mut self, handle: usize, envelope: TypeEnvelope) -> Option<TypeMap> {
        let combiner = envelope.combiner;
        match combiner {
            Combiner::Predefined => {
                let map = self.named.learn(self.calls, handle)?;
                self.has_mixed_elements |= !map.size().is_power_of_two();
                return Some(map);
            }
            Combiner::Unknown => return None,
            _ => {}
        }
        let mut room = ContentsRoom::default();
        let contents = &mut self.contents(handle, envelope, &mut room)?;
        if combiner == Combiner::Struct {
            self.has_mixed_elements = true;
            return self.structure(contents);
        }
        let (mut map, extent) = self.inner(contents.inner_type(0))?;
        match combiner {
            Combiner::Alias => {}
            Combiner::Contiguous => map.repeat(contents.count()?, extent)?,
            Combiner::Vector | Combiner::Hvector => {
                let (blocks, len) = (contents.count()?, contents.count()?);
                let (stride, unit) = displacements(contents, 1, combiner == Combiner::Hvector, extent)?;
                map.repeat(len, extent)?;
                map.repeat(blocks, unit.checked_mul(stride.at(0) as isize)?)?;
            }
            Combiner::Indexed | Combiner::Hindexed => {
                let blocks = contents.count()?;
                let lens = contents.counts(blocks)?;
                let (starts, unit) = displacements(contents, blocks, combiner == Combiner::Hindexed, extent)?;
                return match (starts, lens) {
                    (Short(starts), Short(lens)) => indexed(&map, extent, unit, starts, lens.iter().copied()),
                    (Long(starts), Short(lens)) => indexed(&map, extent, unit, starts, lens.iter().copied()),
                    (Long(starts), Long(lens)) => indexed(&map, extent, unit, starts, lens.iter().copied()),
                    (Short(_), Long(_)) => None,
                };
            }
            Combiner::IndexedBlock | Combiner::HindexedBlock => {
                let (blocks, len) = (contents.count()?, contents.count()?);
                let (starts, unit) = displacements(contents, blocks, combiner == Combiner::HindexedBlock, extent)?;
                return match starts {
                    Short(starts) => indexed(&map, extent, unit, starts, iter::repeat(len as i64)),
                    Long(starts) => indexed(&map, extent, unit, starts, iter::repeat(len as i64)),
                };
            }
            Combiner::Subarray => arrays::subarray(&self.calls.constants, contents, &mut map, extent)?,
            Combiner::Darray => {
                self.may_have_empty_parts = true;
                arrays::darray(&self.calls.constants, contents, &mut map, extent)?;
            }
            Combiner::Struct | Combiner::Predefined | Combiner::Unknown => unreachable!("these have returned"),
        }
        Some(map)
    }

    #[inline]
    fn contents<'r>(
        &mut self,
        handle: usize,
        envelope: TypeEnvelope,
        room: &'r mut ContentsRoom,
    ) -> Option<TypeContents<'r>> {
        if envelope.types != 1 && envelope.combiner != Combiner::Struct {
            return None;
        }
        self.work += envelope.integers + envelope.addresses + envelope.large_counts;
        self.most_members = self.most_members.max(envelope.types);
        let contents = TypeContents::fetch(self.calls, handle, envelope, room);
        for index in 0..contents.type_count {
            let inner = contents.inner_type(index);
            // An unknown kind of type may be predefined, and freeing that would be an error.
            if self.named.get(inner).is_none()
                && !matches!(self.calls.envelope(inner).combiner, Combiner::Predefined | Combiner::Unknown)
            {
                self.handed_out.push(inner);
            }
        }
        Some(contents)
    }

    fn structure(&mut self, contents: &mut TypeContents<'_>) -> Option<TypeMap> {
        let members = contents.count().filter(|&members| members == contents.type_count)?;
        let (lens, starts) = (contents.counts(members)?, contents.addresses(members)?);
        let mut sequence = MapSequence::default();
        for index in (0..members).filter(|&index| lens.at(index) != 0) {
            let (mut map, extent) = self.member(contents.inner_type(index))?;
            map.repeat(lens.at(index).try_into().ok()?, extent)?;
            map.shift(starts.at(index) as isize);
            sequence.push(&map)?;
        }
        sequence.finish()
    }

    #[inline]
    fn member(&mut self, handle: usize) -> Option<(TypeMap, isize)> {
        if self.named.get(handle).is_some() {
            return self.inner(handle);
        }
        if !self.members.contains_key(&handle) {
            let member = self.inner(handle)?;
            self.members.insert(handle, member);
        }
        self.members.get(&handle).cloned()
    }

    /// An inner type's map and extent. The extent is the host's, since hosts pad and bound types in ways of their own.
    #[inline]
    fn inner(&mut self, handle: usize) -> Option<(TypeMap, isize)> {
        if let Some(size) = self.named.get(handle) {
            return Some((TypeMap::run(size), size as isize));
        }
        if self.levels == MOST_LEVELS || self.handed_out.len() > MOST_HANDLES + HANDLES_FOR_A_MEMBER * self.most_members
        {
            return None;
        }
        self.work += WORK_OF_A_TYPE;
        self.levels += 1;
        let map = self.map(handle, self.calls.envelope(handle))?;
        self.levels -= 1;
        self.may_have_empty_parts |= map.size() == 0;
        Some((map, self.calls.extent(handle)))
    }
}

/// Compiled for each width of list, so that its passes over a long one are tight.
fn indexed(
    element: &TypeMap,
    extent: isize,
    unit: isize,
    starts: &[impl Copy + Into<i64>],
    lens: impl Iterator<Item = impl Into<i64>> + Clone,
) -> Option<TypeMap> {
    let blocks = starts.iter().zip(lens);
    element.indexed(
        extent,
        blocks.map(move |(&start, len)| (unit.wrapping_mul(start.into() as isize), len.into() as usize)),
    )
}

/// A list of displacements, and the bytes in their unit.
#[inline]
fn displacements<'a>(
    contents: &mut TypeContents<'a>,
    len: usize,
    are_bytes: bool,
    extent: isize,
) -> Option<(NumberList<'a>, isize)> {
    Some(if are_bytes { (contents.addresses(len)?, 1) } else { (contents.counts(len)?, extent) })
}

impl Drop for TypeDecoder<'_> {
    #[inline]
    fn drop(&mut self) {
        for &handle in &self.handed_out {
            // SAFETY: `MPI_Type_get_contents` made it ours.
            unsafe { self.calls.free(handle) };
        }
    }
}
