//! Keeps what was learnt about a type in an attribute, which dies with the type, so a reused handle misleads nobody.

use super::calls::{TypeCalls, slot_of, succeed};
use super::description::Description;
use std::collections::HashMap;
use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

const SLOT_BITS: u32 = 12;
/// Setting and deleting an attribute costs more than decoding a simple type, which may have been made for one call. So
/// such a type gets its attribute only when its handle has come up this many times.
const SIGHTINGS: u8 = 8;

/// None marks a type that is left to the host. Its layout refers to the type, and would keep it alive for ever.
pub type Learnt = Option<Description>;

pub struct TypeCache {
    key: i32,
    /// Handles that have had an attribute. One found here is asked for it at once, without a check that it is valid.
    hints: Box<[AtomicUsize]>,
    sightings: Box<[AtomicU8]>,
    /// Locked to set an attribute. Where no callback can be had, it owns the attributes' values, each until its handle
    /// is used for another type; those hosts reuse freed handles first.
    owned: Mutex<HashMap<usize, Arc<Learnt>>>,
    has_callback: bool,
}

unsafe extern "C" fn never_copy(_: usize, _: i32, _: usize, _: usize, _: usize, is_copied: *mut i32) -> i32 {
    // SAFETY: the host passes a place for the flag.
    unsafe { *is_copied = 0 };
    0
}

unsafe extern "C" fn release(handle: usize, _: i32, value: *const Learnt, hints: *const AtomicUsize) -> i32 {
    // SAFETY: the value is the reference that `insert` gave to the attribute, and the hints are never freed.
    unsafe {
        // The upper half of a short handle's word is arbitrary.
        for handle in [handle, handle as u32 as usize] {
            let _ = (*hints.add(slot_of(handle, SLOT_BITS))).compare_exchange(handle, 0, Relaxed, Relaxed);
        }
        drop(Arc::from_raw(value));
    }
    0
}

impl TypeCache {
    /// # Safety
    /// The cache is never dropped.
    pub unsafe fn new(calls: &TypeCalls, has_callback: bool) -> Self {
        let hints: Box<[_]> = (0..1 << SLOT_BITS).map(|_| AtomicUsize::new(0)).collect();
        let (mut key, delete) = (0i32, if has_callback { release as *const () } else { std::ptr::null() });
        // SAFETY: the callbacks have the standard's signatures, and null is `MPI_TYPE_NULL_DELETE_FN`.
        unsafe { succeed!(calls, Type_create_keyval, never_copy as *const (), delete, &raw mut key, hints.as_ptr()) };
        let sightings = (0..1 << SLOT_BITS).map(|_| AtomicU8::new(0)).collect();
        Self { key, hints, sightings, owned: Mutex::default(), has_callback }
    }

    #[inline]
    pub fn expects(&self, handle: usize) -> bool {
        self.hints[slot_of(handle, SLOT_BITS)].load(Relaxed) == handle
    }

    #[inline]
    pub fn get(&self, calls: &TypeCalls, handle: usize) -> Option<Learnt> {
        let (mut value, mut is_found) = (std::ptr::null::<Learnt>(), 0i32);
        // SAFETY: it takes places for a pointer and a flag.
        unsafe { succeed!(calls, Type_get_attr, handle, self.key, &raw mut value, &raw mut is_found) };
        if (is_found != 0) != self.expects(handle) {
            self.hints[slot_of(handle, SLOT_BITS)].store(if is_found != 0 { handle } else { 0 }, Relaxed);
        }
        // SAFETY: an attribute is never replaced, so its value lives as long as the type.
        if is_found != 0 { Some(unsafe { (*value).clone() }) } else { None }
    }

    /// Counts a sighting of a type that has no attribute, and says whether it is time for one.
    #[inline]
    pub fn is_due(&self, handle: usize) -> bool {
        let sightings = &self.sightings[slot_of(handle, SLOT_BITS)];
        let count = (sightings.load(Relaxed) + 1) % SIGHTINGS;
        sightings.store(count, Relaxed);
        count == 0
    }

    /// It never waits: if another thread is at it, the type is learnt again next time.
    pub fn insert(&self, calls: &TypeCalls, handle: usize, learnt: Learnt) {
        let Ok(mut owned) = self.owned.try_lock() else { return };
        if self.get(calls, handle).is_some() {
            return;
        }
        let learnt = Arc::new(learnt);
        let value = Arc::as_ptr(&learnt);
        if self.has_callback {
            std::mem::forget(learnt);
        } else {
            // The handle has no attribute, so whatever this replaces belonged to a type that is gone.
            owned.insert(handle, learnt);
        }
        // SAFETY: the value is what `release` and `get` take it for.
        unsafe { succeed!(calls, Type_set_attr, handle, self.key, value) };
        self.hints[slot_of(handle, SLOT_BITS)].store(handle, Relaxed);
    }
}
