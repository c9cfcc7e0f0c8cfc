//! The way from a communicator's handle to its slot.
//!
//! Only a communicator that colltune has seen being made is here. Any other stays with the host: those of sessions and of
//! threads, intercommunicators, and whatever a host may add.

use crate::job::Job;
use crate::lineage::Lineage;
use crate::slot::{Slot, SlotState};
use crate::stream::TaskPool;
use colltune_host::Comm;
use colltune_platform::BiasedLock;
use colltune_tunefmt::coverage::Reason;
use rustc_hash::FxHashMap;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU16, Ordering::Relaxed};

const HINTS: usize = 1024;
/// The first slots can be found without a lock.
const HINTED_SLOTS: usize = 1024;

/// A communicator's id, if it has one, or why it stays with the host.
pub type CommStatus = Result<Option<u32>, Reason>;

#[derive(Default)]
struct SlotTable {
    by_handle: FxHashMap<Comm, (&'static Slot, CommStatus)>,
    all: Vec<&'static Slot>,
    vacant: Vec<&'static Slot>,
    /// Freed under unfinished calls.
    draining: Vec<&'static Slot>,
}

pub struct Registry {
    job: &'static Job,
    /// By the hash of a handle: the slot that it had last.
    hints: [AtomicU16; HINTS],
    hinted: [OnceLock<&'static Slot>; HINTED_SLOTS],
    book: BiasedLock<SlotTable>,
    pub tasks: TaskPool,
}

#[inline(always)]
fn hint_of(comm: Comm) -> usize {
    comm.word().wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (usize::BITS - HINTS.ilog2())
}

impl Registry {
    pub fn new(job: &'static Job) -> Self {
        let (hints, hinted) = ([const { AtomicU16::new(0) }; HINTS], [const { OnceLock::new() }; HINTED_SLOTS]);
        Self { job, hints, hinted, book: BiasedLock::default(), tasks: TaskPool::default() }
    }

    #[inline(always)]
    pub fn find(&self, comm: Comm) -> Option<&'static Slot> {
        let hinted = self.hinted[usize::from(self.hints[hint_of(comm)].load(Relaxed)) % HINTED_SLOTS].get();
        match hinted {
            Some(slot) if slot.handle.load(Relaxed) == comm.word() && comm.word() != 0 => Some(slot),
            _ => self.look_up(comm),
        }
    }

    #[inline(never)]
    fn look_up(&self, comm: Comm) -> Option<&'static Slot> {
        let (slot, _) = *self.book.lock().by_handle.get(&comm)?;
        self.hints[hint_of(comm)].store(slot.index as u16, Relaxed);
        Some(slot)
    }

    /// It does not wait for a call that another thread is making on the communicator.
    pub(crate) fn status(&self, comm: Comm) -> Option<CommStatus> {
        self.book.lock().by_handle.get(&comm).map(|&(_, status)| status)
    }

    /// What a constructor's new communicator inherits from `parent`, as if it were a duplicate, or why it stays with the
    /// host. Every rank of the parent asks once, even one that gets no communicator.
    pub fn next_child(&self, parent: Comm, child: Comm) -> Result<Lineage, Reason> {
        let slot = self.find(parent).ok_or(Reason::UnknownCommunicator)?;
        Ok(slot.lock().lineage()?.next_child(self.job, child))
    }

    /// Nothing is set up until the communicator is used.
    pub fn add(&self, comm: Comm, lineage: Result<Lineage, Reason>) {
        let (status, state) = match lineage {
            Ok(lineage) => (Ok(lineage.id), SlotState::Dormant(lineage)),
            Err(reason) => (Err(reason), SlotState::Native(reason)),
        };
        let mut book = self.book.lock();
        let slot = self.occupy(&mut book, state);
        slot.handle.store(comm.word(), Relaxed);
        self.hints[hint_of(comm)].store(slot.index as u16, Relaxed);
        // Its handle's last communicator was freed behind colltune's back.
        if let Some((old, _)) = book.by_handle.insert(comm, (slot, status)) {
            drop(book);
            self.release(old);
        }
    }

    /// Comes before the host frees it. Its attributes' callbacks may still call collectives, which then stay native.
    pub fn remove(&self, comm: Comm) {
        let slot = self.book.lock().by_handle.remove(&comm);
        if let Some((slot, _)) = slot {
            self.release(slot);
        }
    }

    /// From now on the communicator's reductions are the host's, which an info key has asked to make them repeat.
    pub fn make_reproducible(&self, comm: Comm) {
        let Some(slot) = self.find(comm) else { return };
        for lane in slot.lanes() {
            let mut state = lane.lock();
            if let Ok(lineage) = state.lineage() {
                lineage.is_reproducible = true;
            }
            if let SlotState::Awake(communicator) = &mut *state {
                communicator.steering.leave_reductions_to_host(&communicator.peers);
            }
        }
    }

    /// A slot that no handle leads to.
    pub(crate) fn add_unnamed(&self, state: SlotState) -> &'static Slot {
        self.occupy(&mut self.book.lock(), state)
    }

    fn occupy(&self, book: &mut SlotTable, state: SlotState) -> &'static Slot {
        let SlotTable { all, vacant, draining, .. } = book;
        if vacant.is_empty() {
            vacant.extend(draining.extract_if(.., |slot| slot.vacate()));
        }
        let slot = vacant.pop().unwrap_or_else(|| {
            let slot = Slot::leak(self.job, all.len());
            if let Some(place) = self.hinted.get(slot.index) {
                place.get_or_init(|| slot);
            }
            all.push(slot);
            slot
        });
        slot.occupy(state);
        slot
    }

    pub fn release(&self, slot: &'static Slot) {
        let is_vacant = slot.vacate();
        let mut book = self.book.lock();
        if is_vacant { book.vacant.push(slot) } else { book.draining.push(slot) }
    }

    /// Hands all that the communicators have learnt to the job.
    pub fn close(&self) {
        let all = self.book.lock().all.clone();
        let lanes = || all.iter().flat_map(|slot| slot.lanes());
        lanes().for_each(Slot::note_finalize);
        lanes().for_each(Slot::close);
    }
}
