//! The way from a handle to its description, cheapest step first.

use super::cache::{Learnt, TypeCache};
use super::calls::TypeCalls;
use super::combiner::Combiner;
use super::decode::TypeDecoder;
use super::description::{Description, Placement};
use super::kept::KeptDatatype;
use super::named::NamedSizes;
use super::opaque::HostLayout;
use crate::{Comm, Host};
use colltune_shm::{TypeLayout, TypeMap};
use std::sync::{Arc, OnceLock};

/// A type that took more work than this to decode is cached at first sight.
const LITTLE_WORK: usize = 100;
/// The host packs only whole elements, so a longer one that went in pieces would take quadratic time.
const LONGEST_CUT_ELEMENT: usize = 1 << 10;

struct Typemaps {
    calls: TypeCalls,
    named: NamedSizes,
    cache: TypeCache,
    unpacking: Unpacking,
}

/// Which derived types a host's point-to-point calls rightly fill from plain bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Unpacking {
    AnyType,
    /// MPICH cuts a message into fragments anywhere, and fails on one that ends inside an element.
    UnmixedTypes,
    /// Microsoft MPI writes into the holes of some indexed types.
    NoType,
}

/// A process has one host.
static TYPEMAPS: OnceLock<Typemaps> = OnceLock::new();

#[inline]
fn typemaps() -> &'static Typemaps {
    TYPEMAPS.get().expect("type maps are prepared in MPI_Init")
}

impl Host {
    /// Must follow `MPI_Init` and precede any [`Host::describe`]. Errors on `private` must come back as codes.
    pub fn prepare_typemaps(&self, private: Comm) {
        TYPEMAPS.get_or_init(|| {
            let calls = TypeCalls::new(self.library, self.abi, &self.constants, private.word(), self.rank(private));
            // MPICH may call back from the middle of its progress on a pending call. It drops its lock around a
            // callback, and a second thread then finds its lists half changed.
            let has_callback = self.name == "Open MPI" || !self.is_thread_multiple();
            // SAFETY: a static is never dropped.
            let cache = unsafe { TypeCache::new(&calls, has_callback) };
            let unpacking = match &*self.name {
                "Open MPI" => Unpacking::AnyType,
                "Microsoft MPI" => Unpacking::NoType,
                _ => Unpacking::UnmixedTypes,
            };
            Typemaps { calls, named: NamedSizes::new(), cache, unpacking }
        });
    }

    /// Whether the host takes this handle in a message.
    pub(crate) fn can_pack(&self, handle: usize) -> bool {
        typemaps().calls.can_pack(handle)
    }

    /// None for a null type, and for an invalid or uncommitted one that the host refuses.
    #[inline]
    pub fn describe(&self, handle: usize) -> Option<Description> {
        let handle = self.handle(handle);
        if self.is_object(handle, self.constants.datatype_null) { typemaps().describe(handle) } else { None }
    }

    /// For a type that [`Host::describe`] has refused. Nothing is kept, and the host is never given it for a message.
    #[cold]
    pub(crate) fn describe_uncommitted(&self, handle: usize) -> Option<Description> {
        self.size_of_type(handle)?;
        let typemaps = typemaps();
        let mut decoder = TypeDecoder::new(&typemaps.calls, &typemaps.named);
        let map = decoder.map(handle, typemaps.calls.envelope(handle));
        let description = typemaps.confirm(handle, map, &decoder).or_else(|| typemaps.leave_to_the_host(handle))?;
        Some(Description { matches_bytes: false, ..description })
    }

    /// The same elements where the CPU may not touch them, so that only the host copies them.
    #[cold]
    pub(crate) fn describe_on_a_gpu(&self, handle: usize, description: Description) -> Description {
        let (size, extent) = (description.size as usize, description.extent as isize);
        if size == 0 {
            return description;
        }
        let placement =
            Placement::Opaque(Arc::new(HostLayout::new(&typemaps().calls, handle, size, extent).on_a_gpu(self.abi)));
        Description { placement, matches_bytes: false, is_packed_whole: true, ..description }
    }

