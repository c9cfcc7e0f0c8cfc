//! Times one call on one rank.

use crate::readings::Reading;
use std::sync::atomic::{
    AtomicU64,
    Ordering::{Acquire, Relaxed, Release},
};

/// A non-blocking call is timed piece by piece, by whichever threads start, test and wait.
#[derive(Default)]
pub struct Stopwatch {
    bytes: u64,
    entry_ns: AtomicU64,
    inside_ns: AtomicU64,
    /// 0 until the call ends.
    exit_ns: AtomicU64,
}

impl Stopwatch {
    /// For a call in which this rank moves this much.
    pub(super) fn new(bytes: u64) -> Self {
        Self { bytes, ..Self::default() }
    }

    /// The first piece.
    pub fn start(&self, entry_ns: u64, now_ns: u64) {
        self.entry_ns.store(entry_ns, Relaxed);
        self.add(now_ns - entry_ns);
    }

    pub fn add(&self, inside_ns: u64) {
        self.inside_ns.fetch_add(inside_ns, Relaxed);
    }

    pub fn stop(&self, now_ns: u64) {
        self.exit_ns.store(now_ns.max(1), Release);
    }

    pub(super) fn bytes(&self) -> u64 {
        self.bytes
    }

    pub(super) fn reading(&self, stretch_ns: u64) -> Option<Reading> {
        let exit_ns = Some(self.exit_ns.load(Acquire)).filter(|&ns| ns > 0)?;
        let (entry_ns, inside_ns) = (self.entry_ns.load(Relaxed), self.inside_ns.load(Relaxed));
        Some(Reading { entry_ns, exit_ns, inside_ns, bytes: self.bytes, stretch_ns })
    }
}
