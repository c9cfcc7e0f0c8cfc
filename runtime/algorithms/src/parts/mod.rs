//! Reductions that several collectives build on.

pub mod ascent;
pub mod whole_vectors;