    /// A committed type with the same layout, which outlives the application's handle. Like a pending call of the
    /// host's own, it puts off the deletion of the original's attributes until it is dropped.
    pub fn keep_datatype(&self, handle: usize) -> KeptDatatype {
        KeptDatatype::like(&typemaps().calls, self.handle(handle))
    }
}

fn dense(size: i64, offset: isize) -> Description {
    Description {
        size: size as u64,
        extent: size,
        placement: Placement::Dense { offset: offset as i64 },
        matches_bytes: true,
        is_packed_whole: false,
    }
}

impl Typemaps {
    fn describe(&'static self, handle: usize) -> Option<Description> {
        let is_expected = self.cache.expects(handle);
        if is_expected && let Some(learnt) = self.cache.get(&self.calls, handle) {
            return learnt.or_else(|| self.leave_to_the_host(handle));
        }
        if let Some(size) = self.named.get(handle) {
            return Some(dense(size as i64, 0));
        }
        if !self.calls.can_pack(handle) {
            return None;
        }
        let envelope = self.calls.envelope(handle);
        let mut decoder = TypeDecoder::new(&self.calls, &self.named);
        if envelope.combiner == Combiner::Contiguous
            && let Some(size) = decoder.plain_size(handle, envelope)
        {
            return Some(dense(size, 0));
        }
        // Another handle may have taken this one's hint.
        if !is_expected && let Some(learnt) = self.cache.get(&self.calls, handle) {
            return learnt.or_else(|| self.leave_to_the_host(handle));
        }
        let map = decoder.map(handle, envelope);
        let learnt = self.confirm(handle, map, &decoder);
        if decoder.work > LITTLE_WORK || self.cache.is_due(handle) {
            self.cache.insert(&self.calls, handle, learnt.clone());
        }
        learnt.or_else(|| self.leave_to_the_host(handle))
    }

    fn matches_bytes(&self, has_mixed_elements: bool) -> bool {
        self.unpacking == Unpacking::AnyType || self.unpacking == Unpacking::UnmixedTypes && !has_mixed_elements
    }

    /// A map is believed only if it has the size and the true bounds that the host gives.
    #[inline]
    fn confirm(&self, handle: usize, map: Option<TypeMap>, decoder: &TypeDecoder<'_>) -> Learnt {
        let (size, extent) = (self.calls.size(handle), self.calls.extent(handle));
        if size == 0 {
            return Some(Description { extent: extent as i64, ..dense(0, 0) });
        }
        let map = map?;
        let (ours, theirs) = (map.bounds(), self.calls.true_bounds(handle));
        let bounds_agree = ours == theirs || (decoder.may_have_empty_parts && theirs.0 <= ours.0 && ours.1 <= theirs.1);
        if map.size() as i64 != size || !bounds_agree {
            return None;
        }
        Some(match map.as_run() {
            Some(offset) if extent as i64 == size => dense(size, offset),
            _ => {
                let placement = Placement::Described(Arc::new(TypeLayout::new(map, extent)));
                let matches_bytes = self.matches_bytes(decoder.has_mixed_elements);
                Description {
                    size: size as u64,
                    extent: extent as i64,
                    placement,
                    matches_bytes,
                    is_packed_whole: false,
                }
            }
        })
    }

    /// None if even the host cannot count the type's bytes.
    #[cold]
    fn leave_to_the_host(&'static self, handle: usize) -> Option<Description> {
        let (size, extent) = (usize::try_from(self.calls.size(handle)).ok()?, self.calls.extent(handle));
        let placement = Placement::Opaque(Arc::new(HostLayout::new(&self.calls, handle, size, extent)));
        Some(Description {
            size: size as u64,
            extent: extent as i64,
            placement,
            matches_bytes: self.matches_bytes(true),
            is_packed_whole: size > LONGEST_CUT_ELEMENT,
        })
    }
}
