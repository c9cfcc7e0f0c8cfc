//! The name by which all ranks know a stream of calls, without having exchanged a message about it.
//!
//! The ranks of a communicator make its children in the same order, so a child's key can follow from its parent's key and
//! its place in that order. Keys are 63 scrambled bits: that two of a million meet is less likely than one in ten million.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key(u64);

/// What sets a key apart from the others that come from the same one.
#[derive(Clone, Copy)]
pub enum Branch {
    Child(u64),
    /// By the number of the call that made the request.
    Persistent(u64),
    Neighborhood,
    Nonblocking,
    /// For a communicator that only some of its parent's ranks make: its rank 0's world rank, and a count of that rank's.
    Adopted(u32, u32),
}

impl Key {
    pub const WORLD: Self = Self(1);
    /// For the messages of `MPI_Init` and `MPI_Finalize`.
    pub(crate) const JOB: Self = Self(2);

    pub fn branch(self, branch: Branch) -> Self {
        let (kind, number) = match branch {
            Branch::Child(number) => (1, number),
            Branch::Persistent(number) => (2, number),
            Branch::Neighborhood => (3, 0),
            Branch::Adopted(rank, count) => (4, u64::from(rank) << 32 | u64::from(count)),
            Branch::Nonblocking => (5, 0),
        };
        Self(scramble(scramble(self.0.wrapping_add(kind)) ^ number) | 1 << 63)
    }

    /// It is never 0.
    pub fn word(self) -> u64 {
        self.0
    }
}

/// The finaliser of SplitMix64 (Steele, Lea and Flood, 2014).
#[inline(always)]
pub fn scramble(word: u64) -> u64 {
    let word = (word ^ word >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let word = (word ^ word >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    word ^ word >> 31
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::HashSet;

    #[test]
    fn no_two_branches_of_a_deep_and_wide_family_share_a_key() {
        let (mut keys, mut parent) = (HashSet::from([Key::WORLD]), Key::WORLD);
        for _ in 0..100 {
            for number in 0..100 {
                for branch in [Branch::Child(number), Branch::Persistent(number), Branch::Adopted(0, number as u32)] {
                    assert!(keys.insert(parent.branch(branch)));
                }
            }
            assert!(keys.insert(parent.branch(Branch::Neighborhood)));
            parent = parent.branch(Branch::Child(0));
        }
    }
}
