//! A rank's two ends of the overflow queues that it shares with one peer.
//!
//! A fragment goes this way when its channel has no mailbox, or no room in it. A reader that finds other channels' records
//! ahead of its own *sets them aside* in its own memory, as a host does with unexpected messages. So no channel can hold
//! another up, and a writer can leave although its reader has not come to the call.

use crate::data::Data;
use crate::mailbox::overflow::{OverflowQueue, OverflowRecord};
use crate::span::Span;
use colltune_platform::BiasedLock;
use std::collections::BTreeMap;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

/// A queue, with its words as plain bytes.
pub struct OverflowView<'a> {
    pub queue: OverflowQueue<'a, AtomicU64>,
    pub bytes: Span<'a>,
}

#[derive(Default)]
pub struct OverflowWriter {
    known_read: BiasedLock<usize>,
    /// Whether the latest post found no room.
    is_full: AtomicBool,
}

impl OverflowWriter {
    #[inline]
    pub fn post(&self, overflow: &OverflowView<'_>, record: OverflowRecord, fragment: Data<'_>) -> bool {
        let fill = |offset| Data::from(overflow.bytes.slice(offset, record.len)).copy_from(fragment);
        let is_posted = overflow.queue.post(&mut self.known_read.lock(), record, fill);
        self.is_full.store(!is_posted, Relaxed);
        is_posted
    }

    pub fn is_full(&self) -> bool {
        self.is_full.load(Relaxed)
    }
}

struct HeldFragment {
    record: OverflowRecord,
    bytes: Box<[u8]>,
}

#[derive(Default)]
struct SetAside {
    /// By key, and then in the order of their arrival.
    fragments: BTreeMap<(u64, u64), HeldFragment>,
    arrivals: u64,
}

#[derive(Default)]
pub struct OverflowReader {
    set_aside: BiasedLock<SetAside>,
    /// The queue's bytes that channels have taken, or that were fillers. It changes only under the lock.
    taken: AtomicU64,
}

/// What a fragment that is set aside costs besides its data, roughly.
const BOOKKEEPING_BYTES: usize = 128;

impl OverflowReader {
    /// False if channels have taken all that has been written.
    #[inline(always)]
    pub fn has_untaken(&self, written: &AtomicU64) -> bool {
        // In this order, or later records that other threads take meanwhile could make the two equal.
        self.taken.load(Acquire) != written.load(Acquire)
    }

    /// Shows `take` the key's oldest record and its fragment, and removes them if it says so. `held` counts the bytes that
    /// the process has set aside.
    #[inline]
    pub fn with_oldest(
        &self,
        overflow: &OverflowView<'_>,
        held: &AtomicUsize,
        key: u64,
        take: impl FnOnce(&OverflowRecord, Span<'_>) -> bool,
    ) -> Option<OverflowRecord> {
        let mut set_aside = self.set_aside.lock();
        if let Some((&place, HeldFragment { record, bytes })) =
            set_aside.fragments.range_mut((key, 0)..=(key, u64::MAX)).next()
        {
            let record = *record;
            if take(&record, Span::of_bytes(bytes)) {
                set_aside.fragments.remove(&place);
                held.fetch_sub(record.len + BOOKKEEPING_BYTES, Relaxed);
                self.count_taken(&record);
            }
            return Some(record);
        }
        let (record, fragment) = self.skip_to(&mut set_aside, overflow, held, Some(key))?;
        if take(&record, fragment) {
            overflow.queue.pass(&record);
            self.count_taken(&record);
        }
        Some(record)
    }

    /// Empties the queue for its writer, unless another thread is reading it.
    pub fn set_all_aside(&self, overflow: &OverflowView<'_>, held: &AtomicUsize) {
        if let Some(mut set_aside) = self.set_aside.try_lock() {
            self.skip_to(&mut set_aside, overflow, held, None);
        }
    }

    /// Sets records aside until one of the key is at the front. It stops after a lap, since the writer may keep up.
    #[inline]
    fn skip_to<'a>(
        &self,
        set_aside: &mut SetAside,
        overflow: &OverflowView<'a>,
        held: &AtomicUsize,
        key: Option<u64>,
    ) -> Option<(OverflowRecord, Span<'a>)> {
        let mut skipped = 0;
        while skipped < overflow.bytes.len() {
            let (record, offset) = overflow.queue.front()?;
            let fragment = overflow.bytes.slice(offset, record.len);
            if Some(record.key) == key {
                return Some((record, fragment));
            }
            if record.key == 0 {
                self.count_taken(&record);
            } else {
                let mut bytes = vec![0; record.len].into_boxed_slice();
                Span::of_bytes(&mut bytes).copy_from(fragment);
                set_aside.arrivals += 1;
                set_aside.fragments.insert((record.key, set_aside.arrivals), HeldFragment { record, bytes });
                held.fetch_add(record.len + BOOKKEEPING_BYTES, Relaxed);
            }
            overflow.queue.pass(&record);
            skipped += record.bytes();
        }
        None
    }

    #[inline]
    fn count_taken(&self, record: &OverflowRecord) {
        self.taken.store(self.taken.load(Relaxed) + record.bytes() as u64, Release);
    }
}
