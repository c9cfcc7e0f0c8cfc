//! Which CPUs a thread may use, and where they lie.

use crate::system::cpus;
use crate::thread::spawn_without_signals;
use std::sync::mpsc;

const MASK_WORDS: usize = 64;

/// A set of CPUs, one bit each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CpuSet(pub [u64; MASK_WORDS]);

impl FromIterator<usize> for CpuSet {
    fn from_iter<I: IntoIterator<Item = usize>>(cpus: I) -> Self {
        let mut set = Self([0; MASK_WORDS]);
        for cpu in cpus {
            if let Some(word) = set.0.get_mut(cpu / 64) {
                *word |= 1 << (cpu % 64);
            }
        }
        set
    }
}

impl CpuSet {
    pub const WORDS: usize = MASK_WORDS;

    pub fn of_this_thread() -> Self {
        let mut set = Self([0; MASK_WORDS]);
        cpus::read_affinity(&mut set.0);
        set
    }

    /// Whether a thread may be bound to each of these, whatever this one is bound to.
    pub fn permits(cpus: &[usize]) -> bool {
        // A thread asks for them, and sees which it gets.
        let ((sender, receiver), wanted) = (mpsc::channel(), Self::from_iter(cpus.iter().copied()));
        let thread = spawn_without_signals("colltune-cpus", move || {
            wanted.bind_this_thread();
            _ = sender.send(Self::of_this_thread());
        });
        if let Ok(thread) = thread {
            _ = thread.join();
        }
        receiver.try_recv().is_ok_and(|given| cpus.iter().all(|&cpu| given.contains(cpu)))
    }

    pub fn bind_this_thread(&self) -> bool {
        cpus::set_affinity(&self.0)
    }

    pub fn contains(&self, cpu: usize) -> bool {
        self.0.get(cpu / 64).is_some_and(|word| word >> (cpu % 64) & 1 == 1)
    }

    pub fn count(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    pub fn cpus(&self) -> impl DoubleEndedIterator<Item = usize> {
        (0..64 * MASK_WORDS).filter(|&cpu| self.contains(cpu))
    }

    pub fn union(&self, other: &Self) -> Self {
        Self(std::array::from_fn(|i| self.0[i] | other.0[i]))
    }

    /// The socket, NUMA domain and last-level cache that hold the set, each `u32::MAX` if it is not just one.
    pub fn domains(&self) -> [u32; 3] {
        let (Some(first), Some(last)) = (self.cpus().next(), self.cpus().next_back()) else { return [u32::MAX; 3] };
        let (first, last) = (cpus::domains_of(first), cpus::domains_of(last));
        std::array::from_fn(|level| first[level].filter(|_| first[level] == last[level]).unwrap_or(u32::MAX))
    }
}
