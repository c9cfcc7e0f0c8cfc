//! Words that another process cannot guess.

use std::hash::{BuildHasher, RandomState};

/// The standard library keys this hash from the system's source of randomness, differently at each call.
pub fn random_word() -> u64 {
    RandomState::new().hash_one(std::process::id())
}
