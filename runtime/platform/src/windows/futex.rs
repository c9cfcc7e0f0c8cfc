//! Sleeping until a thread of any process calls.
//!
//! `WaitOnAddress` works only within a process, so sleepers wait on a semaphore, whose name the word holds. A waker
//! releases one unit for each sleeper that it finds in the word, and each of those sleepers takes exactly one.

use super::calls::{owned, wide};
use crate::random::random_word;
use std::collections::BTreeMap;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;
use windows_sys::Win32::Foundation::{HANDLE, WAIT_OBJECT_0};
use windows_sys::Win32::System::Threading::{
    CREATE_WAITABLE_TIMER_HIGH_RESOLUTION, CreateSemaphoreW, CreateWaitableTimerExW, INFINITE, ReleaseSemaphore,
    SetWaitableTimer, TIMER_ALL_ACCESS, WaitForMultipleObjects, WaitForSingleObject,
};

/// From the low end, the word holds the semaphore's number, the sleepers and the count of wake-ups.
const ONE_SLEEPER: u64 = 1 << 32;
const ONE_WAKE_UP: u64 = 1 << 44;
const SLEEPERS: u64 = ONE_WAKE_UP - ONE_SLEEPER;

/// A count of wake-ups in a word that starts as 0, in shared or private memory. Nothing else may use the word.
///
/// It only says when to look, and orders no other access to memory.
#[derive(Clone, Copy)]
pub struct Futex<'a>(&'a AtomicU64);

impl<'a> Futex<'a> {
    #[inline]
    pub fn new(word: &'a AtomicU64) -> Self {
        Self(word)
    }

    #[inline]
    pub fn count(self) -> u32 {
        (self.0.load(Relaxed) / ONE_WAKE_UP) as u32
    }

    /// Adds one to the count and wakes all sleepers, which must be threads of one process.
    pub fn wake(self) {
        let counted = |word: u64| Some((word & !SLEEPERS).wrapping_add(ONE_WAKE_UP));
        let (Ok(word) | Err(word)) = self.0.fetch_update(Relaxed, Relaxed, counted);
        if word & SLEEPERS != 0
            && let Some(semaphore) = semaphore(word as u32)
        {
            release(semaphore, (word & SLEEPERS) / ONE_SLEEPER);
        }
    }

    /// Sleeps until the count is no longer `count`, or for `limit`. It may return early.
    pub fn sleep(self, count: u32, limit: Option<Duration>) {
        let Some(semaphore) = semaphore(self.semaphore_number()) else {
            return std::thread::sleep(Duration::from_millis(1));
        };
        let change_sleepers = |change: fn(u64) -> u64| {
            let if_not_woken = |word: u64| (word / ONE_WAKE_UP == u64::from(count)).then(|| change(word));
            self.0.fetch_update(Relaxed, Relaxed, if_not_woken).is_ok()
        };
        if !change_sleepers(|word| word + ONE_SLEEPER) {
            return;
        }
        while take(semaphore, limit) {
            if self.count() != count {
                return;
            }
            // The unit is an earlier sleeper's, which has not got to it yet.
            release(semaphore, 1);
            std::thread::yield_now();
        }
        if !change_sleepers(|word| word - ONE_SLEEPER) {
            take(semaphore, None);
        }
    }

    fn semaphore_number(self) -> u32 {
        let named = |word: u64| (word as u32 == 0).then(|| word | u64::from(random_word() as u32 | 1));
        _ = self.0.fetch_update(Relaxed, Relaxed, named);
        self.0.load(Relaxed) as u32
    }
}

/// Opens or creates it. It has the user's default permissions, and goes with the last process that has it open.
fn semaphore(number: u32) -> Option<HANDLE> {
    static OPEN: Mutex<BTreeMap<u32, OwnedHandle>> = Mutex::new(BTreeMap::new());
    let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(semaphore) = open.get(&number) {
        return Some(semaphore.as_raw_handle());
    }
    let name = wide(format!("Local\\colltune-{number:08x}"));
    // SAFETY: the name ends with a zero, and the handle is new.
    let semaphore = unsafe { owned(CreateSemaphoreW(null(), 0, i32::MAX, name.as_ptr())) }.ok()?;
    Some(open.entry(number).or_insert(semaphore).as_raw_handle())
}

fn release(semaphore: HANDLE, units: u64) {
    // SAFETY: semaphores stay open.
    unsafe { ReleaseSemaphore(semaphore, units as i32, null_mut()) };
}

/// Says whether a unit came within the limit.
fn take(semaphore: HANDLE, limit: Option<Duration>) -> bool {
    thread_local! {
        /// A wait's own limit is rounded up to the scheduler's tick of 16 ms.
        // SAFETY: the handle is new.
        static TIMER: Option<OwnedHandle> = unsafe {
            owned(CreateWaitableTimerExW(null(), null(), CREATE_WAITABLE_TIMER_HIGH_RESOLUTION, TIMER_ALL_ACCESS)).ok()
        };
    }
    let timer = TIMER.with(|timer| timer.as_ref().map(OwnedHandle::as_raw_handle));
    // SAFETY: both handles are open, and the pointers outlive the calls.
    let outcome = unsafe {
        match (limit, timer) {
            (None, _) => WaitForSingleObject(semaphore, INFINITE),
            (Some(limit), None) => WaitForSingleObject(semaphore, limit.as_micros().div_ceil(1000) as u32),
            (Some(limit), Some(timer)) => {
                // A negative time counts from now, in units of 100 ns.
                SetWaitableTimer(timer, &-((limit.as_nanos() / 100) as i64), 0, None, null(), 0);
                WaitForMultipleObjects(2, [semaphore, timer].as_ptr(), 0, INFINITE)
            }
        }
    };
    outcome == WAIT_OBJECT_0
}
